// trit_matvec for an AXI system: three AXI4-Stream ports, and AXI4-Lite for shape, status and
// errors. The ports carry AMBA's names, from which vendor tools infer the interfaces.
module trit_matvec_axi #(
  parameter int MAX_COLS = 8192,  // a multiple of 64, from 128 to 65536
  parameter int BEATS    = 1      // in a weight word: 1, 2, 4 or 8
) (
  input  logic                 aclk,
  input  logic                 aresetn,

  input  logic                 s_axil_awvalid,
  output logic                 s_axil_awready,
  input  logic [5:0]           s_axil_awaddr,
  input  logic                 s_axil_wvalid,
  output logic                 s_axil_wready,
  input  logic [31:0]          s_axil_wdata,
  input  logic [3:0]           s_axil_wstrb,
  output logic                 s_axil_bvalid,
  input  logic                 s_axil_bready,
  output logic [1:0]           s_axil_bresp,
  input  logic                 s_axil_arvalid,
  output logic                 s_axil_arready,
  input  logic [5:0]           s_axil_araddr,
  output logic                 s_axil_rvalid,
  input  logic                 s_axil_rready,
  output logic [31:0]          s_axil_rdata,
  output logic [1:0]           s_axil_rresp,

  input  logic                 s_axis_activation_tvalid,
  output logic                 s_axis_activation_tready,
  input  logic [511:0]         s_axis_activation_tdata,

  input  logic                 s_axis_weight_tvalid,
  output logic                 s_axis_weight_tready,
  input  logic [128*BEATS-1:0] s_axis_weight_tdata,

  output logic                 m_axis_result_tvalid,
  input  logic                 m_axis_result_tready,
  output logic [31:0]          m_axis_result_tdata,
  output logic                 m_axis_result_tlast
);

  logic start, invalid_code, invalid_code_clear;
  logic unused_job_ready;  // a job starts only after the last one's results have left
  logic [$clog2(MAX_COLS/64+1)-1:0] row_beats;
  logic [19:0] rows;

  trit_registers #(
    .MAX_COLS(MAX_COLS),
    .BEATS   (BEATS)
  ) u_registers (
    .clk_i               (aclk),
    .rst_i               (!aresetn),
    .awvalid_i           (s_axil_awvalid),
    .awready_o           (s_axil_awready),
    .awaddr_i            (s_axil_awaddr),
    .wvalid_i            (s_axil_wvalid),
    .wready_o            (s_axil_wready),
    .wdata_i             (s_axil_wdata),
    .wstrb_i             (s_axil_wstrb),
    .bvalid_o            (s_axil_bvalid),
    .bready_i            (s_axil_bready),
    .bresp_o             (s_axil_bresp),
    .arvalid_i           (s_axil_arvalid),
    .arready_o           (s_axil_arready),
    .araddr_i            (s_axil_araddr),
    .rvalid_o            (s_axil_rvalid),
    .rready_i            (s_axil_rready),
    .rdata_o             (s_axil_rdata),
    .rresp_o             (s_axil_rresp),
    .start_o             (start),
    .row_beats_o         (row_beats),
    .rows_o              (rows),
    .finished_i          (m_axis_result_tvalid && m_axis_result_tready && m_axis_result_tlast),
    .invalid_code_i      (invalid_code),
    .invalid_code_clear_o(invalid_code_clear)
  );

  trit_matvec #(
    .MAX_COLS(MAX_COLS),
    .BEATS   (BEATS)
  ) u_core (
    .clk_i             (aclk),
    .rst_i             (!aresetn),
    .job_valid_i       (start),
    .job_ready_o       (unused_job_ready),
    .job_row_beats_i   (row_beats),
    .job_rows_i        (rows),
    .activation_valid_i(s_axis_activation_tvalid),
    .activation_ready_o(s_axis_activation_tready),
    .activation_i      (s_axis_activation_tdata),
    .weight_valid_i    (s_axis_weight_tvalid),
    .weight_ready_o    (s_axis_weight_tready),
    .weight_i          (s_axis_weight_tdata),
    .result_valid_o    (m_axis_result_tvalid),
    .result_ready_i    (m_axis_result_tready),
    .result_o          (m_axis_result_tdata),
    .result_last_o     (m_axis_result_tlast),
    .error_o           (invalid_code),
    .error_clear_i     (invalid_code_clear)
  );

endmodule
