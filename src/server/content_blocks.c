#include "server/content_blocks.h"

#include "base/json.h"

static size_t count_of(const tri_content_blocks *blocks) {
    return blocks->list.size / sizeof(tri_content_block);
}

static tri_content_block *last_of(const tri_content_blocks *blocks) {
    return (tri_content_block *)(void *)blocks->list.data + count_of(blocks) - 1;
}

const tri_content_block *tri_content_at(const tri_content_blocks *blocks, size_t index) {
    if (index >= count_of(blocks)) return NULL;
    return (const tri_content_block *)(const void *)blocks->list.data + index;
}

static const tri_buffer *source_of(const tri_choice *choice, tri_content_kind kind, size_t call) {
    if (kind == TRI_CONTENT_CALL) return &choice->calls[call].arguments;
    return kind == TRI_CONTENT_TEXT ? &choice->text : &choice->reasoning;
}

tri_span tri_content_text(const tri_reply *reply, const tri_content_block *block) {
    if (block->size == 0) return (tri_span){"", 0};
    return (tri_span){source_of(reply->choices, block->kind, block->call)->data + block->start,
                      block->size};
}

static bool add(tri_content_blocks *blocks, tri_content_block block, tri_buffer *out) {
    block.index = count_of(blocks);
    tri_buffer_append(&blocks->list, &block, sizeof block);
    out->failed |= blocks->list.failed;
    return !out->failed;
}

// Clients expect an answer, even if it is empty.
static bool has_no_answer(const tri_choice *choice) {
    return choice->text.size == 0 && choice->call_count == 0;
}

void tri_content_list(tri_content_blocks *blocks, const tri_reply *reply, tri_buffer *out) {
    const tri_choice *choice = reply->choices;
    if (choice->reasoning.size)
        add(blocks, (tri_content_block){TRI_CONTENT_REASONING, .size = choice->reasoning.size},
            out);
    if (choice->text.size || has_no_answer(choice))
        add(blocks, (tri_content_block){TRI_CONTENT_TEXT, .size = choice->text.size}, out);
    for (size_t i = 0; i < choice->call_count; i++)
        add(blocks,
            (tri_content_block){TRI_CONTENT_CALL, .call = i,
                                .size = choice->calls[i].arguments.size},
            out);
}

// ---- Streams ----

typedef struct stream {
    tri_content_blocks *blocks;
    const tri_content_writer *writer;
    tri_reply *reply;
    tri_buffer *out;
} stream;

static void close_block(const stream *s) {
    if (s->blocks->open) s->writer->close(s->reply, last_of(s->blocks), s->out);
    s->blocks->open = false;
}

// The reply already includes `text`.
static void extend(const stream *s, tri_content_kind kind, size_t call, tri_span text) {
    if (!s->blocks->open || last_of(s->blocks)->kind != kind || last_of(s->blocks)->call != call) {
        close_block(s);
        const size_t start = source_of(s->reply->choices, kind, call)->size - text.size;
        if (!add(s->blocks, (tri_content_block){kind, .call = call, .start = start}, s->out))
            return;
        s->blocks->open = true;
        s->writer->open(s->reply, last_of(s->blocks), s->out);
    }
    last_of(s->blocks)->size += text.size;
    if (text.size) s->writer->grow(s->reply, last_of(s->blocks), text, s->out);
}

void tri_content_follow(tri_content_blocks *blocks, const tri_content_writer *writer,
                        tri_reply *reply, const tri_reply_event *event, tri_buffer *out) {
    const stream s = {blocks, writer, reply, out};
    const tri_span nothing = {"", 0};
    if (out->failed) return;
    switch (event->kind) {
    case TRI_EVENT_REASONING: extend(&s, TRI_CONTENT_REASONING, 0, event->text); break;
    case TRI_EVENT_TEXT: extend(&s, TRI_CONTENT_TEXT, 0, event->text); break;
    case TRI_EVENT_CALL: extend(&s, TRI_CONTENT_CALL, event->call_index, nothing); break;
    case TRI_EVENT_ARGUMENTS: extend(&s, TRI_CONTENT_CALL, event->call_index, event->text); break;
    case TRI_EVENT_FINISH:
        if (has_no_answer(reply->choices)) extend(&s, TRI_CONTENT_TEXT, 0, nothing);
        close_block(&s);
        break;
    default: break;
    }
}

bool tri_has_whole_arguments(const tri_call *call, tri_buffer *out) {
    const tri_buffer *text = &call->arguments;
    json_t *parsed = NULL;
    const tritium_status status =
        text->size ? tri_json_parse_allowing(TRI_JSON_AS_PYTHON, text->data, text->size,
                                             "arguments", &parsed, NULL)
                   : TRITIUM_BAD_FILE;
    json_decref(parsed);
    out->failed |= status == TRITIUM_OUT_OF_MEMORY;
    return status == TRITIUM_OK;
}

// In JSON a line break can only stand between values.
void tri_write_arguments(const tri_call *call, tri_buffer *out) {
    const tri_buffer *text = &call->arguments;
    const bool whole = tri_has_whole_arguments(call, out);
    if (!whole) tri_buffer_append_string(out, "{}");
    for (size_t i = 0; whole && i < text->size; i++)
        if (text->data[i] != '\n' && text->data[i] != '\r')
            tri_buffer_append(out, &text->data[i], 1);
}
