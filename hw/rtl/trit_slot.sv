// The datapath for one beat a cycle: a copy of the activations, 64 lanes and their adder tree.
//
// sum_o + carry_o is the beat's dot product, 9 enabled cycles after the beat was presented.
// invalid_o takes 3.
module trit_slot #(
  parameter int DEPTH = 128  // beats in the widest row
) (
  input  logic                     clk_i,
  input  logic                     enable_i,

  input  logic                     write_i,
  input  logic [$clog2(DEPTH)-1:0] write_address_i,
  input  logic [511:0]             write_data_i,

  input  logic [127:0]             beat_i,
  input  logic [$clog2(DEPTH)-1:0] address_i,  // the beat's place in its row

  output logic [13:0]              sum_o,
  output logic                     carry_o,
  output logic                     invalid_o
);

  // What is read while activations are being written is never used.
  (* ram_style = "block", no_rw_check *)
  logic [511:0] activations[DEPTH];

  logic [511:0] x_q, x_q2, terms;
  logic [127:0] beat_q;
  logic [63:0] pos_q2, neg_q2, carries, invalid;

  always_ff @(posedge clk_i) begin
    if (write_i) activations[write_address_i] <= write_data_i;
  end

  // Block RAM takes most of a cycle to answer, so a second register comes before any logic.
  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      x_q       <= activations[address_i];
      beat_q    <= beat_i;
      x_q2      <= x_q;
      pos_q2    <= beat_q[63:0];
      neg_q2    <= beat_q[127:64];
      invalid_o <= |invalid;
    end
  end

  for (genvar lane = 0; lane < 64; lane++) begin : g_lane
    trit_lane u_lane (
      .pos_i    (pos_q2[lane]),
      .neg_i    (neg_q2[lane]),
      .x_i      (x_q2[8*lane+:8]),
      .term_o   (terms[8*lane+:8]),
      .carry_o  (carries[lane]),
      .invalid_o(invalid[lane])
    );
  end

  trit_adder_tree #(
    .LEAVES(64),
    .WIDTH (8)
  ) u_tree (
    .clk_i,
    .enable_i,
    .terms_i  (terms),
    .carries_i(carries),
    .sum_o,
    .carry_o
  );

endmodule
