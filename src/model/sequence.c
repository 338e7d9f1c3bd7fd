#include "model/sequence.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/float_env.h"
#include "base/memory.h"
#include "model/model.h"

// Snapshots are kept for this many of each sequence's latest prompts and branches, within this
// many bytes in all, or half of the budget if that is more.
enum { SNAPSHOTS_PER_SEQUENCE = 6, SNAPSHOT_BYTES = 1 << 30 };

static size_t snapshot_limit(const tritium_engine *engine) {
    if (!tri_is_recurrent(engine)) return 0;
    const size_t bytes = tri_max(SNAPSHOT_BYTES, (size_t)(engine->blocks.budget / 2));
    const size_t affordable = bytes / engine->blocks.block_bytes[TRI_RECURRENT_STATE];
    return tri_min(SNAPSHOTS_PER_SEQUENCE * engine->sequence_count, tri_max(affordable, 1));
}

tritium_status tritium_sequence_create(tritium_engine *engine, tritium_sequence **sequence,
                                       tritium_error *error) {
    if (sequence) *sequence = NULL;
    if (!engine || !sequence) return TRI_GIVEN_NULL(error, __func__);
    tritium_sequence *made = tri_alloc(1, sizeof *made);
    // Never moved, since callers may append tokens that tritium_sequence_tokens gave them. Its
    // pages are touched only as it fills.
    tritium_token *tokens = tri_alloc(engine->context_length, sizeof *tokens);
    if (!made || !tokens) {
        free(made);
        free(tokens);
        return TRI_NO_MEMORY(error, "a sequence");
    }
    *made = (tritium_sequence){.engine = engine,
                               .tokens = tokens,
                               .kv = {.shape = engine->kv_shape, .pool = &engine->blocks}};
    engine->sequence_count++;
    *sequence = made;
    return TRITIUM_OK;
}

void tritium_sequence_destroy(tritium_sequence *sequence) {
    while (sequence) {
        tritium_engine *engine = sequence->engine;
        tritium_sequence *draft = sequence->draft;
        tri_kv_cache_free(&sequence->kv);
        tri_block_release(&engine->blocks, sequence->state.block);
        engine->sequence_count--;
        tri_snapshots_trim(&engine->snapshots, snapshot_limit(engine));
        free(sequence->tokens);
        free(sequence);
        sequence = draft;
    }
}

const tritium_token *tritium_sequence_tokens(const tritium_sequence *sequence, size_t *count) {
    *count = sequence->length;
    return sequence->tokens;
}

tritium_status tri_sequence_check_tokens(const tritium_sequence *sequence, size_t kept,
                                         const tritium_token *tokens, size_t count,
                                         tritium_error *error) {
    const tritium_engine *engine = sequence->engine;
    const bool can_grow = engine->context_length < engine->config->context;
    if (count > engine->context_length - kept)
        return TRI_FAIL_OPTION(
            error, TRITIUM_CONTEXT_FULL, can_grow ? TRI_OPTION_CONTEXT_LENGTH : TRI_NO_OPTION,
            "%zu tokens do not fit a context of %zu; shorten the text%s", kept + count,
            engine->context_length, can_grow ? ", or raise the context length" : "");
    return tritium_model_check_tokens(engine->model, tokens, count, error);
}

// ---- Truncating, copying and snapshots ----

static void set_state(tritium_sequence *sequence, tri_state state) {
    tri_state_replace(&sequence->engine->blocks, &sequence->state, state);
}

static void cut_back(tritium_sequence *sequence, size_t count) {
    sequence->length = tri_min(sequence->length, count);
    tri_kv_cache_truncate(&sequence->kv, sequence->length);
    set_state(sequence, tri_state_share(&sequence->state, sequence->length));
}

// The draft model's sequence is matched to this one when it next drafts. But one that is emptied
// may stay idle, so it gives that memory back too.
void tritium_sequence_truncate(tritium_sequence *sequence, size_t count) {
    cut_back(sequence, count);
    if (count == 0 && sequence->draft) cut_back(sequence->draft, 0);
}

// Switches to a snapshot, if one covers more tokens than the sequence's own state. Returns how many
// tokens the state then covers.
static size_t resume(tritium_sequence *sequence) {
    tritium_engine *engine = sequence->engine;
    if (!tri_is_recurrent(engine)) return sequence->length;
    if (tri_state_length(&sequence->state) == sequence->length) return sequence->length;
    const tri_state found =
        tri_snapshots_find(&engine->snapshots, sequence->tokens, sequence->length);
    if (tri_state_length(&found) > tri_state_length(&sequence->state))
        set_state(sequence, found);
    else
        tri_block_release(&engine->blocks, found.block);
    return tri_state_length(&sequence->state);
}

size_t tri_sequence_reach(const tritium_sequence *sequence, size_t count) {
    if (!tri_is_recurrent(sequence->engine)) return count;
    const tri_state *own = &sequence->state;
    const tri_snapshots *snapshots = &sequence->engine->snapshots;
    size_t reach = own->applied <= count ? tri_min(tri_state_length(own), count) : 0;
    for (size_t i = 0; i < snapshots->count; i++)
        reach = tri_max(reach, tri_snapshot_reach(&snapshots->entries[i], sequence->tokens, count));
    return reach;
}

size_t tri_sequence_rewind(tritium_sequence *sequence, size_t count) {
    tritium_sequence_truncate(sequence, count);
    tritium_sequence_truncate(sequence, resume(sequence));
    return sequence->length;
}

void tri_sequence_snapshot(tritium_sequence *sequence) {
    tritium_engine *engine = sequence->engine;
    tri_snapshots_add(&engine->snapshots, &sequence->state, sequence->tokens,
                      snapshot_limit(engine));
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
    if (sequence == source) {
        tritium_sequence_truncate(sequence, count);
        return TRITIUM_OK;
    }
    TRI_TRY(tri_kv_cache_share(&sequence->kv, &source->kv, count, error));
    set_state(sequence, tri_state_share(&source->state, count));
    memcpy(sequence->tokens, source->tokens, count * sizeof *source->tokens);
    sequence->length = count;
    return TRITIUM_OK;
}

// ---- A pass ----

static bool is_unshared(const tri_state *state) {
    return state->block && state->block->references == 1;
}

// A shared state is read where it is, and written to a new block.
static tritium_status own_state(const tri_segment *segment, tri_state_update *update,
                                tritium_error *error) {
    tritium_sequence *sequence = segment->sequence;
    tri_block **own = &sequence->next_state;
    tritium_engine *engine = sequence->engine;
    const tri_state *state = &sequence->state;
    tritium_status taken = TRITIUM_OUT_OF_MEMORY;
    if (!is_unshared(state))
        taken = tri_block_take(&engine->blocks, TRI_RECURRENT_STATE, own, error);
    // A failed tri_block_take has evicted the snapshots, so the state may no longer be shared.
    if (taken != TRITIUM_OK && !is_unshared(state)) return taken;
    if (taken != TRITIUM_OK) *own = tri_block_share(state->block);
    const size_t most = tri_min(state->pending + segment->count, TRI_MAX_PENDING);
    *update = (tri_state_update){.before = state->block ? state->block->data : engine->zero_state,
                                 .after = (*own)->data,
                                 .replayed = state->pending,
                                 .pending = tri_min(segment->revocable, most)};
    return TRITIUM_OK;
}

static size_t computed_length(const tritium_sequence *sequence) {
    return tri_is_recurrent(sequence->engine) ? tri_state_length(&sequence->state)
                                              : sequence->length;
}

// Gives the segment the pages and the state that it will write.
static tritium_status prepare(const tri_segment *segment, tri_pass_segment *prepared,
                              tritium_error *error) {
    tritium_sequence *sequence = segment->sequence;
    const size_t position = computed_length(sequence);
    *prepared = (tri_pass_segment){.tokens = segment->tokens,
                                   .count = segment->count,
                                   .outputs = segment->outputs,
                                   .position = position,
                                   .kv = &sequence->kv};
    TRI_TRY(tri_kv_cache_reserve(&sequence->kv, position, position + segment->count, error));
    if (!tri_is_recurrent(sequence->engine)) return TRITIUM_OK;
    return own_state(segment, &prepared->state, error);
}

static void commit(tritium_sequence *sequence, const tri_pass_segment *done) {
    const size_t end = done->position + done->count;
    memmove(sequence->tokens + done->position, done->tokens, done->count * sizeof *done->tokens);
    sequence->length = tri_max(sequence->length, end);
    if (!sequence->next_state) return;
    set_state(sequence,
              (tri_state){sequence->next_state, end - done->state.pending, done->state.pending});
    sequence->next_state = NULL;
}

// After a failed pass. A state that it has written to is no longer valid.
static void abandon(tritium_sequence *sequence, bool written) {
    if (written && sequence->next_state == sequence->state.block)
        set_state(sequence, (tri_state){0});
    tri_block_release(&sequence->engine->blocks, sequence->next_state);
    sequence->next_state = NULL;
    tri_kv_cache_truncate(&sequence->kv, sequence->length);
}

// Each segment goes on from what its sequence has computed.
static tritium_status run_pass(tritium_engine *engine, const tri_segment *segments, size_t count,
                               const float **hidden, tritium_error *error) {
    TRI_TRY(tri_watch_check(engine->model->watch, error));
    tritium_status status = TRITIUM_OK;
    for (size_t i = 0; i < count && status == TRITIUM_OK; i++)
        status = prepare(&segments[i], &engine->segments[i], error);
    const bool starts = status == TRITIUM_OK;
    if (starts) {
        const fenv_t callers = tri_use_default_fenv();
        status = tri_forward(&engine->network, engine->segments, count, hidden, error);
        fesetenv(&callers);
        status = tri_watch_confirm(engine->model->watch, status, error);
    }
    for (size_t i = 0; i < count; i++) {
        if (status == TRITIUM_OK)
            commit(segments[i].sequence, &engine->segments[i]);
        else
            abandon(segments[i].sequence, starts);
    }
    return status;
}

// After a truncation, a copy or a failure, the recurrent state may cover fewer tokens than the
// sequence has. This prefills the rest again.
static tritium_status catch_up(tritium_sequence *sequence, tritium_error *error) {
    for (size_t at = resume(sequence); at < sequence->length; at = computed_length(sequence)) {
        const size_t count = tri_min(sequence->length - at, sequence->engine->batch);
        const tri_segment segment = {sequence, sequence->tokens + at, count, 0,
                                     tri_revocable_before(sequence->length - at - count)};
        const float *hidden;
        TRI_TRY(run_pass(sequence->engine, &segment, 1, &hidden, error));
        if (at + count == sequence->length) tri_sequence_snapshot(sequence);
    }
    return TRITIUM_OK;
}

tritium_status tri_sequences_advance(tritium_engine *engine, const tri_segment *segments,
                                     size_t count, const float **hidden, tritium_error *error) {
    size_t tokens = 0;
    for (const tri_segment *s = segments; s < segments + count; s++) {
        TRI_TRY(tri_sequence_check_tokens(s->sequence, s->sequence->length, s->tokens, s->count,
                                          error));
        tokens += s->count;
    }
    if (count == 0 || tokens < count || tokens > engine->batch)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "a pass takes 1 to %zu tokens, not %zu",
                        engine->batch, tokens);
    for (size_t i = 0; i < count; i++) TRI_TRY(catch_up(segments[i].sequence, error));
    return run_pass(engine, segments, count, hidden, error);
}

// ---- Appending ----

// A few tokens may be the caller's draft, so they stay revocable. More are taken for a prompt,
// whose end is worth a snapshot.
static tritium_status append_in_batches(tritium_sequence *sequence, const tritium_token *tokens,
                                        size_t count, float *logits, size_t outputs,
                                        tritium_error *error) {
    tritium_engine *engine = sequence->engine;
    const size_t first_output = count - outputs;
    for (size_t done = 0; done < count;) {
        tri_segment segment = {.sequence = sequence,
                               .tokens = tokens + done,
                               .count = tri_min(count - done, engine->batch)};
        done += segment.count;
        if (done > first_output) segment.outputs = tri_min(done - first_output, segment.count);
        segment.revocable = tri_min(done - 1, tri_revocable_before(count - done));

        const float *hidden;
        TRI_TRY(tri_sequences_advance(engine, &segment, 1, &hidden, error));
        if (segment.outputs == 0) continue;
        const tritium_status status =
            tri_head_logits(engine, hidden, segment.outputs, logits, error);
        TRI_TRY(tri_watch_confirm(engine->model->watch, status, error));
        logits += segment.outputs * engine->config->vocab;
    }
    if (count > TRI_MAX_PENDING) tri_sequence_snapshot(sequence);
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
    TRI_TRY(tri_sequence_check_tokens(sequence, length, tokens, count, error));
    const tritium_status status =
        append_in_batches(sequence, tokens, count, logits, outputs, error);
    if (status != TRITIUM_OK) tritium_sequence_truncate(sequence, length);
    return status;
}
