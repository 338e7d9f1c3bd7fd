// Packs the core's results into 16-byte words, the first lowest.
//
// A result takes 1, 2 or 4 sums: one for each token, and a 0 after three. A row's sum has 32 bits.
// A group's fits in 16, which halves what a model with groups writes to memory. What follows a
// job's last result in its word is copies of that result.
module trit_packer #(
  parameter int TOKENS = 1
) (
  input  logic                 clk_i,
  input  logic                 rst_i,

  // Both are stable during a job.
  input  logic                 groups_i,
  input  logic [TOKENS-1:0]    tokens_i,

  input  logic                 valid_i,
  output logic                 ready_o,
  input  logic [32*TOKENS-1:0] sums_i,
  input  logic                 last_i,

  output logic                 valid_o,
  input  logic                 ready_i,
  output logic [127:0]         word_o,
  output logic                 last_o
);

  logic [127:0] wide, wide_copies, narrow_copies, copies;
  logic [63:0] narrow;
  logic two, four;  // a result has at least that many sums

  assign two    = |(tokens_i >> 1);
  assign four   = |(tokens_i >> 2);
  assign wide   = 128'(sums_i);
  assign narrow = {wide[96+:16], wide[64+:16], wide[32+:16], wide[0+:16]};

  // A result is written to every place that is still free, so it needs no shifter.
  assign wide_copies   = four ? wide : two ? {2{wide[63:0]}} : {4{wide[31:0]}};
  assign narrow_copies = four ? {2{narrow}} : two ? {4{narrow[31:0]}} : {8{narrow[15:0]}};
  assign copies        = groups_i ? narrow_copies : wide_copies;

  logic [7:0] free_q, still_free;  // a bit for each 16-bit part of the word
  logic word_ends;

  assign still_free = groups_i ? (four ? free_q << 4 : two ? free_q << 2 : free_q << 1)
                               : (four ? 8'd0 : two ? free_q << 4 : free_q << 2);
  assign word_ends  = last_i || !still_free[7];
  assign ready_o    = ready_i || !valid_o;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      valid_o <= 1'b0;
      free_q  <= '1;
    end else if (ready_o) begin
      valid_o <= valid_i && word_ends;
      if (valid_i) free_q <= word_ends ? '1 : still_free;
    end

    if (ready_o) begin
      last_o <= last_i;
      for (int place = 0; place < 8; place++) begin
        if (free_q[place]) word_o[16*place+:16] <= copies[16*place+:16];
      end
    end
  end

endmodule
