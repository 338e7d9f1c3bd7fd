// Turns one prediction of a pass into a piece: a score for the prompt, or the reply's next token.
#include <math.h>

#include "generate/generation.h"
#include "model/model.h"
#include "os/clock.h"

// When the screen has read more bytes than the full head would, the full head is used instead, and
// that excess falls by this much a token. Savings offset later excesses, up to a limit.
static const double EXCESS_DECAY = 1.0 / 16;
static const double MOST_SAVINGS = 4;

bool tri_is_stop_token(const tritium_generation *generation, tritium_token token) {
    const tritium_model *model = tri_generation_engine(generation)->model;
    return token == generation->end_of_turn || tri_defaults_is_stop(&model->defaults, token) ||
           (model->tokenizer && tri_token_ends_reply(model->tokenizer, token));
}

static bool is_in_prompt(const tri_prediction *prediction) {
    return prediction->position < prediction->generation->prompt_length;
}

bool tri_prediction_is_wanted(const tri_prediction *prediction) {
    const tritium_generation *generation = prediction->generation;
    return generation->finish == TRITIUM_RUNNING && prediction->position <= generation->computed &&
           prediction->position < generation->limit;
}

bool tri_prediction_needs_full_head(const tri_prediction *prediction) {
    const tritium_generation *generation = prediction->generation;
    return is_in_prompt(prediction) || generation->options.logprobs ||
           generation->screen_excess > 0;
}

static void count_head_work(tritium_generation *generation, const tri_logits *logits) {
    generation->head.positions += logits->counts.positions;
    generation->head.rows_refined += logits->counts.rows_refined;
    generation->head.rows_exact += logits->counts.rows_exact;
    if (logits->screened)
        generation->screen_excess =
            fmax(generation->screen_excess + tri_logits_cost(logits) - 1, -MOST_SAVINGS);
    else if (generation->screen_excess > 0)
        generation->screen_excess -= EXCESS_DECAY;
}

static void set_bit(uint64_t *mask, tritium_token token, bool allowed) {
    const uint64_t bit = (uint64_t)1 << token % 64;
    mask[token / 64] = allowed ? mask[token / 64] | bit : mask[token / 64] & ~bit;
}

// The grammar constrains only the answer: not the reasoning, nor the blank line that models are
// trained to leave after it. A stop token is allowed where the document may end, and nowhere else.
static tritium_status mask_tokens(const tritium_generation *generation, uint64_t *mask,
                                  tritium_error *error) {
    const size_t vocab = tri_generation_engine(generation)->config->vocab;
    const tri_reasoning *reasoning = &generation->reasoning;
    if (reasoning->phase == TRI_THINKING)
        memset(mask, 0xFF, tri_ceil_div(vocab, 64) * sizeof *mask);
    else if (generation->calls)
        TRI_TRY(tri_calls_mask(generation->calls, mask, vocab, error));
    else
        TRI_TRY(tri_grammar_mask(generation->grammar, mask, vocab, error));
    if (reasoning->phase == TRI_MAY_THINK) set_bit(mask, reasoning->open, true);
    if (reasoning->just_closed && (size_t)generation->blank_line < vocab)
        set_bit(mask, generation->blank_line, true);
    if (generation->options.ignore_eos) return TRITIUM_OK;
    const bool may_end = generation->calls ? tri_calls_may_end(generation->calls)
                                           : tri_grammar_may_end(generation->grammar);
    const tritium_token *stops = (const void *)generation->stop_tokens.data;
    for (size_t i = 0; i < generation->stop_tokens.size / sizeof *stops; i++)
        set_bit(mask, stops[i], may_end);
    return TRITIUM_OK;
}

static tritium_status choose_token(tritium_generation *generation, size_t slot,
                                   tritium_token *token, tritium_error *error) {
    const tri_reasoning *reasoning = &generation->reasoning;
    if (reasoning->phase == TRI_THINKING && reasoning->tokens >= generation->options.think_budget) {
        *token = reasoning->close;
        return TRITIUM_OK;
    }
    tri_chooser *chooser = tri_chooser_of(tri_generation_engine(generation));
    const bool constrained = tri_generation_is_constrained(generation);
    if (constrained) {
        const double began = tri_now();
        TRI_TRY(mask_tokens(generation, chooser->mask, error));
        generation->grammar_seconds += tri_now() - began;
    }
    const tri_history history = {generation->tokens, generation->length, generation->prompt_length};
    TRI_TRY(tri_choose(chooser, slot, &generation->options, &history,
                       constrained ? chooser->mask : NULL, token, error));
    count_head_work(generation, &chooser->logits);
    const tri_generation_hooks *hooks = &generation->hooks;
    if (hooks->choose)
        *token = hooks->choose(hooks->context, history.length - history.prompt_length, *token);
    return TRITIUM_OK;
}

// Appends the token, and keeps the rest of a draft only if the draft had this token.
static void append_token(tritium_generation *generation, tritium_token token) {
    const size_t position = generation->length++;
    const bool accepted = position < generation->computed && generation->tokens[position] == token;
    generation->tokens[position] = token;
    generation->accepted += accepted;
    if (!accepted) generation->computed = position;
    if (generation->options.draft > 0)
        tri_drafter_observe(&generation->drafter, generation->tokens, generation->length, accepted);
}

// True when a stop string has cut the text short.
static bool push_part(tri_text_stream *stream, tri_reply_part part, tri_buffer *out) {
    for (size_t i = 0; i < part.line_breaks; i++)
        if (tri_text_stream_push(stream, "\n", 1, out)) return true;
    return tri_text_stream_push(stream, part.text.data, part.text.size, out);
}

// Takes the tool calls out of a part of the answer, and leaves its plain text.
static tritium_status take_calls(tritium_generation *generation, tri_reply_part *part, bool last,
                                 tri_call_delta *call, tritium_error *error) {
    tri_buffer *bytes = &generation->answer_bytes;
    tri_buffer_truncate(bytes, 0);
    for (size_t i = 0; i < part->line_breaks; i++) tri_buffer_append_string(bytes, "\n");
    if (part->text.size > 0) tri_buffer_append(bytes, part->text.data, part->text.size);
    if (bytes->failed) return TRI_NO_MEMORY(error, "the reply");
    TRI_TRY(tri_calls_read(generation->calls, tri_buffer_span(bytes), last, call, error));
    *part = (tri_reply_part){.text = call->content};
    return TRITIUM_OK;
}

// Leaves in `generation->text` what the token releases, and decides whether the reply ends with it.
static tritium_status release_text(tritium_generation *generation, tritium_token token,
                                   tri_piece_kind *kind, tri_call_delta *call,
                                   tritium_error *error) {
    const tritium_model *model = tri_generation_engine(generation)->model;
    bool stopped = !generation->options.ignore_eos && tri_is_stop_token(generation, token);
    const bool full = generation->length == generation->limit;
    const tri_span text =
        !stopped && model->tokenizer ? tri_token_text(model->tokenizer, token) : (tri_span){"", 0};
    const bool is_gap = generation->reasoning.just_closed && token == generation->blank_line;
    tri_reply_part part = tri_reasoning_take(&generation->reasoning, token, text, stopped || full);
    *kind = part.in_reasoning ? TRI_REASONING_PIECE : TRI_ANSWER_PIECE;
    if (!stopped && generation->grammar && !part.in_reasoning && !is_gap) {
        TRI_TRY(tri_grammar_advance(generation->grammar, token, error));
        stopped = tri_grammar_is_complete(generation->grammar);
    }
    if (generation->calls && !part.in_reasoning) {
        TRI_TRY(take_calls(generation, &part, stopped || full, call, error));
        stopped |= call->complete;
    }

    tri_text_stream *stream =
        part.in_reasoning ? generation->reasoning_stream : generation->answer_stream;
    const bool closes = part.in_reasoning && generation->reasoning.phase == TRI_ANSWERING;
    tri_buffer_truncate(&generation->text, 0);
    bool cut = push_part(stream, part, &generation->text);
    if (!cut && (stopped || full || closes || call->name))
        cut = tri_text_stream_finish(stream, &generation->text);
    if (cut) *call = (tri_call_delta){0};
    if (stopped && generation->calls && tri_calls_completed(generation->calls) > 0)
        generation->finish = TRITIUM_FINISH_CALLS;
    else if (stopped || cut)
        generation->finish = TRITIUM_FINISH_STOP;
    else if (full)
        generation->finish = TRITIUM_FINISH_LENGTH;
    return TRITIUM_OK;
}

tritium_status tri_prediction_use(const tri_prediction *prediction, size_t slot,
                                  tritium_error *error) {
    tritium_generation *generation = prediction->generation;
    tri_chooser *chooser = tri_chooser_of(tri_generation_engine(generation));
    const tritium_generation_options *options = &generation->options;
    if (is_in_prompt(prediction)) {
        const tritium_token token = generation->tokens[prediction->position];
        const tri_logprobs scores = tri_score(chooser, slot, token, options->top_logprobs);
        count_head_work(generation, &chooser->logits);
        return tri_pieces_add(&generation->pieces, token, TRI_PROMPT_PIECE, NULL, NULL, &scores,
                              error);
    }
    tritium_token token;
    TRI_TRY(choose_token(generation, slot, &token, error));
    tri_logprobs scores;
    if (options->logprobs) scores = tri_score(chooser, slot, token, options->top_logprobs);
    append_token(generation, token);
    tri_piece_kind kind;
    tri_call_delta call = {0};
    TRI_TRY(release_text(generation, token, &kind, &call, error));
    return tri_pieces_add(&generation->pieces, token, kind, &generation->text, &call,
                          options->logprobs ? &scores : NULL, error);
}
