// At their real length, and from any address, the bursts hold exactly the words of their run, in
// order, and none crosses a 4 KB boundary.
module bursts_proof (
  input logic        clk,
  input logic        reset_asked,
  input logic        load_asked,
  input logic [31:0] address,
  input logic        word_offered,
  input logic        word_last,
  input logic        ready,
  input logic        answered
);

  logic started_q = 1'b0;
  logic running_q, reset, load, word_valid, word_ready, ends_burst, valid, counted;
  logic [35:0] burst_address;
  logic [7:0] length;

  assign reset      = reset_asked || !started_q;
  assign load       = load_asked && !running_q;
  assign word_valid = word_offered && running_q;
  assign counted    = word_valid && word_ready;

  trit_bursts u_bursts (
    .clk_i            (clk),
    .rst_i            (reset),
    .load_i           (load),
    .address_i        (address),
    .word_valid_i     (word_valid),
    .word_ready_o     (word_ready),
    .word_last_i      (word_last),
    .word_ends_burst_o(ends_burst),
    .valid_o          (valid),
    .ready_i          (ready),
    .address_o        (burst_address),
    .length_o         (length),
    .answered_i       (answered),
    .idle_o           ()
  );

  // The address of the next word, and the last word and length that a new burst must have.
  logic [31:0] next_q, last_q;
  logic [4:0] words_q, length_q;
  logic issued_q;

  always_ff @(posedge clk) begin
    started_q <= 1'b1;
    issued_q  <= counted && ends_burst;
    last_q    <= next_q;
    length_q  <= words_q;
    if (load) {running_q, next_q} <= {1'b1, address};
    if (counted) {running_q, next_q} <= {!word_last, next_q + 32'd1};
    if (counted) words_q <= ends_burst ? '0 : words_q + 5'd1;
    if (reset) {running_q, words_q, issued_q} <= '0;
  end

  logic [8:0] end_in_page;  // in words
  assign end_in_page = 9'(burst_address[11:4]) + 9'(length);

  always_comb begin
    if (started_q) begin
      if (valid) stays_in_its_page : assert (!end_in_page[8] && burst_address[3:0] == '0);
      if (issued_q) holds_its_words : assert (valid && length == 8'(length_q));
      if (issued_q) ends_at_its_last : assert ({burst_address[35:12], end_in_page[7:0]} == last_q);
      if (counted && word_last) leaves_no_word : assert (ends_burst);

      is_as_long_as_allowed : cover (valid && length == 8'd31);
      stops_at_a_page : cover (issued_q && running_q && end_in_page == 9'd255 && length == 8'd2);
    end
  end

endmodule
