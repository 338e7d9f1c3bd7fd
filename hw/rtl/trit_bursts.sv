// Gathers a run of consecutive words into the bursts of an AXI address channel.
//
// The words are counted as they come, and a burst is issued with its last one. That is the run's
// last word, or the last before a multiple of BURST, so no burst crosses a 4 KB boundary.
module trit_bursts #(
  parameter int BURST   = 32,  // words in the longest: a power of two, from 2 to 256
  parameter int PENDING = 32   // bursts that may be unanswered: a power of two, at least 2
) (
  input  logic        clk_i,
  input  logic        rst_i,

  input  logic        load_i,     // between runs
  input  logic [31:0] address_i,  // of the run's first word, in words

  input  logic        word_valid_i,
  output logic        word_ready_o,
  input  logic        word_last_i,
  output logic        word_ends_burst_o,

  output logic        valid_o,
  input  logic        ready_i,
  output logic [35:0] address_o,  // in bytes
  output logic [7:0]  length_o,   // one less than the words

  input  logic        answered_i,
  output logic        idle_o      // every burst has been answered
);

  localparam int BITS = $clog2(BURST);
  localparam int PENDING_BITS = $clog2(PENDING);

  logic [31:0] next_q;
  logic [BITS-1:0] gathered_q;
  logic [PENDING_BITS:0] pending_q;
  logic can_issue, counts, issues, answered_q;

  assign can_issue         = !valid_o && !pending_q[PENDING_BITS];
  assign word_ends_burst_o = word_last_i || &next_q[BITS-1:0];
  assign word_ready_o      = can_issue || !word_ends_burst_o;
  assign counts            = word_valid_i && word_ready_o;
  assign issues            = word_valid_i && can_issue && word_ends_burst_o;
  assign idle_o            = pending_q == '0;

  always_ff @(posedge clk_i) begin
    if (load_i) next_q <= address_i;
    else if (counts) next_q <= next_q + 32'd1;

    if (!valid_o) begin
      address_o <= {next_q[31:BITS], next_q[BITS-1:0] - gathered_q, 4'd0};
      length_o  <= 8'(gathered_q);
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {gathered_q, pending_q, valid_o, answered_q} <= '0;
    end else begin
      if (counts) gathered_q <= word_ends_burst_o ? '0 : gathered_q + 1'b1;
      valid_o <= issues || (valid_o && !ready_i);

      answered_q <= answered_i;
      if (issues != answered_q) pending_q <= pending_q + {{PENDING_BITS{answered_q}}, 1'b1};
    end
  end

endmodule
