// Carries control flags beside a pipeline, CYCLES enabled cycles long. Reset clears them.
module trit_delay #(
  parameter int WIDTH  = 1,
  parameter int CYCLES = 1
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             enable_i,
  input  logic [WIDTH-1:0] flags_i,
  output logic [WIDTH-1:0] flags_o
);

  logic [CYCLES*WIDTH-1:0] stages_d, stages_q;

  assign {flags_o, stages_d} = {stages_q, flags_i};

  always_ff @(posedge clk_i) begin
    if (rst_i) stages_q <= '0;
    else if (enable_i) stages_q <= stages_d;
  end

endmodule
