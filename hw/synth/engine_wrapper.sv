// trit_accelerator with one engine, on three pins for place and route.
module engine_wrapper #(
  parameter int TOKENS = 1
) (
  input  logic clk_i,
  input  logic serial_i,
  output logic serial_o
);

  localparam int INPUTS = 198;
  localparam int OUTPUTS = 306;

  logic [INPUTS-1:0] inputs;
  logic [OUTPUTS-1:0] outputs;

  serial_pins #(
    .INPUTS (INPUTS),
    .OUTPUTS(OUTPUTS)
  ) u_pins (
    .clk_i,
    .serial_i,
    .serial_o,
    .inputs_o (inputs),
    .outputs_i(outputs)
  );

  trit_accelerator #(
    .TOKENS(TOKENS)
  ) u_top (
    .aclk          (clk_i),
    .aresetn       (inputs[0]),
    .irq           (outputs[0]),
    .s_axil_awvalid(inputs[1]),
    .s_axil_awready(outputs[1]),
    .s_axil_awaddr (inputs[9:2]),
    .s_axil_wvalid (inputs[10]),
    .s_axil_wready (outputs[2]),
    .s_axil_wdata  (inputs[42:11]),
    .s_axil_wstrb  (inputs[46:43]),
    .s_axil_bvalid (outputs[3]),
    .s_axil_bready (inputs[47]),
    .s_axil_bresp  (outputs[5:4]),
    .s_axil_arvalid(inputs[48]),
    .s_axil_arready(outputs[6]),
    .s_axil_araddr (inputs[56:49]),
    .s_axil_rvalid (outputs[7]),
    .s_axil_rready (inputs[57]),
    .s_axil_rdata  (outputs[39:8]),
    .s_axil_rresp  (outputs[41:40]),
    .m_axi_arvalid (outputs[42]),
    .m_axi_arready (inputs[58]),
    .m_axi_arid    (outputs[43]),
    .m_axi_araddr  (outputs[79:44]),
    .m_axi_arlen   (outputs[87:80]),
    .m_axi_arsize  (outputs[90:88]),
    .m_axi_arburst (outputs[92:91]),
    .m_axi_arcache (outputs[96:93]),
    .m_axi_arprot  (outputs[99:97]),
    .m_axi_rvalid  (inputs[59]),
    .m_axi_rready  (outputs[100]),
    .m_axi_rid     (inputs[60]),
    .m_axi_rdata   (inputs[188:61]),
    .m_axi_rresp   (inputs[190:189]),
    .m_axi_rlast   (inputs[191]),
    .m_axi_awvalid (outputs[101]),
    .m_axi_awready (inputs[192]),
    .m_axi_awid    (outputs[102]),
    .m_axi_awaddr  (outputs[138:103]),
    .m_axi_awlen   (outputs[146:139]),
    .m_axi_awsize  (outputs[149:147]),
    .m_axi_awburst (outputs[151:150]),
    .m_axi_awcache (outputs[155:152]),
    .m_axi_awprot  (outputs[158:156]),
    .m_axi_wvalid  (outputs[159]),
    .m_axi_wready  (inputs[193]),
    .m_axi_wdata   (outputs[287:160]),
    .m_axi_wstrb   (outputs[303:288]),
    .m_axi_wlast   (outputs[304]),
    .m_axi_bvalid  (inputs[194]),
    .m_axi_bready  (outputs[305]),
    .m_axi_bid     (inputs[195]),
    .m_axi_bresp   (inputs[197:196])
  );

endmodule
