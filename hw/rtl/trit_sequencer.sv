// Walks through a job: first the activations, then the rows. Says which row and column each beat of
// a weight word belongs to.
//
// Rows follow each other in the file with no padding, so a row may end inside a word:
//
//   slot       0    1    2    3        BEATS = 4, rows of 6 beats
//   word 0     a0   a1   a2   a3
//   word 1     a4   a5   b0   b1       this_row_o = 0011, next_row_o = 1100
//
// At most one row ends in a cycle. When rows are shorter than a word, the word stays on the bus,
// and is taken one row at a time.
module trit_sequencer #(
  parameter int DEPTH = 128,  // beats in the widest row
  parameter int BEATS = 1
) (
  input  logic                           clk_i,
  input  logic                           rst_i,
  input  logic                           enable_i,

  input  logic                           job_valid_i,
  output logic                           job_ready_o,
  input  logic [$clog2(DEPTH+1)-1:0]     job_row_beats_i,
  input  logic [19:0]                    job_rows_i,

  input  logic                           activation_valid_i,
  output logic                           activation_ready_o,
  output logic [$clog2(DEPTH)-1:0]       activation_address_o,

  input  logic                           weight_valid_i,
  output logic                           weight_ready_o,

  // About the word that enters the pipeline in this cycle. With none, no slot is in any row.
  output logic [BEATS*$clog2(DEPTH)-1:0] addresses_o,
  output logic [BEATS-1:0]               this_row_o,
  output logic [BEATS-1:0]               next_row_o,
  output logic                           row_ends_o,
  output logic                           last_row_o
);

  localparam int ADDRESS_BITS = $clog2(DEPTH);
  localparam int BITS = $clog2(DEPTH + BEATS) + (BEATS > 1 ? 1 : 0);  // with a sign, if need be

  logic loading_q, running_q;
  logic [19:0] rows_left_q;
  logic [BITS-1:0] row_beats_q;
  logic [BITS-1:0] column_q;  // of slot 0, in beats; negative if the row starts in a later slot
  logic [BITS-1:0] left_q;    // beats from slot 0 to the end of the row

  logic long_rows, word_ends, issue, moves;
  logic [BITS-1:0] step, next_row_column;

  // Loading counts as one more row, taken a beat at a time.
  assign step       = loading_q ? BITS'(1) : BITS'(BEATS);
  assign row_ends_o = BEATS == 1 ? left_q == step : left_q <= step;
  assign last_row_o = rows_left_q == 20'd1;
  assign long_rows  = BEATS == 1 || row_beats_q >= BITS'(BEATS);
  assign word_ends  = long_rows || left_q >= step || last_row_o;

  assign next_row_column = BEATS == 1 ? '0 : (word_ends ? step : '0) - left_q;

  assign job_ready_o          = !loading_q && !running_q;
  assign activation_ready_o   = loading_q;
  assign activation_address_o = column_q[ADDRESS_BITS-1:0];
  assign weight_ready_o       = running_q && enable_i && word_ends;
  assign issue                = running_q && enable_i && weight_valid_i;
  assign moves                = issue || (loading_q && activation_valid_i);

  for (genvar slot = 0; slot < BEATS; slot++) begin : g_slot
    logic [BITS-1:0] column;
    logic before_row, after_row;

    assign column     = column_q + BITS'(slot);
    assign before_row = slot < BEATS - 1 && column[BITS-1];
    assign after_row  = slot > 0 && left_q <= BITS'(slot);

    assign this_row_o[slot] = issue && !before_row && !after_row;
    assign next_row_o[slot] = issue && after_row && long_rows && !last_row_o;
    assign addresses_o[slot*ADDRESS_BITS+:ADDRESS_BITS] =
        ADDRESS_BITS'(after_row ? BITS'(slot) - left_q : column);
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      loading_q <= 1'b0;
      running_q <= 1'b0;
    end else if (job_ready_o) begin
      loading_q <= job_valid_i;
    end else if (moves && row_ends_o) begin
      loading_q <= 1'b0;
      running_q <= loading_q || !last_row_o;
    end
  end

  always_ff @(posedge clk_i) begin
    if (job_ready_o) begin
      row_beats_q <= BITS'(job_row_beats_i);
      rows_left_q <= job_rows_i;
      column_q    <= '0;
      left_q      <= BITS'(job_row_beats_i);
    end else begin
      if (moves) begin
        column_q <= row_ends_o ? next_row_column : column_q + step;
        left_q   <= row_ends_o ? row_beats_q - next_row_column : left_q - step;
      end
      if (issue && row_ends_o) rows_left_q <= rows_left_q - 20'd1;
    end
  end

endmodule
