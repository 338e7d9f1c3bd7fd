#include "convert/gguf/ternary.h"

#include "base/error.h"
#include "convert/byte_bits.h"

// I2_S and TQ2_0 keep 128 codes, each the trit plus 1, in a group of 32 bytes. Byte j holds weights
// j, 32 + j, 64 + j and 96 + j: from the top down in I2_S, from the bottom up in TQ2_0.
enum { GROUP_WEIGHTS = 128, GROUP_BYTES = 32, GROUP_BEATS = 2 };

static size_t quarter_shift(const tri_gguf_type *type, size_t quarter) {
    return 2 * (type->id == TRI_GGML_I2_S ? 3 - quarter : quarter);
}

// Sets `count` zeroed trits from column `to` of `target` to those from column `from` of `source`.
static void copy_trits(tri_beat *target, size_t to, const tri_beat *source, size_t from,
                       size_t count) {
    while (count > 0) {
        const size_t in = from % TRI_BEAT_COLS;
        const size_t out = to % TRI_BEAT_COLS;
        const size_t run = tri_min(count, TRI_BEAT_COLS - tri_max(in, out));
        const uint64_t mask = UINT64_MAX >> (TRI_BEAT_COLS - run);
        target[to / TRI_BEAT_COLS].pos |= (source[from / TRI_BEAT_COLS].pos >> in & mask) << out;
        target[to / TRI_BEAT_COLS].neg |= (source[from / TRI_BEAT_COLS].neg >> in & mask) << out;
        from += run;
        to += run;
        count -= run;
    }
}

// ---- Reading ----

// False if a code is 3, which is not a trit.
static bool decode_group(const tri_gguf_type *type, const uint8_t *bytes, tri_beat *beats) {
    uint64_t both_bits = 0;
    for (size_t j = 0; j < GROUP_BYTES; j += 8) {
        uint64_t word;
        memcpy(&word, bytes + j, sizeof word);
        both_bits |= word & word >> 1 & 0x55 * TRI_BYTE_LOW_BITS;
        for (size_t quarter = 0; quarter < 4; quarter++) {
            const uint64_t codes = word >> quarter_shift(type, quarter);
            const size_t bit = quarter % 2 * 32 + j;
            beats[quarter / 2].pos |= tri_gather_bits(codes >> 1) << bit;
            beats[quarter / 2].neg |= tri_gather_bits(~(codes | codes >> 1)) << bit;
        }
    }
    return both_bits == 0;
}

// Swaps the bits under `mask` with those `distance` above them.
static inline uint64_t swap_bits(uint64_t word, uint64_t mask, unsigned distance) {
    const uint64_t differing = (word ^ word >> distance) & mask;
    return word ^ differing ^ differing << distance;
}

// The even bits go to the low half, and the odd bits to the high half.
static inline uint64_t unshuffle(uint64_t word) {
    word = swap_bits(word, 0x2222222222222222, 1);
    word = swap_bits(word, 0x0C0C0C0C0C0C0C0C, 2);
    word = swap_bits(word, 0x00F000F000F000F0, 4);
    word = swap_bits(word, 0x0000FF000000FF00, 8);
    return swap_bits(word, 0x00000000FFFF0000, 16);
}

// Q2_0 and PQ2_0 keep their codes in order, from the low bits up. False if a code is 3, which is
// not a trit.
static bool decode_in_order(const uint8_t *bytes, size_t count, tri_beat *beats) {
    uint64_t both_bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t words[2];
        memcpy(words, bytes + i * sizeof words, sizeof words);
        const uint64_t first = unshuffle(words[0]), second = unshuffle(words[1]);
        const uint64_t low = (first & UINT32_MAX) | second << 32;
        const uint64_t high = first >> 32 | second >> 32 << 32;
        beats[i] = (tri_beat){.pos = high, .neg = ~(high | low)};
        both_bits |= high & low;
    }
    return both_bits == 0;
}

static void decode_signs(const uint8_t *bytes, tri_beat *beats) {
    for (size_t i = 0; i < GROUP_BEATS; i++) {
        memcpy(&beats[i].pos, bytes + i * sizeof beats[i].pos, sizeof beats[i].pos);
        beats[i].neg = ~beats[i].pos;
    }
}

// A run of `length` bytes, from column `col` on. Each byte is a fraction of 256, whose base-3
// digits are the codes of weights that lie `length` apart. Tripling a byte in a 16-bit lane carries
// its next digit out, for eight bytes at once.
static inline __attribute__((always_inline)) void
decode_base3_run(const uint8_t *bytes, size_t length, size_t digits, size_t col, tri_beat *beats) {
    const uint64_t low_bytes = 0x00FF00FF00FF00FF;
    const size_t width = tri_min(length, 8);
#pragma GCC unroll 4
    for (size_t j = 0; j < length; j += width) {
        uint64_t word = 0;
        memcpy(&word, bytes + j, width);
        uint64_t even = word, odd = word >> 8;
#pragma GCC unroll 5
        for (size_t digit = 0; digit < digits; digit++) {
            even = (even & low_bytes) * 3;
            odd = (odd & low_bytes) * 3;
            const uint64_t codes = (even >> 8 & low_bytes) | (odd & ~low_bytes);
            const uint64_t negative = tri_gather_bits(~(codes | codes >> 1)) & ((1U << width) - 1);
            const size_t at = col + digit * length + j;
            beats[at / TRI_BEAT_COLS].pos |= tri_gather_bits(codes >> 1) << at % TRI_BEAT_COLS;
            beats[at / TRI_BEAT_COLS].neg |= negative << at % TRI_BEAT_COLS;
        }
    }
}

// TQ1_0 (`unit` 4) and PTQ1_0 (2) are three runs of 8, 4 and 1 units of bytes.
static inline __attribute__((always_inline)) void decode_base3(const uint8_t *bytes, size_t unit,
                                                               tri_beat *beats) {
    tri_beat block[TRI_GGUF_BLOCK_BEATS] = {{0}};
    decode_base3_run(bytes, 8 * unit, 5, 0, block);
    decode_base3_run(bytes + 8 * unit, 4 * unit, 5, 40 * unit, block);
    decode_base3_run(bytes + 12 * unit, unit, 4, 60 * unit, block);
    memcpy(beats, block, unit * sizeof *beats);
}

static bool scale_comes_first(const tri_gguf_type *type) {
    return type->id == TRI_GGML_Q2_0 || type->id == TRI_GGML_PQ2_0 || type->id == TRI_GGML_Q1_0;
}

// Of any type but I2_S. False if a code is 3, which is not a trit.
static bool decode_block(const tri_gguf_type *type, const uint8_t *codes, tri_beat *beats) {
    switch (type->id) {
    case TRI_GGML_PTQ1_0: decode_base3(codes, 2, beats); return true;
    case TRI_GGML_TQ1_0: decode_base3(codes, 4, beats); return true;
    case TRI_GGML_Q1_0: decode_signs(codes, beats); return true;
    case TRI_GGML_TQ2_0:
        return decode_group(type, codes, beats) &&
               decode_group(type, codes + GROUP_BYTES, beats + GROUP_BEATS);
    default: return decode_in_order(codes, type->block_weights / TRI_BEAT_COLS, beats);
    }
}

static tritium_status refuse_code_3(size_t row, size_t col, tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_BAD_FILE,
                    "the block at row %zu, column %zu holds code 3, which is not ternary", row,
                    col);
}

float tri_gguf_i2_s_scale(const uint8_t *data, size_t weights) {
    return tri_float_at(data + weights / GROUP_WEIGHTS * GROUP_BYTES, TRI_F32, 0);
}

// I2_S's blocks run on from one row into the next.
static tritium_status decode_i2_s_row(const tri_gguf_type *type, const uint8_t *data, size_t cols,
                                      size_t row, tri_beat *beats, tritium_error *error) {
    for (size_t col = 0, run; col < cols; col += run) {
        const size_t index = row * cols + col;
        tri_beat block[GROUP_BEATS] = {{0}};
        if (!decode_group(type, data + index / GROUP_WEIGHTS * GROUP_BYTES, block))
            return refuse_code_3(row, col, error);
        run = tri_min(cols - col, GROUP_WEIGHTS - index % GROUP_WEIGHTS);
        copy_trits(beats, col, block, index % GROUP_WEIGHTS, run);
    }
    return TRITIUM_OK;
}

// The codes under a scale of zero mean nothing, and may be anything.
tritium_status tri_gguf_decode_row(const tri_gguf_type *type, const uint8_t *data, size_t rows,
                                   size_t cols, size_t row, tri_beat *beats, float *scales,
                                   tritium_error *error) {
    if (type->id == TRI_GGML_I2_S) {
        const float scale = tri_gguf_i2_s_scale(data, rows * cols);
        for (size_t i = 0; i < tri_row_beats(cols); i++) scales[i] = scale;
        return scale == 0 ? TRITIUM_OK : decode_i2_s_row(type, data, cols, row, beats, error);
    }
    const size_t block_beats = type->block_weights / TRI_BEAT_COLS;
    const size_t codes_at = scale_comes_first(type) ? sizeof(uint16_t) : 0;
    const size_t scale_at = codes_at ? 0 : type->block_bytes - sizeof(uint16_t);
    const uint8_t *block = data + tri_gguf_block_offset(type, row * cols);
    for (size_t i = 0; i < tri_row_beats(cols); i += block_beats, block += type->block_bytes) {
        const float scale = tri_float_at(block + scale_at, TRI_F16, 0);
        if (scale != 0 && !decode_block(type, block + codes_at, beats + i))
            return refuse_code_3(row, i * TRI_BEAT_COLS, error);
        for (size_t k = 0; k < block_beats; k++) scales[i + k] = scale;
    }
    return TRITIUM_OK;
}

// ---- Writing ----

// The inverse of unshuffle.
static uint64_t shuffle(uint64_t word) {
    word = swap_bits(word, 0x00000000FFFF0000, 16);
    word = swap_bits(word, 0x0000FF000000FF00, 8);
    word = swap_bits(word, 0x00F000F000F000F0, 4);
    word = swap_bits(word, 0x0C0C0C0C0C0C0C0C, 2);
    return swap_bits(word, 0x2222222222222222, 1);
}

void tri_gguf_encode_q2_0(tri_beat beat, uint16_t scale, uint8_t block[TRI_Q2_0_BYTES]) {
    const uint64_t low = ~(beat.pos | beat.neg), high = beat.pos;
    const uint64_t words[] = {shuffle((low & UINT32_MAX) | high << 32),
                              shuffle(low >> 32 | high >> 32 << 32)};
    memcpy(block, &scale, sizeof scale);
    memcpy(block + sizeof scale, words, sizeof words);
}

static void encode_group(const tri_gguf_type *type, const tri_beat *beats, uint8_t *bytes) {
    for (size_t j = 0; j < GROUP_BYTES; j += 8) {
        uint64_t word = 0;
        for (size_t quarter = 0; quarter < 4; quarter++) {
            const size_t bit = quarter % 2 * 32 + j;
            const uint64_t codes = TRI_BYTE_LOW_BITS +
                                   tri_spread_bits(beats[quarter / 2].pos >> bit) -
                                   tri_spread_bits(beats[quarter / 2].neg >> bit);
            word |= codes << quarter_shift(type, quarter);
        }
        memcpy(bytes + j, &word, sizeof word);
    }
}

static tritium_status write_block(tri_gguf_encoder *encoder, tritium_error *error) {
    const tri_gguf_type *type = encoder->type;
    uint8_t bytes[2 * GROUP_BYTES + sizeof(uint16_t)];
    for (size_t g = 0; g < type->block_weights / GROUP_WEIGHTS; g++)
        encode_group(type, encoder->block + g * GROUP_BEATS, bytes + g * GROUP_BYTES);
    if (type->id == TRI_GGML_TQ2_0) {
        const uint16_t scale = tri_f16_narrow(encoder->scale);
        memcpy(bytes + 2 * GROUP_BYTES, &scale, sizeof scale);
    }
    memset(encoder->block, 0, sizeof encoder->block);
    encoder->filled = 0;
    return tri_output_write(encoder->output, bytes, type->block_bytes, error);
}

tritium_status tri_gguf_encode_row(tri_gguf_encoder *encoder, const tri_beat *row, size_t cols,
                                   tritium_error *error) {
    for (size_t col = 0, run; col < cols; col += run) {
        run = tri_min(cols - col, encoder->type->block_weights - encoder->filled);
        copy_trits(encoder->block, encoder->filled, row, col, run);
        encoder->filled += run;
        if (encoder->filled == encoder->type->block_weights) TRI_TRY(write_block(encoder, error));
    }
    return TRITIUM_OK;
}

tritium_status tri_gguf_encode_end(const tri_gguf_encoder *encoder, tritium_error *error) {
    if (encoder->type->id != TRI_GGML_I2_S) return TRITIUM_OK;
    const float trailer[TRI_I2_S_TRAILER / sizeof(float)] = {encoder->scale};
    return tri_output_write(encoder->output, trailer, sizeof trailer, error);
}
