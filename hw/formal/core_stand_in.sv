// Takes the place of trit_core in master_proof, and may do anything in any cycle.
module trit_core #(
  parameter int MAX_COLS = 8192,
  parameter int BEATS    = 1,
  parameter int TOKENS   = 1
) (
  input  logic                             clk_i,
  input  logic                             rst_i,
  input  logic [1:0]                       group_beats_i,
  input  logic [TOKENS-1:0]                tokens_i,
  input  logic                             job_valid_i,
  output logic                             job_ready_o,
  input  logic [$clog2(MAX_COLS/64+1)-1:0] job_row_beats_i,
  input  logic [19:0]                      job_rows_i,
  input  logic                             activation_valid_i,
  output logic                             activation_ready_o,
  input  logic [511:0]                     activation_i,
  input  logic                             weight_valid_i,
  output logic                             weight_ready_o,
  input  logic [127:0]                     weight_i,
  output logic                             result_valid_o,
  input  logic                             result_ready_i,
  output logic [32*TOKENS-1:0]             result_o,
  output logic                             result_last_o,
  output logic                             error_o,
  input  logic                             error_clear_i
);

  (* anyseq *) logic [32*TOKENS+5:0] anything;

  assign {job_ready_o, activation_ready_o, weight_ready_o, error_o} = anything[3:0];
  assign {result_valid_o, result_last_o, result_o} = anything[32*TOKENS+5:4];

endmodule
