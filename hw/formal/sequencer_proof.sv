// Under any stalls and resets, the sequencer issues each beat of a matrix once, in order, with the
// right row and column. It takes exactly the job's words, and leaves no bubble.
module sequencer_proof #(
  parameter int BEATS = 1
) (
  input logic       clk,
  input logic       reset_asked,
  input logic       enable,
  input logic       job_asked,
  input logic [3:0] row_beats,
  input logic [2:0] rows,
  input logic       activation_valid,
  input logic       weight_valid
);

  localparam int DEPTH = BEATS + 3;  // so rows are shorter than a word, as long, and longer
  localparam int ADDRESS_BITS = $clog2(DEPTH);

  logic started_q = 1'b0;
  logic reset, job_valid, job_ready, activation_ready, weight_ready, row_ends, last_row;
  logic [BEATS-1:0] this_row, next_row;
  logic [ADDRESS_BITS-1:0] activation_address;
  logic [BEATS*ADDRESS_BITS-1:0] addresses;

  assign reset     = reset_asked || !started_q;
  assign job_valid = job_asked && rows != 0 && row_beats != 0 && row_beats <= DEPTH;

  trit_sequencer #(
    .DEPTH(DEPTH),
    .BEATS(BEATS)
  ) u_sequencer (
    .clk_i               (clk),
    .rst_i               (reset),
    .enable_i            (enable),
    .job_valid_i         (job_valid),
    .job_ready_o         (job_ready),
    .job_row_beats_i     (row_beats[$clog2(DEPTH+1)-1:0]),
    .job_rows_i          (20'(rows)),
    .activation_valid_i  (activation_valid),
    .activation_ready_o  (activation_ready),
    .activation_address_o(activation_address),
    .weight_valid_i      (weight_valid),
    .weight_ready_o      (weight_ready),
    .addresses_o         (addresses),
    .this_row_o          (this_row),
    .next_row_o          (next_row),
    .row_ends_o          (row_ends),
    .last_row_o          (last_row)
  );

  // Where the next beat is, in the matrix and in its word.
  logic loading_q;
  logic [3:0] row_beats_q, column_q, column_d;
  logic [2:0] rows_left_q, rows_left_d, slot_q, slot_d;

  logic offered, in_order, issued;
  logic [1:0] rows_ended;

  assign offered = enable && weight_valid && !loading_q && rows_left_q != 0;
  assign issued  = |(this_row | next_row);

  // Steps through the beats that the sequencer issues in this cycle, one at a time.
  always_comb begin
    {column_d, rows_left_d, slot_d} = {column_q, rows_left_q, slot_q};
    rows_ended = '0;
    in_order   = 1'b1;
    for (int slot = 0; slot < BEATS; slot++) begin
      if (this_row[slot] || next_row[slot]) begin
        if (slot != slot_d || rows_left_d == 0) in_order = 1'b0;
        if (addresses[slot*ADDRESS_BITS+:ADDRESS_BITS] != column_d) in_order = 1'b0;
        if ({next_row[slot], this_row[slot]} != 2'd1 << rows_ended) in_order = 1'b0;

        slot_d   = (slot + 1) % BEATS;
        column_d = column_d + 4'd1;
        if (column_d == row_beats_q) begin
          column_d    = '0;
          rows_left_d = rows_left_d - 3'd1;
          rows_ended  = rows_ended + 2'd1;
        end
      end
    end
  end

  always_ff @(posedge clk) begin
    started_q <= 1'b1;
    {column_q, rows_left_q, slot_q} <= {column_d, rows_left_d, slot_d};

    if (reset) begin
      {loading_q, rows_left_q} <= '0;
    end else if (job_valid && job_ready) begin
      {loading_q, row_beats_q, rows_left_q} <= {1'b1, row_beats, rows};
      {column_q, slot_q} <= '0;
    end else if (loading_q && activation_valid) begin
      if (column_q + 4'd1 == row_beats_q) {loading_q, column_q} <= '0;
      else column_q <= column_q + 4'd1;
    end
  end

  always_comb begin
    if (started_q) begin
      is_ready_when_idle : assert (job_ready == (rows_left_q == 0));
      loads_one_row : assert (activation_ready == loading_q);
      if (loading_q) loads_in_order : assert (activation_address == column_q);

      issues_what_is_offered : assert (issued == offered);
      issues_in_order : assert (in_order);
      if (issued) marks_row_ends : assert (rows_ended == 2'(row_ends));
      if (issued) marks_the_last_row : assert (last_row == (rows_left_q == 1));
      takes_finished_words :
      assert ((weight_valid && weight_ready) == (issued && (slot_d == 0 || rows_left_d == 0)));
      if (offered && row_beats_q >= BEATS) leaves_no_bubble : assert (weight_ready);

      finishes_the_widest_job : cover (issued && rows_left_d == 0 && row_beats_q == DEPTH);
      ends_a_row_in_slot_0 : cover (this_row == 1 && row_ends && !last_row && weight_ready);
      issues_the_shortest_rows : cover (issued && row_beats_q == 1 && !last_row);
    end
  end

endmodule
