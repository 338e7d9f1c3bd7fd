// The payload is the sections, then the weights as the forward pass reads them, and then the
// optional tensors that speed up decoding: the transposed matrices and the screen.
#include <stdlib.h>

#include "base/memory.h"
#include "convert/convert.h"
#include "format/transpose.h"
#include "model/weights.h"

enum { SECTIONS = 2, SCREEN_CHUNK_BYTES = 4 << 20, TRANSPOSED_BAND_BYTES = 4 << 20 };

typedef struct exporter {
    const tri_checkpoint *checkpoint;
    const tri_job *job;
    tri_buffer generation;
    tri_tensor *tensors;
    size_t count, section_count;
    size_t transposed_count; // all the layers, or none
    tri_transposed_name *transposed_names;
    const tri_stream *screened; // the head, unless it gets no screen
    tri_trit_writer *writer;
    uint64_t done, total; // bytes, without group scales
} exporter;

static void plan_tensor(exporter *out, tri_tensor tensor) {
    tensor.size =
        tri_shape_rows(&tensor.shape) * tri_row_bytes(tensor.dtype, tri_shape_cols(&tensor.shape));
    out->tensors[out->count++] = tensor;
    out->total += tensor.size;
}

static void plan_section(exporter *out, const char *name, const tri_buffer *bytes) {
    if (bytes->size == 0) return;
    plan_tensor(out, (tri_tensor){.name = name,
                                  .dtype = TRI_DTYPE_BYTES,
                                  .shape = tri_vector_shape(bytes->size),
                                  .scale = 1,
                                  .data = bytes->data});
    out->section_count++;
}

// Decoding can skip the columns of `down` that meet a squared ReLU's zeros. That needs gate and up
// to share one input, no rotation, which would mix the zeros away, and no group scales.
static bool wants_transposed(const exporter *out) {
    const tri_config *config = &out->checkpoint->config;
    return !out->job->options.no_screen && config->activation == TRI_RELU2 && !config->own_norms &&
           !config->hadamard_block && !tri_checkpoint_first_grouped(out->checkpoint);
}

static tritium_status plan(exporter *out, tritium_error *error) {
    const tri_checkpoint *checkpoint = out->checkpoint;
    tri_defaults_write(&checkpoint->defaults, &out->generation);
    out->transposed_count = wants_transposed(out) ? checkpoint->config.layers : 0;
    out->transposed_names = tri_alloc(out->transposed_count, sizeof *out->transposed_names);
    out->tensors =
        tri_alloc(SECTIONS + checkpoint->stream_count + out->transposed_count + TRI_SCREEN_PARTS,
                  sizeof *out->tensors);
    if (!out->transposed_names || !out->tensors || out->generation.failed)
        return TRI_NO_MEMORY(error, "the header");

    plan_section(out, TRI_SECTION_GENERATION, &out->generation);
    plan_section(out, TRI_SECTION_TOKENIZER, &checkpoint->tokenizer);
    for (size_t i = 0; i < checkpoint->stream_count; i++) {
        tri_tensor tensor = checkpoint->streams[i].tensor;
        if (tensor.shape.ndim == 1) tensor.dtype = TRI_DTYPE_F32; // gains are used in place
        plan_tensor(out, tensor);
    }
    for (size_t i = 0; i < out->transposed_count; i++)
        plan_tensor(out, tri_transposed_record(&checkpoint->config, i, &out->transposed_names[i]));
    const tri_stream *head = tri_checkpoint_find(
        checkpoint, checkpoint->config.tied_head ? TRI_ROLE_EMBEDDING : TRI_ROLE_HEAD, 0);
    if (out->job->options.no_screen || checkpoint->config.embeds ||
        head->tensor.dtype == TRI_DTYPE_TERNARY)
        return TRITIUM_OK;
    out->screened = head;
    for (tri_screen_part part = 0; part < TRI_SCREEN_PARTS; part++)
        plan_tensor(out, tri_screen_record(&checkpoint->config, part));
    return TRITIUM_OK;
}

static tritium_status advance(exporter *out, size_t size, tritium_error *error) {
    out->done += size;
    return tri_job_progress(out->job, "converting", out->done, out->total, error);
}

static tritium_status emit(exporter *out, const void *bytes, size_t size, tritium_error *error) {
    TRI_TRY(tri_trit_write(out->writer, bytes, size, error));
    return advance(out, size, error);
}

static tritium_status emit_rows(void *context, const tri_stream *stream, size_t first, size_t count,
                                const void *rows, tritium_error *error) {
    (void)first;
    exporter *out = context;
    const size_t size = count * tri_row_bytes(stream->tensor.dtype, stream->tensor.shape.dims[1]);
    if (stream->tensor.group == 0) return emit(out, rows, size, error);
    TRI_TRY(tri_trit_write_grouped(out->writer, rows, tri_stream_scales(stream, rows, count), count,
                                   error));
    return advance(out, size, error);
}

static tritium_status emit_gain(exporter *out, const tri_stream *stream, tritium_error *error) {
    const size_t length = stream->tensor.shape.dims[0];
    float *gain = tri_alloc(length, sizeof *gain);
    if (!gain) return TRI_NO_MEMORY(error, stream->tensor.name);
    tritium_status status = tri_stream_read_floats(stream, 0, gain, error);
    if (status == TRITIUM_OK) status = emit(out, gain, length * sizeof *gain, error);
    free(gain);
    return status;
}

// A range of a transposed matrix's rows: the original's columns in `beat_count` beats.
typedef struct band {
    size_t first_beat, beat_count;
    tri_beat *rows;
} band;

static tritium_status fill_band(void *context, const tri_stream *stream, size_t first, size_t count,
                                const void *rows, tritium_error *error) {
    (void)error;
    const band *b = context;
    const tri_ternary chunk = {.beats = rows, .rows = count, .cols = stream->tensor.shape.dims[1]};
    const size_t pitch = tri_row_beats(stream->tensor.shape.dims[0]);
    for (size_t beat = 0; beat < b->beat_count; beat++) {
        for (size_t row = 0; row < count; row += TRI_BEAT_COLS) {
            tri_beat block[TRI_BEAT_COLS];
            tri_transpose_block(&chunk, row, b->first_beat + beat, block);
            tri_beat *to = b->rows + beat * TRI_BEAT_COLS * pitch + (first + row) / TRI_BEAT_COLS;
            for (size_t k = 0; k < TRI_BEAT_COLS; k++) to[k * pitch] = block[k];
        }
    }
    return TRITIUM_OK;
}

// The original is read once for each band.
static tritium_status emit_transposed(exporter *out, const tri_stream *stream,
                                      tritium_error *error) {
    const size_t cols = stream->tensor.shape.dims[1], beats = tri_row_beats(cols);
    const size_t row_bytes = tri_row_bytes(TRI_DTYPE_TERNARY, stream->tensor.shape.dims[0]);
    const size_t band_beats = tri_min(TRANSPOSED_BAND_BYTES / TRI_BEAT_COLS / row_bytes, beats);
    band b = {.rows = tri_alloc_aligned(band_beats * TRI_BEAT_COLS, row_bytes)};
    if (!b.rows) return TRI_NO_MEMORY(error, "a transposed matrix");
    tritium_status status = TRITIUM_OK;
    for (; b.first_beat < beats && status == TRITIUM_OK; b.first_beat += band_beats) {
        b.beat_count = tri_min(band_beats, beats - b.first_beat);
        const size_t rows =
            tri_min(band_beats * TRI_BEAT_COLS, cols - b.first_beat * TRI_BEAT_COLS);
        status = tri_stream_each(stream, out->job->pool, TRI_BEAT_COLS, fill_band, &b, error);
        if (status == TRITIUM_OK) status = emit(out, b.rows, rows * row_bytes, error);
    }
    tri_free_aligned(b.rows);
    return status;
}

static tritium_status emit_screen_part(exporter *out, tri_screen_builder *builder,
                                       tri_screen_part part, tritium_error *error) {
    const tri_config *config = &out->checkpoint->config;
    const tri_screen_tensor tensor = tri_screen_describe(part, config->vocab, config->hidden);
    const size_t chunk_rows =
        tri_min(tri_ceil_div(SCREEN_CHUNK_BYTES, tensor.row_bytes), tensor.rows);
    void *rows = tri_alloc_aligned(chunk_rows, tensor.row_bytes);
    if (!rows) return TRI_NO_MEMORY(error, "the head's screen");
    tritium_status status = TRITIUM_OK;
    for (size_t first = 0; first < tensor.rows && status == TRITIUM_OK; first += chunk_rows) {
        const size_t count = tri_min(chunk_rows, tensor.rows - first);
        tri_screen_builder_emit(builder, part, first, count, rows);
        status = emit(out, rows, count * tensor.row_bytes, error);
    }
    tri_free_aligned(rows);
    return status;
}

// The whole head has been read once already, so this fails only if the input has changed, which is
// reported at the end.
static void read_head_row(const void *source, size_t row, float *values) {
    const tri_stream *head = source;
    if (tri_stream_read_floats(head, row, values, NULL) != TRITIUM_OK)
        memset(values, 0, tri_shape_cols(&head->tensor.shape) * sizeof *values);
}

static tritium_status emit_screen(exporter *out, tritium_error *error) {
    const tri_config *config = &out->checkpoint->config;
    const tri_head_source head = {config->vocab, config->hidden, read_head_row, out->screened};
    tri_screen_builder *builder;
    TRI_TRY(tri_screen_builder_create(&head, out->job->pool, &builder, error));
    tritium_status status = TRITIUM_OK;
    for (tri_screen_part part = 0; part < TRI_SCREEN_PARTS && status == TRITIUM_OK; part++)
        status = emit_screen_part(out, builder, part, error);
    tri_screen_builder_destroy(builder);
    return status;
}

static tritium_status write_file(exporter *out, const char *path, tritium_error *error) {
    const tri_checkpoint *checkpoint = out->checkpoint;
    TRI_TRY(plan(out, error));
    TRI_TRY(tri_trit_writer_open(path, checkpoint->config_json.data, checkpoint->config_json.size,
                                 out->tensors, out->count, &out->writer, error));
    for (size_t i = 0; i < out->section_count; i++)
        TRI_TRY(emit(out, out->tensors[i].data, out->tensors[i].size, error));
    for (size_t i = 0; i < checkpoint->stream_count; i++) {
        const tri_stream *stream = &checkpoint->streams[i];
        TRI_TRY(stream->tensor.shape.ndim == 1
                    ? emit_gain(out, stream, error)
                    : tri_stream_each(stream, out->job->pool, 1, emit_rows, out, error));
    }
    for (size_t i = 0; i < out->transposed_count; i++)
        TRI_TRY(emit_transposed(out, tri_checkpoint_find(checkpoint, TRI_ROLE_DOWN, i), error));
    return out->screened ? emit_screen(out, error) : TRITIUM_OK;
}

tritium_status tri_trit_export(const tri_checkpoint *checkpoint, const char *path,
                               const tri_job *job, tritium_error *error) {
    exporter out = {.checkpoint = checkpoint, .job = job};
    tritium_status status = write_file(&out, path, error);
    status = tri_inputs_confirm(&checkpoint->inputs, status, error);
    status = tri_trit_writer_close(out.writer, status, error);
    free(out.tensors);
    free(out.transposed_names);
    tri_buffer_free(&out.generation);
    return status;
}
