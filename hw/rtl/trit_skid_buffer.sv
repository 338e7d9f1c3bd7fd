// Catches the one item that is in flight when a consumer stalls, so that ready_o can come straight
// from a register. It stops the whole pipeline, which a consumer's own ready would reach too late.
module trit_skid_buffer #(
  parameter int WIDTH = 32
) (
  input  logic             clk_i,
  input  logic             rst_i,

  input  logic             valid_i,
  output logic             ready_o,
  input  logic [WIDTH-1:0] data_i,

  output logic             valid_o,
  input  logic             ready_i,
  output logic [WIDTH-1:0] data_o
);

  logic empty_q;
  logic [WIDTH-1:0] caught_q;

  assign ready_o = empty_q;
  assign valid_o = valid_i || !empty_q;
  assign data_o  = empty_q ? data_i : caught_q;

  always_ff @(posedge clk_i) begin
    if (rst_i) empty_q <= 1'b1;
    else empty_q <= ready_i || !valid_o;

    if (empty_q) caught_q <= data_i;
  end

endmodule
