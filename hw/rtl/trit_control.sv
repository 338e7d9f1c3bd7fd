// The AXI4-Lite registers and the interrupt of trit_accelerator. docs/hardware.md has the map.
module trit_control #(
  parameter int MAX_COLS = 32768,
  parameter int ENGINES  = 1,
  parameter int TOKENS   = 1
) (
  input  logic                  clk_i,
  input  logic                  rst_i,

  input  logic                  awvalid_i,
  output logic                  awready_o,
  input  logic [7:0]            awaddr_i,
  input  logic                  wvalid_i,
  output logic                  wready_o,
  input  logic [31:0]           wdata_i,
  input  logic [3:0]            wstrb_i,
  output logic                  bvalid_o,
  input  logic                  bready_i,
  output logic [1:0]            bresp_o,
  input  logic                  arvalid_i,
  output logic                  arready_o,
  input  logic [7:0]            araddr_i,
  output logic                  rvalid_o,
  input  logic                  rready_i,
  output logic [31:0]           rdata_o,
  output logic [1:0]            rresp_o,

  output logic                  interrupt_o,

  output logic [ENGINES-1:0]    start_o,
  output logic [32*ENGINES-1:0] lists_o,
  output logic                  abort_o,
  input  logic [ENGINES-1:0]    busy_i,
  input  logic [32*ENGINES-1:0] positions_i,
  input  logic [5*ENGINES-1:0]  errors_i,
  input  logic [32*ENGINES-1:0] cycles_i,
  input  logic [32*ENGINES-1:0] starved_i
);

  // An address is {bank, register, byte}. Bank 0 is the accelerator's, and 4 to 7 the engines'.
  localparam int FIRST_ENGINE_BANK = 4;

  localparam logic [2:0] REG_ID = 3'd0;
  localparam logic [2:0] REG_MAX_COLS = 3'd1;
  localparam logic [2:0] REG_ENGINES = 3'd2;
  localparam logic [2:0] REG_TOKENS = 3'd3;
  localparam logic [2:0] REG_CONTROL = 3'd4;
  localparam logic [2:0] REG_STATUS = 3'd5;
  localparam logic [2:0] REG_INTERRUPT = 3'd6;

  localparam logic [2:0] REG_LIST = 3'd0;
  localparam logic [2:0] REG_POSITION = 3'd1;
  localparam logic [2:0] REG_ERROR = 3'd2;
  localparam logic [2:0] REG_CYCLES = 3'd3;
  localparam logic [2:0] REG_STARVED = 3'd4;

  localparam logic [31:0] ID = 32'h5452_4501;  // "TRE", and the version of this map

  logic unused_byte_offsets;
  assign unused_byte_offsets = ^{awaddr_i[1:0], araddr_i[1:0]};

  logic write_arrives, write_control_q, write_interrupt_q;
  logic [ENGINES-1:0] write_list_q;
  logic [2:0] read_bank, read_register;
  logic [7:0] bank_has;  // which banks have the register that is being read
  logic [32*8-1:0] bank_data;

  assign {read_bank, read_register} = araddr_i[7:2];

  trit_axil_slave u_slave (
    .clk_i,
    .rst_i,
    .awvalid_i,
    .awready_o,
    .wvalid_i,
    .wready_o,
    .bvalid_o,
    .bready_i,
    .bresp_o,
    .arvalid_i,
    .arready_o,
    .rvalid_o,
    .rready_i,
    .rdata_o,
    .rresp_o,
    .write_arrives_o(write_arrives),
    .write_ok_i     (write_control_q || write_interrupt_q || write_list_q != '0),
    .read_ok_i      (bank_has[read_bank]),
    .read_data_i    (bank_data[{read_bank, 5'd0}+:32])
  );

  // ---- The accelerator's registers ----

  logic [5:0] command;
  logic start_asked, starts, finishes;
  logic running_q, done_q, refused_q, enabled_q;

  assign command     = write_control_q && wstrb_i[0] ? wdata_i[5:0] : '0;
  assign start_asked = command[3:0] != '0;
  assign starts      = start_asked && !running_q && (command[3:0] >> ENGINES) == '0;
  assign finishes    = running_q && start_o == '0 && busy_i == '0;

  always_ff @(posedge clk_i) begin
    write_control_q   <= write_arrives && awaddr_i[7:2] == {3'd0, REG_CONTROL};
    write_interrupt_q <= write_arrives && awaddr_i[7:2] == {3'd0, REG_INTERRUPT};

    if (rst_i) begin
      {start_o, abort_o, running_q, done_q, refused_q, enabled_q, interrupt_o} <= '0;
    end else begin
      start_o     <= starts ? command[ENGINES-1:0] : '0;
      abort_o     <= command[4];
      running_q   <= starts || (running_q && !finishes);
      done_q      <= finishes || (done_q && !starts && !command[5]);
      interrupt_o <= done_q && enabled_q;
      if (start_asked) refused_q <= !starts;
      if (write_interrupt_q && wstrb_i[0]) enabled_q <= wdata_i[0];
    end
  end

  assign bank_has[0] = read_register <= REG_INTERRUPT;
  assign bank_data[31:0] =
      read_register == REG_ID        ? ID :
      read_register == REG_MAX_COLS  ? 32'(MAX_COLS) :
      read_register == REG_ENGINES   ? 32'(ENGINES) :
      read_register == REG_TOKENS    ? 32'(TOKENS) :
      read_register == REG_STATUS    ? {29'd0, refused_q, done_q, running_q} :
      read_register == REG_INTERRUPT ? {31'd0, enabled_q} : '0;

  // ---- Each engine's ----

  for (genvar bank = 1; bank < 8; bank++) begin : g_bank
    localparam int ENGINE = bank - FIRST_ENGINE_BANK;

    if (ENGINE >= 0 && ENGINE < ENGINES) begin : g_engine
      logic writes_q;
      logic [31:0] list_q;

      always_ff @(posedge clk_i) begin
        writes_q <= write_arrives && awaddr_i[7:2] == {3'(bank), REG_LIST};
        for (int lane = 0; lane < 4; lane++) begin
          if (rst_i) list_q[8*lane+:8] <= '0;
          else if (writes_q && wstrb_i[lane]) list_q[8*lane+:8] <= wdata_i[8*lane+:8];
        end
      end

      assign write_list_q[ENGINE]   = writes_q;
      assign lists_o[32*ENGINE+:32] = list_q;
      assign bank_has[bank]         = read_register <= REG_STARVED;
      assign bank_data[32*bank+:32] =
          read_register == REG_LIST     ? list_q :
          read_register == REG_POSITION ? positions_i[32*ENGINE+:32] :
          read_register == REG_ERROR    ? 32'(errors_i[5*ENGINE+:5]) :
          read_register == REG_CYCLES   ? cycles_i[32*ENGINE+:32] :
          read_register == REG_STARVED  ? starved_i[32*ENGINE+:32] : '0;
    end else begin : g_empty
      assign bank_has[bank]         = 1'b0;
      assign bank_data[32*bank+:32] = '0;
    end
  end

endmodule
