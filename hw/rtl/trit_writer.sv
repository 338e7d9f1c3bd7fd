// Writes a stream of 16-byte words to memory.
//
// A burst is issued only once all of its words are in the queue. So it never holds the bus while it
// waits for data, and it can be finished whatever becomes of the stream.
module trit_writer #(
  parameter int BURST = 32,
  parameter int QUEUE = 512
) (
  input  logic         clk_i,
  input  logic         rst_i,
  input  logic         enable_i,  // while low, no word is taken
  output logic         idle_o,    // every burst has been answered

  input  logic         load_i,     // between runs
  input  logic [31:0]  address_i,  // of the next run, in words

  input  logic         valid_i,
  output logic         ready_o,
  input  logic [127:0] word_i,
  input  logic         last_i,

  output logic         awvalid_o,
  input  logic         awready_i,
  output logic [35:0]  awaddr_o,
  output logic [7:0]   awlen_o,
  output logic         wvalid_o,
  input  logic         wready_i,
  output logic [127:0] wdata_o,
  output logic         wlast_o,
  input  logic         bvalid_i
);

  localparam int PENDING = 2 * QUEUE / BURST;
  localparam int BITS = $clog2(PENDING);

  logic room, countable, ends_burst, takes, queued;

  assign ready_o = enable_i && room && countable;
  assign takes   = valid_i && ready_o;

  trit_bursts #(
    .BURST  (BURST),
    .PENDING(PENDING)
  ) u_bursts (
    .clk_i,
    .rst_i,
    .load_i,
    .address_i,
    .word_valid_i     (valid_i && enable_i && room),
    .word_ready_o     (countable),
    .word_last_i      (last_i),
    .word_ends_burst_o(ends_burst),
    .valid_o          (awvalid_o),
    .ready_i          (awready_i),
    .address_o        (awaddr_o),
    .length_o         (awlen_o),
    .answered_i       (bvalid_i),
    .idle_o
  );

  logic [BITS:0] waiting_q;  // bursts that have been issued, and whose data has not begun
  logic sending_q, issued_q, begins;

  assign begins   = !sending_q && waiting_q != '0;
  assign wvalid_o = sending_q && queued;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {waiting_q, sending_q, issued_q} <= '0;
    end else begin
      issued_q <= takes && ends_burst;
      if (issued_q != begins) waiting_q <= waiting_q + {{BITS{!issued_q}}, 1'b1};
      sending_q <= begins || (sending_q && !(queued && wready_i && wlast_o));
    end
  end

  trit_fifo #(
    .WIDTH(129),
    .DEPTH(QUEUE)
  ) u_queue (
    .clk_i,
    .rst_i,
    .room_o   (room),
    .reserve_i(takes),
    .push_i   (takes),
    .data_i   ({ends_burst, word_i}),
    .valid_o  (queued),
    .ready_i  (sending_q && wready_i),
    .data_o   ({wlast_o, wdata_o})
  );

endmodule
