#include "generate/generation.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/version.h"
#include "model/model.h"
#include "text/chat/chat.h"

static tritium_status find_blank_line(const tritium_tokenizer *tokenizer, tritium_token *token,
                                      tritium_error *error) {
    tritium_token *tokens;
    size_t count;
    TRI_TRY(tritium_tokenize(tokenizer, "\n\n", 2, 0, &tokens, &count, error));
    if (count == 1 && tri_span_is(tri_token_text(tokenizer, tokens[0]), "\n\n")) *token = tokens[0];
    free(tokens);
    return TRITIUM_OK;
}

static tritium_status start_calls(tritium_generation *generation, const tritium_chat_options *chat,
                                  const json_t *request, tritium_error *error) {
    const tritium_tokenizer *tokenizer = tri_generation_engine(generation)->model->tokenizer;
    const tritium_generation_options *options = &generation->options;
    if (!json_is_object(request))
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "the option `tools` must be a JSON object, as in {\"tools\": [...]}");
    tri_tool_set set;
    TRI_TRY(tri_tool_set_read(&set, request, error));
    if (set.count == 0) return TRITIUM_OK;
    tri_span source;
    TRI_TRY(tri_chat_template_source(tokenizer, chat, &source, error));
    return tri_calls_create(&set, tri_call_form_of(source, &set), options->json_schema,
                            options->lenient_schema, tokenizer, &generation->calls, error);
}

static tritium_status read_tools(tritium_generation *generation, const tritium_chat_options *chat,
                                 tritium_error *error) {
    json_t *request;
    TRI_TRY(tri_chat_parse(tri_span_of(generation->options.tools), &request, error));
    const tritium_status status = start_calls(generation, chat, request, error);
    json_decref(request);
    return status;
}

static tritium_status start_grammar(tritium_generation *generation,
                                    const tritium_chat_options *chat, tritium_error *error) {
    const tritium_model *model = tri_generation_engine(generation)->model;
    const char *schema = generation->options.json_schema;
    if (generation->options.tools) TRI_TRY(read_tools(generation, chat, error));
    if (schema && !generation->calls)
        TRI_TRY(tri_grammar_create(schema, strlen(schema), generation->options.lenient_schema,
                                   model->tokenizer, &generation->grammar, error));
    if (!tri_generation_is_constrained(generation)) return TRITIUM_OK;
    for (tritium_token token = 0; (size_t)token < model->config.vocab; token++)
        if (tri_is_stop_token(generation, token))
            tri_buffer_append(&generation->stop_tokens, &token, sizeof token);
    if (generation->stop_tokens.failed) return TRI_NO_MEMORY(error, "the stop tokens");
    generation->blank_line = TRI_NO_TOKEN;
    if (generation->reasoning.phase == TRI_ANSWERING) return TRITIUM_OK;
    return find_blank_line(model->tokenizer, &generation->blank_line, error);
}

static tritium_status find_end_of_turn(tritium_generation *generation,
                                       const tritium_chat_options *chat, tritium_error *error) {
    const tritium_tokenizer *tokenizer = tri_generation_engine(generation)->model->tokenizer;
    generation->end_of_turn = TRI_NO_TOKEN;
    if (!tokenizer || !chat->template_source) return TRITIUM_OK;
    return tri_chat_end_of_turn(tokenizer, tri_span_of(chat->template_source),
                                &generation->end_of_turn, error);
}

// Copies or compiles everything that the options point to.
static tritium_status adopt_options(tritium_generation *generation, tritium_error *error) {
    tritium_generation_options *options = &generation->options;
    generation->biases = tri_alloc(options->logit_bias_count, sizeof *generation->biases);
    if (!generation->biases) return TRI_NO_MEMORY(error, "the logit biases");
    for (size_t i = 0; i < options->logit_bias_count; i++)
        generation->biases[i] = options->logit_bias[i];
    TRI_TRY(tri_text_stream_create(options->stop, options->stop_count, &generation->answer_stream,
                                   error));
    generation->reasoning =
        tri_reasoning_start(tri_generation_engine(generation)->model, options->split_reasoning,
                            generation->tokens, generation->prompt_length);
    if (generation->reasoning.phase != TRI_ANSWERING)
        TRI_TRY(tri_text_stream_create(NULL, 0, &generation->reasoning_stream, error));
    tritium_chat_options chat = TRITIUM_INIT(tritium_chat_options);
    TRI_TRY(tri_struct_import(&chat, sizeof chat, options->chat, error));
    TRI_TRY(find_end_of_turn(generation, &chat, error));
    TRI_TRY(start_grammar(generation, &chat, error));
    options->logit_bias = generation->biases;
    options->stop = NULL;
    options->stop_count = 0;
    options->json_schema = NULL;
    options->chat = NULL;
    options->tools = NULL;
    return TRITIUM_OK;
}

static tritium_status adopt_prompt(tritium_generation *generation, const tritium_token *prompt,
                                   size_t count, tritium_error *error) {
    if (count == 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "the prompt is empty; a reply needs at least one token before it");
    TRI_TRY(tri_sequence_check_tokens(generation->sequence, 0, prompt, count, error));
    const size_t room = tri_generation_engine(generation)->context_length - count;
    generation->limit = count + tri_min(generation->options.max_tokens, room);
    generation->tokens = tri_alloc(generation->limit, sizeof *generation->tokens);
    if (!generation->tokens) return TRI_NO_MEMORY(error, "the prompt");
    memcpy(generation->tokens, prompt, count * sizeof *prompt);
    generation->length = generation->prompt_length = count;
    generation->drafter = tri_drafter_start(prompt, count);
    generation->draft_model = tri_draft_model_start();
    if (!generation->options.prompt_logprobs) return TRITIUM_OK;
    return tri_pieces_add(&generation->pieces, prompt[0], TRI_PROMPT_PIECE, NULL, NULL, NULL,
                          error);
}

// Where the prompt's last turn begins: after the second-to-last end-of-turn token.
static size_t find_last_turn(const tritium_generation *generation) {
    size_t seen = 0;
    for (size_t at = generation->prompt_length; at > generation->computed; at--)
        if (tri_is_stop_token(generation, generation->tokens[at - 1]) && ++seen == 2) return at;
    return 0;
}

static size_t if_worth_a_snapshot(const tritium_generation *generation, size_t from, size_t at) {
    return at >= from + TRI_LEAST_SNAPSHOT_SAVING &&
                   at + TRI_MAX_PENDING < generation->prompt_length
               ? at
               : 0;
}

// `branch` is where this prompt first differs from the tokens that the sequence held.
static void plan_snapshots(tritium_generation *generation, size_t branch) {
    enum { SHORT_QUESTION = 64, LONG_QUESTION = 512 };
    const size_t end = generation->prompt_length;
    size_t *at = generation->snapshot_at;
    at[0] = if_worth_a_snapshot(generation, generation->computed, branch);
    const size_t from = tri_max(generation->computed, at[0]);
    at[1] = if_worth_a_snapshot(generation, from, find_last_turn(generation));
    if (!generation->sequence->has_prompt_cache) return;
    // It is not yet known where a shared document ends and the question about it begins.
    at[2] = if_worth_a_snapshot(generation, from, end - tri_min(end, LONG_QUESTION));
    at[3] = if_worth_a_snapshot(generation, from, end - tri_min(end, SHORT_QUESTION));
}

// Logits are not cached, so a position whose logits are wanted is prefilled again.
static void reuse_prefix(tritium_generation *generation) {
    tritium_sequence *sequence = generation->sequence;
    const size_t most = generation->options.prompt_logprobs
                            ? 0
                            : tri_min(sequence->length, generation->prompt_length - 1);
    const size_t kept = tri_common_prefix(sequence->tokens, most, generation->tokens, most);
    generation->cached = generation->computed = tri_sequence_rewind(sequence, kept);
    if (tri_is_recurrent(sequence->engine)) plan_snapshots(generation, kept);
}

tritium_status tritium_generation_start(tritium_sequence *sequence, const tritium_token *prompt,
                                        size_t count, const tritium_generation_options *options,
                                        tritium_generation **generation, tritium_error *error) {
    if (generation) *generation = NULL;
    if (!sequence || (!prompt && count) || !generation) return TRI_GIVEN_NULL(error, __func__);
    TRI_TRY(tritium_model_check_generates(sequence->engine->model, error));
    tritium_generation *made = tri_alloc(1, sizeof *made);
    if (!made) return TRI_NO_MEMORY(error, "a generation");
    made->sequence = sequence;
    tritium_status status =
        tri_generation_options_import(sequence->engine->model, options, &made->options, error);
    if (status == TRITIUM_OK) status = adopt_prompt(made, prompt, count, error);
    if (status == TRITIUM_OK) status = adopt_options(made, error);
    if (status == TRITIUM_OK) status = tri_chooser_ensure(sequence->engine, error);
    if (status != TRITIUM_OK) {
        tritium_generation_destroy(made);
        return status;
    }
    reuse_prefix(made);
    *generation = made;
    return TRITIUM_OK;
}

void tritium_generation_destroy(tritium_generation *generation) {
    if (!generation) return;
    free(generation->biases);
    free(generation->tokens);
    tri_text_stream_destroy(generation->reasoning_stream);
    tri_text_stream_destroy(generation->answer_stream);
    tri_buffer_free(&generation->text);
    tri_buffer_free(&generation->answer_bytes);
    tri_grammar_destroy(generation->grammar);
    tri_calls_destroy(generation->calls);
    tri_buffer_free(&generation->stop_tokens);
    tri_pieces_free(&generation->pieces);
    free(generation);
}

const tritium_piece *tritium_generation_read(tritium_generation *generation) {
    return tri_pieces_read(&generation->pieces);
}

static const char *unenforced_keywords(const tritium_generation *generation) {
    if (generation->calls) return tri_calls_unenforced(generation->calls);
    return generation->grammar ? tri_grammar_unenforced(generation->grammar) : NULL;
}

void tritium_generation_describe(const tritium_generation *generation,
                                 tritium_generation_report *report) {
    const tritium_generation_report ours = {
        .size = sizeof ours,
        .finish = generation->finish,
        .error = generation->finish == TRITIUM_FINISH_ERROR ? &generation->error : NULL,
        .prompt_tokens = generation->prompt_length,
        .cached_tokens = generation->cached,
        .reply_tokens = generation->length - generation->prompt_length,
        .drafted = generation->drafted,
        .accepted = generation->accepted,
        .unenforced = unenforced_keywords(generation),
        .head_rows_exact = generation->head.rows_exact,
        .reasoning_tokens = generation->reasoning.tokens,
        .still_thinking = generation->reasoning.phase == TRI_THINKING};
    tri_struct_export(report, &ours, sizeof ours);
}

void tri_generation_set_hooks(tritium_generation *generation, tri_generation_hooks hooks) {
    generation->hooks = hooks;
}

tri_head_counts tri_generation_head_counts(const tritium_generation *generation) {
    return generation->head;
}
