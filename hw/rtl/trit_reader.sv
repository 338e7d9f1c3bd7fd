// Reads runs of 16-byte words from memory, and gives them as one stream.
//
// A run is rows times row_words long. It is walked through at a word a cycle, which needs no
// multiplier, and each word gets a place in the queue before it is asked for. So up to QUEUE words
// are on their way at once, and the read data channel is never made to wait.
module trit_reader #(
  parameter int BURST = 32,
  parameter int QUEUE = 512
) (
  input  logic         clk_i,
  input  logic         rst_i,
  input  logic         enable_i,  // while low, no read is issued
  output logic         idle_o,    // no read is outstanding

  input  logic         run_valid_i,
  output logic         run_ready_o,
  input  logic [31:0]  run_address_i,    // in words
  input  logic [15:0]  run_rows_i,       // at least 1
  input  logic [10:0]  run_row_words_i,  // at least 1

  output logic         valid_o,
  input  logic         ready_i,
  output logic [127:0] word_o,

  output logic         arvalid_o,
  input  logic         arready_i,
  output logic [35:0]  araddr_o,
  output logic [7:0]   arlen_o,
  input  logic         rvalid_i,
  input  logic [127:0] rdata_i,
  input  logic         rlast_i
);

  logic [15:0] rows_left_q;
  logic [10:0] row_words_q, words_left_q;
  logic walking_q, row_ends_q, last_row_q;
  logic room, wanted, countable, steps, unused_ends_burst;

  assign run_ready_o = !walking_q;
  assign wanted      = walking_q && enable_i && room;
  assign steps       = wanted && countable;

  always_ff @(posedge clk_i) begin
    if (rst_i) walking_q <= 1'b0;
    else if (!walking_q) walking_q <= run_valid_i;
    else if (steps && row_ends_q && last_row_q) walking_q <= 1'b0;

    if (!walking_q) begin
      row_words_q  <= run_row_words_i;
      words_left_q <= run_row_words_i;
      row_ends_q   <= run_row_words_i == 11'd1;
      rows_left_q  <= run_rows_i;
      last_row_q   <= run_rows_i == 16'd1;
    end else if (steps && row_ends_q) begin
      words_left_q <= row_words_q;
      row_ends_q   <= row_words_q == 11'd1;
      rows_left_q  <= rows_left_q - 16'd1;
      last_row_q   <= rows_left_q == 16'd2;
    end else if (steps) begin
      words_left_q <= words_left_q - 11'd1;
      row_ends_q   <= words_left_q == 11'd2;
    end
  end

  trit_bursts #(
    .BURST  (BURST),
    .PENDING(2 * QUEUE / BURST)
  ) u_bursts (
    .clk_i,
    .rst_i,
    .load_i           (!walking_q),
    .address_i        (run_address_i),
    .word_valid_i     (wanted),
    .word_ready_o     (countable),
    .word_last_i      (row_ends_q && last_row_q),
    .word_ends_burst_o(unused_ends_burst),
    .valid_o          (arvalid_o),
    .ready_i          (arready_i),
    .address_o        (araddr_o),
    .length_o         (arlen_o),
    .answered_i       (rvalid_i && rlast_i),
    .idle_o
  );

  trit_fifo #(
    .WIDTH(128),
    .DEPTH(QUEUE)
  ) u_queue (
    .clk_i,
    .rst_i,
    .room_o   (room),
    .reserve_i(steps),
    .push_i   (rvalid_i),
    .data_i   (rdata_i),
    .valid_o,
    .ready_i,
    .data_o   (word_o)
  );

endmodule
