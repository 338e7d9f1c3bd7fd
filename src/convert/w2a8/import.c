// Presents a W2A8 file that tri_w2a8_export wrote as a checkpoint again.
#include <float.h>
#include <stdlib.h>

#include "base/memory.h"
#include "convert/convert.h"
#include "convert/rotary_order.h"
#include "convert/safetensors.h"
#include "convert/w2a8/placement.h"
#include "format/w2a8.h"
#include "os/mapping.h"
#include "text/span.h"
#include "text/utf8.h"

typedef struct source {
    const tri_mapping *mapping; // NULL when the bytes are the caller's
    tri_safetensors file;
    bool *used; // one for each of file.tensors
    json_t *scales;
    tri_config config;
} source;

static void close_source(void *opened) {
    source *s = opened;
    tri_safetensors_free(&s->file);
    json_decref(s->scales);
    free(s->used);
    free(s);
}

// The stream's `data` is the start of its part, and its `argument` its rotary span.
static tritium_status read_rows(const tri_stream *stream, size_t first, size_t count, void *rows,
                                tritium_error *error) {
    const source *s = stream->source;
    const uint8_t *data = stream->tensor.data;
    const size_t cols = tri_shape_cols(&stream->tensor.shape);
    const bool ternary = stream->tensor.dtype == TRI_DTYPE_TERNARY;
    const size_t row_bytes =
        ternary ? tri_w2a8_bytes(1, cols) : tri_row_bytes(stream->tensor.dtype, cols);
    if (ternary)
        for (size_t i = 0; i < count; i++)
            TRI_TRY(tri_w2a8_unpack_row(data,
                                        tri_row_to_neighbours(first + i, (size_t)stream->argument),
                                        cols, (tri_beat *)rows + i * tri_row_beats(cols), error));
    else
        memcpy(rows, data + first * row_bytes, count * row_bytes);
    if (s->mapping) tri_mapping_release(data + first * row_bytes, count * row_bytes);
    return TRITIUM_OK;
}

// Finds a tensor of that shape, and marks it as used. A NULL `dtype` accepts any type.
static tritium_status use_tensor(source *s, const char *name, const char *dtype,
                                 const tri_shape *shape, const tri_safetensor **found,
                                 tritium_error *error) {
    const tri_safetensor *tensor = tri_safetensors_find(&s->file, name);
    if (!tensor) return TRI_FAIL(error, TRITIUM_BAD_FILE, "tensor %s is missing", name);
    if (dtype && strcmp(tensor->dtype, dtype) != 0)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "tensor %s is %s, not %s", name, tensor->dtype,
                        dtype);
    if (!tri_shape_equal(&tensor->shape, shape))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "tensor %s is %s, but the config calls for %s",
                        name, tri_shape_describe(&tensor->shape).text,
                        tri_shape_describe(shape).text);
    s->used[tensor - s->file.tensors] = true;
    *found = tensor;
    return TRITIUM_OK;
}

// The exact scale, which must round to the one that other readers see.
static tritium_status read_scale(source *s, const tri_slot *slot, const tri_placement *place,
                                 float *scale, tritium_error *error) {
    const tri_shape shape = tri_vector_shape(TRI_W2A8_SCALE_SLOTS);
    const tri_safetensor *rounded;
    TRI_TRY(use_tensor(s, place->scale_name, "BF16", &shape, &rounded, error));
    const double exact = json_number_value(json_object_get(s->scales, slot->name));
    if (exact > FLT_MAX || exact < FLT_TRUE_MIN)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, TRI_W2A8_SCALES_KEY " has no usable scale for %s",
                        slot->name);
    *scale = (float)exact;
    if (tri_bf16_widen(tri_bf16_narrow(*scale)) ==
        tri_float_at(rounded->data, TRI_BF16, place->part))
        return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE,
                    "tensor %s disagrees with " TRI_W2A8_SCALES_KEY "; change both or neither",
                    place->scale_name);
}

static tritium_status add_stream(source *s, const tri_slot *slot, tri_checkpoint *checkpoint,
                                 tritium_error *error) {
    TRI_TRY(tri_w2a8_check_slot(slot, error));
    const tri_placement place = tri_w2a8_place(slot, &s->config);
    const tri_safetensor *stored;
    TRI_TRY(use_tensor(s, place.name, slot->form == TRI_FORM_TERNARY ? "I8" : NULL, &place.shape,
                       &stored, error));

    const size_t skipped = tri_w2a8_bytes(place.first_row, tri_shape_cols(&slot->shape));
    tri_stream stream = {.tensor = {.name = slot->name,
                                    .dtype = TRI_DTYPE_TERNARY,
                                    .shape = slot->shape,
                                    .scale = 1,
                                    .data = stored->data + skipped},
                         .read = read_rows,
                         .source = s,
                         .argument = tri_rotary_span(slot, &s->config)};
    tri_float_type type;
    if (slot->form == TRI_FORM_TERNARY)
        TRI_TRY(read_scale(s, slot, &place, &stream.tensor.scale, error));
    else if (tri_safetensor_float_type(stored, &type))
        stream.tensor.dtype = tri_dtype_from_float(type);
    else
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "tensor %s is %s, not F32, BF16 or F16",
                        place.name, stored->dtype);
    return tri_checkpoint_add(checkpoint, &stream, error);
}

static tritium_status add_streams(source *s, tri_checkpoint *checkpoint, tritium_error *error) {
    s->used = tri_alloc(s->file.count, sizeof *s->used);
    if (!s->used) return TRI_NO_MEMORY(error, "the W2A8 tensors");
    tri_slot *slots;
    size_t count;
    TRI_TRY(tri_slots_list(&s->config, &slots, &count, error));
    tritium_status status = TRITIUM_OK;
    for (size_t i = 0; i < count && status == TRITIUM_OK; i++)
        status = add_stream(s, &slots[i], checkpoint, error);
    free(slots);
    TRI_TRY(status);

    const tri_slot copy = tri_w2a8_tied_head(&s->config);
    if (s->config.tied_head) TRI_TRY(add_stream(s, &copy, checkpoint, error));
    for (size_t i = 0; i < s->file.count; i++)
        if (!s->used[i]) return tri_slot_refuse(&s->config, s->file.tensors[i].name, error);
    return TRITIUM_OK;
}

static tritium_status metadata_text(const source *s, const char *key, tri_span *text,
                                    tritium_error *error) {
    const json_t *value = tri_json_member(s->file.metadata, key);
    *text = tri_json_span(value);
    if (json_is_string(value)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "the metadata lacks %s", key);
}

static tritium_status read_tokenizer(const source *s, tri_buffer *blob, tritium_error *error) {
    tri_span digits;
    TRI_TRY(metadata_text(s, TRI_W2A8_TOKENIZER_KEY, &digits, error));
    if (digits.size == 0) return TRITIUM_OK;
    uint8_t *bytes = tri_buffer_extend(blob, digits.size / 2);
    if (!bytes) return TRI_NO_MEMORY(error, "the tokenizer");
    for (size_t i = 0; i < digits.size; i += 2) {
        const int high = tri_hex_value((uint8_t)digits.data[i]);
        const int low =
            tri_hex_value((uint8_t)digits.data[i + 1]); // the NUL, when the length is odd
        if (high < 0 || low < 0)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, TRI_W2A8_TOKENIZER_KEY " is not hexadecimal");
        bytes[i / 2] = (uint8_t)(high << 4 | low);
    }
    tritium_tokenizer *tokenizer = NULL;
    const tritium_status status = tri_tokenizer_view(blob->data, blob->size, &tokenizer, error);
    tritium_tokenizer_close(tokenizer);
    return status;
}

static tritium_status read_metadata(source *s, tri_checkpoint *checkpoint, tritium_error *error) {
    const json_t *version = tri_json_member(s->file.metadata, TRI_W2A8_VERSION_KEY);
    if (!version)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "it has no config of its own; give the Hugging Face folder that holds it "
                        "and config.json, or a W2A8 file that Tritium converted");
    if (!tri_json_equals(version, TRI_W2A8_VERSION))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "its " TRI_W2A8_VERSION_KEY " is not " TRI_W2A8_VERSION "; update Tritium");

    tri_span text;
    TRI_TRY(metadata_text(s, TRI_W2A8_CONFIG_KEY, &text, error));
    TRI_TRY(tri_config_parse(text.data, text.size, &s->config, error));
    tri_buffer_append(&checkpoint->config_json, text.data, text.size);
    if (checkpoint->config_json.failed) return TRI_NO_MEMORY(error, "the config");
    TRI_TRY(metadata_text(s, TRI_W2A8_DEFAULTS_KEY, &text, error));
    TRI_TRY(tri_defaults_read(&checkpoint->defaults, text.data, text.size, TRI_W2A8_DEFAULTS_KEY,
                              error));
    TRI_TRY(metadata_text(s, TRI_W2A8_SCALES_KEY, &text, error));
    TRI_TRY(tri_json_parse(text.data, text.size, TRI_W2A8_SCALES_KEY, &s->scales, error));
    return read_tokenizer(s, &checkpoint->tokenizer, error);
}

static tritium_status import(source *s, const void *bytes, size_t size, const char *name,
                             tri_checkpoint *checkpoint, tritium_error *error) {
    TRI_TRY(tri_safetensors_parse(bytes, size, name, &s->file, error));
    tritium_status status = read_metadata(s, checkpoint, error);
    if (status == TRITIUM_OK) status = add_streams(s, checkpoint, error);
    if (status != TRITIUM_OK) tri_error_prefix(error, "%s", name);
    return status;
}

static source *attach_source(tri_checkpoint *checkpoint) {
    checkpoint->source = tri_alloc(1, sizeof(source));
    if (checkpoint->source) checkpoint->close_source = close_source;
    return checkpoint->source;
}

tritium_status tri_w2a8_import_bytes(const void *bytes, size_t size, tri_checkpoint *checkpoint,
                                     tritium_error *error) {
    source *s = attach_source(checkpoint);
    if (!s) return TRI_NO_MEMORY(error, "the W2A8 file");
    return import(s, bytes, size, "the W2A8 file", checkpoint, error);
}

tritium_status tri_w2a8_import(const char *path, const tri_job *job, tri_checkpoint *checkpoint,
                               tritium_error *error) {
    (void)job; // there is nothing to correct
    source *s = attach_source(checkpoint);
    if (!s) return TRI_NO_MEMORY(error, "the W2A8 file");
    TRI_TRY(tri_inputs_map(&checkpoint->inputs, path, &s->mapping, error));
    return import(s, s->mapping->data, s->mapping->size, path, checkpoint, error);
}
