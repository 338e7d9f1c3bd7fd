#include "convert/gguf/rotation.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

#define PREFIX "prism.hadamard."
#define VERSION PREFIX "version"
#define TIED_OUTPUT PREFIX "tied_output"
#define BLOCK_SIZE PREFIX "block_size"
#define TRANSFORM PREFIX "transform"
#define AXIS PREFIX "axis"
#define SIGN_MODE PREFIX "sign_mode"
#define SIGN_WIDTHS PREFIX "sign_widths"
#define SIGN_VALUES PREFIX "sign_values"
#define WEIGHT_NAMES PREFIX "weight_names"
#define INVERSE_NAMES PREFIX "inverse_weight_names"
#define VALUES_GROUPED PREFIX "gdn_v_grouped"

#define THE_TRANSFORM "normalized-sylvester-walsh-hadamard"
#define THE_AXIS "input-last-dimension"

// ---- Reading ----

static tritium_status find_keys(const tri_gguf *file, bool *any, tritium_error *error) {
    static const char *const KEYS[] = {VERSION,      TIED_OUTPUT,   BLOCK_SIZE,    TRANSFORM,
                                       AXIS,         SIGN_MODE,     SIGN_WIDTHS,   SIGN_VALUES,
                                       WEIGHT_NAMES, INVERSE_NAMES, VALUES_GROUPED};
    for (size_t i = 0; i < file->entry_count; i++) {
        const tri_span key = file->entries[i].key;
        if (!tri_span_starts_with(key, tri_span_of("prism."))) continue;
        size_t k = 0;
        while (k < TRI_COUNT(KEYS) && !tri_span_is(key, KEYS[k])) k++;
        if (k == TRI_COUNT(KEYS)) return tri_gguf_refuse_key(key, error);
        *any = true;
    }
    return TRITIUM_OK;
}

static tritium_status missing(const char *key, tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "the model is rotated, but %s is missing", key);
}

static tritium_status read_flag(const tri_gguf *file, const char *key, bool *flag,
                                tritium_error *error) {
    int64_t value = 0;
    TRI_TRY(tri_gguf_get_integer(file, key, &value, error));
    *flag = value == 1;
    if (value <= 1) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is neither true nor false", key);
}

// `other` is a second value that is known, or NULL.
static tritium_status read_choice(const tri_gguf *file, const char *key, const char *usual,
                                  const char *other, bool *is_usual, tritium_error *error) {
    tri_span value = {0};
    TRI_TRY(tri_gguf_get_text(file, key, &value, error));
    if (!value.data) return missing(key, error);
    *is_usual = tri_span_is(value, usual);
    if (*is_usual || (other && tri_span_is(value, other))) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%s is \"%.*s\", and only %s%s%s is supported", key,
                    TRI_SPAN_SHOWN(value), usual, other ? " or " : "", other ? other : "");
}

static tritium_status read_version(const tri_gguf *file, tri_gguf_rotation *rotation,
                                   tritium_error *error) {
    int64_t version = -1;
    TRI_TRY(tri_gguf_get_integer(file, VERSION, &version, error));
    TRI_TRY(read_flag(file, TIED_OUTPUT, &rotation->tied_output, error));
    if (version < 0) return missing(VERSION, error);
    if (version != 1 && version != 2)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        VERSION " is %" PRId64 ", and only 1 and 2 are supported", version);
    if (rotation->tied_output == (version == 2)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE,
                    VERSION " is %" PRId64 ", but " TIED_OUTPUT " is set in version 2 and no other",
                    version);
}

static tritium_status check_signs(const tri_gguf_entry *widths, const tri_gguf_entry *values,
                                  tritium_error *error) {
    tri_reader items = widths->items;
    double total = 0;
    for (size_t i = 0; i < widths->count; i++) {
        const double width = tri_gguf_read_number(&items, widths->kind);
        if (!(width >= 1 && width == floor(width)))
            return TRI_FAIL(error, TRITIUM_BAD_FILE, SIGN_WIDTHS " holds %g, which is no width",
                            width);
        total += width;
    }
    if (total != (double)values->count)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        SIGN_VALUES " has %zu entries, but " SIGN_WIDTHS " adds up to %.0f",
                        values->count, total);
    items = values->items;
    for (size_t i = 0; i < values->count; i++)
        if (fabs(tri_gguf_read_number(&items, values->kind)) != 1)
            return TRI_FAIL(error, TRITIUM_BAD_FILE,
                            "entry %zu of " SIGN_VALUES " is neither 1 nor -1", i);
    return TRITIUM_OK;
}

static tritium_status read_signs(const tri_gguf *file, tri_gguf_rotation *rotation,
                                 tritium_error *error) {
    bool explicit;
    TRI_TRY(read_choice(file, SIGN_MODE, "explicit", "identity", &explicit, error));
    const tri_gguf_entry *widths = tri_gguf_find(file, SIGN_WIDTHS);
    const tri_gguf_entry *values = tri_gguf_find(file, SIGN_VALUES);
    if (!explicit && values && values->count > 0)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        SIGN_MODE " is identity, but the file has " SIGN_VALUES);
    if (!explicit) return TRITIUM_OK;
    if (!widths || !values) return missing(widths ? SIGN_VALUES : SIGN_WIDTHS, error);
    rotation->sign_widths = widths;
    rotation->sign_values = values;
    return check_signs(widths, values, error);
}

tritium_status tri_gguf_read_rotation(const tri_gguf *file, tri_gguf_rotation *rotation,
                                      tritium_error *error) {
    *rotation = (tri_gguf_rotation){0};
    bool rotated = false, usual;
    TRI_TRY(find_keys(file, &rotated, error));
    if (!rotated) return TRITIUM_OK;
    TRI_TRY(read_version(file, rotation, error));
    TRI_TRY(read_choice(file, TRANSFORM, THE_TRANSFORM, NULL, &usual, error));
    TRI_TRY(read_choice(file, AXIS, THE_AXIS, NULL, &usual, error));
    TRI_TRY(read_flag(file, VALUES_GROUPED, &rotation->values_grouped, error));

    int64_t block = -1;
    TRI_TRY(tri_gguf_get_integer(file, BLOCK_SIZE, &block, error));
    if (block < 0) return missing(BLOCK_SIZE, error);
    if (block < TRI_BEAT_COLS || block > TRI_MAX_COLS || (block & (block - 1)))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        BLOCK_SIZE " is %" PRId64 ", and must be a power of two from %d to %d",
                        block, TRI_BEAT_COLS, TRI_MAX_COLS);
    rotation->block = (size_t)block;
    return read_signs(file, rotation, error);
}

// The stream's argument is the index of its first sign.
static tritium_status read_sign_vector(const tri_stream *stream, size_t first, size_t count,
                                       void *rows, tritium_error *error) {
    (void)first, (void)count, (void)error;
    const tri_gguf_entry *values = stream->source;
    tri_reader items = values ? values->items : (tri_reader){0};
    if (values) items.offset = items.size / values->count * (size_t)stream->argument;
    float *signs = rows;
    for (size_t i = 0; i < stream->tensor.shape.dims[0]; i++)
        signs[i] = values ? (float)tri_gguf_read_number(&items, values->kind) : 1;
    return TRITIUM_OK;
}

tritium_status tri_gguf_open_signs(const tri_gguf_rotation *rotation, const tri_slot *slot,
                                   tri_stream *stream, tritium_error *error) {
    *stream = (tri_stream){.tensor = {slot->name, TRI_DTYPE_F32, slot->shape, .scale = 1},
                           .read = read_sign_vector,
                           .source = rotation->sign_values};
    const tri_gguf_entry *widths = rotation->sign_widths;
    if (!widths) return TRITIUM_OK;
    tri_reader items = widths->items;
    size_t matches = 0;
    for (size_t i = 0, start = 0; i < widths->count; i++) {
        const double width = tri_gguf_read_number(&items, widths->kind);
        // check_signs has ensured this, but the file may have been overwritten since.
        if (!(width >= 1 && width <= (double)(rotation->sign_values->count - start))) break;
        if (width == slot->shape.dims[0]) {
            stream->argument = start;
            matches++;
        }
        start += (size_t)width;
    }
    if (matches == 1) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE, SIGN_WIDTHS " %s the input width %" PRIu32,
                    matches ? "repeats" : "lacks", slot->shape.dims[0]);
}

// Each tensor that `key` lists must be of the kind asked for, and becomes TRI_GGUF_PLAIN.
static tritium_status check_listed_names(const tri_gguf *file, const char *key,
                                         tri_gguf_rotation_kind asked,
                                         tri_gguf_rotation_kind *kinds, tritium_error *error) {
    const tri_gguf_entry *names = tri_gguf_find(file, key);
    if (!names) return TRITIUM_OK;
    if (names->count > 0 && names->kind != TRI_GGUF_STRING)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is not a list of names", key);
    tri_reader items = names->items;
    for (size_t i = 0; i < names->count; i++) {
        const tri_span text = tri_gguf_read_text(&items);
        tri_gguf_name name = {{0}};
        if (text.size <= TRI_GGUF_MAX_NAME) memcpy(name.text, text.data, text.size);
        const tri_gguf_tensor *tensor = tri_gguf_find_tensor(file, name.text);
        if (!tensor)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s lists %.*s, which is not in the file", key,
                            TRI_SPAN_SHOWN(text));
        tri_gguf_rotation_kind *kind = &kinds[tensor - file->tensors];
        if (*kind == TRI_GGUF_SKIPPED) continue;
        if (*kind != asked)
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "%s lists %s, but %s", key, tensor->name,
                            *kind == TRI_GGUF_PLAIN
                                ? "only ternary matrices can be rotated, each listed once"
                                : "the embedding alone takes the inverse rotation, and only that");
        *kind = TRI_GGUF_PLAIN;
    }
    return TRITIUM_OK;
}

static tritium_status check_head(const tri_gguf *file, const tri_gguf_rotation *rotation,
                                 const tri_gguf_rotation_kind *kinds, tritium_error *error) {
    const bool has_head = tri_gguf_find_tensor(file, TRI_GGUF_HEAD) != NULL;
    const tri_gguf_tensor *embedding = tri_gguf_find_tensor(file, TRI_GGUF_EMBEDDING);
    const bool rotated = kinds[embedding - file->tensors] == TRI_GGUF_ROTATED_ROWS;
    if (rotation->tied_output == (rotated && !has_head)) return TRITIUM_OK;
    if (!rotation->tied_output)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "tensor " TRI_GGUF_HEAD " is missing, and " TIED_OUTPUT " is not set");
    return TRI_FAIL(error, TRITIUM_BAD_FILE, TIED_OUTPUT " is set, but %s",
                    has_head ? "the file has " TRI_GGUF_HEAD : "the embedding is not ternary");
}

tritium_status tri_gguf_check_rotated(const tri_gguf *file, const tri_gguf_rotation *rotation,
                                      tri_gguf_rotation_kind *kinds, tritium_error *error) {
    TRI_TRY(check_head(file, rotation, kinds, error));
    TRI_TRY(check_listed_names(file, WEIGHT_NAMES, TRI_GGUF_ROTATED_INPUT, kinds, error));
    TRI_TRY(check_listed_names(file, INVERSE_NAMES, TRI_GGUF_ROTATED_ROWS, kinds, error));
    for (size_t i = 0; i < file->tensor_count; i++)
        if (kinds[i] == TRI_GGUF_ROTATED_INPUT || kinds[i] == TRI_GGUF_ROTATED_ROWS)
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "%s leaves out %s, and a rotated model must rotate every ternary "
                            "matrix",
                            kinds[i] == TRI_GGUF_ROTATED_ROWS ? INVERSE_NAMES : WEIGHT_NAMES,
                            file->tensors[i].name);
    return TRITIUM_OK;
}

// ---- Writing ----

enum { SIGN_VECTORS = TRI_ROLES - TRI_ROLE_HIDDEN_SIGNS };

// One vector for each width, end to end.
typedef struct sign_table {
    size_t widths[SIGN_VECTORS], count;
    float *values;
    size_t total;
} sign_table;

static tritium_status add_signs(sign_table *table, const tri_stream *stream, tritium_error *error) {
    const size_t width = stream->tensor.shape.dims[0];
    float *signs = table->values + table->total;
    TRI_TRY(tri_stream_read_floats(stream, 0, signs, error));
    const float *known = table->values;
    for (size_t i = 0; i < table->count; known += table->widths[i++]) {
        if (table->widths[i] != width) continue;
        if (memcmp(known, signs, width * sizeof *signs) == 0) return TRITIUM_OK;
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "%s differs from other signs of its width, and GGUF has one vector for "
                        "each width; keep the model as a .trit file",
                        stream->tensor.name);
    }
    table->widths[table->count++] = width;
    table->total += width;
    return TRITIUM_OK;
}

static tritium_status put_signs(tri_gguf_header *header, const tri_checkpoint *checkpoint,
                                sign_table *table, tritium_error *error) {
    for (tri_role role = TRI_ROLE_HIDDEN_SIGNS; role < TRI_ROLES; role++) {
        const tri_stream *stream = tri_checkpoint_find(checkpoint, role, 0);
        if (stream) TRI_TRY(add_signs(table, stream, error));
    }
    tri_gguf_put_string(header, SIGN_MODE, "explicit");
    tri_gguf_put_array(header, SIGN_WIDTHS, TRI_GGUF_I32, table->count);
    for (size_t i = 0; i < table->count; i++)
        tri_gguf_put_word_item(header, (uint32_t)table->widths[i]);
    tri_gguf_put_array(header, SIGN_VALUES, TRI_GGUF_I32, table->total);
    for (size_t i = 0; i < table->total; i++)
        tri_gguf_put_word_item(header, table->values[i] < 0 ? UINT32_MAX : 1);
    return TRITIUM_OK;
}

// The ternary ones among `count` streams.
static void put_names(tri_gguf_header *header, const char *key,
                      const tri_gguf_architecture *architecture, const tri_stream *streams,
                      size_t count) {
    size_t ternary = 0;
    for (size_t i = 0; i < count; i++) ternary += streams[i].tensor.dtype == TRI_DTYPE_TERNARY;
    if (ternary > 0) tri_gguf_put_array(header, key, TRI_GGUF_STRING, ternary);
    for (size_t i = 0; i < count; i++) {
        if (streams[i].tensor.dtype != TRI_DTYPE_TERNARY) continue;
        const tri_gguf_name name = tri_gguf_tensor_name(architecture, &streams[i].slot);
        tri_gguf_put_text_item(header, name.text, strlen(name.text));
    }
}

tritium_status tri_gguf_put_rotation(tri_gguf_header *header,
                                     const tri_gguf_architecture *architecture,
                                     const tri_checkpoint *checkpoint, tritium_error *error) {
    const tri_config *config = &checkpoint->config;
    if (config->hadamard_block == 0) return TRITIUM_OK;
    const tri_stream *embedding = &checkpoint->streams[0];
    const bool tied = config->tied_head && embedding->tensor.dtype == TRI_DTYPE_TERNARY;
    tri_gguf_put_u32(header, VERSION, tied ? 2 : 1);
    if (tied) tri_gguf_put_bool(header, TIED_OUTPUT, true);
    tri_gguf_put_u32(header, BLOCK_SIZE, config->hadamard_block);
    tri_gguf_put_string(header, TRANSFORM, THE_TRANSFORM);
    tri_gguf_put_string(header, AXIS, THE_AXIS);
    if (config->delta.value_heads > config->delta.key_heads && !config->delta.tiled)
        tri_gguf_put_bool(header, VALUES_GROUPED, true);
    put_names(header, INVERSE_NAMES, architecture, embedding, 1);
    put_names(header, WEIGHT_NAMES, architecture, embedding + 1, checkpoint->stream_count - 1);

    sign_table table = {.values = tri_alloc((size_t)SIGN_VECTORS * TRI_MAX_COLS, sizeof(float))};
    if (!table.values) return TRI_NO_MEMORY(error, "the rotation's signs");
    const tritium_status status = put_signs(header, checkpoint, &table, error);
    free(table.values);
    return status;
}
