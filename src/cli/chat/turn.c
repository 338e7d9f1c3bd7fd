#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "cli/chat/chat.h"
#include "cli/frame/input.h"
#include "cli/frame/output.h"
#include "cli/frame/reply.h"
#include "os/clock.h"
#include "os/interrupt.h"

typedef struct prompt {
    tritium_token *tokens;
    size_t count;
} prompt;

size_t chat_first_turn(const chat_state *chat) {
    return chat->conversation.count && strcmp(chat->conversation.messages->role, "system") == 0;
}

size_t chat_turns(const chat_state *chat) {
    return (chat->conversation.count - chat_first_turn(chat)) / 2;
}

tritium_status chat_set_system_message(chat_state *chat, const char *text, tritium_error *error) {
    tri_conversation_remove(&chat->conversation, 0, chat_first_turn(chat));
    if (!text || !text[0]) return TRITIUM_OK;
    tri_buffer content = {0};
    tri_buffer_append_string(&content, text);
    return tri_conversation_insert(&chat->conversation, 0, "system", &content, error);
}

void chat_clear(chat_state *chat) {
    const size_t kept = chat_first_turn(chat);
    tri_conversation_remove(&chat->conversation, kept, chat->conversation.count - kept);
    tri_conversation_free(&chat->forgotten);
    tri_buffer_free(&chat->attached);
    free(chat->file);
    chat->file = NULL;
}

static tritium_status forget_oldest_message(chat_state *chat, tritium_error *error) {
    const size_t index = chat_first_turn(chat);
    tri_message *oldest = &chat->conversation.messages[index];
    TRI_TRY(tri_conversation_add(&chat->forgotten, oldest->role, &(tri_buffer){0}, error));
    tri_message *place = &chat->forgotten.messages[chat->forgotten.count - 1];
    const tri_message empty = *place;
    *place = *oldest;
    *oldest = empty;
    tri_conversation_remove(&chat->conversation, index, 1);
    return TRITIUM_OK;
}

// Encodes the conversation as it would be without its oldest `dropped` turns.
static tritium_status encode(chat_state *chat, size_t dropped, prompt *out, tritium_error *error) {
    tritium_free(out->tokens);
    out->tokens = NULL;
    tri_conversation rest = chat->conversation;
    rest.messages += 2 * dropped;
    rest.count -= 2 * dropped;
    const tri_message covered = *rest.messages;
    if (chat_first_turn(chat)) *rest.messages = chat->conversation.messages[0];
    const tritium_status status = tri_conversation_encode(&rest, chat->tokenizer, chat->template,
                                                          &out->tokens, &out->count, error);
    *rest.messages = covered;
    return status;
}

// Dropping a turn means prefilling all the others again, so when that is needed, half the context
// is freed at once. Nothing is dropped for a message that would not fit anyway.
static tritium_status fit(chat_state *chat, prompt *out, tritium_error *error) {
    const size_t context = chat->context_length;
    const size_t reply_room = tri_max(1, tri_min(chat->options->max_tokens, context / 4));
    const size_t turns = chat_turns(chat);
    TRI_TRY(encode(chat, 0, out, error));
    if (out->count + reply_room <= context) return TRITIUM_OK;

    size_t dropped = 0;
    while (dropped < turns && out->count > context / 2)
        TRI_TRY(encode(chat, ++dropped, out, error));
    if (out->count >= context)
        return TRI_FAIL(error, TRITIUM_CONTEXT_FULL,
                        "That message makes a prompt of %zu tokens, but the context holds %zu. It "
                        "was not sent; shorten it.",
                        out->count, context);
    if (!dropped) return TRITIUM_OK;
    for (size_t i = 0; i < 2 * dropped; i++) TRI_TRY(forget_oldest_message(chat, error));
    cli_note(
        "[The context of %zu tokens is nearly full, so the model forgets the oldest %zu of %zu "
        "turns.]",
        context, dropped, turns);
    return TRITIUM_OK;
}

// `*seconds` is the time from the first token to the last.
static tritium_status stream(tritium_generation *generation, const tritium_sequence *sequence,
                             cli_reply *reply, tritium_generation_report *report, double *seconds,
                             tritium_error *error) {
    double first = 0;
    // Step by step, so that Ctrl-C is also seen during a long prompt.
    while (report->finish == TRITIUM_RUNNING && !tri_interrupts_take()) {
        TRI_TRY(cli_reply_step(reply, generation, sequence, report, error));
        for (const tritium_piece *piece; (piece = tritium_generation_read(generation));) {
            if (first == 0) first = tri_now();
            *seconds = tri_now() - first;
            TRI_TRY(cli_reply_add(reply, piece, error));
        }
    }
    cli_reply_end(reply, report);
    return cli_emit("\n", 1, error);
}

static void note_outcome(const chat_state *chat, const tritium_generation_report *report,
                         double seconds) {
    if (chat->quiet || chat->options->json_schema)
        cli_reply_note_cut(report, chat->options, chat->context_length);
    if (chat->quiet) return;
    const char *ending = "";
    if (report->finish == TRITIUM_RUNNING) ending = "; stopped";
    if (report->finish == TRITIUM_FINISH_LENGTH)
        ending = report->reply_tokens < chat->options->max_tokens ? "; cut off by a full context"
                                                                  : "; cut off by -n";
    const bool timed = report->reply_tokens > 1 && seconds > 0;
    cli_note("[prompt %llu tokens, %llu new; reply %llu tokens, %.1f/s%s]",
             (unsigned long long)report->prompt_tokens,
             (unsigned long long)(report->prompt_tokens - report->cached_tokens),
             (unsigned long long)report->reply_tokens,
             timed ? (double)(report->reply_tokens - 1) / seconds : 0, ending);
}

// Errors are ignored, since any fault in the file was reported when the chat began.
static void load_prompt(chat_state *chat, const prompt *next) {
    if (chat->prompt_cache.path)
        (void)tritium_prompt_cache_load(chat->sequence, chat->prompt_cache.path, next->tokens,
                                        next->count, NULL);
}

// The whole file is rewritten each time, so only once the prompt has grown by a quarter.
static void save_prompt(chat_state *chat, size_t count) {
    if (count < chat->saved_tokens + chat->saved_tokens / 4) return;
    cli_prompt_cache_save(&chat->prompt_cache, chat->sequence, count);
    chat->saved_tokens = count;
}

// What was said before Ctrl-C stays in the conversation.
static tritium_status reply_to(chat_state *chat, const prompt *question, tritium_error *error) {
    tritium_generation_options options = *chat->options;
    options.seed += chat->retries;
    tritium_generation *generation;
    load_prompt(chat, question);
    TRI_TRY(tritium_generation_start(chat->sequence, question->tokens, question->count, &options,
                                     &generation, error));
    cli_reply reply = {.shown = true, .wrapped = !chat->no_wrap && !options.json_schema};
    tritium_generation_report report = TRITIUM_INIT(tritium_generation_report);
    double seconds = 0;
    tritium_status status = stream(generation, chat->sequence, &reply, &report, &seconds, error);
    if (status == TRITIUM_OK) {
        note_outcome(chat, &report, seconds);
        if (report.reply_tokens) save_prompt(chat, question->count);
        if (report.reply_tokens)
            status = tri_conversation_add_reply(&chat->conversation, &reply.reasoning,
                                                &reply.answer, error);
    }
    cli_reply_free(&reply);
    tritium_generation_destroy(generation);
    return status;
}

static bool awaits_reply(const chat_state *chat) {
    return strcmp(chat->conversation.messages[chat->conversation.count - 1].role, "user") == 0;
}

// The conversation ends with a user's message, and still does if no reply was begun.
static tritium_status answer_last(chat_state *chat, tritium_error *error) {
    prompt question = {0};
    tritium_status status = fit(chat, &question, error);
    if (status == TRITIUM_OK) {
        status = reply_to(chat, &question, error);
    } else if (status == TRITIUM_CONTEXT_FULL || status == TRITIUM_BAD_ARGUMENT) {
        cli_note("[%s]", error->message);
        status = TRITIUM_OK;
    }
    tritium_free(question.tokens);
    return status;
}

tritium_status chat_answer(chat_state *chat, const tri_buffer *message, tritium_error *error) {
    const bool has_attachment = chat->attached.size > 0;
    cli_join_text(&chat->attached, message->data, message->size);
    TRI_TRY(tri_conversation_add(&chat->conversation, "user", &chat->attached, error));
    chat->retries = 0;
    TRI_TRY(answer_last(chat, error));
    if (!awaits_reply(chat)) return TRITIUM_OK;
    tri_conversation_remove(&chat->conversation, chat->conversation.count - 1, 1);
    if (has_attachment) cli_note("[The text from /read was dropped with that message.]");
    return TRITIUM_OK;
}

tritium_status chat_answer_again(chat_state *chat, tritium_error *error) {
    tri_conversation *conversation = &chat->conversation;
    const tri_message old = conversation->messages[--conversation->count];
    chat->retries++;
    const tritium_status status = answer_last(chat, error);
    if (awaits_reply(chat)) {
        conversation->messages[conversation->count++] = old;
    } else {
        free(old.content);
        free(old.reasoning);
    }
    return status;
}

// A failure here only costs time. The turn that needs these tokens will report it.
static void prefill_in_background(void *context) {
    chat_state *chat = context;
    prompt next;
    if (tri_conversation_anticipate(&chat->conversation, chat->tokenizer, chat->template,
                                    &next.tokens, &next.count, NULL) != TRITIUM_OK)
        return;
    tritium_generation_options options = *chat->options;
    options.max_tokens = 1;
    load_prompt(chat, &next);
    tritium_generation *generation = NULL;
    tritium_status status = tritium_generation_start(chat->sequence, next.tokens, next.count,
                                                     &options, &generation, NULL);
    tritium_generation_report report = TRITIUM_INIT(tritium_generation_report);
    while (status == TRITIUM_OK && report.finish == TRITIUM_RUNNING &&
           !atomic_load(&chat->prefiller_must_stop)) {
        status = tritium_step(&generation, 1, NULL);
        tritium_generation_describe(generation, &report);
    }
    tritium_generation_destroy(generation);
    tritium_free(next.tokens);
}

void chat_start_background_prefill(chat_state *chat) {
    atomic_store(&chat->prefiller_must_stop, false);
    if (chat->conversation.count)
        (void)tri_thread_start(prefill_in_background, chat, &chat->prefiller, NULL);
}

void chat_stop_background_prefill(chat_state *chat) {
    atomic_store(&chat->prefiller_must_stop, true);
    tri_thread_join(chat->prefiller);
    chat->prefiller = NULL;
}
