// Adds the slots' dot products up into rows.
//
// One tree sums the slots of the current row, and another those that already belong to the next,
// which starts from their sum. So a row that ends inside a word costs no extra cycle.
module trit_accumulator #(
  parameter int BEATS = 1
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  logic                enable_i,

  input  logic [BEATS*14-1:0] sums_i,
  input  logic [BEATS-1:0]    carries_i,
  input  logic [BEATS-1:0]    this_row_i,
  input  logic [BEATS-1:0]    next_row_i,
  input  logic                row_ends_i,
  input  logic                last_row_i,

  output logic                valid_o,
  output logic [31:0]         result_o,
  output logic                last_o
);

  localparam int BITS = 14 + $clog2(BEATS);

  logic [BEATS*14-1:0] this_row_sums, next_row_sums;
  logic [BITS-1:0] this_row_sum, next_row_sum;
  logic this_row_carry;
  logic unused_carry;  // slot 0's, and slot 0 never belongs to the next row

  for (genvar slot = 0; slot < BEATS; slot++) begin : g_slot
    assign this_row_sums[14*slot+:14] = this_row_i[slot] ? sums_i[14*slot+:14] : '0;
    assign next_row_sums[14*slot+:14] = slot > 0 && next_row_i[slot] ? sums_i[14*slot+:14] : '0;
  end

  trit_adder_tree #(
    .LEAVES(BEATS),
    .WIDTH (14)
  ) u_this_row (
    .clk_i,
    .enable_i,
    .terms_i  (this_row_sums),
    .carries_i(carries_i & this_row_i),
    .sum_o    (this_row_sum),
    .carry_o  (this_row_carry)
  );

  trit_adder_tree #(
    .LEAVES(BEATS),
    .WIDTH (14)
  ) u_next_row (
    .clk_i,
    .enable_i,
    .terms_i  (next_row_sums),
    .carries_i(carries_i & next_row_i),
    .sum_o    (next_row_sum),
    .carry_o  (unused_carry)
  );

  logic summed, row_ends, last_row;

  trit_delay #(
    .WIDTH (3),
    .CYCLES(1 + $clog2(BEATS))
  ) u_flags (
    .clk_i,
    .rst_i,
    .enable_i,
    .flags_i({|this_row_i, row_ends_i, last_row_i}),
    .flags_o({summed, row_ends, last_row})
  );

  function automatic logic [31:0] widen(input logic [BITS-1:0] sum);
    widen = {{(32 - BITS) {sum[BITS-1]}}, sum};
  endfunction

  logic [31:0] total, total_q, head_start;

  assign total      = total_q + widen(this_row_sum) + {31'd0, this_row_carry};
  assign head_start = BEATS == 1 ? '0 : widen(next_row_sum);

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      total_q <= '0;
      valid_o <= 1'b0;
    end else if (enable_i) begin
      if (summed && row_ends) total_q <= head_start;
      else if (summed) total_q <= total;
      valid_o <= summed && row_ends;
    end

    if (enable_i) begin
      result_o <= total;
      last_o   <= last_row;
    end
  end

endmodule
