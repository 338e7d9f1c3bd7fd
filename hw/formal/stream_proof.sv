// Under any stalls and any resets, the core gives one result for each row, in order.
//
// The solver picks any row to be worth 1, in any of its beats. The row after it is worth 2, and all
// others 0. The results must then read 0 ... 0 1 2 0 ..., with the 1 on time. Since any row may be
// the one, no result can be lost, repeated, invented or overtaken, and no beat added to the wrong
// row. The chosen beat may also be invalid, and slots past the end of a matrix hold anything.
module stream_proof #(
  parameter int BEATS = 1
) (
  input logic       clk,
  input logic       reset_asked,
  input logic       job_asked,
  input logic [1:0] row_beats,
  input logic [1:0] rows,
  input logic       activation_valid,
  input logic       weight_valid,
  input logic       result_ready,
  input logic       pick,
  input logic       pick_invalid,
  input logic [1:0] picked_row,
  input logic [1:0] picked_beat,
  input logic [2:0] junk
);

  localparam int LATENCY = 12 + $clog2(BEATS);  // from a row's last beat to its result

  logic reset, job_valid, job_ready, activation_ready, weight_ready;
  logic result_valid, result_last, error;
  logic [128*BEATS-1:0] weight;
  logic [31:0] result;

  trit_matvec #(
    .MAX_COLS(192),
    .BEATS   (BEATS)
  ) u_core (
    .clk_i             (clk),
    .rst_i             (reset),
    .job_valid_i       (job_valid),
    .job_ready_o       (job_ready),
    .job_row_beats_i   (row_beats),
    .job_rows_i        (20'(rows)),
    .activation_valid_i(activation_valid),
    .activation_ready_o(activation_ready),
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

  logic started_q = 1'b0;
  logic job_taken, word_taken, result_taken;

  assign reset        = reset_asked || !started_q;
  assign job_valid    = job_asked && rows != 0 && row_beats != 0;
  assign job_taken    = job_valid && job_ready;
  assign word_taken   = weight_valid && weight_ready;
  assign result_taken = result_valid && result_ready;

  // The sender. Bit n of a mask is about the nth beat of the job that is still to be sent.
  logic [8:0] unsent_q, one_q, two_q, picked;
  logic gave_one_q, gave_two_q, one_is_invalid_q, one_is_last_q, one_is_sent_q;

  assign picked = 9'd1 << (4'(picked_row) * 4'(row_beats) + 4'(picked_beat));

  for (genvar slot = 0; slot < BEATS; slot++) begin : g_slot
    assign weight[128*slot+:128] =
        unsent_q[slot] ? {one_q[slot] && one_is_invalid_q, two_q[slot], one_q[slot]} : junk;
  end

  always_ff @(posedge clk) begin
    started_q <= 1'b1;
    if (word_taken) {unsent_q, one_q, two_q} <= {unsent_q >> BEATS, one_q >> BEATS, two_q >> BEATS};
    if (gave_one_q && !unsent_q[0]) one_is_sent_q <= 1'b1;

    if (job_taken) begin
      unsent_q <= ~(9'h1ff << (4'(rows) * 4'(row_beats)));
      if (gave_one_q) begin
        two_q      <= 9'(!gave_two_q);
        gave_two_q <= 1'b1;
      end else if (pick && picked_row < rows && picked_beat < row_beats) begin
        one_q            <= picked;
        gave_one_q       <= 1'b1;
        one_is_invalid_q <= pick_invalid;
        one_is_last_q    <= picked_row == rows - 1;
        two_q            <= picked_row == rows - 1 ? '0 : picked << row_beats;
        gave_two_q       <= picked_row != rows - 1;
      end
    end

    // A reset may count as the 1, so that nothing can come before the first row either.
    if (reset) begin
      {unsent_q, one_q, two_q, gave_two_q, one_is_invalid_q, one_is_last_q, one_is_sent_q} <= '0;
      gave_one_q <= pick;
    end
  end

  // The receiver. waited_q has a bit for each cycle in which it was ready, and the 1 did not come.
  logic got_one_q, got_two_q, stalled_q, took_q;
  logic [LATENCY:0] waited_q;
  logic [32:0] offer_q;

  always_ff @(posedge clk) begin
    stalled_q <= result_valid && !result_ready;
    took_q    <= result_taken;
    offer_q   <= {result_last, result};
    if (result_taken && result == 1) got_one_q <= 1'b1;
    if (result_taken && result == 2) got_two_q <= 1'b1;
    if (result_ready) waited_q <= {waited_q, one_is_sent_q};

    if (reset) {got_one_q, got_two_q, stalled_q, took_q, waited_q} <= {pick, (LATENCY + 4)'(0)};
  end

  always_comb begin
    if (started_q) begin
      if (result_valid) begin
        if (!got_one_q) zeros_then_one : assert (result == 0 || (result == 1 && gave_one_q));
        else if (!got_two_q) two_comes_next : assert (result == 2 && gave_two_q);
        else none_is_repeated : assert (result == 0);

        if (result == 1) last_ends_a_job : assert (result_last == one_is_last_q);
        if (result == 1) error_comes_first : assert (error == one_is_invalid_q);
      end
      if (waited_q[LATENCY]) none_is_lost : assert (got_one_q);
      if (stalled_q) holds_still : assert (result_valid && {result_last, result} == offer_q);
      if (weight_ready) takes_no_extra_word : assert (unsent_q[0]);
      if (job_ready) takes_every_word : assert (!unsent_q[0]);
      if (error) no_false_error : assert (one_is_invalid_q);

      delivers_after_a_stall : cover (result_taken && result == 1 && stalled_q);
      delivers_back_to_back : cover (result_taken && result == 2 && took_q);
      overlaps_jobs : cover (word_taken && result_valid && result_last);
      pushes_back : cover (stalled_q && unsent_q[0] && !activation_ready && !weight_ready);
      raises_the_error : cover (error && result_valid);
      waits_to_the_end : cover (waited_q[LATENCY] && one_is_last_q);
    end
  end

endmodule
