// trit_matvec_axi on three pins for place and route.
module timing_wrapper #(
  parameter int MAX_COLS = 8192,
  parameter int BEATS    = 1
) (
  input  logic clk_i,
  input  logic serial_i,
  output logic serial_o
);

  localparam int CONTROL_BITS = 57;
  localparam int INPUTS = CONTROL_BITS + 512 + 128 * BEATS;
  localparam int OUTPUTS = 77;

  logic [INPUTS-1:0] inputs_q;
  logic [OUTPUTS-1:0] outputs;

  serial_pins #(
    .INPUTS (INPUTS),
    .OUTPUTS(OUTPUTS)
  ) u_pins (
    .clk_i,
    .serial_i,
    .serial_o,
    .inputs_o (inputs_q),
    .outputs_i(outputs)
  );

  trit_matvec_axi #(
    .MAX_COLS(MAX_COLS),
    .BEATS   (BEATS)
  ) u_top (
    .aclk                    (clk_i),
    .aresetn                 (inputs_q[0]),
    .s_axil_awvalid          (inputs_q[1]),
    .s_axil_awaddr           (inputs_q[7:2]),
    .s_axil_wvalid           (inputs_q[8]),
    .s_axil_wdata            (inputs_q[40:9]),
    .s_axil_wstrb            (inputs_q[44:41]),
    .s_axil_bready           (inputs_q[45]),
    .s_axil_arvalid          (inputs_q[46]),
    .s_axil_araddr           (inputs_q[52:47]),
    .s_axil_rready           (inputs_q[53]),
    .s_axis_activation_tvalid(inputs_q[54]),
    .s_axis_weight_tvalid    (inputs_q[55]),
    .m_axis_result_tready    (inputs_q[56]),
    .s_axis_activation_tdata (inputs_q[CONTROL_BITS+:512]),
    .s_axis_weight_tdata     (inputs_q[CONTROL_BITS+512+:128*BEATS]),
    .s_axil_awready          (outputs[0]),
    .s_axil_wready           (outputs[1]),
    .s_axil_bvalid           (outputs[2]),
    .s_axil_bresp            (outputs[4:3]),
    .s_axil_arready          (outputs[5]),
    .s_axil_rvalid           (outputs[6]),
    .s_axil_rdata            (outputs[38:7]),
    .s_axil_rresp            (outputs[40:39]),
    .s_axis_activation_tready(outputs[41]),
    .s_axis_weight_tready    (outputs[42]),
    .m_axis_result_tvalid    (outputs[43]),
    .m_axis_result_tdata     (outputs[75:44]),
    .m_axis_result_tlast     (outputs[76])
  );

endmodule
