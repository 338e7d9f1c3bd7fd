// A queue in block RAM, whose places are reserved before they are filled. So a reader can ask for a
// word long before it comes, and be sure of room for it.
module trit_fifo #(
  parameter int WIDTH = 128,
  parameter int DEPTH = 512   // a power of two
) (
  input  logic             clk_i,
  input  logic             rst_i,

  output logic             room_o,
  input  logic             reserve_i,  // only while there is room

  input  logic             push_i,     // into a place reserved in this cycle or before
  input  logic [WIDTH-1:0] data_i,

  output logic             valid_o,
  input  logic             ready_i,
  output logic [WIDTH-1:0] data_o
);

  localparam int BITS = $clog2(DEPTH);

  // What is read from the place that is being written is never used.
  (* ram_style = "block", no_rw_check *)
  logic [WIDTH-1:0] words[DEPTH];

  logic [BITS:0] head_q, tail_q, reserved_q;
  logic [WIDTH-1:0] fetched_q;
  logic stored, fetched_valid_q, fetches, offers, popped_q;

  assign room_o  = !reserved_q[BITS];
  assign stored  = head_q != tail_q;
  assign offers  = ready_i || !valid_o;
  assign fetches = offers || !fetched_valid_q;

  always_ff @(posedge clk_i) begin
    if (push_i) words[tail_q[BITS-1:0]] <= data_i;
  end

  // Block RAM takes most of a cycle to answer, so a second register comes before the output.
  always_ff @(posedge clk_i) begin
    if (fetches) fetched_q <= words[head_q[BITS-1:0]];
    if (offers) data_o <= fetched_q;
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {head_q, tail_q, reserved_q, fetched_valid_q, valid_o, popped_q} <= '0;
    end else begin
      if (push_i) tail_q <= tail_q + 1'b1;
      if (fetches && stored) head_q <= head_q + 1'b1;
      if (fetches) fetched_valid_q <= stored;
      if (offers) valid_o <= fetched_valid_q;

      popped_q <= valid_o && ready_i;
      if (reserve_i != popped_q) reserved_q <= reserved_q + {{BITS{popped_q}}, 1'b1};
    end
  end

`ifdef PROVE_NO_OVERFLOW
  always_comb if (push_i && !rst_i) assert (tail_q != (head_q ^ {1'b1, {BITS{1'b0}}}));
`endif

endmodule
