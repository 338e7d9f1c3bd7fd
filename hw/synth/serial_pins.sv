// Puts a design on three pins for place and route, without letting any of it be optimised away:
// each input comes from its own bit of a shift register, and each output is registered and folded
// into a signature. So every path through a port is timed, from register to register.
module serial_pins #(
  parameter int INPUTS  = 2,
  parameter int OUTPUTS = 2
) (
  input  logic               clk_i,
  input  logic               serial_i,
  output logic               serial_o,
  output logic [INPUTS-1:0]  inputs_o,
  input  logic [OUTPUTS-1:0] outputs_i
);

  logic [OUTPUTS-1:0] outputs_q, signature_q;

  always_ff @(posedge clk_i) begin
    inputs_o    <= {inputs_o[INPUTS-2:0], serial_i};
    outputs_q   <= outputs_i;
    signature_q <= (signature_q << 1) ^ outputs_q;
  end

  assign serial_o = signature_q[OUTPUTS-1];

endmodule
