#include "model/embedder.h"

#include <math.h>
#include <stdlib.h>

#include "base/float_env.h"
#include "base/memory.h"
#include "base/version.h"
#include "model/model.h"
#include "model/sequence.h"

// ---- The texts ----

tritium_status tri_embedder_start(tri_embedder *embedder, const tritium_model *model,
                                  size_t context_length, const tritium_embedding_options *options,
                                  tritium_error *error) {
    const size_t hidden = model->config.hidden;
    *embedder = (tri_embedder){.model = model,
                               .context_length = context_length,
                               .dimensions = options->dimensions ? options->dimensions : hidden,
                               .truncate = options->truncate,
                               .width = TRI_TEXTS_PER_PASS};
    if (!model->config.embeds)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "this model generates text, and was not trained to embed it; use an "
                        "embedding model, such as microsoft/bitnet-embedding-0.6b");
    if (embedder->dimensions > hidden)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "dimensions is %zu, but this model's vectors have only %zu",
                        embedder->dimensions, hidden);
    return TRITIUM_OK;
}

// The array doubles at each power of two.
static bool make_room(tri_embedder *embedder) {
    const size_t count = embedder->count;
    if (count & (count - 1)) return true;
    tri_embedding_text *texts = tri_resize(embedder->texts, tri_max(2 * count, 1), sizeof *texts);
    if (texts) embedder->texts = texts;
    return texts != NULL;
}

// Copies as many ids as fit the context, and ends them with the model's end token.
static tritium_status fit_tokens(const tri_embedder *embedder, const tritium_token *tokens,
                                 size_t count, tri_embedding_text *text, tritium_error *error) {
    const tritium_token end = embedder->model->config.end_token;
    TRI_TRY(tritium_model_check_tokens(embedder->model, tokens, count, error));
    if (count > 0 && tokens[count - 1] == end) count--;
    const size_t kept = tri_min(count, embedder->context_length - 1);
    if (kept < count && !embedder->truncate)
        return TRI_FAIL(error, TRITIUM_CONTEXT_FULL,
                        "%zu tokens do not fit a context of %zu; split the text, or ask for it to "
                        "be truncated",
                        count + 1, embedder->context_length);
    tritium_token *own = tri_alloc(kept + 1, sizeof *own);
    if (!own) return TRI_NO_MEMORY(error, "a text");
    if (count > 0) memcpy(own, tokens, kept * sizeof *own);
    own[kept] = end;
    *text = (tri_embedding_text){own, kept + 1, kept < count};
    return TRITIUM_OK;
}

static tritium_status tokenize_input(const tri_embedder *embedder,
                                     const tritium_embedding_input *input, tri_embedding_text *text,
                                     tritium_error *error) {
    if (input->text ? input->tokens != NULL : !input->tokens && input->length > 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "it must have either text or tokens");
    if (!input->text) return fit_tokens(embedder, input->tokens, input->length, text, error);
    if (!embedder->model->tokenizer)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the model holds no tokenizer; give it one, or pass token ids");
    tritium_token *tokens;
    size_t count;
    TRI_TRY(tritium_tokenize(embedder->model->tokenizer, input->text, input->length,
                             TRITIUM_ADD_BOS, &tokens, &count, error));
    const tritium_status status = fit_tokens(embedder, tokens, count, text, error);
    tritium_free(tokens);
    return status;
}

tritium_status tri_embedder_add(tri_embedder *embedder, const tritium_embedding_input *input,
                                tritium_error *error) {
    if (!make_room(embedder)) return TRI_NO_MEMORY(error, "a text");
    TRI_TRY(tokenize_input(embedder, input, &embedder->texts[embedder->count], error));
    embedder->tokens += embedder->texts[embedder->count++].count;
    return TRITIUM_OK;
}

void tri_embedder_stop(tri_embedder *embedder) {
    for (size_t i = 0; i < TRI_TEXTS_PER_PASS; i++) {
        tritium_sequence_destroy(embedder->sequences[i]);
        embedder->sequences[i] = NULL;
    }
}

void tri_embedder_free(tri_embedder *embedder) {
    tri_embedder_stop(embedder);
    for (size_t i = 0; i < embedder->count; i++) free(embedder->texts[i].tokens);
    free(embedder->texts);
    *embedder = (tri_embedder){0};
}

// ---- A pass ----

static tritium_status normalise(const float *hidden, size_t count, float *vector,
                                tritium_error *error) {
    const fenv_t callers = tri_use_default_fenv();
    double squares = 0;
    for (size_t i = 0; i < count; i++) squares += (double)hidden[i] * hidden[i];
    const double length = squares == 0 ? 1 : sqrt(squares);
    for (size_t i = 0; i < count; i++) vector[i] = (float)(hidden[i] / length);
    fesetenv(&callers);
    if (isfinite(length)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_OVERFLOW, "a vector is not finite; the model may be damaged");
}

// Fills the batch with the next texts. Only the last of them can be left unfinished.
static tritium_status plan(tri_embedder *embedder, tritium_engine *engine, tri_segment *segments,
                           size_t *count, tritium_error *error) {
    const size_t most = tri_min(embedder->width, embedder->count - embedder->done);
    for (size_t room = engine->batch; room > 0 && *count < most; ++*count) {
        tritium_sequence **sequence = &embedder->sequences[*count];
        if (!*sequence) TRI_TRY(tritium_sequence_create(engine, sequence, error));
        const tri_embedding_text *text = &embedder->texts[embedder->done + *count];
        const size_t read = (*sequence)->length, left = text->count - read;
        segments[*count] = (tri_segment){.sequence = *sequence,
                                         .tokens = text->tokens + read,
                                         .count = tri_min(left, room),
                                         .outputs = left <= room};
        room -= segments[*count].count;
    }
    return TRITIUM_OK;
}

static tritium_status collect(tri_embedder *embedder, const tri_segment *segments, size_t count,
                              const float *hidden, tritium_error *error) {
    for (size_t i = 0; i < count; i++) {
        embedder->tokens_read += segments[i].count;
        if (segments[i].outputs == 0) {
            embedder->sequences[i] = embedder->sequences[0];
            embedder->sequences[0] = segments[i].sequence;
            break;
        }
        tritium_sequence_truncate(segments[i].sequence, 0);
        TRI_TRY(normalise(hidden + i * embedder->model->config.hidden, embedder->dimensions,
                          embedder->vectors + embedder->done++ * embedder->dimensions, error));
    }
    return TRITIUM_OK;
}

tritium_status tri_embedder_step(tri_embedder *embedder, tritium_engine *engine,
                                 tritium_error *error) {
    tri_segment segments[TRI_TEXTS_PER_PASS] = {0};
    size_t count = 0;
    const float *hidden = NULL;
    tritium_status status = plan(embedder, engine, segments, &count, error);
    if (status == TRITIUM_OK)
        status = tri_sequences_advance(engine, segments, count, &hidden, error);
    // The caches' budget may still have room for fewer texts.
    if (status == TRITIUM_OUT_OF_MEMORY && count > 1) {
        embedder->width = count / 2;
        return TRITIUM_OK;
    }
    if (status == TRITIUM_OK) status = collect(embedder, segments, count, hidden, error);
    if (status != TRITIUM_OK || embedder->done == embedder->count) tri_embedder_stop(embedder);
    return status;
}

// ---- The public calls ----

static tritium_status embed_all(tri_embedder *embedder, tritium_engine *engine,
                                const tritium_embedding_input *inputs, size_t count,
                                const tritium_embedding_options *options, tritium_error *error) {
    for (size_t i = 0; i < count; i++) {
        const tritium_status status = tri_embedder_add(embedder, &inputs[i], error);
        if (status != TRITIUM_OK) tri_error_prefix(error, "input %zu", i);
        TRI_TRY(status);
        if (options->token_counts) options->token_counts[i] = embedder->texts[i].count;
    }
    while (embedder->done < count) {
        TRI_TRY(tri_embedder_step(embedder, engine, error));
        if (options->progress && !options->progress(options->context, "embedding",
                                                    embedder->tokens_read, embedder->tokens))
            return TRI_FAIL(error, TRITIUM_CANCELLED, "embedding was cancelled");
    }
    return TRITIUM_OK;
}

tritium_status tritium_embed(tritium_engine *engine, const tritium_embedding_input *inputs,
                             size_t count, const tritium_embedding_options *given, float *vectors,
                             tritium_error *error) {
    if (!engine || (count > 0 && (!inputs || !vectors))) return TRI_GIVEN_NULL(error, __func__);
    tritium_embedding_options options = TRITIUM_INIT(tritium_embedding_options);
    TRI_TRY(tri_struct_import(&options, sizeof options, given, error));
    tri_embedder embedder;
    tritium_status status =
        tri_embedder_start(&embedder, engine->model, engine->context_length, &options, error);
    embedder.vectors = vectors;
    if (status == TRITIUM_OK) status = embed_all(&embedder, engine, inputs, count, &options, error);
    tri_embedder_free(&embedder);
    return status;
}

tritium_status tritium_tokenize_for_embedding(const tritium_engine *engine,
                                              const tritium_embedding_input *input,
                                              const tritium_embedding_options *given,
                                              tritium_token **tokens, size_t *count,
                                              bool *truncated, tritium_error *error) {
    if (tokens) *tokens = NULL;
    if (!engine || !input || !tokens || !count) return TRI_GIVEN_NULL(error, __func__);
    tritium_embedding_options options = TRITIUM_INIT(tritium_embedding_options);
    TRI_TRY(tri_struct_import(&options, sizeof options, given, error));
    tri_embedder embedder; // it gets no texts, so there is nothing to free
    TRI_TRY(tri_embedder_start(&embedder, engine->model, engine->context_length, &options, error));
    tri_embedding_text text;
    TRI_TRY(tokenize_input(&embedder, input, &text, error));
    *tokens = text.tokens;
    *count = text.count;
    if (truncated) *truncated = text.truncated;
    return TRITIUM_OK;
}
