// OpenAI's objects: one at the end, or a stream of server-sent events with a chunk for each token.
#include <inttypes.h>

#include "server/openai/openai.h"
#include "server/quote.h"

// ---- Choices: each function writes what has not been sent ----

static tri_openai_progress *progress(const tri_reply *reply, size_t index) {
    return &((tri_openai_state *)reply->request->state)->sent[index];
}

static void flush_text(tri_buffer *out, const char *key, const tri_buffer *text, size_t *sent) {
    tri_append_comma(out);
    tri_buffer_printf(out, "\"%s\":", key);
    tri_quote(out, text->size ? text->data + *sent : "", text->size - *sent);
    *sent = text->size;
}

static size_t first_unsent_call(const tri_choice *choice, const tri_openai_progress *sent) {
    const bool grown =
        sent->calls && choice->calls[sent->calls - 1].arguments.size > sent->arguments;
    return sent->calls - grown;
}

// A stream names a function once; later chunks carry only more of the arguments.
static void flush_calls(const tri_choice *choice, tri_openai_progress *sent, bool stream,
                        tri_buffer *out) {
    tri_append_comma(out);
    tri_buffer_append_string(out, "\"tool_calls\":[");
    for (size_t i = first_unsent_call(choice, sent); i < choice->call_count; i++) {
        const tri_call *call = &choice->calls[i];
        tri_append_comma(out);
        tri_buffer_append_string(out, "{");
        if (stream) tri_buffer_printf(out, "\"index\":%zu,", i);
        if (i < sent->calls) {
            tri_buffer_append_string(out, "\"function\":{");
        } else {
            tri_buffer_printf(
                out, "\"id\":\"%s\",\"type\":\"function\",\"function\":{\"name\":", call->id);
            tri_quote_string(out, call->name);
            sent->calls++;
            sent->arguments = 0;
        }
        flush_text(out, "arguments", &call->arguments, &sent->arguments);
        tri_buffer_append_string(out, "}}");
    }
    tri_buffer_append_string(out, "]");
}

static void flush_message(const tri_reply *reply, size_t index, tri_buffer *out) {
    const tri_request *request = reply->request;
    const tri_choice *choice = &reply->choices[index];
    tri_openai_progress *sent = progress(reply, index);
    const bool opening = !request->stream || !choice->begun;
    tri_buffer_append_string(out, request->stream ? "\"delta\":{" : "\"message\":{");
    if (opening) tri_buffer_append_string(out, "\"role\":\"assistant\",\"refusal\":null");
    // A call that ended before its function's name is empty text, which a client can send back.
    const bool no_call = request->calls_tool && choice->finish && !choice->call_count;
    const bool calling = choice->call_count || (request->calls_tool && !no_call);
    if (choice->text.size > sent->text || no_call || (opening && !calling))
        flush_text(out, "content", &choice->text, &sent->text);
    else if (opening)
        tri_buffer_append_string(out, ",\"content\":null");
    if (first_unsent_call(choice, sent) < choice->call_count)
        flush_calls(choice, sent, request->stream, out);
    if (choice->reasoning.size > sent->reasoning)
        flush_text(out, "reasoning_content", &choice->reasoning, &sent->reasoning);
    tri_buffer_append_string(out, "}");
}

static bool has_scores(const tri_choice *choice) {
    return choice->scores.tokens.size || choice->scores.tokens.failed;
}

static bool has_unsent(const tri_choice *choice, const tri_openai_progress *sent) {
    return choice->text.size > sent->text || choice->reasoning.size > sent->reasoning ||
           first_unsent_call(choice, sent) < choice->call_count || has_scores(choice);
}

static void flush_choice(tri_reply *reply, size_t index, tri_buffer *out) {
    static const char *const REASONS[] = {[TRI_UNFINISHED] = "null",
                                          [TRI_FINISHED_TURN] = "\"stop\"",
                                          [TRI_FINISHED_STOP_STRING] = "\"stop\"",
                                          [TRI_FINISHED_LENGTH] = "\"length\"",
                                          [TRI_FINISHED_TOOL_CALLS] = "\"tool_calls\""};
    const tri_request *request = reply->request;
    tri_choice *choice = &reply->choices[index];
    tri_append_comma(out);
    tri_buffer_printf(out, "{\"index\":%zu", index);
    if (request->is_chat) {
        tri_append_comma(out);
        flush_message(reply, index, out);
    } else {
        flush_text(out, "text", &choice->text, &progress(reply, index)->text);
    }
    tri_buffer_append_string(out, ",\"logprobs\":");
    if (request->options.logprobs && (has_scores(choice) || !request->stream))
        tri_logprobs_flush(&choice->scores, request->is_chat, out);
    else
        tri_buffer_append_string(out, "null");
    tri_buffer_printf(out, ",\"finish_reason\":%s}", REASONS[choice->finish]);
}

// ---- The objects around them ----

static void open_object(const tri_reply *reply, tri_buffer *out) {
    const tri_request *request = reply->request;
    const bool chat = request->is_chat;
    const char *chat_object = request->stream ? "chat.completion.chunk" : "chat.completion";
    tri_buffer_printf(out,
                      "%s{\"id\":\"%s-%016" PRIx64 "\",\"object\":\"%s\",\"created\":%lld,"
                      "\"system_fingerprint\":\"tritium-" TRITIUM_VERSION "\",\"model\":",
                      request->stream ? "data: " : "", chat ? "chatcmpl" : "cmpl", reply->id,
                      chat ? chat_object : "text_completion", reply->created);
    tri_quote_string(out, request->model->name);
    if (request->fresh_seed) tri_buffer_printf(out, ",\"seed\":%" PRIu64, request->options.seed);
    if (reply->unenforced) {
        tri_buffer_append_string(out, ",\"unenforced\":");
        tri_quote_string(out, reply->unenforced);
    }
    tri_buffer_append_string(out, ",\"choices\":[");
}

static void close_with_usage(const tri_reply *reply, tri_buffer *out) {
    const tri_usage *usage = &reply->usage;
    tri_buffer_printf(out,
                      "],\"usage\":{\"prompt_tokens\":%" PRIu64 ",\"completion_tokens\":%" PRIu64
                      ",\"total_tokens\":%" PRIu64
                      ",\"prompt_tokens_details\":{\"cached_tokens\":%" PRIu64 "}",
                      usage->prompt_tokens, usage->reply_tokens,
                      usage->prompt_tokens + usage->reply_tokens, usage->cached_tokens);
    if (usage->reasoning_tokens)
        tri_buffer_printf(out, ",\"completion_tokens_details\":{\"reasoning_tokens\":%" PRIu64 "}",
                          usage->reasoning_tokens);
    tri_buffer_append_string(out, reply->request->stream ? "}}\n\n" : "}}\n");
}

static bool includes_usage(const tri_reply *reply) {
    return ((const tri_openai_state *)reply->request->state)->include_usage;
}

static void send_chunk(tri_reply *reply, size_t index, tri_buffer *out) {
    open_object(reply, out);
    flush_choice(reply, index, out);
    tri_buffer_append_string(out, includes_usage(reply) ? "],\"usage\":null}\n\n" : "]}\n\n");
}

void tri_openai_write_event(tri_reply *reply, const tri_reply_event *event, tri_buffer *out) {
    switch (event->kind) {
    case TRI_EVENT_START:
        for (size_t i = 0; reply->request->is_chat && i < reply->choice_count; i++)
            send_chunk(reply, i, out);
        break;
    case TRI_EVENT_TOKEN:
        if (has_unsent(&reply->choices[event->choice], progress(reply, event->choice)))
            send_chunk(reply, event->choice, out);
        break;
    case TRI_EVENT_FINISH: send_chunk(reply, event->choice, out); break;
    case TRI_EVENT_END:
        if (includes_usage(reply)) {
            open_object(reply, out);
            close_with_usage(reply, out);
        }
        tri_buffer_append_string(out, "data: [DONE]\n\n");
        break;
    case TRI_EVENT_ERROR:
        tri_buffer_append_string(out, "data: ");
        tri_fault_write(event->fault, out);
        tri_buffer_append_string(out, "\n\n");
        break;
    default: break; // it goes out with its token's chunk
    }
}

void tri_openai_write_whole(tri_reply *reply, tri_buffer *out) {
    open_object(reply, out);
    for (size_t i = 0; i < reply->choice_count; i++) flush_choice(reply, i, out);
    close_with_usage(reply, out);
}
