// One to four engines, each on an AXI4 port of its own, behind one set of registers and one
// interrupt. docs/hardware.md is the manual.
//
// Each m_axi signal holds that of every engine, the first lowest.
module trit_accelerator #(
  parameter int MAX_COLS = 32768,  // a multiple of 64, from 128 to 65536
  parameter int ENGINES  = 1,      // 1 to 4
  parameter int TOKENS   = 1       // on one pass over the weights: 1 to 4
) (
  input  logic                   aclk,
  input  logic                   aresetn,
  output logic                   irq,

  input  logic                   s_axil_awvalid,
  output logic                   s_axil_awready,
  input  logic [7:0]             s_axil_awaddr,
  input  logic                   s_axil_wvalid,
  output logic                   s_axil_wready,
  input  logic [31:0]            s_axil_wdata,
  input  logic [3:0]             s_axil_wstrb,
  output logic                   s_axil_bvalid,
  input  logic                   s_axil_bready,
  output logic [1:0]             s_axil_bresp,
  input  logic                   s_axil_arvalid,
  output logic                   s_axil_arready,
  input  logic [7:0]             s_axil_araddr,
  output logic                   s_axil_rvalid,
  input  logic                   s_axil_rready,
  output logic [31:0]            s_axil_rdata,
  output logic [1:0]             s_axil_rresp,

  output logic [ENGINES-1:0]     m_axi_arvalid,
  input  logic [ENGINES-1:0]     m_axi_arready,
  output logic [ENGINES-1:0]     m_axi_arid,
  output logic [36*ENGINES-1:0]  m_axi_araddr,
  output logic [8*ENGINES-1:0]   m_axi_arlen,
  output logic [3*ENGINES-1:0]   m_axi_arsize,
  output logic [2*ENGINES-1:0]   m_axi_arburst,
  output logic [4*ENGINES-1:0]   m_axi_arcache,
  output logic [3*ENGINES-1:0]   m_axi_arprot,
  input  logic [ENGINES-1:0]     m_axi_rvalid,
  output logic [ENGINES-1:0]     m_axi_rready,
  input  logic [ENGINES-1:0]     m_axi_rid,
  input  logic [128*ENGINES-1:0] m_axi_rdata,
  input  logic [2*ENGINES-1:0]   m_axi_rresp,
  input  logic [ENGINES-1:0]     m_axi_rlast,
  output logic [ENGINES-1:0]     m_axi_awvalid,
  input  logic [ENGINES-1:0]     m_axi_awready,
  output logic [ENGINES-1:0]     m_axi_awid,
  output logic [36*ENGINES-1:0]  m_axi_awaddr,
  output logic [8*ENGINES-1:0]   m_axi_awlen,
  output logic [3*ENGINES-1:0]   m_axi_awsize,
  output logic [2*ENGINES-1:0]   m_axi_awburst,
  output logic [4*ENGINES-1:0]   m_axi_awcache,
  output logic [3*ENGINES-1:0]   m_axi_awprot,
  output logic [ENGINES-1:0]     m_axi_wvalid,
  input  logic [ENGINES-1:0]     m_axi_wready,
  output logic [128*ENGINES-1:0] m_axi_wdata,
  output logic [16*ENGINES-1:0]  m_axi_wstrb,
  output logic [ENGINES-1:0]     m_axi_wlast,
  input  logic [ENGINES-1:0]     m_axi_bvalid,
  output logic [ENGINES-1:0]     m_axi_bready,
  input  logic [ENGINES-1:0]     m_axi_bid,
  input  logic [2*ENGINES-1:0]   m_axi_bresp
);

  if (ENGINES < 1 || ENGINES > 4) begin : g_bad_engines
    ENGINES_must_be_1_to_4 u_stop ();
  end

  // Every burst is of whole 16-byte words at rising addresses, to normal memory that may be
  // buffered, as non-secure data. They share one ID, and so are answered in order.
  assign {m_axi_arid, m_axi_awid}       = '0;
  assign {m_axi_arsize, m_axi_awsize}   = {(2 * ENGINES) {3'd4}};
  assign {m_axi_arburst, m_axi_awburst} = {(2 * ENGINES) {2'b01}};
  assign {m_axi_arcache, m_axi_awcache} = {(2 * ENGINES) {4'b0011}};
  assign {m_axi_arprot, m_axi_awprot}   = {(2 * ENGINES) {3'b010}};
  assign m_axi_wstrb                    = '1;
  assign {m_axi_rready, m_axi_bready}   = '1;

  logic unused_ids;
  assign unused_ids = ^{m_axi_rid, m_axi_bid};

  logic abort_all;
  logic [ENGINES-1:0] start, busy;
  logic [5*ENGINES-1:0] errors;
  logic [32*ENGINES-1:0] lists, positions, cycles, starved;

  trit_control #(
    .MAX_COLS(MAX_COLS),
    .ENGINES (ENGINES),
    .TOKENS  (TOKENS)
  ) u_control (
    .clk_i      (aclk),
    .rst_i      (!aresetn),
    .awvalid_i  (s_axil_awvalid),
    .awready_o  (s_axil_awready),
    .awaddr_i   (s_axil_awaddr),
    .wvalid_i   (s_axil_wvalid),
    .wready_o   (s_axil_wready),
    .wdata_i    (s_axil_wdata),
    .wstrb_i    (s_axil_wstrb),
    .bvalid_o   (s_axil_bvalid),
    .bready_i   (s_axil_bready),
    .bresp_o    (s_axil_bresp),
    .arvalid_i  (s_axil_arvalid),
    .arready_o  (s_axil_arready),
    .araddr_i   (s_axil_araddr),
    .rvalid_o   (s_axil_rvalid),
    .rready_i   (s_axil_rready),
    .rdata_o    (s_axil_rdata),
    .rresp_o    (s_axil_rresp),
    .interrupt_o(irq),
    .start_o    (start),
    .lists_o    (lists),
    .abort_o    (abort_all),
    .busy_i     (busy),
    .positions_i(positions),
    .errors_i   (errors),
    .cycles_i   (cycles),
    .starved_i  (starved)
  );

  for (genvar i = 0; i < ENGINES; i++) begin : g_engine
    trit_engine #(
      .MAX_COLS(MAX_COLS),
      .TOKENS  (TOKENS)
    ) u_engine (
      .clk_i     (aclk),
      .rst_i     (!aresetn),
      .start_i   (start[i]),
      .list_i    (lists[32*i+:32]),
      .abort_i   (abort_all),
      .busy_o    (busy[i]),
      .position_o(positions[32*i+:32]),
      .errors_o  (errors[5*i+:5]),
      .cycles_o  (cycles[32*i+:32]),
      .starved_o (starved[32*i+:32]),
      .arvalid_o (m_axi_arvalid[i]),
      .arready_i (m_axi_arready[i]),
      .araddr_o  (m_axi_araddr[36*i+:36]),
      .arlen_o   (m_axi_arlen[8*i+:8]),
      .rvalid_i  (m_axi_rvalid[i]),
      .rdata_i   (m_axi_rdata[128*i+:128]),
      .rresp_i   (m_axi_rresp[2*i+:2]),
      .rlast_i   (m_axi_rlast[i]),
      .awvalid_o (m_axi_awvalid[i]),
      .awready_i (m_axi_awready[i]),
      .awaddr_o  (m_axi_awaddr[36*i+:36]),
      .awlen_o   (m_axi_awlen[8*i+:8]),
      .wvalid_o  (m_axi_wvalid[i]),
      .wready_i  (m_axi_wready[i]),
      .wdata_o   (m_axi_wdata[128*i+:128]),
      .wlast_o   (m_axi_wlast[i]),
      .bvalid_i  (m_axi_bvalid[i]),
      .bresp_i   (m_axi_bresp[2*i+:2])
    );
  end

endmodule
