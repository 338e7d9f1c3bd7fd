// An AXI4 master around the core. It follows a list of descriptors in memory, and for each reads
// the activations and the beats, and writes the sums. docs/hardware.md has the formats.
//
// A list ends with its last descriptor, an error or an abort. In each case the engine finishes the
// bursts that it has issued before it goes idle, and being idle clears its datapath.
module trit_engine #(
  parameter int MAX_COLS = 32768,  // a multiple of 64, from 128 to 65536
  parameter int TOKENS   = 1,      // on one pass over the weights: 1 to 4
  parameter int BURST    = 32,     // words in the longest: a power of two, from 2 to 256
  parameter int QUEUE    = 512     // words in flight each way: a power of two, at least 2 * BURST
) (
  input  logic         clk_i,
  input  logic         rst_i,

  input  logic         start_i,  // ignored unless idle
  input  logic [31:0]  list_i,   // in 16-byte words, like every address but the bus's
  input  logic         abort_i,  // ignored unless busy
  output logic         busy_o,

  // The status of the latest list.
  output logic [31:0]  position_o,  // the descriptor that it has reached
  output logic [4:0]   errors_o,    // {aborted, write, read, bad descriptor, invalid code}
  output logic [31:0]  cycles_o,
  output logic [31:0]  starved_o,   // cycles spent waiting for a word from memory

  output logic         arvalid_o,
  input  logic         arready_i,
  output logic [35:0]  araddr_o,
  output logic [7:0]   arlen_o,
  input  logic         rvalid_i,    // RREADY and BREADY are always high
  input  logic [127:0] rdata_i,
  input  logic [1:0]   rresp_i,
  input  logic         rlast_i,
  output logic         awvalid_o,
  input  logic         awready_i,
  output logic [35:0]  awaddr_o,
  output logic [7:0]   awlen_o,
  output logic         wvalid_o,
  input  logic         wready_i,
  output logic [127:0] wdata_o,
  output logic         wlast_o,
  input  logic         bvalid_i,
  input  logic [1:0]   bresp_i
);

  localparam int DEPTH = MAX_COLS / 64;
  localparam logic [1:0] OKAY = 2'b00;

  // The bits of a one-hot state, in the order in which they follow each other. Each ASK hands a
  // run of words to the reader.
  localparam int IDLE = 0;
  localparam int ASK_DESCRIPTOR = 1;
  localparam int AWAIT_DESCRIPTOR = 2;
  localparam int DECODE = 3;
  localparam int CHECK = 4;
  localparam int ASK_ACTIVATIONS = 5;
  localparam int ASK_WEIGHTS = 6;
  localparam int AWAIT_SUMS = 7;
  localparam int DRAIN = 8;
  localparam int STATES = 9;

  logic [STATES-1:0] state_q;
  logic clear, working;

  assign busy_o  = !state_q[IDLE];
  assign clear   = rst_i || state_q[IDLE];
  assign working = !state_q[IDLE] && !state_q[DRAIN];

  // ---- The descriptor ----

  logic word_valid, word_ready;
  logic [127:0] word, descriptor_q;
  logic [31:0] weights_address, activations_address, sums_address;
  logic [15:0] rows;
  logic [10:0] row_beats;
  logic [1:0] more_tokens, group_beats;
  logic ends_list, well_formed_q;
  logic [TOKENS-1:0] tokens_q;

  assign {ends_list, group_beats, more_tokens, row_beats, rows} = descriptor_q[127:96];
  assign {sums_address, activations_address, weights_address}   = descriptor_q[95:0];

  always_ff @(posedge clk_i) begin
    if (state_q[AWAIT_DESCRIPTOR]) descriptor_q <= word;

    if (state_q[DECODE]) begin
      tokens_q      <= TOKENS'({more_tokens == 2'd3, more_tokens[1], more_tokens != 2'd0, 1'b1});
      well_formed_q <= rows != '0 && row_beats != '0 && row_beats <= 11'(DEPTH) &&
                       {1'b0, more_tokens} < 3'(TOKENS) && group_beats != 2'd3;
    end
  end

  // ---- Reading ----

  logic run_ready, reader_idle;
  logic [10:0] activation_words;  // for 64 columns of every token

  assign activation_words = {7'd0, more_tokens, 2'd0} + 11'd4;

  trit_reader #(
    .BURST(BURST),
    .QUEUE(QUEUE)
  ) u_reader (
    .clk_i,
    .rst_i          (clear),
    .enable_i       (!state_q[DRAIN]),
    .idle_o         (reader_idle),
    .run_valid_i    (state_q[ASK_DESCRIPTOR] || state_q[ASK_ACTIVATIONS] || state_q[ASK_WEIGHTS]),
    .run_ready_o    (run_ready),
    .run_address_i  (state_q[ASK_DESCRIPTOR] ? position_o :
                     state_q[ASK_WEIGHTS] ? weights_address : activations_address),
    .run_rows_i     (state_q[ASK_DESCRIPTOR] ? 16'd1 :
                     state_q[ASK_WEIGHTS] ? rows : 16'(row_beats)),
    .run_row_words_i(state_q[ASK_DESCRIPTOR] ? 11'd1 :
                     state_q[ASK_WEIGHTS] ? row_beats : activation_words),
    .valid_o        (word_valid),
    .ready_i        (word_ready),
    .word_o         (word),
    .arvalid_o,
    .arready_i,
    .araddr_o,
    .arlen_o,
    .rvalid_i,
    .rdata_i,
    .rlast_i
  );

  // The core takes activations four words at a time: three that have been kept, and the reader's.
  logic activation_ready, weight_ready;
  logic [383:0] kept_q;
  logic [1:0] kept_count_q;

  assign word_ready = state_q[AWAIT_DESCRIPTOR] || activation_ready || weight_ready;

  always_ff @(posedge clk_i) begin
    if (word_valid && activation_ready) kept_q <= {word, kept_q[383:128]};

    if (clear) kept_count_q <= '0;
    else if (word_valid && activation_ready) kept_count_q <= kept_count_q + 2'd1;
  end

  // ---- Summing ----

  logic result_valid, result_ready, result_last, invalid_code;
  logic unused_job_ready;  // a job starts only after the last one's results have left
  logic [32*TOKENS-1:0] result;

  trit_core #(
    .MAX_COLS(MAX_COLS),
    .BEATS   (1),
    .TOKENS  (TOKENS)
  ) u_core (
    .clk_i,
    .rst_i             (clear),
    .group_beats_i     (group_beats),
    .tokens_i          (tokens_q),
    .job_valid_i       (state_q[ASK_ACTIVATIONS]),
    .job_ready_o       (unused_job_ready),
    .job_row_beats_i   (row_beats[$clog2(DEPTH+1)-1:0]),
    .job_rows_i        (20'(rows)),
    .activation_valid_i(word_valid && kept_count_q == 2'd3),
    .activation_ready_o(activation_ready),
    .activation_i      ({word, kept_q}),
    .weight_valid_i    (word_valid),
    .weight_ready_o    (weight_ready),
    .weight_i          (word),
    .result_valid_o    (result_valid),
    .result_ready_i    (result_ready),
    .result_o          (result),
    .result_last_o     (result_last),
    .error_o           (invalid_code),
    .error_clear_i     (1'b0)
  );

  // ---- Writing ----

  logic sums_valid, sums_ready, sums_last, writer_idle;
  logic [127:0] sums;

  trit_packer #(
    .TOKENS(TOKENS)
  ) u_packer (
    .clk_i,
    .rst_i   (clear),
    .groups_i(group_beats != 2'd0),
    .tokens_i(tokens_q),
    .valid_i (result_valid),
    .ready_o (result_ready),
    .sums_i  (result),
    .last_i  (result_last),
    .valid_o (sums_valid),
    .ready_i (sums_ready),
    .word_o  (sums),
    .last_o  (sums_last)
  );

  logic summed_q;  // the writer has taken the job's last word

  trit_writer #(
    .BURST(BURST),
    .QUEUE(QUEUE)
  ) u_writer (
    .clk_i,
    .rst_i    (clear),
    .enable_i (state_q[AWAIT_SUMS] && !summed_q),
    .idle_o   (writer_idle),
    .load_i   (state_q[ASK_ACTIVATIONS]),
    .address_i(sums_address),
    .valid_i  (sums_valid),
    .ready_o  (sums_ready),
    .word_i   (sums),
    .last_i   (sums_last),
    .awvalid_o,
    .awready_i,
    .awaddr_o,
    .awlen_o,
    .wvalid_o,
    .wready_i,
    .wdata_o,
    .wlast_o,
    .bvalid_i
  );

  // ---- The list ----

  // A word that came with an error is still in the reader's queue when the engine stops, so a
  // descriptor that could not be read is never followed.
  logic starts, bad_descriptor, starved_q;
  logic [4:0] new_errors;

  assign starts         = state_q[IDLE] && start_i;
  assign bad_descriptor = state_q[CHECK] && !well_formed_q;

  assign new_errors = {
    abort_i, bvalid_i && bresp_i != OKAY, rvalid_i && rresp_i != OKAY, bad_descriptor, invalid_code
  };

  // Whether each state's work is done, and so the next one's begins.
  logic [STATES-1:0] done, state_d;
  logic goes_on, gives_up;

  assign done[IDLE]             = starts;
  assign done[ASK_DESCRIPTOR]   = state_q[ASK_DESCRIPTOR];
  assign done[AWAIT_DESCRIPTOR] = state_q[AWAIT_DESCRIPTOR] && word_valid;
  assign done[DECODE]           = state_q[DECODE];
  assign done[CHECK]            = state_q[CHECK];
  assign done[ASK_ACTIVATIONS]  = state_q[ASK_ACTIVATIONS];
  assign done[ASK_WEIGHTS]      = state_q[ASK_WEIGHTS] && run_ready;
  assign done[AWAIT_SUMS]       = state_q[AWAIT_SUMS] && summed_q;
  assign done[DRAIN]            = state_q[DRAIN] && reader_idle && writer_idle;

  assign goes_on  = done[AWAIT_SUMS] && !ends_list;
  assign gives_up = (working && errors_o != '0) || bad_descriptor;
  assign state_d  = (state_q & ~done) | {done[DRAIN-1:0], done[DRAIN]};

  always_ff @(posedge clk_i) begin
    if (rst_i) state_q <= STATES'(1) << IDLE;
    else if (gives_up) state_q <= STATES'(1) << DRAIN;
    else if (goes_on) state_q <= STATES'(1) << ASK_DESCRIPTOR;
    else state_q <= state_d;

    summed_q  <= sums_valid && sums_ready && sums_last;
    starved_q <= working && word_ready && !word_valid;
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) position_o <= '0;
    else if (starts) position_o <= list_i;
    else if (goes_on && errors_o == '0) position_o <= position_o + 32'd1;

    if (rst_i || starts) begin
      {errors_o, cycles_o, starved_o} <= '0;
    end else if (busy_o) begin
      errors_o <= errors_o | new_errors;
      cycles_o <= cycles_o + 32'd1;
      if (starved_q) starved_o <= starved_o + 32'd1;
    end
  end

endmodule
