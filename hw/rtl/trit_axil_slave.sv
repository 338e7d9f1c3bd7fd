// The handshakes of an AXI4-Lite slave. Its owner decodes the addresses and holds the registers.
//
// A write arrives once both its address and its data are offered, and is taken in the next cycle,
// so the owner has a cycle to decode it. The next write can arrive two cycles after that.
module trit_axil_slave (
  input  logic        clk_i,
  input  logic        rst_i,

  input  logic        awvalid_i,
  output logic        awready_o,
  input  logic        wvalid_i,
  output logic        wready_o,
  output logic        bvalid_o,
  input  logic        bready_i,
  output logic [1:0]  bresp_o,
  input  logic        arvalid_i,
  output logic        arready_o,
  output logic        rvalid_o,
  input  logic        rready_i,
  output logic [31:0] rdata_o,
  output logic [1:0]  rresp_o,

  output logic        write_arrives_o,
  input  logic        write_ok_i,  // in the cycle after it arrives
  input  logic        read_ok_i,   // of the address on the bus, as is the data
  input  logic [31:0] read_data_i
);

  localparam logic [1:0] OKAY = 2'b00;
  localparam logic [1:0] SLVERR = 2'b10;

  assign write_arrives_o = !rst_i && awvalid_i && wvalid_i && !awready_o && !bvalid_o;
  assign wready_o        = awready_o;
  assign arready_o       = !rvalid_o;

  always_ff @(posedge clk_i) begin
    awready_o <= write_arrives_o;
    if (awready_o) bresp_o <= write_ok_i ? OKAY : SLVERR;
    if (arready_o) rresp_o <= read_ok_i ? OKAY : SLVERR;
    if (arready_o) rdata_o <= read_data_i;

    if (rst_i) begin
      bvalid_o <= 1'b0;
      rvalid_o <= 1'b0;
    end else begin
      bvalid_o <= awready_o || (bvalid_o && !bready_i);
      rvalid_o <= rvalid_o ? !rready_i : arvalid_i;
    end
  end

endmodule
