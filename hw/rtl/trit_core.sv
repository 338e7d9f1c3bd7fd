// The datapath that trit_matvec and trit_engine share. Its streams are trit_matvec's, and it adds
// two things: a sum for each group of columns, and several tokens on one pass over the weights.
//
// With several tokens, the activations come as the first 64 columns of each token in turn, then the
// next 64, and so on. A result holds one sum for each token, and 0 for those not in use.
module trit_core #(
  parameter int MAX_COLS = 8192,  // a multiple of 64, from 128 to 65536
  parameter int BEATS    = 1,     // in a weight word: 1, 2, 4 or 8
  parameter int TOKENS   = 1      // 1 to 4
) (
  input  logic                             clk_i,
  input  logic                             rst_i,

  // Both are stable from the start of a job to its last result.
  input  logic [1:0]                       group_beats_i,  // 0: whole rows; 1 or 2 need BEATS = 1
  input  logic [TOKENS-1:0]                tokens_i,       // a bit for each in use, from bit 0 up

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
  output logic [32*TOKENS-1:0]             result_o,       // the first token lowest
  output logic                             result_last_o,

  // A weight had both planes set. Rises before that row's result, and stays until cleared.
  output logic                             error_o,
  input  logic                             error_clear_i
);

  localparam int DEPTH = MAX_COLS / 64;
  localparam int ADDRESS_BITS = $clog2(DEPTH);
  localparam int INVALID_LATENCY = 3;  // both of trit_slot
  localparam int SUM_LATENCY = 9;

  // Not every tool has $error at elaboration, but all stop at a missing module, and name it.
  if (MAX_COLS % 64 != 0 || MAX_COLS < 128 || MAX_COLS > 65536) begin : g_bad_max_cols
    MAX_COLS_must_be_a_multiple_of_64_from_128_to_65536 u_stop ();
  end
  if (BEATS != 1 && BEATS != 2 && BEATS != 4 && BEATS != 8) begin : g_bad_beats
    BEATS_must_be_1_2_4_or_8 u_stop ();
  end
  if (TOKENS < 1 || TOKENS > 4) begin : g_bad_tokens
    TOKENS_must_be_1_to_4 u_stop ();
  end

  logic enable;  // low while a result waits: the whole pipeline stalls

  // One-hot: the token whose activations come next.
  logic [TOKENS-1:0] turn, turn_q, next_turn;
  logic activation_taken, last_turn;

  assign turn             = TOKENS == 1 ? TOKENS'(1) : turn_q;
  assign next_turn        = (turn << 1) & tokens_i;
  assign last_turn        = next_turn == '0;
  assign activation_taken = activation_valid_i && activation_ready_o;

  always_ff @(posedge clk_i) begin
    if (job_ready_o || (activation_taken && last_turn)) turn_q <= TOKENS'(1);
    else if (activation_taken) turn_q <= next_turn;
  end

  logic row_ends, last_row;
  logic [BEATS-1:0] this_row, next_row;
  logic [ADDRESS_BITS-1:0] activation_address;
  logic [BEATS*ADDRESS_BITS-1:0] addresses;

  trit_sequencer #(
    .DEPTH(DEPTH),
    .BEATS(BEATS)
  ) u_sequencer (
    .clk_i,
    .rst_i,
    .enable_i            (enable),
    .job_valid_i,
    .job_ready_o,
    .job_row_beats_i,
    .job_rows_i,
    .activation_valid_i  (activation_valid_i && last_turn),
    .activation_ready_o,
    .activation_address_o(activation_address),
    .weight_valid_i,
    .weight_ready_o,
    .addresses_o         (addresses),
    .this_row_o          (this_row),
    .next_row_o          (next_row),
    .row_ends_o          (row_ends),
    .last_row_o          (last_row)
  );

  // To the accumulator, a group is a short row.
  logic sum_ends, job_ends;

  assign sum_ends = row_ends || group_beats_i[0] || (group_beats_i[1] && addresses[0]);
  assign job_ends = row_ends && last_row;

  logic sum_ends_q3, job_ends_q3, sum_ends_q9, job_ends_q9;
  logic [BEATS-1:0] this_row_q3, next_row_q3, this_row_q9, next_row_q9;

  trit_delay #(
    .WIDTH (2 * BEATS + 2),
    .CYCLES(INVALID_LATENCY)
  ) u_flags_q3 (
    .clk_i,
    .rst_i,
    .enable_i(enable),
    .flags_i ({this_row, next_row, sum_ends, job_ends}),
    .flags_o ({this_row_q3, next_row_q3, sum_ends_q3, job_ends_q3})
  );

  trit_delay #(
    .WIDTH (2 * BEATS + 2),
    .CYCLES(SUM_LATENCY - INVALID_LATENCY)
  ) u_flags_q9 (
    .clk_i,
    .rst_i,
    .enable_i(enable),
    .flags_i ({this_row_q3, next_row_q3, sum_ends_q3, job_ends_q3}),
    .flags_o ({this_row_q9, next_row_q9, sum_ends_q9, job_ends_q9})
  );

  logic [TOKENS*BEATS-1:0] invalid;
  logic [TOKENS-1:0] total_valid, total_last;
  logic [32*TOKENS-1:0] totals;

  for (genvar token = 0; token < TOKENS; token++) begin : g_token
    logic in_use;  // an unused token's slots are not enabled, and so draw little power
    logic [BEATS*14-1:0] sums;
    logic [BEATS-1:0] carries;

    assign in_use = token == 0 || tokens_i[token];

    for (genvar slot = 0; slot < BEATS; slot++) begin : g_slot
      trit_slot #(
        .DEPTH(DEPTH)
      ) u_slot (
        .clk_i,
        .enable_i       (enable && in_use),
        .write_i        (activation_taken && turn[token]),
        .write_address_i(activation_address),
        .write_data_i   (activation_i),
        .beat_i         (weight_i[128*slot+:128]),
        .address_i      (addresses[ADDRESS_BITS*slot+:ADDRESS_BITS]),
        .sum_o          (sums[14*slot+:14]),
        .carry_o        (carries[slot]),
        .invalid_o      (invalid[BEATS*token+slot])
      );
    end

    trit_accumulator #(
      .BEATS(BEATS)
    ) u_accumulator (
      .clk_i,
      .rst_i,
      .enable_i  (enable),
      .sums_i    (sums),
      .carries_i (carries),
      .this_row_i(in_use ? this_row_q9 : '0),
      .next_row_i(in_use ? next_row_q9 : '0),
      .row_ends_i(sum_ends_q9),
      .last_row_i(job_ends_q9),
      .valid_o   (total_valid[token]),
      .result_o  (totals[32*token+:32]),
      .last_o    (total_last[token])
    );
  end

  logic unused_flags;  // only the first token's flags are used
  assign unused_flags = ^{invalid, total_valid, total_last};

  // A slot that belongs to no row holds whatever was on the bus, so it cannot raise the error.
  always_ff @(posedge clk_i) begin
    if (rst_i) error_o <= 1'b0;
    else if (|(invalid[BEATS-1:0] & (this_row_q3 | next_row_q3))) error_o <= 1'b1;
    else if (error_clear_i) error_o <= 1'b0;
  end

  trit_skid_buffer #(
    .WIDTH(32 * TOKENS + 1)
  ) u_results (
    .clk_i,
    .rst_i,
    .valid_i(total_valid[0]),
    .ready_o(enable),
    .data_i ({total_last[0], totals}),
    .valid_o(result_valid_o),
    .ready_i(result_ready_i),
    .data_o ({result_last_o, result_o})
  );

endmodule
