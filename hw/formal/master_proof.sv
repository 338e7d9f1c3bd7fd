// The master obeys AXI4 whatever it is asked to move, and whenever it is stopped. After an
// abort or an error it issues nothing more, finishes what it has issued, and goes idle. Its queues
// never overflow, by the assertion in trit_fifo.
//
// The reader and the writer are each proved alone. The whole engine is too much for the solver to
// prove, and gets a bounded model check. Bursts and queues are short here; bursts_proof has the
// 4 KB rule.
module master_proof #(
  parameter int READER = 1,
  parameter int WRITER = 1   // with both, the engine
) (
  input logic         clk,
  input logic         reset_asked,
  input logic         start,
  input logic [31:0]  list,
  input logic [30:0]  anything,
  input logic         abort_asked,
  input logic         arready,
  input logic         r_offered,
  input logic [127:0] rdata,
  input logic [1:0]   rresp,
  input logic         awready,
  input logic         wready,
  input logic         b_offered,
  input logic [1:0]   bresp
);

  localparam int BURST = 2;
  localparam int QUEUE = 4;

  logic started_q = 1'b0;
  logic reset, busy, arvalid, rvalid, rlast, awvalid, wvalid, wlast, bvalid;
  logic [4:0] errors;
  logic [2:0] stopped_q;  // bit n: an abort or an error came more than n cycles ago
  logic [35:0] araddr, awaddr;
  logic [7:0] arlen, awlen;
  logic [127:0] wdata;

  assign reset = reset_asked || !started_q;

  if (READER && WRITER) begin : g_engine
    trit_engine #(
      .BURST(BURST),
      .QUEUE(QUEUE)
    ) u_engine (
      .clk_i     (clk),
      .rst_i     (reset),
      .start_i   (start),
      .list_i    (list),
      .abort_i   (abort_asked),
      .busy_o    (busy),
      .position_o(),
      .errors_o  (errors),
      .cycles_o  (),
      .starved_o (),
      .arvalid_o (arvalid),
      .arready_i (arready),
      .araddr_o  (araddr),
      .arlen_o   (arlen),
      .rvalid_i  (rvalid),
      .rdata_i   (rdata),
      .rresp_i   (rresp),
      .rlast_i   (rlast),
      .awvalid_o (awvalid),
      .awready_i (awready),
      .awaddr_o  (awaddr),
      .awlen_o   (awlen),
      .wvalid_o  (wvalid),
      .wready_i  (wready),
      .wdata_o   (wdata),
      .wlast_o   (wlast),
      .bvalid_i  (bvalid),
      .bresp_i   (bresp)
    );
  end else begin : g_half
    // As in the engine, a stop disables the reader or writer, which is reset once it is idle.
    logic enable, idle;

    assign enable = start && !stopped_q[0];
    assign busy   = !(stopped_q[0] && idle);
    assign errors = 5'(stopped_q[0]);

    if (READER) begin : g_reader
      assign {awvalid, wvalid, wlast, awaddr, awlen, wdata} = '0;

      trit_reader #(
        .BURST(BURST),
        .QUEUE(QUEUE)
      ) u_reader (
        .clk_i          (clk),
        .rst_i          (reset || !busy),
        .enable_i       (enable),
        .idle_o         (idle),
        .run_valid_i    (anything[0]),
        .run_ready_o    (),
        .run_address_i  (list),
        .run_rows_i     (anything[30:15]),
        .run_row_words_i(anything[14:4]),
        .valid_o        (),
        .ready_i        (anything[1]),
        .word_o         (),
        .arvalid_o      (arvalid),
        .arready_i      (arready),
        .araddr_o       (araddr),
        .arlen_o        (arlen),
        .rvalid_i       (rvalid),
        .rdata_i        (rdata),
        .rlast_i        (rlast)
      );
    end else begin : g_writer
      assign {arvalid, araddr, arlen} = '0;

      logic in_run_q, ready;

      always_ff @(posedge clk) begin
        if (reset || !busy) in_run_q <= 1'b0;
        else if (!in_run_q) in_run_q <= anything[0];
        else if (anything[1] && ready && anything[2]) in_run_q <= 1'b0;
      end

      trit_writer #(
        .BURST(BURST),
        .QUEUE(QUEUE)
      ) u_writer (
        .clk_i    (clk),
        .rst_i    (reset || !busy),
        .enable_i (enable),
        .idle_o   (idle),
        .load_i   (!in_run_q),
        .address_i(list),
        .valid_i  (in_run_q && anything[1]),
        .ready_o  (ready),
        .word_i   (rdata),
        .last_i   (anything[2]),
        .awvalid_o(awvalid),
        .awready_i(awready),
        .awaddr_o (awaddr),
        .awlen_o  (awlen),
        .wvalid_o (wvalid),
        .wready_i (wready),
        .wdata_o  (wdata),
        .wlast_o  (wlast),
        .bvalid_i (bvalid)
      );
    end
  end

  // A bit for each outstanding data word, oldest lowest, set on a burst's last. Write data is
  // outstanding once its address is offered, since it need not wait for that to be accepted.
  logic [QUEUE-1:0] reads_q, writes_q;
  logic [2:0] addressed_q, written_q;  // writes that have not been answered
  logic ar_stalled_q, aw_stalled_q, w_stalled_q, new_read, new_write;

  function automatic logic [QUEUE+BURST-1:0] with_burst(input logic [QUEUE-1:0] owed,
                                                        input logic long_burst);
    logic [2:0] words;
    words = '0;
    for (int i = 0; i < QUEUE; i++) if (owed[i]) words = 3'(i + 1);
    with_burst = (QUEUE + BURST)'(owed) | (QUEUE + BURST)'(1) << (words + 3'(long_burst));
  endfunction

  logic [QUEUE+BURST-1:0] reads, writes;

  assign new_read  = arvalid && !ar_stalled_q;
  assign new_write = awvalid && !aw_stalled_q;
  assign reads     = arvalid && arready ? with_burst(reads_q, arlen[0]) : reads_q;
  assign writes    = new_write ? with_burst(writes_q, awlen[0]) : writes_q;

  // A legal slave.
  assign rvalid = r_offered && reads_q != '0;
  assign rlast  = reads_q[0];
  assign bvalid = b_offered && addressed_q != '0 && written_q != '0;

  logic [43:0] ar_q, aw_q;
  logic [128:0] w_q;
  logic [3:0] quiet_q, gaps_q;
  logic quiet, stops, answered_q;

  assign quiet = !arvalid && !awvalid && {reads_q, writes_q, addressed_q, written_q} == '0;
  assign stops = abort_asked || (rvalid && rresp != '0) || (bvalid && bresp != '0);

  always_ff @(posedge clk) begin
    started_q   <= 1'b1;
    answered_q  <= answered_q || (WRITER ? bvalid : rvalid);
    reads_q     <= reads >> rvalid;
    writes_q    <= writes >> (wvalid && wready);
    addressed_q <= addressed_q + 3'(awvalid && awready) - 3'(bvalid);
    written_q   <= written_q + 3'(wvalid && wready && wlast) - 3'(bvalid);

    {ar_stalled_q, ar_q} <= {arvalid && !arready, araddr, arlen};
    {aw_stalled_q, aw_q} <= {awvalid && !awready, awaddr, awlen};
    {w_stalled_q, w_q}   <= {wvalid && !wready, wlast, wdata};

    stopped_q <= busy ? {stopped_q[1:0], stopped_q[0] || stops} : '0;
    quiet_q   <= busy && stopped_q[0] && quiet ? {quiet_q[2:0], 1'b1} : '0;
    gaps_q    <= writes_q != '0 && !wvalid ? {gaps_q[2:0], 1'b1} : '0;

    if (reset) begin
      {reads_q, writes_q, addressed_q, written_q, stopped_q, quiet_q, gaps_q} <= '0;
      {ar_stalled_q, aw_stalled_q, w_stalled_q, answered_q} <= '0;
    end
  end

  always_comb begin
    if (started_q) begin
      if (ar_stalled_q) holds_a_read : assert (arvalid && {araddr, arlen} == ar_q);
      if (aw_stalled_q) holds_a_write : assert (awvalid && {awaddr, awlen} == aw_q);
      if (w_stalled_q) holds_write_data : assert (wvalid && {wlast, wdata} == w_q);
      if (arvalid) reads_short_bursts : assert (arlen < BURST);
      if (awvalid) writes_short_bursts : assert (awlen < BURST);
      owes_what_a_queue_holds : assert ((reads | writes) >> QUEUE == '0);
      if (wvalid) sends_what_is_owed : assert (writes_q != '0 && wlast == writes_q[0]);
      never_sits_on_a_burst : assert (!gaps_q[3]);

      if (!busy) is_quiet_when_idle : assert (quiet);
      if (stopped_q[0]) says_why_it_stops : assert (errors != '0);
      if (stopped_q[2]) issues_nothing_more : assert (!new_read && !new_write);
      goes_idle_once_quiet : assert (!quiet_q[3]);

      fills_a_queue : cover (reads_q[QUEUE-1] || writes_q[QUEUE-1]);
      drains : cover (stopped_q[2] && (!READER || reads_q != '0) && (!WRITER || wvalid));
      goes_idle_after_work : cover (!busy && answered_q);
    end
  end

endmodule
