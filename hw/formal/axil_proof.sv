// Both register blocks obey AXI4-Lite: each access gets one prompt response, only after it was
// accepted, and a response is stable until it is accepted. Their other inputs are unconstrained.
module axil_proof #(
  parameter int ACCELERATOR = 0  // 1 for trit_accelerator's registers, 0 for trit_matvec_axi's
) (
  input logic         clk,
  input logic         reset_asked,
  input logic [2:0]   offers,
  input logic [51:0]  payloads,
  input logic         bready,
  input logic         rready,
  input logic [203:0] anything
);

  logic started_q = 1'b0;
  logic reset, awready, wready, arready, bvalid, rvalid;
  logic [1:0] bresp, rresp;
  logic [31:0] rdata;

  assign reset = reset_asked || !started_q;

  // A legal master: it changes a channel only when no transfer is stalled on it.
  logic awvalid, wvalid, arvalid;
  logic [7:0] awaddr, araddr;
  logic [31:0] wdata;
  logic [3:0] wstrb;

  always_ff @(posedge clk) begin
    if (!awvalid || awready) {awvalid, awaddr} <= {offers[0], payloads[7:0]};
    if (!arvalid || arready) {arvalid, araddr} <= {offers[1], payloads[15:8]};
    if (!wvalid || wready) {wvalid, wstrb, wdata} <= {offers[2], payloads[51:16]};
    if (reset) {awvalid, wvalid, arvalid} <= '0;
  end

  `define AXIL_PORTS \
    .clk_i(clk), .rst_i(reset), .awvalid_i(awvalid), .awready_o(awready), .wvalid_i(wvalid), \
    .wready_o(wready), .wdata_i(wdata), .wstrb_i(wstrb), .bvalid_o(bvalid), .bready_i(bready), \
    .bresp_o(bresp), .arvalid_i(arvalid), .arready_o(arready), .rvalid_o(rvalid), \
    .rready_i(rready), .rdata_o(rdata), .rresp_o(rresp)

  if (ACCELERATOR) begin : g_accelerator
    trit_control #(
      .ENGINES(2)
    ) u_registers (
      `AXIL_PORTS,
      .awaddr_i   (awaddr),
      .araddr_i   (araddr),
      .positions_i(anything[63:0]),
      .cycles_i   (anything[127:64]),
      .starved_i  (anything[191:128]),
      .errors_i   (anything[201:192]),
      .busy_i     (anything[203:202])
    );
  end else begin : g_matvec
    trit_registers u_registers (
      `AXIL_PORTS,
      .awaddr_i      (awaddr[5:0]),
      .araddr_i      (araddr[5:0]),
      .finished_i    (anything[0]),
      .invalid_code_i(anything[1])
    );
  end

  // The outstanding accesses, and the responses that were stalled in the last cycle.
  logic [1:0] addresses_q, data_q, reads_q, bresp_q;
  logic [33:0] answer_q;
  logic b_stalled_q, r_stalled_q, write_waited_q;

  always_ff @(posedge clk) begin
    started_q      <= 1'b1;
    addresses_q    <= addresses_q + 2'(awvalid && awready) - 2'(bvalid && bready);
    data_q         <= data_q + 2'(wvalid && wready) - 2'(bvalid && bready);
    reads_q        <= reads_q + 2'(arvalid && arready) - 2'(rvalid && rready);
    b_stalled_q    <= bvalid && !bready;
    r_stalled_q    <= rvalid && !rready;
    write_waited_q <= awvalid && wvalid && !awready && !bvalid;
    bresp_q        <= bresp;
    answer_q       <= {rresp, rdata};
    if (reset) {addresses_q, data_q, reads_q, b_stalled_q, r_stalled_q, write_waited_q} <= '0;
  end

  always_comb begin
    if (started_q) begin
      answers_each_write_once : assert (addresses_q == 2'(bvalid) && data_q == 2'(bvalid));
      answers_each_read_once : assert (reads_q == 2'(rvalid));
      if (b_stalled_q) holds_a_response : assert (bvalid && bresp == bresp_q);
      if (r_stalled_q) holds_read_data : assert (rvalid && {rresp, rdata} == answer_q);
      if (write_waited_q) takes_a_write : assert (awready && wready);
      if (!rvalid) takes_a_read : assert (arready);

      keeps_a_write_waiting : cover (b_stalled_q && awvalid && wvalid && bresp == 2'b00);
      keeps_a_read_waiting : cover (r_stalled_q && arvalid && rdata != '0);
      refuses_both : cover (bvalid && bresp == 2'b10 && rvalid && rresp == 2'b10);
    end
  end

endmodule
