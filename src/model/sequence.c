#include "model/sequence.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "model/forward.h"
#include "model/head.h"

tritium_status tritium_sequence_create(tritium_engine *engine, tritium_sequence **sequence,
                                       tritium_error *error) {
    if (sequence) *sequence = NULL;
    if (!engine || !sequence) return TRI_GIVEN_NULL(error, __func__);
    tritium_sequence *made = tri_alloc(1, sizeof *made);
    tritium_token *tokens = tri_alloc(engine->context_length, sizeof *tokens);
    if (!made || !tokens) {
        free(made);
        free(tokens);
        return TRI_NO_MEMORY(error, "a sequence");
    }
    *made = (tritium_sequence){.engine = engine,
                               .tokens = tokens,
                               .cache = tri_kv_cache_empty(engine->config, engine->kv_type)};
    *sequence = made;
    return TRITIUM_OK;
}

void tritium_sequence_destroy(tritium_sequence *sequence) {
    if (!sequence) return;
    tri_kv_cache_free(&sequence->cache);
    free(sequence->tokens);
    free(sequence);
}

tritium_status tri_sequence_admit(const tritium_sequence *sequence, size_t kept,
                                  const tritium_token *tokens, size_t count, tritium_error *error) {
    const tritium_engine *engine = sequence->engine;
    if (count > engine->context_length - kept)
        return TRI_FAIL(error, TRITIUM_CONTEXT_FULL,
                        "%zu tokens do not fit a context of %zu; shorten the text%s", kept + count,
                        engine->context_length,
                        engine->context_length < engine->config->context
                            ? ", or raise the context length (--ctx)"
                            : "");
    for (size_t i = 0; i < count; i++)
        if (tokens[i] < 0 || (size_t)tokens[i] >= engine->config->vocab)
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                            "token id %d is not in the vocabulary, whose ids are 0 to %zu",
                            tokens[i], engine->config->vocab - 1);
    return TRITIUM_OK;
}

static tritium_status append_in_batches(tritium_sequence *sequence, const tritium_token *tokens,
                                        size_t count, float *logits, size_t outputs,
                                        tritium_error *error) {
    tritium_engine *engine = sequence->engine;
    const size_t first_output = count - outputs;
    for (size_t done = 0; done < count;) {
        tri_segment segment = {sequence, tokens + done, tri_min(count - done, engine->batch), 0};
        done += segment.count;
        if (done > first_output) segment.outputs = tri_min(done - first_output, segment.count);

        const float *hidden;
        TRI_TRY(tri_forward(engine, &segment, 1, &hidden, error));
        if (segment.outputs == 0) continue;
        TRI_TRY(tri_head_logits(engine, hidden, segment.outputs, logits, error));
        logits += segment.outputs * engine->config->vocab;
    }
    return TRITIUM_OK;
}

tritium_status tritium_sequence_append(tritium_sequence *sequence, const tritium_token *tokens,
                                       size_t count, float *logits, size_t outputs,
                                       tritium_error *error) {
    if (!sequence || (!tokens && count)) return TRI_GIVEN_NULL(error, __func__);
    if (outputs > count)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "%zu tokens cannot give %zu rows of logits",
                        count, outputs);
    if (outputs > 0 && !logits)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "logits are asked for, but have no buffer");
    const size_t length = sequence->length;
    TRI_TRY(tri_sequence_admit(sequence, length, tokens, count, error));
    const tritium_status status =
        append_in_batches(sequence, tokens, count, logits, outputs, error);
    if (status != TRITIUM_OK) sequence->length = length;
    return status;
}

const tritium_token *tritium_sequence_tokens(const tritium_sequence *sequence, size_t *count) {
    *count = sequence->length;
    return sequence->tokens;
}

void tritium_sequence_truncate(tritium_sequence *sequence, size_t count) {
    sequence->length = tri_min(sequence->length, count);
}

tritium_status tritium_sequence_copy(tritium_sequence *sequence, const tritium_sequence *source,
                                     size_t count, tritium_error *error) {
    if (!sequence || !source) return TRI_GIVEN_NULL(error, __func__);
    if (source->engine != sequence->engine)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "the two sequences belong to different engines");
    if (count > source->length)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "cannot copy %zu tokens of a sequence of %zu",
                        count, source->length);
    TRI_TRY(tri_kv_cache_reserve(&sequence->cache, count, error));

    // Equal tokens have equal keys and values, so a shared beginning stays where it is.
    size_t shared = 0;
    while (shared < tri_min(count, sequence->length) &&
           sequence->tokens[shared] == source->tokens[shared])
        shared++;
    tri_kv_cache_copy(&sequence->cache, &source->cache, shared, count);
    for (size_t i = shared; i < count; i++) sequence->tokens[i] = source->tokens[i];
    sequence->length = count;
    return TRITIUM_OK;
}
