// A pipelined sum of LEAVES values, each of which is a signed term plus a carry bit.
//
// sum_o + carry_o is the total of the inputs, 1 + log2(LEAVES) enabled cycles later. Each adder
// takes in one carry and hands on the other, so a level is exactly one bit wider than the last.
// The carry left over is leaf 0's.
//
// Inside, numbers are in offset binary (the sign bit inverted). The offsets of two operands add up
// to the offset of their sum, so no adder has a sign to extend.
module trit_adder_tree #(
  parameter int LEAVES = 64,  // a power of two
  parameter int WIDTH  = 8
) (
  input  logic                            clk_i,
  input  logic                            enable_i,
  input  logic [LEAVES*WIDTH-1:0]         terms_i,
  input  logic [LEAVES-1:0]               carries_i,
  output logic [WIDTH+$clog2(LEAVES)-1:0] sum_o,
  output logic                            carry_o
);

  localparam int LEVELS = $clog2(LEAVES);

  logic [LEAVES*WIDTH-1:0] offset_terms;

  assign offset_terms = terms_i ^ {LEAVES{1'b1, {(WIDTH - 1) {1'b0}}}};

  for (genvar level = 0; level <= LEVELS; level++) begin : g_level
    for (genvar node = 0; node < (LEAVES >> level); node++) begin : g_node
      logic [WIDTH+level-1:0] sum_d, sum_q;
      logic carry_d, carry_q;

      if (level == 0) begin : g_leaf
        assign sum_d   = offset_terms[node*WIDTH+:WIDTH];
        assign carry_d = carries_i[node];
      end else begin : g_adder
        logic [WIDTH+level-2:0] left, right;
        logic carry_in;

        assign left     = g_level[level-1].g_node[2*node].sum_q;
        assign right    = g_level[level-1].g_node[2*node+1].sum_q;
        assign carry_in = g_level[level-1].g_node[2*node+1].carry_q;
        assign carry_d  = g_level[level-1].g_node[2*node].carry_q;
        assign sum_d    = {1'b0, left} + {1'b0, right} + {{(WIDTH + level - 1) {1'b0}}, carry_in};

`ifdef PROVE_NO_OVERFLOW
        always_comb assert (32'(sum_d) == 32'(left) + 32'(right) + 32'(carry_in));
`endif
      end

      always_ff @(posedge clk_i) begin
        if (enable_i) begin
          sum_q   <= sum_d;
          carry_q <= carry_d;
        end
      end
    end
  end

  assign sum_o   = g_level[LEVELS].g_node[0].sum_q ^ {1'b1, {(WIDTH + LEVELS - 1) {1'b0}}};
  assign carry_o = g_level[LEVELS].g_node[0].carry_q;

endmodule
