// The error is raised by an invalid code in any lane, by nothing else, and stays until it is
// cleared. Every input of the core is unconstrained.
module error_proof (
  input logic         clk,
  input logic         reset_asked,
  input logic         job_valid,
  input logic [1:0]   row_beats,
  input logic [19:0]  rows,
  input logic         activation_valid,
  input logic [511:0] activation,
  input logic         weight_valid,
  input logic [127:0] weight,
  input logic         result_ready,
  input logic         clear
);

  localparam int LATENCY = 4;  // from a beat to the error, while results are taken

  logic started_q = 1'b0;
  logic reset, weight_ready, result_valid, error;

  assign reset = reset_asked || !started_q;

  trit_matvec #(
    .MAX_COLS(128)
  ) u_core (
    .clk_i             (clk),
    .rst_i             (reset),
    .job_valid_i       (job_valid),
    .job_ready_o       (),
    .job_row_beats_i   (row_beats),
    .job_rows_i        (rows),
    .activation_valid_i(activation_valid),
    .activation_ready_o(),
    .activation_i      (activation),
    .weight_valid_i    (weight_valid),
    .weight_ready_o    (weight_ready),
    .weight_i          (weight),
    .result_valid_o    (result_valid),
    .result_ready_i    (result_ready),
    .result_o          (),
    .result_last_o     (),
    .error_o           (error),
    .error_clear_i     (clear)
  );

  logic invalid_taken, any_invalid_q, must_stay_q, error_q;
  logic [LATENCY-1:0] on_its_way_q;

  assign invalid_taken = weight_valid && weight_ready && |(weight[63:0] & weight[127:64]);

  always_ff @(posedge clk) begin
    started_q     <= 1'b1;
    error_q       <= !reset && error;
    must_stay_q   <= !reset && error && !clear;
    any_invalid_q <= !reset && (any_invalid_q || invalid_taken);
    on_its_way_q  <= !reset && result_ready ? {on_its_way_q[LATENCY-2:0], invalid_taken} : '0;
  end

  always_comb begin
    if (started_q) begin
      if (must_stay_q) is_sticky : assert (error);
      if (on_its_way_q[LATENCY-1]) is_raised_even_during_a_clear : assert (error);
      if (error) has_a_cause : assert (any_invalid_q);

      is_raised : cover (on_its_way_q[LATENCY-1]);
      outlasts_its_row : cover (must_stay_q && result_valid);
      is_cleared : cover (error_q && !error);
    end
  end

endmodule
