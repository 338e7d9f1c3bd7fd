// A ternary matrix times an int8 vector, with no multiplier. docs/hardware.md is the manual.
//
// A job is a shape, then the activations, then the matrix exactly as it lies in a .trit file; one
// result comes out for each row. Every stream is valid/ready, and no output depends on an input
// within a cycle. Reset is synchronous, active high.
//
// A beat is 64 consecutive weights of a row, as two 64-bit planes: {neg, pos}.
module trit_matvec #(
  parameter int MAX_COLS = 8192,  // a multiple of 64, from 128 to 65536
  parameter int BEATS    = 1      // in a weight word: 1, 2, 4 or 8
) (
  input  logic                             clk_i,
  input  logic                             rst_i,

  input  logic                             job_valid_i,
  output logic                             job_ready_o,
  input  logic [$clog2(MAX_COLS/64+1)-1:0] job_row_beats_i,  // 1 to MAX_COLS / 64
  input  logic [19:0]                      job_rows_i,       // at least 1

  input  logic                             activation_valid_i,
  output logic                             activation_ready_o,
  input  logic [511:0]                     activation_i,     // 64 columns, the first lowest

  input  logic                             weight_valid_i,
  output logic                             weight_ready_o,
  input  logic [128*BEATS-1:0]             weight_i,         // each beat is {neg, pos}

  output logic                             result_valid_o,
  input  logic                             result_ready_i,
  output logic [31:0]                      result_o,
  output logic                             result_last_o,

  // A weight had both planes set. Rises before that row's result, and stays until cleared.
  output logic                             error_o,
  input  logic                             error_clear_i
);

  trit_core #(
    .MAX_COLS(MAX_COLS),
    .BEATS   (BEATS),
    .TOKENS  (1)
  ) u_core (
    .clk_i,
    .rst_i,
    .group_beats_i(2'd0),
    .tokens_i     (1'b1),
    .job_valid_i,
    .job_ready_o,
    .job_row_beats_i,
    .job_rows_i,
    .activation_valid_i,
    .activation_ready_o,
    .activation_i,
    .weight_valid_i,
    .weight_ready_o,
    .weight_i,
    .result_valid_o,
    .result_ready_i,
    .result_o,
    .result_last_o,
    .error_o,
    .error_clear_i
  );

endmodule
