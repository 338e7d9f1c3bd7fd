// Under any stalls and resets, the core gives each row's or group's sum once, in order and on time.
//
// The reference model passes beats through a delay line, adds them up one by one, and puts each
// finished row in a queue. The results must be exactly that queue. Its own sequencer says which
// row a beat belongs to; sequencer_proof shows that it is right.
module stream_proof #(
  parameter int BEATS = 1
) (
  input logic                 clk,
  input logic                 reset_asked,
  input logic [1:0]           group_asked,
  input logic                 job_valid,
  input logic [2:0]           row_beats,
  input logic [19:0]          rows,
  input logic                 activation_valid,
  input logic                 weight_valid,
  input logic [128*BEATS-1:0] weight,
  input logic                 result_ready
);

  localparam int DEPTH = 4;
  localparam int BITS = 4;  // compared in each result; the other bits take the same path
  localparam int SLOT_CYCLES = 9;
  localparam int SUM_CYCLES = 1 + $clog2(BEATS);  // a result is offered one cycle after these

  logic started_q = 1'b0;
  logic reset, job_ready, weight_ready, result_valid, result_last, error;
  logic [31:0] result;

  assign reset = reset_asked || !started_q;

  logic [1:0] group_beats;
  assign group_beats = BEATS == 1 ? group_asked : '0;

  trit_core #(
    .MAX_COLS(64 * DEPTH),
    .BEATS   (BEATS)
  ) u_core (
    .clk_i             (clk),
    .rst_i             (reset),
    .group_beats_i     (group_beats),
    .tokens_i          (1'b1),
    .job_valid_i       (job_valid),
    .job_ready_o       (job_ready),
    .job_row_beats_i   (row_beats),
    .job_rows_i        (rows),
    .activation_valid_i(activation_valid),
    .activation_ready_o(),
    .activation_i      (512'd0),
    .weight_valid_i    (weight_valid),
    .weight_ready_o    (weight_ready),
    .weight_i          (weight),
    .result_valid_o    (result_valid),
    .result_ready_i    (result_ready),
    .result_o          (result),
    .result_last_o     (result_last),
    .error_o           (error),
    .error_clear_i     (1'b0)
  );

  logic moves_q;  // low when a result was offered in the last cycle, and not taken
  logic word_wanted, row_ends, last_row, group_ends;
  logic [BEATS-1:0] this_row, next_row;
  logic [2*BEATS-1:0] columns;

  assign group_ends = group_beats[0] || (group_beats[1] && columns[0]);

  trit_sequencer #(
    .DEPTH(DEPTH),
    .BEATS(BEATS)
  ) u_model_sequencer (
    .clk_i               (clk),
    .rst_i               (reset),
    .enable_i            (moves_q),
    .job_valid_i         (job_valid),
    .job_ready_o         (),
    .job_row_beats_i     (row_beats),
    .job_rows_i          (rows),
    .activation_valid_i  (activation_valid),
    .activation_ready_o  (),
    .activation_address_o(),
    .weight_valid_i      (weight_valid),
    .weight_ready_o      (word_wanted),
    .addresses_o         (columns),
    .this_row_o          (this_row),
    .next_row_o          (next_row),
    .row_ends_o          (row_ends),
    .last_row_o          (last_row)
  );

  // The delay line. slot_stand_in takes two bits of a beat as its sum, and the third as invalid.
  localparam int FLAGS = 2 * BEATS + 2;

  logic [3*BEATS-1:0] beats, due_beats;
  logic [SLOT_CYCLES*3*BEATS-1:0] beats_q;
  logic [SLOT_CYCLES*FLAGS-1:0] flags_q;
  logic [BEATS-1:0] due_this_row, due_next_row;
  logic [1:0] due_ends;

  for (genvar slot = 0; slot < BEATS; slot++) begin : g_slot
    assign beats[3*slot+:3] = weight[128*slot+:3];
  end

  assign due_beats = beats_q[(SLOT_CYCLES-1)*3*BEATS+:3*BEATS];
  assign {due_this_row, due_next_row, due_ends} = flags_q[(SLOT_CYCLES-1)*FLAGS+:FLAGS];

  logic due_invalid;
  logic [BITS-1:0] this_row_sum, next_row_sum;

  always_comb begin
    {due_invalid, this_row_sum, next_row_sum} = '0;
    for (int slot = 0; slot < BEATS; slot++) begin
      if (due_this_row[slot]) this_row_sum = this_row_sum + due_beats[3*slot+:2];
      if (due_next_row[slot]) next_row_sum = next_row_sum + due_beats[3*slot+:2];
      if (due_this_row[slot] || due_next_row[slot]) due_invalid |= due_beats[3*slot+2];
    end
  end

  // A word's sums wait a little longer, and then count towards their rows.
  logic [SUM_CYCLES*2*BITS-1:0] sums_q;
  logic [SUM_CYCLES*3-1:0] marks_q;
  logic [BITS-1:0] addend, head_start;
  logic adds, ends_row, ends_job, row_finishes;
  logic [BITS-1:0] total, total_q;

  assign {addend, head_start}       = sums_q[(SUM_CYCLES-1)*2*BITS+:2*BITS];
  assign {adds, ends_row, ends_job} = marks_q[(SUM_CYCLES-1)*3+:3];
  assign total                      = total_q + addend;
  assign row_finishes               = moves_q && adds && ends_row;

  // The queue.
  logic taken, took_q;
  logic [1:0] queued_q, staying;
  logic [BITS:0] first_q, second_q;

  assign taken   = result_valid && result_ready;
  assign staying = queued_q - 2'(taken);

  always_ff @(posedge clk) begin
    started_q <= 1'b1;
    moves_q   <= !result_valid || result_ready || reset;
    took_q    <= taken;

    if (moves_q) begin
      beats_q <= {beats_q, beats};
      flags_q <= {flags_q, this_row, next_row, row_ends || group_ends, row_ends && last_row};
      sums_q  <= {sums_q, this_row_sum, next_row_sum};
      marks_q <= {marks_q, |due_this_row, due_ends};
      if (adds) total_q <= ends_row ? head_start : total;
    end

    queued_q <= staying + 2'(row_finishes);
    if (taken) first_q <= second_q;
    if (row_finishes && staying == 0) first_q <= {ends_job, total};
    if (row_finishes && staying == 1) second_q <= {ends_job, total};

    if (reset) {took_q, flags_q, marks_q, total_q, queued_q} <= '0;
  end

  always_comb begin
    if (started_q) begin
      takes_the_models_words : assert (weight_ready == word_wanted);
      queue_has_room : assert (queued_q <= 2);
      if (queued_q != 0) none_is_lost : assert (result_valid);
      if (queued_q == 0) none_is_repeated : assert (!result_valid);
      if (result_valid) is_the_oldest : assert ({result_last, result[BITS-1:0]} == first_q);
      if (due_invalid) error_comes_first : assert (error);

      delivers_after_a_stall : cover (taken && !moves_q && queued_q == 2 && result[0]);
      delivers_back_to_back : cover (taken && took_q);
      overlaps_jobs : cover (weight_valid && weight_ready && result_valid && result_last);
      pushes_back : cover (!moves_q && !job_ready && weight_valid && !weight_ready);
      raises_the_error : cover (due_invalid);
    end
  end

endmodule
