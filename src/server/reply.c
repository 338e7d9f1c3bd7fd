#include "server/reply.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "os/clock.h"
#include "os/entropy.h"

tri_reply *tri_reply_create(const tri_request *request, tri_event_writer *write_event) {
    const size_t count = tri_request_choices(request);
    tri_reply *reply = tri_alloc(1, sizeof *reply + count * sizeof(tri_choice));
    if (!reply) return NULL;
    reply->request = request;
    reply->id = tri_entropy();
    reply->created = time(NULL);
    reply->began = tri_now();
    reply->write_event = write_event;
    reply->choice_count = count;
    return reply;
}

void tri_reply_destroy(tri_reply *reply) {
    for (size_t i = 0; reply && i < reply->choice_count; i++) {
        tri_choice *choice = &reply->choices[i];
        tri_buffer_free(&choice->reasoning);
        tri_buffer_free(&choice->text);
        for (size_t k = 0; k < choice->call_count; k++)
            tri_buffer_free(&choice->calls[k].arguments);
        free(choice->calls);
        tri_logprobs_free(&choice->scores);
    }
    free(reply);
}

size_t tri_reply_bytes(const tri_reply *reply) {
    size_t bytes = 0;
    for (const tri_choice *at = reply->choices; at < reply->choices + reply->choice_count; at++) {
        bytes += at->reasoning.size + at->text.size + at->scores.tokens.size + at->scores.tops.size;
        for (size_t i = 0; i < at->call_count; i++)
            bytes += sizeof *at->calls + at->calls[i].arguments.size;
    }
    return bytes;
}

// Where an event's text is kept; NULL for an event that has none.
static tri_buffer *destination(tri_choice *choice, tri_reply_event_kind kind) {
    switch (kind) {
    case TRI_EVENT_REASONING: return &choice->reasoning;
    case TRI_EVENT_TEXT: return &choice->text;
    case TRI_EVENT_ARGUMENTS: return &choice->calls[choice->call_count - 1].arguments;
    default: return NULL;
    }
}

void tri_reply_emit(tri_reply *reply, tri_reply_event event, tri_buffer *out) {
    if (out->failed) return;
    tri_choice *choice = &reply->choices[event.choice];
    tri_buffer *kept = destination(choice, event.kind);
    if (kept && !event.text.size) return;
    if (kept) {
        tri_buffer_append(kept, event.text.data, event.text.size);
        out->failed = kept->failed;
    }
    if (event.kind == TRI_EVENT_CALL || event.kind == TRI_EVENT_ARGUMENTS) {
        event.call_index = choice->call_count - 1;
        event.call = &choice->calls[event.call_index];
    }
    if (event.kind == TRI_EVENT_END) reply->ended = tri_now();
    if (reply->write_event && !out->failed) reply->write_event(reply, &event, out);
}

static void emit_text(tri_reply *reply, size_t index, tri_reply_event_kind kind, tri_span text,
                      tri_buffer *out) {
    tri_reply_emit(reply, (tri_reply_event){.kind = kind, .choice = index, .text = text}, out);
}

// ---- Tool calls ----

static void begin_call(tri_reply *reply, size_t index, const char *name, tri_buffer *out) {
    tri_choice *choice = &reply->choices[index];
    tri_call *calls = tri_resize(choice->calls, choice->call_count + 1, sizeof *calls);
    if (!calls) {
        out->failed = true;
        return;
    }
    choice->calls = calls;
    tri_call *call = &calls[choice->call_count];
    *call = (tri_call){0};
    snprintf(call->id, sizeof call->id, "call_%016" PRIx64,
             reply->id + index + choice->call_count++ * TRI_MAX_CHOICES);
    snprintf(call->name, sizeof call->name, "%s", name);
    tri_reply_emit(reply, (tri_reply_event){.kind = TRI_EVENT_CALL, .choice = index}, out);
}

// ---- Records ----

// A completion's echo and its offsets both start from the prompt as text.
static void begin_completion(tri_reply *reply, size_t index, tri_buffer *out) {
    const tri_request *request = reply->request;
    if (!request->echo && !request->options.logprobs) return;
    const tritium_tokenizer *tokenizer = request->model->tokenizer;
    const tri_prompt *prompt = tri_request_prompt(request, index);
    char *bytes;
    size_t size;
    if (tritium_detokenize(tokenizer, prompt->tokens, prompt->count, 0, &bytes, &size, NULL)) {
        out->failed = true;
        return;
    }
    if (request->options.logprobs)
        tri_logprobs_start_prompt(&reply->choices[index].scores, tokenizer, prompt, size,
                                  request->echo);
    tri_buffer text = {0};
    if (request->echo) tri_utf8_append_lossy(&text, bytes, size);
    out->failed = out->failed || text.failed;
    emit_text(reply, index, TRI_EVENT_TEXT, tri_buffer_span(&text), out);
    tri_buffer_free(&text);
    tritium_free(bytes);
}

static void add_piece(tri_reply *reply, size_t index, const tritium_piece *piece, tri_buffer *out) {
    const tri_request *request = reply->request;
    if (request->options.logprobs)
        tri_logprobs_add(&reply->choices[index].scores, request->is_chat, request->model->tokenizer,
                         piece);
    if (piece->in_prompt) return;
    const tri_span text = {piece->text, piece->text_length};
    emit_text(reply, index, piece->in_reasoning ? TRI_EVENT_REASONING : TRI_EVENT_TEXT, text, out);
    if (piece->call_name) begin_call(reply, index, piece->call_name, out);
    if (piece->arguments_length)
        emit_text(reply, index, TRI_EVENT_ARGUMENTS,
                  (tri_span){piece->arguments, piece->arguments_length}, out);
    tri_reply_emit(reply, (tri_reply_event){.kind = TRI_EVENT_TOKEN, .choice = index}, out);
}

static tri_finish_reason finish_reason(const tri_record *record) {
    if (record->finish == TRITIUM_FINISH_CALLS) return TRI_FINISHED_TOOL_CALLS;
    if (record->finish != TRITIUM_FINISH_STOP) return TRI_FINISHED_LENGTH;
    return record->stop_string ? TRI_FINISHED_STOP_STRING : TRI_FINISHED_TURN;
}

static void finish_choice(tri_reply *reply, const tri_record *record, tri_buffer *out) {
    const tri_request *request = reply->request;
    tri_choice *choice = &reply->choices[record->choice];
    choice->finish = finish_reason(record);
    choice->stop_string = record->stop_string;
    reply->usage.reply_tokens += record->reply_tokens;
    reply->usage.reasoning_tokens += record->reasoning_tokens;
    if (record->choice % request->n == 0) {
        reply->usage.prompt_tokens += tri_request_prompt(request, record->choice)->count;
        reply->usage.cached_tokens += record->cached_tokens;
    }
    tri_reply_emit(reply, (tri_reply_event){.kind = TRI_EVENT_FINISH, .choice = record->choice},
                   out);
}

void tri_reply_add(tri_reply *reply, const tri_record *record, tri_buffer *out) {
    tri_choice *choice = &reply->choices[record->choice];
    if (!choice->begun && !reply->request->is_chat) begin_completion(reply, record->choice, out);
    choice->begun = true;
    if (reply->first_token == 0 && !record->piece.in_prompt) reply->first_token = record->time;
    if (record->finish == TRITIUM_RUNNING)
        add_piece(reply, record->choice, &record->piece, out);
    else
        finish_choice(reply, record, out);
}
