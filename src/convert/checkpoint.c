#include "convert/checkpoint.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/model.h"

tri_checkpoint tri_checkpoint_empty(void) {
    return (tri_checkpoint){.defaults = tri_defaults_standard()};
}

static void free_name(const tri_stream *stream) {
    free((char *)stream->tensor.name);
}

void tri_checkpoint_free(tri_checkpoint *checkpoint) {
    for (size_t i = 0; i < checkpoint->stream_count; i++) free_name(&checkpoint->streams[i]);
    free(checkpoint->streams);
    tri_buffer_free(&checkpoint->config_json);
    tri_buffer_free(&checkpoint->tokenizer);
    if (checkpoint->close_source) checkpoint->close_source(checkpoint->source);
    tri_inputs_close(&checkpoint->inputs);
    *checkpoint = tri_checkpoint_empty();
}

tritium_status tri_checkpoint_add(tri_checkpoint *checkpoint, const tri_stream *stream,
                                  tritium_error *error) {
    const size_t count = checkpoint->stream_count;
    if (count == TRI_MAX_TENSORS)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "it has over %d tensors", TRI_MAX_TENSORS);
    if ((count & (count - 1)) == 0) { // the array doubles at each power of two
        tri_stream *streams =
            tri_resize(checkpoint->streams, tri_max(2 * count, 1), sizeof *stream);
        if (!streams) return TRI_NO_MEMORY(error, "the list of tensors");
        checkpoint->streams = streams;
    }
    const char *name = tri_copy_string(stream->tensor.name, strlen(stream->tensor.name));
    if (!name) return TRI_NO_MEMORY(error, "the list of tensors");
    checkpoint->streams[count] = *stream;
    checkpoint->streams[count].tensor.name = name;
    checkpoint->streams[count].slot = (tri_slot){0};
    checkpoint->stream_count++;
    return TRITIUM_OK;
}

static tri_stream *named(const tri_checkpoint *checkpoint, const char *name) {
    return tri_named_find(checkpoint->streams, checkpoint->stream_count, sizeof(tri_stream), name);
}

static tritium_status compare_rows(const tri_stream *embedding, const tri_stream *copy,
                                   float *values, tritium_error *error) {
    const size_t cols = tri_shape_cols(&copy->tensor.shape);
    for (size_t row = 0; row < tri_shape_rows(&copy->tensor.shape); row++) {
        TRI_TRY(tri_stream_read_floats(embedding, row, values, error));
        TRI_TRY(tri_stream_read_floats(copy, row, values + cols, error));
        for (size_t i = 0; i < cols; i++)
            if (values[i] != values[cols + i]) return tri_slot_refuse_head(error);
    }
    return TRITIUM_OK;
}

static tritium_status drop_tied_copy(tri_checkpoint *checkpoint, const tri_stream *embedding,
                                     tritium_error *error) {
    tri_stream *copy = named(checkpoint, TRI_HEAD_NAME);
    if (!copy || !checkpoint->config.tied_head) return TRITIUM_OK;
    if (tri_slot_check(&embedding->slot, &copy->tensor, NULL) != TRITIUM_OK)
        return tri_slot_refuse_head(error);
    float *values = tri_alloc(2 * checkpoint->config.hidden, sizeof *values);
    if (!values) return TRI_NO_MEMORY(error, "a row of the head");
    const tritium_status status = compare_rows(embedding, copy, values, error);
    free(values);
    free_name(copy);
    *copy = checkpoint->streams[--checkpoint->stream_count];
    return status;
}

static int compare_slots(const void *a, const void *b) {
    size_t ranks[2];
    for (size_t i = 0; i < 2; i++) {
        const tri_slot *slot = &((const tri_stream *)(i ? b : a))->slot;
        const size_t layer = slot->role >= TRI_ROLE_FINAL_NORM ? TRI_MAX_LAYERS : slot->layer;
        ranks[i] = (layer * TRI_ROLES + slot->role) * 2 + !slot->own_norm;
    }
    return (ranks[0] > ranks[1]) - (ranks[0] < ranks[1]);
}

static tritium_status fill_slots(tri_checkpoint *checkpoint, const tri_slot *slots, size_t count,
                                 tritium_error *error) {
    tri_stream *streams = checkpoint->streams;
    TRI_TRY(tri_named_sort(streams, checkpoint->stream_count, sizeof *streams, error));
    for (size_t i = 0; i < count; i++) {
        tri_stream *stream = named(checkpoint, slots[i].name);
        if (!stream) return tri_slot_check(&slots[i], NULL, error);
        TRI_TRY(tri_slot_check(&slots[i], &stream->tensor, error));
        stream->slot = slots[i];
        if (stream->tensor.dtype != TRI_DTYPE_TERNARY) stream->tensor.scale = 1;
    }
    TRI_TRY(drop_tied_copy(checkpoint, named(checkpoint, slots[0].name), error));
    for (size_t i = 0; i < checkpoint->stream_count; i++)
        if (!streams[i].slot.name[0])
            return tri_slot_refuse(&checkpoint->config, streams[i].tensor.name, error);
    qsort(streams, count, sizeof *streams, compare_slots);
    return TRITIUM_OK;
}

static tritium_status check_vocabulary(const tri_checkpoint *checkpoint, tritium_error *error) {
    const tri_buffer *blob = &checkpoint->tokenizer;
    tritium_tokenizer *tokenizer = NULL;
    if (blob->size) TRI_TRY(tri_tokenizer_view(blob->data, blob->size, &tokenizer, error));
    const tritium_status status =
        tri_check_vocabulary(&checkpoint->config, tokenizer, &checkpoint->defaults, error);
    tritium_tokenizer_close(tokenizer);
    return status;
}

tritium_status tri_checkpoint_arrange(tri_checkpoint *checkpoint, tritium_error *error) {
    const tri_buffer *json = &checkpoint->config_json;
    if (json->failed || checkpoint->tokenizer.failed) return TRI_NO_MEMORY(error, "the model");
    TRI_TRY(tri_config_parse(json->data, json->size, &checkpoint->config, error));
    tri_slot *slots;
    size_t count;
    TRI_TRY(tri_slots_list(&checkpoint->config, &slots, &count, error));
    const tritium_status status = fill_slots(checkpoint, slots, count, error);
    free(slots);
    return status == TRITIUM_OK ? check_vocabulary(checkpoint, error) : status;
}

const tri_stream *tri_checkpoint_find(const tri_checkpoint *checkpoint, tri_role role,
                                      size_t layer) {
    const tri_stream key = {.slot = {.role = role, .layer = layer}};
    return bsearch(&key, checkpoint->streams, checkpoint->stream_count, sizeof key, compare_slots);
}

const tri_stream *tri_checkpoint_first_grouped(const tri_checkpoint *checkpoint) {
    for (size_t i = 0; i < checkpoint->stream_count; i++)
        if (checkpoint->streams[i].tensor.group) return &checkpoint->streams[i];
    return NULL;
}

tritium_status tri_checkpoint_refuse_groups(const tri_checkpoint *checkpoint, const char *format,
                                            tritium_error *error) {
    const tri_stream *grouped = tri_checkpoint_first_grouped(checkpoint);
    if (!grouped) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "%s has group scales, which %s cannot hold; write a .trit file, or GGUF of the "
                    "type q2_0",
                    grouped->tensor.name, format);
}
