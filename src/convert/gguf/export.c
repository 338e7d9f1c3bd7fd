// Writes a checkpoint as GGUF: ternary matrices in I2_S, TQ2_0 or Q2_0, vectors in F32, and dense
// matrices in their own types.
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "convert/convert.h"
#include "convert/gguf/metadata.h"
#include "convert/gguf/order.h"
#include "convert/gguf/ternary.h"
#include "convert/scales.h"

enum { QUANTIZATION_VERSION = 2 };

typedef struct packing {
    const char *name;
    uint32_t type, file_type;
} packing;

static const packing PACKINGS[] = {
    {"i2_s", TRI_GGML_I2_S, 40}, {"tq2_0", TRI_GGML_TQ2_0, 37}, {"q2_0", TRI_GGML_Q2_0, 41}};

typedef struct writer {
    const tri_checkpoint *checkpoint;
    const tri_job *job;
    const tri_gguf_architecture *architecture;
    const tri_gguf_type *ternary_type;
    uint32_t file_type;
    tri_gguf_header header;
    tri_output *output;
    uint64_t total_bytes;
    // Of the tensor being written.
    const tri_stream *stream;
    tri_gguf_order order;
    tri_gguf_encoder encoder;
} writer;

// ---- The header

static tritium_status choose_ternary_type(writer *w, tritium_error *error) {
    const char *name = w->job->options.ternary_type;
    if (!name) name = tri_checkpoint_first_grouped(w->checkpoint) ? "q2_0" : "i2_s";
    for (size_t i = 0; i < TRI_COUNT(PACKINGS); i++) {
        if (strcmp(name, PACKINGS[i].name) != 0) continue;
        w->ternary_type = tri_gguf_type_by_id(PACKINGS[i].type);
        w->file_type = PACKINGS[i].file_type;
        if (PACKINGS[i].type == TRI_GGML_Q2_0) return TRITIUM_OK;
        return tri_checkpoint_refuse_groups(w->checkpoint, w->ternary_type->name, error);
    }
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "the ternary type \"%s\" cannot be written; choose i2_s, tq2_0 or q2_0", name);
}

static const tri_gguf_type *type_for(const writer *w, const tri_tensor *tensor) {
    if (tensor->dtype == TRI_DTYPE_TERNARY) return w->ternary_type;
    return tri_gguf_float_type(tensor->shape.ndim == 1 ? TRI_DTYPE_F32 : tensor->dtype);
}

static tritium_status check_f16_scales(const writer *w, tritium_error *error) {
    size_t rounded = 0;
    double worst = 0;
    const char *worst_name = NULL;
    for (size_t i = 0; i < w->checkpoint->stream_count; i++) {
        const tri_tensor *tensor = &w->checkpoint->streams[i].tensor;
        const float stored = tri_f16_widen(tri_f16_narrow(tensor->scale));
        if (stored == 0 || !isfinite(stored))
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "the scale of %s, %g, does not fit %s's f16; I2_S keeps it exactly",
                            tensor->name, (double)tensor->scale, w->ternary_type->name);
        const double change = fabs((double)stored / tensor->scale - 1);
        rounded += change > 0;
        if (change > worst) {
            worst = change;
            worst_name = tensor->name;
        }
    }
    if (rounded > 0)
        tri_job_notice(w->job,
                       "%zu scales were rounded to %s's f16, by at most %.2g %% (%s); I2_S "
                       "keeps them exactly",
                       rounded, w->ternary_type->name, 100 * worst, worst_name);
    return TRITIUM_OK;
}

// The file is valid either way, but the user should know which programs will not run it.
static void note_readers(const writer *w) {
    if (w->architecture->bitnet_cpp_only && w->ternary_type->id != TRI_GGML_I2_S)
        tri_job_notice(
            w->job,
            "llama.cpp will not load this file: it lacks the architecture %s, and has no "
            "other with relu2 and sub-norms. bitnet.cpp runs the model as I2_S",
            w->architecture->name);
    if (w->checkpoint->config.hadamard_block)
        tri_job_notice(w->job, "the model is rotated, which llama.cpp supports from about b11556; "
                               "older builds refuse the file, or write nonsense");
}

static tritium_status build_header(writer *w, tritium_error *error) {
    const tri_config *config = &w->checkpoint->config;
    const bool i2_s = w->ternary_type->id == TRI_GGML_I2_S;
    tri_gguf_put_string(&w->header, "general.architecture", w->architecture->name);
    tri_gguf_put_u32(&w->header, "general.file_type", w->file_type);
    tri_gguf_put_u32(&w->header, "general.quantization_version", QUANTIZATION_VERSION);
    tri_gguf_put_settings(&w->header, w->architecture, config, w->job);
    TRI_TRY(tri_gguf_put_rotation(&w->header, w->architecture, w->checkpoint, error));
    TRI_TRY(tri_gguf_put_vocabulary(&w->header, w->checkpoint, w->job, error));

    for (size_t i = 0; i < w->checkpoint->stream_count; i++) {
        const tri_stream *stream = &w->checkpoint->streams[i];
        if (tri_gguf_is_signs(stream->slot.role)) continue;
        const tri_shape shape = tri_gguf_shape_of(&stream->slot);
        const tri_gguf_type *type = type_for(w, &stream->tensor);
        uint64_t bytes;
        TRI_TRY(tri_gguf_tensor_bytes(type, stream->tensor.name, tri_shape_rows(&shape),
                                      tri_shape_cols(&shape), &bytes, error));
        tri_gguf_put_tensor(&w->header, tri_gguf_tensor_name(w->architecture, &stream->slot).text,
                            type->id, &shape, bytes);
    }
    if (config->rope.scaling == TRI_ROPE_LLAMA3) {
        const tri_shape shape = tri_vector_shape(config->head_dim / 2);
        tri_gguf_put_tensor(&w->header, TRI_GGUF_ROPE_FREQS, TRI_GGML_F32, &shape,
                            config->head_dim / 2 * sizeof(float));
    }
    return i2_s ? TRITIUM_OK : check_f16_scales(w, error);
}

// ---- The tensors

// Reads the writer's stream with its rows in GGUF's order.
static tritium_status read_reordered(const tri_stream *stream, size_t first, size_t count,
                                     void *rows, tritium_error *error) {
    const writer *w = stream->source;
    const tri_stream *ours = w->stream;
    const size_t cols = tri_shape_cols(&ours->tensor.shape);
    const size_t row_bytes = tri_row_bytes(ours->tensor.dtype, cols);
    const size_t groups = tri_row_groups(cols, ours->tensor.group);
    for (size_t i = 0; i < count; i++) {
        const size_t row = tri_gguf_row_at(&w->order, first + i);
        uint8_t *place = (uint8_t *)rows + i * row_bytes;
        if (groups == 0) {
            TRI_TRY(ours->read(ours, row, 1, place, error));
            continue;
        }
        tri_grouped_row one;
        memset(&one, 0, row_bytes + groups * sizeof(uint16_t));
        TRI_TRY(ours->read(ours, row, 1, &one, error));
        memcpy(place, &one, row_bytes);
        memcpy(tri_stream_scales(ours, rows, count) + i * groups, tri_stream_scales(ours, &one, 1),
               groups * sizeof(uint16_t));
    }
    return TRITIUM_OK;
}

static tritium_status write_q2_0(writer *w, const tri_stream *stream, size_t count,
                                 const tri_beat *beats, tritium_error *error) {
    const tri_tensor *tensor = &stream->tensor;
    const size_t cols = tri_shape_cols(&tensor->shape), row_beats = tri_row_beats(cols);
    const uint16_t *scales = tri_stream_scales(stream, beats, count);
    const uint16_t only_scale = tri_f16_narrow(tensor->scale);
    uint8_t blocks[TRI_MAX_ROW_BEATS][TRI_Q2_0_BYTES];
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < row_beats; i++) {
            const size_t col = tri_tiled(&w->order.cols, i * TRI_BEAT_COLS);
            const uint16_t scale =
                tensor->group ? scales[tensor->group == TRI_BEAT_COLS ? i : i / 2] : only_scale;
            tri_gguf_encode_q2_0(beats[i], scale, blocks[col / TRI_BEAT_COLS]);
        }
        TRI_TRY(tri_output_write(w->output, blocks, row_beats * sizeof *blocks, error));
        beats += row_beats;
        scales += tri_row_groups(cols, tensor->group);
    }
    return TRITIUM_OK;
}

static tritium_status write_trits(writer *w, const tri_stream *stream, size_t count,
                                  const tri_beat *beats, tritium_error *error) {
    if (w->ternary_type->id == TRI_GGML_Q2_0) return write_q2_0(w, stream, count, beats, error);
    const size_t cols = tri_shape_cols(&stream->tensor.shape), row_beats = tri_row_beats(cols);
    tri_beat tiled[TRI_MAX_ROW_BEATS];
    for (size_t row = 0; row < count; row++, beats += row_beats) {
        for (size_t i = 0; i < row_beats; i++)
            tiled[tri_tiled(&w->order.cols, i * TRI_BEAT_COLS) / TRI_BEAT_COLS] = beats[i];
        TRI_TRY(tri_gguf_encode_row(&w->encoder, tiled, cols, error));
    }
    return TRITIUM_OK;
}

static tritium_status write_chunk(void *context, const tri_stream *stream, size_t first,
                                  size_t count, const void *rows, tritium_error *error) {
    (void)first;
    writer *w = context;
    const tri_dtype dtype = stream->tensor.dtype;
    const size_t row_bytes = tri_row_bytes(dtype, tri_shape_cols(&stream->tensor.shape));
    TRI_TRY(dtype == TRI_DTYPE_TERNARY
                ? write_trits(w, stream, count, rows, error)
                : tri_output_write(w->output, rows, count * row_bytes, error));
    return tri_job_progress(w->job, "writing", tri_output_size(w->output), w->total_bytes, error);
}

// A vector, or DeltaNet's convolution filter, in F32 and column by column.
static tritium_status write_by_channel(writer *w, tritium_error *error) {
    const tri_shape *shape = &w->stream->tensor.shape;
    const size_t rows = tri_shape_rows(shape), cols = tri_shape_cols(shape);
    float *values = tri_alloc(rows * cols, sizeof *values);
    if (!values) return TRI_NO_MEMORY(error, w->stream->tensor.name);
    tritium_status status = TRITIUM_OK;
    for (size_t row = 0; row < rows && status == TRITIUM_OK; row++)
        status = tri_stream_read_floats(w->stream, row, values + row * cols, error);
    for (size_t i = 0; i < rows * cols && status == TRITIUM_OK; i++) {
        const float *value = &values[i % rows * cols + tri_untiled(&w->order.cols, i / rows)];
        status = tri_output_write(w->output, value, sizeof *value, error);
    }
    free(values);
    return status;
}

static tritium_status write_tensor(writer *w, const tri_stream *stream, tritium_error *error) {
    w->stream = stream;
    w->order = tri_gguf_order_of(w->architecture, &w->checkpoint->config, &stream->slot);
    if (stream->tensor.shape.ndim == 1 || tri_gguf_is_by_channel(stream->slot.role))
        return write_by_channel(w, error);

    const tri_stream reordered = {.tensor = stream->tensor, .read = read_reordered, .source = w};
    const bool rows_move = w->order.rotary_span || w->order.rows.width;
    w->encoder = (tri_gguf_encoder){
        .type = type_for(w, &stream->tensor), .scale = stream->tensor.scale, .output = w->output};
    TRI_TRY(
        tri_stream_each(rows_move ? &reordered : stream, w->job->pool, 1, write_chunk, w, error));
    return tri_gguf_encode_end(&w->encoder, error);
}

static tritium_status write_file(writer *w, tritium_error *error) {
    TRI_TRY(tri_gguf_header_write(&w->header, w->output, error));
    w->total_bytes = tri_output_size(w->output) + w->header.data_bytes;
    for (size_t i = 0; i < w->checkpoint->stream_count; i++) {
        const tri_stream *stream = &w->checkpoint->streams[i];
        if (tri_gguf_is_signs(stream->slot.role)) continue;
        TRI_TRY(write_tensor(w, stream, error));
        TRI_TRY(tri_gguf_align(w->output, error));
    }

    const tri_config *config = &w->checkpoint->config;
    if (config->rope.scaling == TRI_ROPE_LLAMA3) {
        float divisors[TRI_MAX_HEAD_DIM / 2];
        tri_rope_freqs_compute(&config->rope, config->head_dim, divisors);
        TRI_TRY(tri_output_write(w->output, divisors, config->head_dim / 2 * sizeof(float), error));
        TRI_TRY(tri_gguf_align(w->output, error));
    }
    return tri_job_progress(w->job, "writing", w->total_bytes, w->total_bytes, error);
}

tritium_status tri_gguf_export(const tri_checkpoint *checkpoint, const char *path,
                               const tri_job *job, tritium_error *error) {
    writer w = {.checkpoint = checkpoint, .job = job};
    TRI_TRY(choose_ternary_type(&w, error));
    TRI_TRY(tri_gguf_architecture_for(&checkpoint->config, &w.architecture, error));
    tritium_status status = build_header(&w, error);
    if (status == TRITIUM_OK) status = tri_output_open(path, &w.output, error);
    if (status == TRITIUM_OK) status = write_file(&w, error);
    status = tri_inputs_confirm(&checkpoint->inputs, status, error);
    if (status == TRITIUM_OK) note_readers(&w);
    tri_gguf_header_free(&w.header);
    return tri_output_close(w.output, status, error);
}
