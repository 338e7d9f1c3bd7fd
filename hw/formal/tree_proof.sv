// The adder tree loses no bit.
//
// Each adder is held to a 32-bit sum by the assertion beside it, which this proof turns on. With
// WHOLE_SUM, the output is also held to the plain signed sum of the inputs, under any stalls; a
// solver can do that only for a few leaves.
module tree_proof #(
  parameter int LEAVES    = 64,
  parameter int WIDTH     = 8,
  parameter int WHOLE_SUM = 0
) (
  input logic                    clk,
  input logic                    enable,
  input logic [LEAVES*WIDTH-1:0] terms,
  input logic [LEAVES-1:0]       carries
);

  localparam int LATENCY = 1 + $clog2(LEAVES);
  localparam int BITS = WIDTH + $clog2(LEAVES);
  localparam int EXTREME = LEAVES << (WIDTH - 1);

  logic signed [BITS-1:0] sum;
  logic carry;

  trit_adder_tree #(
    .LEAVES(LEAVES),
    .WIDTH (WIDTH)
  ) u_tree (
    .clk_i    (clk),
    .enable_i (enable),
    .terms_i  (terms),
    .carries_i(carries),
    .sum_o    (sum),
    .carry_o  (carry)
  );

  // Follows one set of inputs through the tree: the first.
  logic signed [BITS+1:0] plain_sum, expected_q, total;
  logic [3:0] age_q = '0;

  assign total = sum + $signed({1'b0, carry});

  always_comb begin
    plain_sum = '0;
    for (int leaf = 0; leaf < LEAVES; leaf++) begin
      plain_sum = plain_sum + $signed(terms[leaf*WIDTH+:WIDTH]) + $signed({1'b0, carries[leaf]});
    end
  end

  always_ff @(posedge clk) begin
    if (enable && age_q == 0) expected_q <= plain_sum;
    if (enable && age_q <= LATENCY) age_q <= age_q + 1;
  end

  always_comb begin
    if (age_q == LATENCY) begin
      if (WHOLE_SUM) is_the_sum : assert (total == expected_q);

      reaches_the_maximum : cover (total == EXTREME);
      reaches_the_minimum : cover (total == -EXTREME);
    end
  end

endmodule
