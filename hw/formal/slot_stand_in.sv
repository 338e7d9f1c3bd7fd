// Takes the place of trit_slot in stream_proof, which is about what happens to sums and not about
// their arithmetic. It has the real one's timing, and takes its outputs from the beat's bits.
module trit_slot #(
  parameter int DEPTH = 128
) (
  input  logic                     clk_i,
  input  logic                     enable_i,
  input  logic                     write_i,
  input  logic [$clog2(DEPTH)-1:0] write_address_i,
  input  logic [511:0]             write_data_i,
  input  logic [127:0]             beat_i,
  input  logic [$clog2(DEPTH)-1:0] address_i,
  output logic [13:0]              sum_o,
  output logic                     carry_o,
  output logic                     invalid_o
);

  logic [2*9-1:0] sums_q;
  logic [2:0] invalid_q;

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      sums_q    <= {sums_q, beat_i[1:0]};
      invalid_q <= {invalid_q, beat_i[2]};
    end
  end

  assign sum_o     = 14'(sums_q[2*8+:2]);
  assign carry_o   = 1'b0;
  assign invalid_o = invalid_q[2];

endmodule
