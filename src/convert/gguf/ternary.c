#include "convert/gguf/ternary.h"

#include <math.h>

#include "base/error.h"
#include "convert/byte_bits.h"

// I2_S and TQ2_0 keep 128 codes, each the trit plus 1, in a group of 32 bytes. Byte j holds weights
// j, 32 + j, 64 + j and 96 + j: from the top down in I2_S, from the bottom up in TQ2_0.
enum { GROUP_WEIGHTS = 128, GROUP_BYTES = 32, GROUP_BEATS = 2 };

typedef struct block {
    tri_beat beats[TRI_GGUF_BLOCK_BEATS];
    float scale; // not negative; 0 when every weight is
} block;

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

// False when it meets code 3.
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

// TQ1_0 is three runs of bytes. Each byte is a fraction of 256, whose base-3 digits are the codes
// of weights that lie a run's length apart.
static void decode_base3(const uint8_t *bytes, tri_beat *beats) {
    static const struct { size_t length, digits; } RUNS[] = {{32, 5}, {16, 5}, {4, 4}};

    size_t col = 0;
    for (size_t run = 0; run < TRI_COUNT(RUNS); bytes += RUNS[run++].length) {
        unsigned power = 1;
        for (size_t digit = 0; digit < RUNS[run].digits; digit++, power *= 3) {
            for (size_t m = 0; m < RUNS[run].length; m++, col++) {
                const unsigned code = (bytes[m] * power & 0xFF) * 3 >> 8;
                beats[col / TRI_BEAT_COLS].pos |= (uint64_t)(code == 2) << col % TRI_BEAT_COLS;
                beats[col / TRI_BEAT_COLS].neg |= (uint64_t)(code == 0) << col % TRI_BEAT_COLS;
            }
        }
    }
}

static float stored_scale(const tri_gguf_matrix *matrix, const uint8_t *bytes) {
    const tri_gguf_type *type = matrix->type;
    if (type->id != TRI_GGML_I2_S) return tri_float_at(bytes + type->block_bytes - 2, TRI_F16, 0);
    const size_t end = tri_gguf_block_offset(type, matrix->rows * matrix->cols);
    return tri_float_at(matrix->data + end, TRI_F32, 0);
}

// The block that holds weight `index` of the flattened tensor.
static tritium_status decode_block(const tri_gguf_matrix *matrix, size_t index, block *out,
                                   tritium_error *error) {
    const tri_gguf_type *type = matrix->type;
    const uint8_t *bytes = matrix->data + tri_gguf_block_offset(type, index);
    const float scale = stored_scale(matrix, bytes);
    *out = (block){0};
    if (scale == 0) return TRITIUM_OK;
    if (!isfinite(scale))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "row %zu has a scale that is not finite",
                        index / matrix->cols);

    bool ternary = true;
    if (type->id == TRI_GGML_TQ1_0)
        decode_base3(bytes, out->beats);
    else
        for (size_t g = 0; g < type->block_weights / GROUP_WEIGHTS; g++)
            ternary &= decode_group(type, bytes + g * GROUP_BYTES, out->beats + g * GROUP_BEATS);
    if (!ternary)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "the block at row %zu, column %zu holds code 3, which is not ternary",
                        index / matrix->cols, index % matrix->cols);

    for (size_t i = 0; i < TRI_GGUF_BLOCK_BEATS; i++) {
        tri_beat *beat = &out->beats[i];
        if (scale < 0) *beat = (tri_beat){.pos = beat->neg, .neg = beat->pos};
        if (beat->pos | beat->neg) out->scale = fabsf(scale);
    }
    return TRITIUM_OK;
}

static float float_at(const tri_gguf_matrix *matrix, size_t index) {
    return tri_float_at(matrix->data, tri_dtype_to_float(matrix->type->dtype), index);
}

tritium_status tri_gguf_find_scale(tri_gguf_matrix *matrix, tritium_error *error) {
    const size_t weights = matrix->rows * matrix->cols;
    block first = {0};
    for (size_t i = 0; i < weights && first.scale == 0; i += matrix->type->block_weights) {
        if (matrix->type->class == TRI_GGUF_FLOAT)
            first.scale = fabsf(float_at(matrix, i));
        else
            TRI_TRY(decode_block(matrix, i, &first, error));
    }
    if (!isfinite(first.scale))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "it holds a number that is not finite");
    matrix->scale = first.scale == 0 ? 1 : first.scale;
    return TRITIUM_OK;
}

static tritium_status read_floats(const tri_gguf_matrix *matrix, size_t row, tri_beat *beats,
                                  tritium_error *error) {
    for (size_t col = 0; col < matrix->cols; col++) {
        const float value = float_at(matrix, row * matrix->cols + col);
        if (value != 0 && fabsf(value) != matrix->scale)
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "its weights are not ternary: row %zu, column %zu is %g, where an "
                            "earlier one has magnitude %g; rounding them would change the model",
                            row, col, (double)value, (double)matrix->scale);
        beats[col / TRI_BEAT_COLS].pos |= (uint64_t)(value > 0) << col % TRI_BEAT_COLS;
        beats[col / TRI_BEAT_COLS].neg |= (uint64_t)(value < 0) << col % TRI_BEAT_COLS;
    }
    return TRITIUM_OK;
}

tritium_status tri_gguf_read_trits(const tri_gguf_matrix *matrix, size_t row, tri_beat *beats,
                                   tritium_error *error) {
    if (matrix->type->class == TRI_GGUF_FLOAT) return read_floats(matrix, row, beats, error);
    const size_t block_weights = matrix->type->block_weights;
    for (size_t col = 0, run; col < matrix->cols; col += run) {
        const size_t index = row * matrix->cols + col;
        block decoded;
        TRI_TRY(decode_block(matrix, index, &decoded, error));
        if (decoded.scale != 0 && decoded.scale != matrix->scale)
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "it has group scales (%g at row %zu, column %zu; %g before), and only "
                            "one scale for each tensor is supported",
                            (double)decoded.scale, row, col, (double)matrix->scale);
        run = tri_min(matrix->cols - col, block_weights - index % block_weights);
        copy_trits(beats, col, decoded.beats, index % block_weights, run);
    }
    return TRITIUM_OK;
}

// ---- Writing ----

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
