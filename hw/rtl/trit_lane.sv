// One weight times one activation, without a multiplier: +x, -x or 0.
//
// The product is term_o + carry_o. Since -x is ~x + 1, the lane only inverts, and leaves the 1 to a
// spare carry input of the adder tree. So it needs no adder, and -(-128) is 127 + 1 = +128.
module trit_lane (
  input  logic       pos_i,
  input  logic       neg_i,
  input  logic [7:0] x_i,      // signed
  output logic [7:0] term_o,   // signed
  output logic       carry_o,
  output logic       invalid_o
);

  // Neither plane has priority. Were both set, the product would be -1 + 1 = 0.
  assign term_o    = ({8{pos_i}} & x_i) | ({8{neg_i}} & ~x_i);
  assign carry_o   = neg_i;
  assign invalid_o = pos_i & neg_i;

endmodule
