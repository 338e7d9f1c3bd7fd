// Presents a GGUF file as a checkpoint. Tensors are decoded as their rows are asked for.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "convert/gguf/gguf.h"
#include "convert/gguf/rope_freqs.h"
#include "convert/gguf/settings.h"
#include "convert/gguf/ternary.h"
#include "convert/gguf/vocabulary.h"
#include "convert/rotary_order.h"
#include "os/mapping.h"

enum { COMPARE_BYTES = 1 << 20 };

// What a stream needs to know of one tensor of the file.
typedef struct reading {
    tri_gguf_matrix matrix; // no type until the model has claimed the tensor
    size_t bytes;
    size_t rotary_span;
} reading;

typedef struct source {
    tri_mapping mapping; // empty when the bytes are the caller's
    tri_gguf file;
    const tri_gguf_architecture *architecture;
    reading *readings; // beside file.tensors
} source;

static void close_source(void *opened) {
    source *s = opened;
    tri_mapping_close(&s->mapping);
    tri_gguf_free(&s->file);
    free(s->readings);
    free(s);
}

static void release(const source *s, const uint8_t *bytes, size_t size) {
    if (s->mapping.data) tri_mapping_release(bytes, size);
}

static tritium_status read_rows(const tri_stream *stream, size_t first, size_t count, void *rows,
                                tritium_error *error) {
    const source *s = stream->source;
    const reading *r = &s->readings[stream->argument];
    const tri_gguf_type *type = r->matrix.type;
    const size_t cols = r->matrix.cols;
    const uint8_t *begin = r->matrix.data + tri_gguf_block_offset(type, first * cols);
    const uint8_t *end = r->matrix.data + tri_gguf_block_offset(type, (first + count) * cols);

    if (stream->tensor.dtype == TRI_DTYPE_TERNARY) {
        for (size_t i = 0; i < count; i++)
            TRI_TRY(tri_gguf_read_trits(&r->matrix,
                                        tri_row_to_neighbours(first + i, r->rotary_span),
                                        (tri_beat *)rows + i * tri_row_beats(cols), error));
    } else if (type->class == TRI_GGUF_QUANTISED) {
        float *values = rows;
        for (const uint8_t *block = begin; block < end; block += type->block_bytes) {
            type->widen(block, values);
            values += type->block_weights;
        }
    } else {
        memcpy(rows, begin, (size_t)(end - begin));
    }
    release(s, begin, (size_t)(end - begin));
    return TRITIUM_OK;
}

// Checks that a tensor has a type that can serve as a projection or as dense numbers, and that its
// bytes are all there.
static tritium_status claim(source *s, const char *name, bool projection, reading **claimed,
                            tritium_error *error) {
    const tri_gguf_tensor *tensor = tri_gguf_find_tensor(&s->file, name);
    if (!tensor) return TRI_FAIL(error, TRITIUM_BAD_FILE, "tensor %s is missing", name);
    const tri_gguf_type *type = tri_gguf_type_by_id(tensor->type);
    if (!type)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "tensor %s has the unknown type %" PRIu32, name,
                        tensor->type);
    if (!projection && type->id == TRI_GGML_I2_S)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "tensor %s is I2_S, but was trained dense: bitnet.cpp's setup rounds an "
                        "untied embedding unless it is given --quant-embd. Convert the model's "
                        "Hugging Face folder instead",
                        name);
    if (type->class != TRI_GGUF_FLOAT &&
        type->class != (projection ? TRI_GGUF_TERNARY : TRI_GGUF_QUANTISED))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "tensor %s is %s; %s", name, type->name,
                        projection ? "a projection must be ternary, in I2_S, TQ1_0 or TQ2_0"
                                   : "it must be F32, F16, BF16, Q8_0, Q4_K, Q6_K or IQ4_NL");

    uint64_t bytes;
    TRI_TRY(tri_gguf_tensor_bytes(type, name, tensor->rows, tensor->cols, &bytes, error));
    if (bytes > tensor->room)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "tensor %s has %zu of its %" PRIu64
                        " bytes: the file is cut off or damaged; download it again",
                        name, tensor->room, bytes);
    *claimed = &s->readings[tensor - s->file.tensors];
    **claimed = (reading){.matrix = {.type = type,
                                     .data = tensor->data,
                                     .rows = (size_t)tensor->rows,
                                     .cols = (size_t)tensor->cols},
                          .bytes = (size_t)bytes};
    return TRITIUM_OK;
}

static bool same_tensor(const source *s, const reading *a, const reading *b) {
    bool same = a->matrix.type == b->matrix.type && a->matrix.rows == b->matrix.rows &&
                a->matrix.cols == b->matrix.cols;
    for (size_t at = 0; same && at < a->bytes; at += COMPARE_BYTES) {
        const size_t size = tri_min(a->bytes - at, COMPARE_BYTES);
        same = memcmp(a->matrix.data + at, b->matrix.data + at, size) == 0;
        release(s, a->matrix.data + at, size);
        release(s, b->matrix.data + at, size);
    }
    return same;
}

// No key says whether the head is tied: it is when the file has none, or a copy of the embedding.
static tritium_status read_config(source *s, const tri_job *job, tri_buffer *json,
                                  tri_config *config, tritium_error *error) {
    const tri_gguf_name head_name = tri_gguf_tensor_name(TRI_ROLE_HEAD, 0, "weight");
    reading *embedding;
    reading *head = NULL;
    TRI_TRY(claim(s, tri_gguf_tensor_name(TRI_ROLE_EMBEDDING, 0, "weight").text, false, &embedding,
                  error));
    if (tri_gguf_find_tensor(&s->file, head_name.text))
        TRI_TRY(claim(s, head_name.text, false, &head, error));
    const bool tied = !head || same_tensor(s, embedding, head);
    TRI_TRY(tri_gguf_read_settings(&s->file, s->architecture, embedding->matrix.rows, tied, job,
                                   json, error));
    return tri_config_parse(json->data, json->size, config, error);
}

// Early files hold bare trits, and the scale in a tensor of its own.
static tritium_status read_scale(source *s, const tri_slot *slot, reading *weights, float *scale,
                                 tritium_error *error) {
    TRI_TRY(tri_gguf_find_scale(&weights->matrix, error));
    *scale = weights->matrix.scale;
    const tri_gguf_name name = tri_gguf_tensor_name(slot->role, slot->layer, "scale");
    if (!tri_gguf_find_tensor(&s->file, name.text)) return TRITIUM_OK;

    reading *extra;
    TRI_TRY(claim(s, name.text, false, &extra, error));
    if (extra->matrix.rows * extra->matrix.cols != 1)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "%s holds group scales, and only one scale for each tensor is supported",
                        name.text);
    *scale *= tri_float_at(extra->matrix.data, tri_dtype_to_float(extra->matrix.type->dtype), 0);
    if (isfinite(*scale) && *scale > 0) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s gives a scale that is not positive and finite",
                    name.text);
}

static tritium_status add_stream(source *s, const tri_config *config, const tri_slot *slot,
                                 const tri_job *job, tri_checkpoint *checkpoint,
                                 tritium_error *error) {
    const tri_gguf_name name = tri_gguf_tensor_name(slot->role, slot->layer, "weight");
    reading *r;
    TRI_TRY(claim(s, name.text, slot->form == TRI_FORM_TERNARY, &r, error));
    const size_t rows = tri_shape_rows(&slot->shape);
    const size_t cols = tri_shape_cols(&slot->shape);
    if (r->matrix.rows != rows || r->matrix.cols != cols)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "tensor %s is %zux%zu, but the file's settings call for %zux%zu", name.text,
                        r->matrix.rows, r->matrix.cols, rows, cols);

    tri_stream stream = {.tensor = {.name = slot->name,
                                    .dtype = r->matrix.type->dtype,
                                    .shape = slot->shape,
                                    .scale = 1},
                         .read = read_rows,
                         .source = s,
                         .argument = (uint64_t)(r - s->readings)};
    if (slot->form == TRI_FORM_TERNARY) {
        stream.tensor.dtype = TRI_DTYPE_TERNARY;
        if (s->architecture->neighbour_pairs) r->rotary_span = tri_rotary_span(slot, config);
        const tritium_status status = read_scale(s, slot, r, &stream.tensor.scale, error);
        release(s, r->matrix.data, r->bytes);
        if (status != TRITIUM_OK) tri_error_prefix(error, "tensor %s", name.text);
        TRI_TRY(status);
    } else if (r->matrix.type->class == TRI_GGUF_QUANTISED) {
        tri_job_notice(job,
                       "%s was widened from %s to F32; a source with F16 or BF16 there makes "
                       "a smaller and faster model",
                       name.text, r->matrix.type->name);
    }
    return tri_checkpoint_add(checkpoint, &stream, error);
}

static tritium_status add_streams(source *s, const tri_config *config, const tri_job *job,
                                  tri_checkpoint *checkpoint, tritium_error *error) {
    tri_slot *slots;
    size_t count;
    TRI_TRY(tri_slots_list(config, &slots, &count, error));
    tritium_status status = TRITIUM_OK;
    for (size_t i = 0; i < count && status == TRITIUM_OK; i++)
        status = add_stream(s, config, &slots[i], job, checkpoint, error);
    free(slots);
    TRI_TRY(status);

    for (size_t i = 0; i < s->file.tensor_count; i++) {
        const char *name = s->file.tensors[i].name;
        if (!s->readings[i].matrix.type && strcmp(name, TRI_GGUF_ROPE_FREQS) != 0)
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "tensor %s has no place in the supported %s models, and ignoring it "
                            "could change the output",
                            name, s->architecture->name);
    }
    return TRITIUM_OK;
}

static tritium_status import(source *s, const void *bytes, size_t size, const tri_job *job,
                             tri_checkpoint *checkpoint, tritium_error *error) {
    TRI_TRY(tri_gguf_parse(bytes, size, &s->file, error));
    int64_t parts = 1;
    TRI_TRY(tri_gguf_get_integer(&s->file, "split.count", &parts, error));
    if (parts > 1)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "this is one of %" PRId64 " parts; join them with llama-gguf-split --merge",
                        parts);
    TRI_TRY(tri_gguf_architecture_of(&s->file, &s->architecture, error));
    s->readings = tri_alloc(s->file.tensor_count, sizeof *s->readings);
    if (!s->readings) return TRI_NO_MEMORY(error, "the GGUF tensors");

    tri_config config;
    TRI_TRY(read_config(s, job, &checkpoint->config_json, &config, error));
    TRI_TRY(add_streams(s, &config, job, checkpoint, error));
    return tri_gguf_read_vocabulary(&s->file, &config, job, checkpoint, error);
}

static source *attach_source(tri_checkpoint *checkpoint) {
    checkpoint->source = tri_alloc(1, sizeof(source));
    if (checkpoint->source) checkpoint->close_source = close_source;
    return checkpoint->source;
}

tritium_status tri_gguf_import_bytes(const void *bytes, size_t size, const tri_job *job,
                                     tri_checkpoint *checkpoint, tritium_error *error) {
    source *s = attach_source(checkpoint);
    if (!s) return TRI_NO_MEMORY(error, "the GGUF file");
    return import(s, bytes, size, job, checkpoint, error);
}

tritium_status tri_gguf_import(const char *path, const tri_job *job, tri_checkpoint *checkpoint,
                               tritium_error *error) {
    source *s = attach_source(checkpoint);
    if (!s) return TRI_NO_MEMORY(error, "the GGUF file");
    TRI_TRY(tri_mapping_open(path, &s->mapping, error));
    const tritium_status status =
        import(s, s->mapping.data, s->mapping.size, job, checkpoint, error);
    if (status != TRITIUM_OK) tri_error_prefix(error, "%s", path);
    return status;
}
