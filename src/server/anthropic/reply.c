#include <inttypes.h>

#include "server/anthropic/anthropic.h"
#include "server/quote.h"

static const char *error_type(unsigned status) {
    switch (status) {
    case 401: return "authentication_error";
    case 403: return "permission_error";
    case 404: return "not_found_error";
    case 413: return "request_too_large";
    case 429: return "rate_limit_error";
    case 503: return "overloaded_error";
    default: return status < 500 ? "invalid_request_error" : "api_error";
    }
}

void tri_anthropic_write_fault(const tri_fault *fault, tri_buffer *out) {
    tri_buffer_printf(out, "{\"type\":\"error\",\"error\":{\"type\":\"%s\",\"message\":",
                      error_type(fault->status));
    tri_quote_string(out, fault->message);
    tri_buffer_append_string(out, "}}");
}

// ---- Objects ----

// A signature lets Anthropic check that thinking is its own; here any thinking is accepted.
static void write_block(const tri_reply *reply, const tri_content_block *block, tri_buffer *out) {
    const tri_span text = tri_content_text(reply, block);
    if (block->kind == TRI_CONTENT_CALL) {
        const tri_call *call = &reply->choices->calls[block->call];
        tri_buffer_printf(out, "{\"type\":\"tool_use\",\"id\":\"%s\",\"name\":", call->id);
        tri_quote_string(out, call->name);
        tri_buffer_append_string(out, text.size ? ",\"input\":" : ",\"input\":{}");
        if (text.size) tri_write_arguments(call, out);
    } else {
        tri_buffer_append_string(out,
                                 block->kind == TRI_CONTENT_TEXT
                                     ? "{\"type\":\"text\",\"text\":"
                                     : "{\"type\":\"thinking\",\"signature\":\"\",\"thinking\":");
        tri_quote(out, text.data, text.size);
    }
    tri_buffer_append_string(out, "}");
}

static void write_stop(const tri_reply *reply, tri_buffer *out) {
    static const char *const REASONS[] = {[TRI_UNFINISHED] = "null",
                                          [TRI_FINISHED_TURN] = "\"end_turn\"",
                                          [TRI_FINISHED_STOP_STRING] = "\"stop_sequence\"",
                                          [TRI_FINISHED_LENGTH] = "\"max_tokens\"",
                                          [TRI_FINISHED_TOOL_CALLS] = "\"tool_use\""};
    const tri_choice *choice = reply->choices;
    const bool context_full = choice->finish == TRI_FINISHED_LENGTH &&
                              reply->usage.reply_tokens < reply->request->options.max_tokens;
    tri_buffer_printf(out, "\"stop_reason\":%s,\"stop_sequence\":",
                      context_full ? "\"model_context_window_exceeded\"" : REASONS[choice->finish]);
    if (choice->stop_string)
        tri_quote_string(out, choice->stop_string);
    else
        tri_buffer_append_string(out, "null");
}

// `input_tokens` leaves out those that were cached.
static void write_usage(const tri_reply *reply, tri_buffer *out) {
    const tri_usage *usage = &reply->usage;
    tri_buffer_printf(out,
                      "\"usage\":{\"input_tokens\":%" PRIu64 ",\"cache_read_input_tokens\":%" PRIu64
                      ",\"cache_creation_input_tokens\":0,\"output_tokens\":%" PRIu64
                      ",\"output_tokens_details\":{\"thinking_tokens\":%" PRIu64 "}}",
                      reply->request->prompts->count - usage->cached_tokens, usage->cached_tokens,
                      usage->reply_tokens, usage->reasoning_tokens);
}

static void write_message(const tri_reply *reply, tri_buffer *out) {
    tri_buffer_printf(out,
                      "{\"id\":\"msg_%016" PRIx64
                      "\",\"type\":\"message\",\"role\":\"assistant\",\"model\":",
                      reply->id);
    tri_quote_string(out, reply->request->model->name);
    tri_buffer_append_string(out, ",\"content\":[");
    const tri_content_block *block;
    for (size_t i = 0; (block = tri_content_at(reply->request->state, i)); i++) {
        tri_append_comma(out);
        write_block(reply, block, out);
    }
    tri_buffer_append_string(out, "],");
    write_stop(reply, out);
    tri_buffer_append_string(out, ",");
    write_usage(reply, out);
    tri_buffer_append_string(out, "}");
}

void tri_anthropic_write_whole(tri_reply *reply, tri_buffer *out) {
    tri_content_list(reply->request->state, reply, out);
    write_message(reply, out);
    tri_buffer_append_string(out, "\n");
}

// ---- Events ----

// Leaves the object open.
static void begin_event(const char *type, tri_buffer *out) {
    tri_buffer_printf(out, "event: %s\ndata: {\"type\":\"%s\"", type, type);
}

static void open_block(tri_reply *reply, const tri_content_block *block, tri_buffer *out) {
    begin_event("content_block_start", out);
    tri_buffer_printf(out, ",\"index\":%zu,\"content_block\":", block->index);
    write_block(reply, block, out);
    tri_buffer_append_string(out, "}\n\n");
}

static void grow_block(tri_reply *reply, const tri_content_block *block, tri_span text,
                       tri_buffer *out) {
    static const char *const DELTAS[][2] = {
        [TRI_CONTENT_REASONING] = {"thinking_delta", "thinking"},
        [TRI_CONTENT_TEXT] = {"text_delta", "text"},
        [TRI_CONTENT_CALL] = {"input_json_delta", "partial_json"}};
    (void)reply;
    begin_event("content_block_delta", out);
    tri_buffer_printf(out, ",\"index\":%zu,\"delta\":{\"type\":\"%s\",\"%s\":", block->index,
                      DELTAS[block->kind][0], DELTAS[block->kind][1]);
    tri_quote(out, text.data, text.size);
    tri_buffer_append_string(out, "}}\n\n");
}

static void close_block(tri_reply *reply, const tri_content_block *block, tri_buffer *out) {
    (void)reply;
    begin_event("content_block_stop", out);
    tri_buffer_printf(out, ",\"index\":%zu}\n\n", block->index);
}

void tri_anthropic_write_event(tri_reply *reply, const tri_reply_event *event, tri_buffer *out) {
    static const tri_content_writer WRITER = {open_block, grow_block, close_block};
    if (event->kind == TRI_EVENT_START) {
        begin_event("message_start", out);
        tri_buffer_append_string(out, ",\"message\":");
        write_message(reply, out);
        tri_buffer_append_string(out, "}\n\n");
    } else if (event->kind == TRI_EVENT_END) {
        begin_event("message_delta", out);
        tri_buffer_append_string(out, ",\"delta\":{");
        write_stop(reply, out);
        tri_buffer_append_string(out, "},");
        write_usage(reply, out);
        tri_buffer_append_string(out, "}\n\n");
        begin_event("message_stop", out);
        tri_buffer_append_string(out, "}\n\n");
    } else if (event->kind == TRI_EVENT_ERROR) {
        tri_buffer_append_string(out, "event: error\ndata: ");
        tri_anthropic_write_fault(event->fault, out);
        tri_buffer_append_string(out, "\n\n");
    } else {
        tri_content_follow(reply->request->state, &WRITER, reply, event, out);
    }
}
