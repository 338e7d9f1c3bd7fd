// Writes a checkpoint as GGUF: projections in I2_S or TQ2_0, norms in F32, and the embedding and
// head in their own types.
#include <math.h>

#include "convert/gguf/gguf.h"
#include "convert/gguf/rope_freqs.h"
#include "convert/gguf/settings.h"
#include "convert/gguf/ternary.h"
#include "convert/gguf/vocabulary.h"
#include "convert/rotary_order.h"

enum { FILE_TYPE_TQ2_0 = 37, FILE_TYPE_I2_S = 40, QUANTIZATION_VERSION = 2 };

typedef struct writer {
    const tri_checkpoint *checkpoint;
    const tri_job *job;
    const tri_gguf_architecture *architecture;
    const tri_gguf_type *ternary_type;
    tri_gguf_header header;
    tri_output *output;
    uint64_t total_bytes;
    tri_gguf_encoder encoder; // of the tensor being written
} writer;

static tritium_status choose_ternary_type(const char *name, const tri_gguf_type **type,
                                          tritium_error *error) {
    const bool i2_s = !name || strcmp(name, "i2_s") == 0;
    if (!i2_s && strcmp(name, "tq2_0") != 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "the ternary type \"%s\" cannot be written; choose i2_s or tq2_0", name);
    *type = tri_gguf_type_by_id(i2_s ? TRI_GGML_I2_S : TRI_GGML_TQ2_0);
    return TRITIUM_OK;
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
                            "the scale of %s, %g, does not fit TQ2_0's f16; I2_S keeps it exactly",
                            tensor->name, (double)tensor->scale);
        const double change = fabs((double)stored / tensor->scale - 1);
        rounded += change > 0;
        if (change > worst) {
            worst = change;
            worst_name = tensor->name;
        }
    }
    if (rounded > 0)
        tri_job_notice(w->job,
                       "%zu scales were rounded to TQ2_0's f16, by at most %.2g %% (%s); I2_S "
                       "keeps them exactly",
                       rounded, 100 * worst, worst_name);
    return TRITIUM_OK;
}

static tritium_status build_header(writer *w, tritium_error *error) {
    const tri_config *config = &w->checkpoint->config;
    const bool i2_s = w->ternary_type->id == TRI_GGML_I2_S;
    tri_gguf_put_string(&w->header, "general.architecture", w->architecture->name);
    tri_gguf_put_u32(&w->header, "general.file_type", i2_s ? FILE_TYPE_I2_S : FILE_TYPE_TQ2_0);
    tri_gguf_put_u32(&w->header, "general.quantization_version", QUANTIZATION_VERSION);
    tri_gguf_put_settings(&w->header, w->architecture, config, w->job);
    TRI_TRY(tri_gguf_put_vocabulary(&w->header, w->checkpoint, w->job, error));

    for (size_t i = 0; i < w->checkpoint->stream_count; i++) {
        const tri_stream *stream = &w->checkpoint->streams[i];
        const tri_shape *shape = &stream->tensor.shape;
        const tri_gguf_type *type = type_for(w, &stream->tensor);
        uint64_t bytes;
        TRI_TRY(tri_gguf_tensor_bytes(type, stream->tensor.name, tri_shape_rows(shape),
                                      tri_shape_cols(shape), &bytes, error));
        tri_gguf_put_tensor(&w->header, tri_gguf_tensor_name(w->architecture, &stream->slot).text,
                            type->id, shape, bytes);
    }
    if (config->rope.scaling == TRI_ROPE_LLAMA3) {
        const tri_shape shape = tri_vector_shape(config->head_dim / 2);
        tri_gguf_put_tensor(&w->header, TRI_GGUF_ROPE_FREQS, TRI_GGML_F32, &shape,
                            config->head_dim / 2 * sizeof(float));
    }
    return i2_s ? TRITIUM_OK : check_f16_scales(w, error);
}

static size_t rotary_span(const writer *w, const tri_stream *stream) {
    if (!w->architecture->neighbour_pairs) return 0;
    return tri_rotary_span(&stream->slot, &w->checkpoint->config);
}

static tritium_status write_chunk(void *context, const tri_stream *stream, size_t first,
                                  size_t count, const void *rows, tritium_error *error) {
    (void)first; // a chunk is whole heads, so its rows can be reordered among themselves
    writer *w = context;
    const tri_dtype dtype = stream->tensor.dtype;
    const size_t cols = tri_shape_cols(&stream->tensor.shape);
    if (dtype == TRI_DTYPE_TERNARY) {
        for (size_t row = 0; row < count; row++) {
            const size_t ours = tri_row_from_neighbours(row, rotary_span(w, stream));
            const tri_beat *beats = (const tri_beat *)rows + ours * tri_row_beats(cols);
            TRI_TRY(tri_gguf_encode_row(&w->encoder, beats, cols, error));
        }
    } else if (type_for(w, &stream->tensor)->dtype == dtype) {
        TRI_TRY(tri_output_write(w->output, rows, count * tri_row_bytes(dtype, cols), error));
    } else {
        for (size_t i = 0; i < count * cols; i++) {
            const float value = tri_float_at(rows, tri_dtype_to_float(dtype), i);
            TRI_TRY(tri_output_write(w->output, &value, sizeof value, error));
        }
    }
    return tri_job_progress(w->job, "writing", tri_output_size(w->output), w->total_bytes, error);
}

static tritium_status write_file(writer *w, tritium_error *error) {
    TRI_TRY(tri_gguf_header_write(&w->header, w->output, error));
    w->total_bytes = tri_output_size(w->output) + w->header.data_bytes;
    for (size_t i = 0; i < w->checkpoint->stream_count; i++) {
        const tri_stream *stream = &w->checkpoint->streams[i];
        w->encoder = (tri_gguf_encoder){.type = type_for(w, &stream->tensor),
                                        .scale = stream->tensor.scale,
                                        .output = w->output};
        TRI_TRY(tri_stream_each(stream, w->job->pool, tri_max(rotary_span(w, stream), 1),
                                write_chunk, w, error));
        TRI_TRY(tri_gguf_encode_end(&w->encoder, error));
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
    TRI_TRY(tri_checkpoint_refuse_groups(checkpoint, "GGUF's I2_S and TQ2_0", error));
    TRI_TRY(choose_ternary_type(job->options.ternary_type, &w.ternary_type, error));
    TRI_TRY(tri_gguf_architecture_for(&checkpoint->config, &w.architecture, error));
    tritium_status status = build_header(&w, error);
    if (status == TRITIUM_OK) status = tri_output_open(path, &w.output, error);
    if (status == TRITIUM_OK) status = write_file(&w, error);
    tri_gguf_header_free(&w.header);
    return tri_output_close(w.output, status, error);
}
