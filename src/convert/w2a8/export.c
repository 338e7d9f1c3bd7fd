// Writes a checkpoint as W2A8 tiles in a safetensors file, with metadata to read it back exactly.
#include "base/json.h"
#include "convert/convert.h"
#include "convert/rotary_order.h"
#include "convert/w2a8/placement.h"
#include "format/w2a8.h"
#include "os/file.h"

typedef struct writer {
    const tri_checkpoint *checkpoint;
    const tri_job *job;
    tri_stream tied_head; // the embedding once more; written only when the head is tied
    size_t stream_count;
    uint64_t total_bytes;
    tri_output *output;
    tri_buffer tiles; // one row of them
} writer;

static const tri_stream *stream_at(const writer *w, size_t index) {
    return index < w->checkpoint->stream_count ? &w->checkpoint->streams[index] : &w->tied_head;
}

// ---- The header. Each function returns NULL or false when memory runs out. ----

// Releases the buffer.
static json_t *text_json(tri_buffer *text) {
    json_t *string = text->failed ? NULL : json_stringn(text->data ? text->data : "", text->size);
    tri_buffer_free(text);
    return string;
}

static json_t *hexadecimal_json(const tri_buffer *bytes) {
    static const char DIGITS[] = "0123456789abcdef";
    tri_buffer text = {0};
    char *digits = tri_buffer_extend(&text, 2 * bytes->size);
    for (size_t i = 0; digits && i < bytes->size; i++) {
        digits[2 * i] = DIGITS[(uint8_t)bytes->data[i] >> 4];
        digits[2 * i + 1] = DIGITS[bytes->data[i] & 15];
    }
    return text_json(&text);
}

static json_t *scales_json(const tri_checkpoint *checkpoint) {
    json_t *scales = json_object();
    bool complete = true;
    for (size_t i = 0; i < checkpoint->stream_count; i++) {
        const tri_tensor *tensor = &checkpoint->streams[i].tensor;
        if (tensor->dtype == TRI_DTYPE_TERNARY)
            complete &= json_object_set_new(scales, tensor->name, json_real(tensor->scale)) == 0;
    }
    tri_buffer text = {0};
    if (!complete || !tri_json_append(scales, JSON_COMPACT, &text)) text.failed = true;
    json_decref(scales);
    return text_json(&text);
}

static json_t *metadata_json(const tri_checkpoint *checkpoint) {
    tri_buffer defaults = {0};
    tri_defaults_write(&checkpoint->defaults, &defaults);
    // clang-format off
    return json_pack("{ss ss ss% so so so}",
        "format", "pt",
        TRI_W2A8_VERSION_KEY, TRI_W2A8_VERSION,
        TRI_W2A8_CONFIG_KEY, checkpoint->config_json.data, checkpoint->config_json.size,
        TRI_W2A8_DEFAULTS_KEY, text_json(&defaults),
        TRI_W2A8_SCALES_KEY, scales_json(checkpoint),
        TRI_W2A8_TOKENIZER_KEY, hexadecimal_json(&checkpoint->tokenizer));
    // clang-format on
}

// `dtype` is TRI_DTYPE_BYTES for tiles.
static bool add_entry(writer *w, json_t *header, const char *name, tri_dtype dtype,
                      const tri_shape *shape) {
    static const char *const DTYPES[] = {[TRI_DTYPE_F32] = "F32",
                                         [TRI_DTYPE_BF16] = "BF16",
                                         [TRI_DTYPE_F16] = "F16",
                                         [TRI_DTYPE_BYTES] = "I8"};
    const json_int_t rows = (json_int_t)tri_shape_rows(shape);
    const json_int_t cols = (json_int_t)tri_shape_cols(shape);
    const json_int_t begin = (json_int_t)w->total_bytes;
    w->total_bytes += (uint64_t)rows * tri_row_bytes(dtype, (size_t)cols);
    json_t *dims = shape->ndim == 1 ? json_pack("[I]", cols) : json_pack("[II]", rows, cols);
    return json_object_set_new(header, name,
                               json_pack("{ss so s[II]}", "dtype", DTYPES[dtype], "shape", dims,
                                         "data_offsets", begin, (json_int_t)w->total_bytes)) == 0;
}

static bool build_header(writer *w, tri_buffer *text) {
    const tri_shape scale_shape = tri_vector_shape(TRI_W2A8_SCALE_SLOTS);
    json_t *header = json_pack("{so}", "__metadata__", metadata_json(w->checkpoint));
    bool complete = header != NULL;
    for (size_t i = 0; complete && i < w->stream_count; i++) {
        const tri_stream *stream = stream_at(w, i);
        const tri_placement place = tri_w2a8_place(&stream->slot, &w->checkpoint->config);
        if (stream->slot.form != TRI_FORM_TERNARY)
            complete = add_entry(w, header, place.name, stream->tensor.dtype, &place.shape);
        else if (place.part == 0)
            complete = add_entry(w, header, place.name, TRI_DTYPE_BYTES, &place.shape) &&
                       add_entry(w, header, place.scale_name, TRI_DTYPE_BF16, &scale_shape);
    }
    complete = complete && tri_json_append(header, JSON_COMPACT, text);
    json_decref(header);
    while (!text->failed && text->size % 8 != 0) tri_buffer_append_string(text, " ");
    return complete && !text->failed;
}

static tritium_status write_header(writer *w, tritium_error *error) {
    tri_buffer text = {0};
    tritium_status status =
        build_header(w, &text) ? TRITIUM_OK : TRI_NO_MEMORY(error, "the W2A8 header");
    const uint64_t size = text.size;
    if (status == TRITIUM_OK) status = tri_output_write(w->output, &size, sizeof size, error);
    if (status == TRITIUM_OK) status = tri_output_write(w->output, text.data, text.size, error);
    tri_buffer_free(&text);
    w->total_bytes += sizeof size + size;
    return status;
}

// ---- The tensors ----

static tritium_status write_tiles(writer *w, const tri_stream *stream, size_t count,
                                  const tri_beat *beats, tritium_error *error) {
    const size_t cols = tri_shape_cols(&stream->tensor.shape);
    const size_t span = tri_rotary_span(&stream->slot, &w->checkpoint->config);
    tri_buffer_truncate(&w->tiles, 0);
    uint8_t *tiles = tri_buffer_extend(&w->tiles, tri_w2a8_bytes(TRI_W2A8_TILE_ROWS, cols));
    if (!tiles) return TRI_NO_MEMORY(error, "W2A8 tiles");
    for (size_t top = 0; top < count; top += TRI_W2A8_TILE_ROWS) {
        for (size_t row = 0; row < TRI_W2A8_TILE_ROWS; row++) {
            const size_t ours = tri_row_from_neighbours(top + row, span);
            tri_w2a8_pack_row(beats + ours * tri_row_beats(cols), row, cols, tiles);
        }
        TRI_TRY(tri_output_write(w->output, tiles, w->tiles.size, error));
    }
    return TRITIUM_OK;
}

static tritium_status write_chunk(void *context, const tri_stream *stream, size_t first,
                                  size_t count, const void *rows, tritium_error *error) {
    (void)first; // a chunk is whole heads and whole tiles
    writer *w = context;
    const tri_tensor *tensor = &stream->tensor;
    const size_t bytes = count * tri_row_bytes(tensor->dtype, tri_shape_cols(&tensor->shape));
    TRI_TRY(stream->slot.form == TRI_FORM_TERNARY
                ? write_tiles(w, stream, count, rows, error)
                : tri_output_write(w->output, rows, bytes, error));
    return tri_job_progress(w->job, "writing", tri_output_size(w->output), w->total_bytes, error);
}

static tritium_status write_tensors(writer *w, tritium_error *error) {
    const tri_config *config = &w->checkpoint->config;
    uint16_t scales[TRI_W2A8_SCALE_SLOTS] = {0};
    for (size_t i = 0; i < w->stream_count; i++) {
        const tri_stream *stream = stream_at(w, i);
        const size_t multiple =
            TRI_W2A8_TILE_ROWS * tri_max(tri_rotary_span(&stream->slot, config), 1);
        TRI_TRY(tri_stream_each(stream, w->job->pool, multiple, write_chunk, w, error));
        if (stream->slot.form != TRI_FORM_TERNARY) continue;

        const tri_placement place = tri_w2a8_place(&stream->slot, config);
        scales[place.part] = tri_bf16_narrow(stream->tensor.scale);
        if (place.part + 1 < place.parts) continue;
        TRI_TRY(tri_output_write(w->output, scales, sizeof scales, error));
        memset(scales, 0, sizeof scales);
    }
    return TRITIUM_OK;
}

static void warn_other_readers(const tri_checkpoint *checkpoint, const tri_job *job) {
    size_t rounded = 0;
    for (size_t i = 0; i < checkpoint->stream_count; i++) {
        const float scale = checkpoint->streams[i].tensor.scale;
        rounded += tri_bf16_widen(tri_bf16_narrow(scale)) != scale;
    }
    if (rounded > 0)
        tri_job_notice(job,
                       "%zu scales were rounded to bf16 in the weight_scale tensors; the "
                       "metadata keeps them exactly",
                       rounded);
    const tri_config *config = &checkpoint->config;
    if (config->activation != TRI_RELU2 || !config->traits->attention_sub_norm)
        tri_job_notice(job, "BitNet's GPU code assumes relu2 and sub-norms; this model needs a "
                            "reader that follows the config in the metadata");
}

tritium_status tri_w2a8_export(const tri_checkpoint *checkpoint, const char *path,
                               const tri_job *job, tritium_error *error) {
    TRI_TRY(tri_checkpoint_refuse_groups(checkpoint, "W2A8", error));
    for (size_t i = 0; i < checkpoint->stream_count; i++)
        TRI_TRY(tri_w2a8_check_slot(&checkpoint->streams[i].slot, error));
    warn_other_readers(checkpoint, job);

    writer w = {.checkpoint = checkpoint,
                .job = job,
                .tied_head = *tri_checkpoint_find(checkpoint, TRI_ROLE_EMBEDDING, 0),
                .stream_count = checkpoint->stream_count + checkpoint->config.tied_head};
    w.tied_head.slot = tri_w2a8_tied_head(&checkpoint->config);
    tritium_status status = tri_output_open(path, &w.output, error);
    if (status == TRITIUM_OK) status = write_header(&w, error);
    if (status == TRITIUM_OK) status = write_tensors(&w, error);
    tri_buffer_free(&w.tiles);
    status = tri_inputs_confirm(&checkpoint->inputs, status, error);
    return tri_output_close(w.output, status, error);
}
