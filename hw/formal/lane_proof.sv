// A lane is right for every weight and every activation.
module lane_proof (
  input logic       clk,
  input logic [9:0] anything
);

  // Registered only because the solver wants a circuit with state.
  logic pos, neg;
  logic signed [7:0] x;

  always_ff @(posedge clk) {pos, neg, x} <= anything;

  logic signed [7:0] term;
  logic carry, invalid;

  trit_lane u_lane (
    .pos_i    (pos),
    .neg_i    (neg),
    .x_i      (x),
    .term_o   (term),
    .carry_o  (carry),
    .invalid_o(invalid)
  );

  logic signed [31:0] weight, product;

  assign weight  = 32'(pos) - 32'(neg);
  assign product = term + $signed({1'b0, carry});

  always_comb begin
    is_the_product : assert (product == weight * x);
    flags_both_planes : assert (invalid == (pos && neg));

    negates_the_minimum : cover (x == -128 && product == 128);
    keeps_the_minimum : cover (product == -128);
    sees_both_planes : cover (invalid);
  end

endmodule
