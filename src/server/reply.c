#include "server/reply.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "os/entropy.h"
#include "server/logprobs.h"
#include "server/quote.h"
#include "server/tool_call.h"

// What has not been sent of a choice.
typedef struct choice {
    tri_buffer text; // of a tool call, the arguments
    tri_buffer reasoning;
    tri_logprobs scores;
    tri_tool_call call;
    tritium_finish finish;
    bool begun;
    bool call_announced;
} choice;

struct tri_reply {
    const tri_served_model *model;
    const tri_request *request;
    uint64_t id;
    long long created;
    uint64_t prompt_tokens, cached_tokens, reply_tokens, reasoning_tokens;
    choice choices[];
};

tri_reply *tri_reply_create(const tri_served_model *model, const tri_request *request) {
    tri_reply *reply = tri_alloc(1, sizeof *reply + tri_request_choices(request) * sizeof(choice));
    if (!reply) return NULL;
    reply->model = model;
    reply->request = request;
    reply->id = tri_entropy();
    reply->created = time(NULL);
    return reply;
}

void tri_reply_destroy(tri_reply *reply) {
    for (size_t i = 0; reply && i < tri_request_choices(reply->request); i++) {
        tri_buffer_free(&reply->choices[i].text);
        tri_buffer_free(&reply->choices[i].reasoning);
        tri_logprobs_free(&reply->choices[i].scores);
    }
    free(reply);
}

// ---- Choices ----

static void flush_text(tri_buffer *text, tri_buffer *out) {
    tri_quote(out, text->data, text->size);
    out->failed = out->failed || text->failed;
    tri_buffer_truncate(text, 0);
}

// A stream names the function once; later chunks carry only more of the arguments.
static void flush_call(tri_reply *reply, size_t index, tri_buffer *out) {
    choice *at = &reply->choices[index];
    tri_buffer_append_string(out, "\"tool_calls\":[{");
    if (reply->request->stream) tri_buffer_append_string(out, "\"index\":0,");
    if (at->call_announced)
        tri_buffer_append_string(out, "\"function\":{");
    else
        tri_buffer_printf(out,
                          "\"id\":\"call_%016" PRIx64 "\",\"type\":\"function\","
                          "\"function\":{\"name\":\"%s\",",
                          reply->id + index, at->call.name);
    at->call_announced = true;
    tri_buffer_append_string(out, "\"arguments\":");
    flush_text(&at->text, out);
    tri_buffer_append_string(out, "}}]");
}

static void flush_message(tri_reply *reply, size_t index, tri_buffer *out) {
    const tri_request *request = reply->request;
    choice *at = &reply->choices[index];
    const bool opening = !request->stream || !at->begun;
    tri_buffer_append_string(out, request->stream ? "\"delta\":{" : "\"message\":{");
    if (opening) tri_buffer_append_string(out, "\"role\":\"assistant\",\"refusal\":null");
    // One that ended before its function's name is empty text, which a client can send back.
    const bool no_call = request->calls_tool && !at->call.named && at->finish != TRITIUM_RUNNING;
    if (request->calls_tool && !no_call) {
        if (opening) tri_buffer_append_string(out, ",\"content\":null");
        if (at->call.named && (at->text.size || !at->call_announced)) {
            tri_separate(out);
            flush_call(reply, index, out);
        }
    } else if (opening || at->text.size || no_call) {
        tri_separate(out);
        tri_buffer_append_string(out, "\"content\":");
        flush_text(&at->text, out);
    }
    if (at->reasoning.size) {
        tri_separate(out);
        tri_buffer_append_string(out, "\"reasoning_content\":");
        flush_text(&at->reasoning, out);
    }
    out->failed = out->failed || at->text.failed || at->reasoning.failed;
    tri_buffer_append_string(out, "}");
}

static const char *finish_reason(const choice *at) {
    if (at->finish == TRITIUM_RUNNING) return "null";
    if (at->call.complete) return "\"tool_calls\"";
    return at->finish == TRITIUM_FINISH_STOP ? "\"stop\"" : "\"length\"";
}

static void flush_choice(tri_reply *reply, size_t index, tri_buffer *out) {
    const tri_request *request = reply->request;
    choice *at = &reply->choices[index];
    tri_separate(out);
    tri_buffer_printf(out, "{\"index\":%zu,", index);
    if (request->api == TRI_API_CHAT) {
        flush_message(reply, index, out);
    } else {
        tri_buffer_append_string(out, "\"text\":");
        flush_text(&at->text, out);
    }
    tri_buffer_append_string(out, ",\"logprobs\":");
    const tri_buffer *scored = &at->scores.tokens;
    if (request->options.logprobs && (scored->size || scored->failed || !request->stream))
        tri_logprobs_flush(&at->scores, request->api, out);
    else
        tri_buffer_append_string(out, "null");
    tri_buffer_printf(out, ",\"finish_reason\":%s}", finish_reason(at));
}

// ---- The objects around them ----

static void open_object(const tri_reply *reply, tri_buffer *out) {
    const tri_request *request = reply->request;
    const bool chat = request->api == TRI_API_CHAT;
    const char *chat_object = request->stream ? "chat.completion.chunk" : "chat.completion";
    tri_buffer_printf(out,
                      "%s{\"id\":\"%s-%016" PRIx64 "\",\"object\":\"%s\",\"created\":%lld,"
                      "\"system_fingerprint\":\"tritium-" TRITIUM_VERSION "\",\"model\":",
                      request->stream ? "data: " : "", chat ? "chatcmpl" : "cmpl", reply->id,
                      chat ? chat_object : "text_completion", reply->created);
    tri_quote_string(out, reply->model->name);
    if (request->fresh_seed) tri_buffer_printf(out, ",\"seed\":%" PRIu64, request->options.seed);
    tri_buffer_append_string(out, ",\"choices\":[");
}

static void send_chunk(tri_reply *reply, size_t index, tri_buffer *out) {
    open_object(reply, out);
    flush_choice(reply, index, out);
    tri_buffer_append_string(out,
                             reply->request->include_usage ? "],\"usage\":null}\n\n" : "]}\n\n");
}

static void close_with_usage(const tri_reply *reply, tri_buffer *out) {
    tri_buffer_printf(out,
                      "],\"usage\":{\"prompt_tokens\":%" PRIu64 ",\"completion_tokens\":%" PRIu64
                      ",\"total_tokens\":%" PRIu64
                      ",\"prompt_tokens_details\":{\"cached_tokens\":%" PRIu64 "}",
                      reply->prompt_tokens, reply->reply_tokens,
                      reply->prompt_tokens + reply->reply_tokens, reply->cached_tokens);
    if (reply->reasoning_tokens)
        tri_buffer_printf(out, ",\"completion_tokens_details\":{\"reasoning_tokens\":%" PRIu64 "}",
                          reply->reasoning_tokens);
    tri_buffer_append_string(out, reply->request->stream ? "}}\n\n" : "}}\n");
}

void tri_reply_open(tri_reply *reply, tri_buffer *out) {
    if (!reply->request->stream || reply->request->api != TRI_API_CHAT) return;
    for (size_t i = 0; i < tri_request_choices(reply->request); i++) send_chunk(reply, i, out);
}

// A completion's echo and its offsets both start from the prompt as text.
static void begin_completion(const tri_reply *reply, choice *at, const tri_prompt *prompt) {
    const tri_request *request = reply->request;
    if (!request->echo && !request->options.logprobs) return;
    const tritium_tokenizer *tokenizer = reply->model->tokenizer;
    char *text;
    size_t size;
    if (tritium_detokenize(tokenizer, prompt->tokens, prompt->count, 0, &text, &size, NULL)) {
        at->text.failed = true;
        return;
    }
    if (request->echo) tri_buffer_append(&at->text, text, size);
    if (request->options.logprobs)
        tri_logprobs_start_prompt(&at->scores, tokenizer, prompt, size, request->echo);
    tritium_free(text);
}

void tri_reply_add(tri_reply *reply, const tri_record *record, tri_buffer *out) {
    const tri_request *request = reply->request;
    const tri_prompt *prompt = tri_request_prompt(request, record->choice);
    const tritium_piece *piece = &record->piece;
    choice *at = &reply->choices[record->choice];
    if (!at->begun && request->api == TRI_API_COMPLETION) begin_completion(reply, at, prompt);
    at->begun = true;

    at->finish = record->finish;
    if (at->finish != TRITIUM_RUNNING) {
        reply->reply_tokens += record->reply_tokens;
        reply->reasoning_tokens += record->reasoning_tokens;
        if (record->choice % request->n == 0) { // a prompt counts once, however many answer it
            reply->prompt_tokens += prompt->count;
            reply->cached_tokens += record->cached_tokens;
        }
    } else if (request->options.logprobs) {
        tri_logprobs_add(&at->scores, request->api, reply->model->tokenizer, piece);
    }
    if (piece->in_reasoning)
        tri_buffer_append(&at->reasoning, piece->text, piece->text_length);
    else if (request->calls_tool)
        tri_tool_call_read(&at->call, piece->text, piece->text_length, &at->text);
    else
        tri_buffer_append(&at->text, piece->text, piece->text_length);

    const bool news = at->text.size || at->reasoning.size || at->scores.tokens.size ||
                      at->finish != TRITIUM_RUNNING;
    if (request->stream && news && !piece->in_prompt) send_chunk(reply, record->choice, out);
}

void tri_reply_close(tri_reply *reply, tri_buffer *out) {
    const tri_request *request = reply->request;
    if (!request->stream || request->include_usage) {
        open_object(reply, out);
        for (size_t i = 0; !request->stream && i < tri_request_choices(request); i++)
            flush_choice(reply, i, out);
        close_with_usage(reply, out);
    }
    if (request->stream) tri_buffer_append_string(out, "data: [DONE]\n\n");
}

void tri_reply_abort(const tri_fault *fault, tri_buffer *out) {
    tri_buffer_append_string(out, "data: ");
    tri_fault_write(fault, out);
    tri_buffer_append_string(out, "\n\n");
}
