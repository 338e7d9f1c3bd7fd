// The control for the claim of no multiplier: a design with one, which the same checks must reject.
module multiplier_control (
  input  logic               clk_i,
  input  logic signed [7:0]  weight_i,
  input  logic signed [7:0]  x_i,
  output logic signed [15:0] product_o
);

  always_ff @(posedge clk_i) product_o <= weight_i * x_i;

endmodule
