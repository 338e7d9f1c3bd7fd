// Each block of a reply is an item of the response's output.
#include <inttypes.h>

#include "server/quote.h"
#include "server/responses/responses.h"

static const struct {
    const char *id_prefix;
    const char *part;   // the type of its content; a call has none
    const char *stream; // the name of the events that carry its text
} ITEMS[] = {[TRI_CONTENT_REASONING] = {"rs", "reasoning_text", "reasoning_text"},
             [TRI_CONTENT_TEXT] = {"msg", "output_text", "output_text"},
             [TRI_CONTENT_CALL] = {"fc", NULL, "function_call_arguments"}};

static tri_responses_state *state_of(const tri_reply *reply) {
    return reply->request->state;
}

static bool is_cut_short(const tri_reply *reply) {
    return reply->choices->finish == TRI_FINISHED_LENGTH;
}

// ---- Objects ----

static void write_id(const tri_reply *reply, const tri_content_block *block, tri_buffer *out) {
    tri_buffer_printf(out, "\"%s_%016" PRIx64 "%04zx\"", ITEMS[block->kind].id_prefix, reply->id,
                      block->index);
}

static void write_text(const tri_reply *reply, const tri_content_block *block, tri_buffer *out) {
    const tri_span text = tri_content_text(reply, block);
    tri_quote(out, text.data, text.size);
}

static void write_part(const tri_reply *reply, const tri_content_block *block, tri_buffer *out) {
    tri_buffer_printf(out, "{\"type\":\"%s\",\"text\":", ITEMS[block->kind].part);
    write_text(reply, block, out);
    tri_buffer_append_string(
        out, block->kind == TRI_CONTENT_TEXT ? ",\"annotations\":[],\"logprobs\":[]}" : "}");
}

static void write_item(const tri_reply *reply, const tri_content_block *block, bool done,
                       tri_buffer *out) {
    const bool cut =
        is_cut_short(reply) && !tri_content_at(&state_of(reply)->blocks, block->index + 1);
    tri_buffer_append_string(out, "{\"id\":");
    write_id(reply, block, out);
    tri_buffer_printf(out, ",\"status\":\"%s\",",
                      !done ? "in_progress"
                      : cut ? "incomplete"
                            : "completed");
    if (block->kind == TRI_CONTENT_CALL) {
        const tri_call *call = &reply->choices->calls[block->call];
        tri_buffer_printf(out, "\"type\":\"function_call\",\"call_id\":\"%s\",\"name\":", call->id);
        tri_quote_string(out, call->name);
        tri_buffer_append_string(out, ",\"arguments\":");
        write_text(reply, block, out);
        tri_buffer_append_string(out, "}");
        return;
    }
    tri_buffer_append_string(out, block->kind == TRI_CONTENT_TEXT
                                      ? "\"type\":\"message\",\"role\":\"assistant\",\"content\":["
                                      : "\"type\":\"reasoning\",\"summary\":[],\"content\":[");
    if (done) write_part(reply, block, out);
    tri_buffer_append_string(out, "]}");
}

static void write_usage(const tri_usage *usage, tri_buffer *out) {
    tri_buffer_printf(out,
                      "{\"input_tokens\":%" PRIu64
                      ",\"input_tokens_details\":{\"cached_tokens\":%" PRIu64
                      ",\"cache_write_tokens\":0},\"output_tokens\":%" PRIu64
                      ",\"output_tokens_details\":{\"reasoning_tokens\":%" PRIu64
                      "},\"total_tokens\":%" PRIu64 "}",
                      usage->prompt_tokens, usage->cached_tokens, usage->reply_tokens,
                      usage->reasoning_tokens, usage->prompt_tokens + usage->reply_tokens);
}

static const char *final_status(const tri_reply *reply) {
    return is_cut_short(reply) ? "incomplete" : "completed";
}

static void write_response(const tri_reply *reply, bool done, tri_buffer *out) {
    const tri_responses_state *state = state_of(reply);
    tri_buffer_printf(
        out,
        "{\"id\":\"resp_%016" PRIx64 "\",\"object\":\"response\",\"created_at\":%lld,"
        "\"status\":\"%s\",\"error\":null,\"incomplete_details\":%s,\"store\":false,\"model\":",
        reply->id, reply->created, done ? final_status(reply) : "in_progress",
        is_cut_short(reply) ? "{\"reason\":\"max_output_tokens\"}" : "null");
    tri_quote_string(out, reply->request->model->name);
    tri_buffer_append(out, state->settings.data, state->settings.size);
    if (reply->unenforced) {
        tri_buffer_append_string(out, ",\"unenforced\":");
        tri_quote_string(out, reply->unenforced);
    }
    tri_buffer_append_string(out, ",\"output\":[");
    const tri_content_block *block;
    for (size_t i = 0; (block = tri_content_at(&state->blocks, i)); i++) {
        tri_append_comma(out);
        write_item(reply, block, true, out);
    }
    tri_buffer_append_string(out, done ? "],\"usage\":" : "],\"usage\":null");
    if (done) write_usage(&reply->usage, out);
    tri_buffer_append_string(out, "}");
}

void tri_responses_write_whole(tri_reply *reply, tri_buffer *out) {
    tri_content_list(&state_of(reply)->blocks, reply, out);
    write_response(reply, true, out);
    tri_buffer_append_string(out, "\n");
}

// ---- Events ----

// Leaves the object open, after a comma.
static void begin_event(const tri_reply *reply, const char *subject, const char *verb,
                        tri_buffer *out) {
    tri_buffer_printf(
        out, "event: response.%s%s\ndata: {\"type\":\"response.%s%s\",\"sequence_number\":%zu,",
        subject, verb, subject, verb, state_of(reply)->events++);
}

static void end_event(tri_buffer *out) {
    tri_buffer_append_string(out, "}\n\n");
}

static void send_response(const tri_reply *reply, const char *name, bool done, tri_buffer *out) {
    begin_event(reply, name, "", out);
    tri_buffer_append_string(out, "\"response\":");
    write_response(reply, done, out);
    end_event(out);
}

static void send_item(const tri_reply *reply, const tri_content_block *block, bool done,
                      tri_buffer *out) {
    begin_event(reply, "output_item", done ? ".done" : ".added", out);
    tri_buffer_printf(out, "\"output_index\":%zu,\"item\":", block->index);
    write_item(reply, block, done, out);
    end_event(out);
}

// Writes an event that belongs to an item, up to where the value of `key` goes.
static void begin_item_event(const tri_reply *reply, const tri_content_block *block,
                             const char *subject, const char *verb, const char *key,
                             tri_buffer *out) {
    begin_event(reply, subject, verb, out);
    tri_buffer_printf(out, "\"output_index\":%zu,\"item_id\":", block->index);
    write_id(reply, block, out);
    if (block->kind != TRI_CONTENT_CALL) tri_buffer_append_string(out, ",\"content_index\":0");
    if (block->kind == TRI_CONTENT_TEXT && subject == ITEMS[block->kind].stream)
        tri_buffer_append_string(out, ",\"logprobs\":[]");
    tri_buffer_printf(out, ",\"%s\":", key);
}

static void send_part(const tri_reply *reply, const tri_content_block *block, const char *verb,
                      tri_buffer *out) {
    if (block->kind == TRI_CONTENT_CALL) return;
    begin_item_event(reply, block, "content_part", verb, "part", out);
    write_part(reply, block, out);
    end_event(out);
}

static void open_item(tri_reply *reply, const tri_content_block *block, tri_buffer *out) {
    send_item(reply, block, false, out);
    send_part(reply, block, ".added", out);
}

static void grow_item(tri_reply *reply, const tri_content_block *block, tri_span text,
                      tri_buffer *out) {
    begin_item_event(reply, block, ITEMS[block->kind].stream, ".delta", "delta", out);
    tri_quote(out, text.data, text.size);
    end_event(out);
}

static void close_item(tri_reply *reply, const tri_content_block *block, tri_buffer *out) {
    const bool call = block->kind == TRI_CONTENT_CALL;
    begin_item_event(reply, block, ITEMS[block->kind].stream, ".done", call ? "arguments" : "text",
                     out);
    write_text(reply, block, out);
    if (call) {
        tri_buffer_append_string(out, ",\"name\":");
        tri_quote_string(out, reply->choices->calls[block->call].name);
    }
    end_event(out);
    send_part(reply, block, ".done", out);
    send_item(reply, block, true, out);
}

// The `error` member is for clients that know only the chat API's errors.
static void send_error(const tri_reply *reply, const tri_fault *fault, tri_buffer *out) {
    tri_buffer_printf(
        out,
        "event: error\ndata: "
        "{\"type\":\"error\",\"sequence_number\":%zu,\"code\":\"%s\",\"param\":null,\"message\":",
        state_of(reply)->events, fault->code ? fault->code : "server_error");
    tri_quote_string(out, fault->message);
    tri_buffer_append_string(out, ",\"error\":{\"message\":");
    tri_quote_string(out, fault->message);
    tri_buffer_append_string(out, "}");
    end_event(out);
}

void tri_responses_write_event(tri_reply *reply, const tri_reply_event *event, tri_buffer *out) {
    static const tri_content_writer WRITER = {open_item, grow_item, close_item};
    if (event->kind == TRI_EVENT_START) {
        send_response(reply, "created", false, out);
        send_response(reply, "in_progress", false, out);
    } else if (event->kind == TRI_EVENT_END) {
        send_response(reply, final_status(reply), true, out);
    } else if (event->kind == TRI_EVENT_ERROR) {
        send_error(reply, event->fault, out);
    } else {
        tri_content_follow(&state_of(reply)->blocks, &WRITER, reply, event, out);
    }
}
