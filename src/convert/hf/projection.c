#include "convert/hf/projection.h"

#include <math.h>

#include "convert/byte_bits.h"
#include "model/config_fields.h"

// Ternarising is lossy, so it must not reach a module that the config keeps dense.
static tritium_status require_all_converted(const json_t *quantisation, tritium_error *error) {
    const json_t *kept = tri_json_member(quantisation, "modules_to_not_convert");
    bool head_is_dense = !kept;
    for (size_t i = 0; i < json_array_size(kept); i++) {
        const char *name = json_string_value(json_array_get(kept, i));
        if (name && strstr(name, "lm_head"))
            head_is_dense = true;
        else if (!name || !(strstr(name, "embed_tokens") || strstr(name, "norm")))
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "modules_to_not_convert keeps %s dense, and every projection must be "
                            "ternary",
                            name ? name : "a module");
    }
    if (head_is_dense) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "modules_to_not_convert leaves out lm_head, and a ternary head is not "
                    "supported with int8 activations");
}

tritium_status tri_hf_storage_of(const json_t *config, const tri_family *family,
                                 tri_hf_storage *storage, tritium_error *error) {
    const json_t *quantisation = tri_json_member(config, "quantization_config");
    *storage = family->always_master ? TRI_HF_MASTER : TRI_HF_UNDECLARED;
    if (!quantisation) return TRITIUM_OK;
    if (family->gated_attention)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "a quantization_config is not supported in a %s model; convert its GGUF "
                        "file, or its unpacked form",
                        family->name);

    const char *linear = "bitlinear", *mode = "offline";
    TRI_TRY(tri_field_string(quantisation, "linear_class", &linear, error));
    TRI_TRY(tri_field_string(quantisation, "quantization_mode", &mode, error));
    const bool online = strcmp(mode, "online") == 0;
    if (!online && strcmp(mode, "offline") != 0)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "the quantization_mode %s is not known", mode);
    if (strcmp(linear, "bitlinear") == 0)
        *storage = TRI_HF_DIVIDING;
    else if (strcmp(linear, "autobitlinear") == 0)
        *storage = online ? TRI_HF_MASTER : TRI_HF_MULTIPLYING;
    else
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "the linear_class %s is not known", linear);
    return *storage == TRI_HF_MASTER ? require_all_converted(quantisation, error) : TRITIUM_OK;
}

// ---- Packed: field i of byte [r, k] is the trit of row i * rows / 4 + r and column k, plus one

static tri_beat unpack_beat(const uint8_t *bytes, size_t width, size_t field) {
    uint64_t words[TRI_BEAT_COLS / 8], low = 0, high = 0;
    if (width == TRI_BEAT_COLS) {
        memcpy(words, bytes, sizeof words);
    } else {
        memset(words, 0x55, sizeof words); // four zeros
        memcpy(words, bytes, width);
    }
    for (size_t i = 0; i < TRI_COUNT(words); i++) {
        low |= tri_gather_bits(words[i] >> 2 * field) << 8 * i;
        high |= tri_gather_bits(words[i] >> (2 * field + 1)) << 8 * i;
    }
    return (tri_beat){.pos = high, .neg = ~(high ^ low)}; // the code 3 sets both
}

static tritium_status read_packed(const tri_stream *stream, size_t first, size_t count, void *rows,
                                  tritium_error *error) {
    const size_t quarter = stream->tensor.shape.dims[0] / 4, cols = stream->tensor.shape.dims[1];
    tri_beat *beat = rows;
    for (size_t row = first; row < first + count; row++) {
        const uint8_t *bytes = (const uint8_t *)stream->tensor.data + row % quarter * cols;
        for (size_t col = 0; col < cols; col += TRI_BEAT_COLS, beat++) {
            *beat = unpack_beat(bytes + col, tri_min(cols - col, TRI_BEAT_COLS), row / quarter);
            if (beat->pos & beat->neg)
                return TRI_FAIL(error, TRITIUM_BAD_FILE,
                                "row %zu, column %zu holds the code 3, which is no ternary weight; "
                                "download the model again",
                                row, col + (size_t)__builtin_ctzll(beat->pos & beat->neg));
        }
    }
    return TRITIUM_OK;
}

// ---- Master weights: the trit is weight * factor, rounded half to even and limited to one

static tri_dense dense_of(const tri_safetensor *weight) {
    tri_dense matrix = {weight->data, TRI_F32, weight->shape.dims[0], weight->shape.dims[1]};
    tri_safetensor_float_type(weight, &matrix.type);
    return matrix;
}

static tritium_status read_rounded(const tri_stream *stream, size_t first, size_t count, void *rows,
                                   tritium_error *error) {
    (void)error;
    const tri_dense matrix = dense_of(stream->source);
    const float factor = tri_f32_from_bits((uint32_t)stream->argument);
    tri_beat *beat = rows;
    for (size_t row = first; row < first + count; row++) {
        const void *values = tri_dense_row(&matrix, row);
        for (size_t col = 0; col < matrix.cols; col += TRI_BEAT_COLS) {
            tri_beat bits = {0};
            for (size_t k = tri_min(matrix.cols - col, TRI_BEAT_COLS); k-- > 0;) {
                const float scaled = tri_float_at(values, matrix.type, col + k) * factor;
                bits.pos = bits.pos << 1 | (scaled > 0.5F);
                bits.neg = bits.neg << 1 | (scaled < -0.5F);
            }
            *beat++ = bits;
        }
    }
    return TRITIUM_OK;
}

static double mean_magnitude(const tri_dense *matrix) {
    const size_t count = matrix->rows * matrix->cols;
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += fabsf(tri_float_at(matrix->values, matrix->type, i));
    return sum / (double)count;
}

static tritium_status open_master(const tri_safetensor *weight, tri_stream *stream,
                                  tritium_error *error) {
    const tri_dense matrix = dense_of(weight);
    const double mean = mean_magnitude(&matrix);
    if (!isfinite(mean)) return TRI_FAIL(error, TRITIUM_BAD_FILE, TRI_NOT_FINITE);
    const float factor = 1 / fmaxf((float)mean, 1e-5F);
    if (!isnormal(factor))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "weights of size %g are out of range", mean);
    stream->read = read_rounded;
    stream->argument = tri_f32_bits(factor);
    stream->tensor.scale = 1 / factor;
    return TRITIUM_OK;
}

// ---- Floats that are ternary already

static tritium_status read_unpacked(const tri_stream *stream, size_t first, size_t count,
                                    void *rows, tritium_error *error) {
    const tri_dense dense = dense_of(stream->source);
    const tri_scaled matrix = {tri_scaled_row_of_floats, &dense, dense.rows, dense.cols};
    return tri_scaled_read(&matrix, stream->tensor.group, first, count, rows, error);
}

// Leaves the stream alone after a failure.
static tritium_status open_unpacked(tri_hf_decoder *decoder, const tri_safetensor *weight,
                                    tri_stream *stream, tritium_error *error) {
    const tri_dense dense = dense_of(weight);
    const tri_scaled matrix = {tri_scaled_row_of_floats, &dense, dense.rows, dense.cols};
    tri_scale_survey survey;
    TRI_TRY(tri_scaled_survey(&matrix, decoder->pool, &survey, error));
    if (decoder->storage == TRI_HF_UNDECLARED) {
        TRI_TRY(tri_survey_use_groups(&survey, &stream->tensor, error));
        tri_rounding_add(&decoder->rounding, &survey, weight->name);
    } else {
        TRI_TRY(tri_survey_use_one_scale(&survey, &stream->tensor, error));
    }
    stream->read = read_unpacked;
    stream->source = weight;
    return TRITIUM_OK;
}

// Whether some row has two magnitudes among its first few weights, which no group size allows.
static bool looks_dense(const tri_dense *matrix) {
    enum { SMALLEST_GROUP = 16 };
    for (size_t row = 0; row < matrix->rows; row++) {
        float magnitude = 0;
        for (size_t col = 0; col < tri_min(matrix->cols, SMALLEST_GROUP); col++) {
            const float value = fabsf(tri_float_at(tri_dense_row(matrix, row), matrix->type, col));
            if (magnitude == 0) magnitude = value;
            if (value != 0 && value != magnitude) return true;
        }
    }
    return false;
}

static tritium_status open_floats(tri_hf_decoder *decoder, const tri_safetensor *weight,
                                  tri_stream *stream, tritium_error *error) {
    if (decoder->storage == TRI_HF_MASTER) return open_master(weight, stream, error);
    const tritium_status status = open_unpacked(decoder, weight, stream, error);
    const tri_dense matrix = dense_of(weight);
    if (status == TRITIUM_BAD_FILE) return TRI_FAIL(error, TRITIUM_BAD_FILE, TRI_NOT_FINITE);
    if (status != TRITIUM_UNSUPPORTED || !looks_dense(&matrix)) return status;
    return TRI_FAIL(
        error, TRITIUM_UNSUPPORTED,
        "its weights are not ternary, and rounding a dense model would ruin it. If they "
        "are the master weights of a ternary one, say so in config.json: "
        "\"quantization_config\": {\"quant_method\": \"bitnet\", \"linear_class\": "
        "\"autobitlinear\", \"quantization_mode\": \"online\"}");
}

static bool is_matrix(const tri_safetensor *weight) {
    const tri_shape *shape = &weight->shape;
    return shape->ndim == 2 && weight->size > 0 && shape->dims[0] <= UINT32_MAX / 4 &&
           shape->dims[1] <= TRI_MAX_COLS;
}

tritium_status tri_hf_try_as_ternary(tri_hf_decoder *decoder, const tri_safetensor *weight,
                                     tri_stream *stream, tritium_error *error) {
    if (decoder->storage != TRI_HF_UNDECLARED || !is_matrix(weight)) return TRITIUM_OK;
    if (open_unpacked(decoder, weight, stream, NULL) != TRITIUM_OUT_OF_MEMORY) return TRITIUM_OK;
    return TRI_NO_MEMORY(error, "its scales");
}

// ---- Either kind

static tritium_status apply_scale(tri_hf_storage storage, const tri_safetensor *scale,
                                  tri_stream *stream, tritium_error *error) {
    tri_float_type type;
    if (!tri_safetensor_float_type(scale, &type))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "its scale is %s, not F32, BF16 or F16",
                        scale->dtype);
    if (scale->size != tri_float_size(type))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "it has %s row or group scales, and a weight_scale must be one number",
                        tri_shape_describe(&scale->shape).text);
    const float stored = tri_float_at(scale->data, type, 0);
    float *result = &stream->tensor.scale;
    *result = storage == TRI_HF_DIVIDING ? *result / stored : *result * stored;
    if (isfinite(*result) && *result > 0) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "its scale is %g, and must be finite and positive",
                    (double)stored);
}

tritium_status tri_hf_projection(tri_hf_decoder *decoder, const tri_safetensor *weight,
                                 const tri_safetensor *scale, tri_stream *stream,
                                 tritium_error *error) {
    const tri_hf_storage storage = decoder->storage;
    const bool packed = strcmp(weight->dtype, "U8") == 0;
    tri_float_type type;
    if (!packed && !tri_safetensor_float_type(weight, &type))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "it is %s, not packed U8, F32, BF16 or F16",
                        weight->dtype);
    if (!is_matrix(weight))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "a projection cannot be %s",
                        tri_shape_describe(&weight->shape).text);
    if (storage == TRI_HF_MASTER && (packed || scale))
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "it is already quantised, but config.json declares master weights; correct "
                        "its quantization_config");

    *stream = (tri_stream){.tensor = {.name = weight->name,
                                      .dtype = TRI_DTYPE_TERNARY,
                                      .shape = weight->shape,
                                      .scale = 1,
                                      .data = weight->data},
                           .read = read_packed,
                           .source = weight};
    if (packed)
        stream->tensor.shape.dims[0] *= 4;
    else
        TRI_TRY(open_floats(decoder, weight, stream, error));

    if (storage == TRI_HF_UNDECLARED && (packed || scale))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "it holds bare trits, but config.json has no quantization_config to say "
                        "whether its scale multiplies or divides; see docs/models.md");
    if (scale) return apply_scale(storage, scale, stream, error);
    if (packed) return TRI_FAIL(error, TRITIUM_BAD_FILE, "its weight_scale is missing");
    return TRITIUM_OK;
}
