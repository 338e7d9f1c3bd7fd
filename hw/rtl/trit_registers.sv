// The AXI4-Lite registers of trit_matvec_axi. docs/hardware.md has the map.
module trit_registers #(
  parameter int MAX_COLS = 8192,
  parameter int BEATS    = 1
) (
  input  logic                             clk_i,
  input  logic                             rst_i,

  input  logic                             awvalid_i,
  output logic                             awready_o,
  input  logic [5:0]                       awaddr_i,
  input  logic                             wvalid_i,
  output logic                             wready_o,
  input  logic [31:0]                      wdata_i,
  input  logic [3:0]                       wstrb_i,
  output logic                             bvalid_o,
  input  logic                             bready_i,
  output logic [1:0]                       bresp_o,
  input  logic                             arvalid_i,
  output logic                             arready_o,
  input  logic [5:0]                       araddr_i,
  output logic                             rvalid_o,
  input  logic                             rready_i,
  output logic [31:0]                      rdata_o,
  output logic [1:0]                       rresp_o,

  output logic                             start_o,  // only while the core is idle
  output logic [$clog2(MAX_COLS/64+1)-1:0] row_beats_o,
  output logic [19:0]                      rows_o,
  input  logic                             finished_i,
  input  logic                             invalid_code_i,
  output logic                             invalid_code_clear_o
);

  // Register addresses, in 32-bit words.
  localparam logic [3:0] REG_ID = 4'd0;
  localparam logic [3:0] REG_MAX_COLS = 4'd1;
  localparam logic [3:0] REG_BEATS = 4'd2;
  localparam logic [3:0] REG_COLS = 4'd3;
  localparam logic [3:0] REG_ROWS = 4'd4;
  localparam logic [3:0] REG_CONTROL = 4'd5;
  localparam logic [3:0] REG_STATUS = 4'd6;
  localparam logic [3:0] REG_ERROR = 4'd7;
  localparam logic [3:0] REG_CYCLES = 4'd8;

  localparam logic [31:0] ID = 32'h5452_4901;  // "TRI", and the version of this map
  localparam int ROW_BEATS_BITS = $clog2(MAX_COLS / 64 + 1);

  logic [31:0] cols_q, rows_q, cycles_q;
  logic shape_ok_q, busy_q, done_q, bad_shape_q, overrun_q;

  logic unused_byte_offsets;
  assign unused_byte_offsets = ^{awaddr_i[1:0], araddr_i[1:0]};

  // Writes are three cycles apart, which gives shape_ok_q time to follow the shape.
  logic write_arrives, write_cols_q, write_rows_q, write_control_q, write_error_q;
  logic [3:0] read_register;
  logic [31:0] read_data;

  assign read_register = araddr_i[5:2];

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
    .write_ok_i     (write_cols_q || write_rows_q || write_control_q || write_error_q),
    .read_ok_i      (read_register <= REG_CYCLES),
    .read_data_i    (read_data)
  );

  always_ff @(posedge clk_i) begin
    write_cols_q    <= write_arrives && awaddr_i[5:2] == REG_COLS;
    write_rows_q    <= write_arrives && awaddr_i[5:2] == REG_ROWS;
    write_control_q <= write_arrives && awaddr_i[5:2] == REG_CONTROL;
    write_error_q   <= write_arrives && awaddr_i[5:2] == REG_ERROR;
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      cols_q <= '0;
      rows_q <= '0;
    end else begin
      for (int lane = 0; lane < 4; lane++) begin
        if (write_cols_q && wstrb_i[lane]) cols_q[8*lane+:8] <= wdata_i[8*lane+:8];
        if (write_rows_q && wstrb_i[lane]) rows_q[8*lane+:8] <= wdata_i[8*lane+:8];
      end
    end

    shape_ok_q  <= cols_q != '0 && cols_q <= 32'(MAX_COLS) && rows_q != '0 && rows_q[31:20] == '0;
    row_beats_o <= cols_q[6+:ROW_BEATS_BITS] + ROW_BEATS_BITS'(cols_q[5:0] != '0);
  end

  assign rows_o = rows_q[19:0];

  logic start_asked;
  logic [2:0] clear;

  assign start_asked          = write_control_q && wstrb_i[0] && wdata_i[0];
  assign clear                = write_error_q && wstrb_i[0] ? wdata_i[2:0] : '0;
  assign invalid_code_clear_o = clear[0];

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {start_o, busy_q, done_q, bad_shape_q, overrun_q} <= '0;
    end else begin
      start_o     <= start_asked && shape_ok_q && !busy_q;
      busy_q      <= start_o || (busy_q && !finished_i);
      done_q      <= finished_i || (done_q && !start_o);
      bad_shape_q <= (start_asked && !shape_ok_q) || (bad_shape_q && !clear[1]);
      overrun_q   <= (start_asked && busy_q) || (overrun_q && !clear[2]);
    end

    if (rst_i || start_o) cycles_q <= '0;
    else if (busy_q) cycles_q <= cycles_q + 32'd1;
  end

  always_comb begin
    case (read_register)
      REG_ID:       read_data = ID;
      REG_MAX_COLS: read_data = 32'(MAX_COLS);
      REG_BEATS:    read_data = 32'(BEATS);
      REG_COLS:     read_data = cols_q;
      REG_ROWS:     read_data = rows_q;
      REG_STATUS:   read_data = {29'd0, invalid_code_i || bad_shape_q || overrun_q, done_q, busy_q};
      REG_ERROR:    read_data = {29'd0, overrun_q, bad_shape_q, invalid_code_i};
      REG_CYCLES:   read_data = cycles_q;
      default:      read_data = '0;
    endcase
  end

endmodule
