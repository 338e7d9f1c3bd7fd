// Batches several generations into one forward pass, and gives each the logits that it asked for.
#include "base/float_env.h"
#include "generate/generation.h"
#include "model/model.h"

enum {
    // While a reply is being decoded for a waiting client, prefill fills the batch only this far.
    // It always gets a few tokens, so neither prefill nor decode can stall the other.
    MAX_MIXED_BATCH = 64,
    MIN_PREFILL_TOKENS = 16,
    // Beyond this a pass is compute-bound, and a drafted token costs as much as a real one.
    MAX_DRAFT_BATCH = TRI_MAX_POSITIONS
};

typedef struct pass {
    tritium_engine *engine;
    tri_segment *segments;
    tritium_generation **owners;
    size_t count, tokens;
} pass;

static bool is_running(const tritium_generation *generation) {
    return generation->finish == TRITIUM_RUNNING;
}

static bool is_decoding(const tritium_generation *generation) {
    return is_running(generation) && generation->computed >= generation->prompt_length;
}

static bool is_prefilling(const tritium_generation *generation) {
    return is_running(generation) && generation->computed < generation->prompt_length;
}

// Ends a generation with the failure that `generation->error` describes.
static void fail(tritium_generation *generation) {
    generation->finish = TRITIUM_FINISH_ERROR;
    generation->failure_unreported = true;
}

// ---- Planning ----

// Where the prompt's next snapshot is taken, and so where a pass must stop.
static size_t next_stop(const tritium_generation *generation) {
    size_t stop = generation->prompt_length;
    for (size_t i = 0; i < TRI_COUNT(generation->snapshot_at); i++)
        if (generation->snapshot_at[i] > generation->computed)
            stop = tri_min(stop, generation->snapshot_at[i]);
    return stop;
}

static bool awaits_snapshot(const tritium_generation *generation) {
    return is_prefilling(generation) &&
           !(generation->skips_end_snapshot && next_stop(generation) == generation->prompt_length);
}

static void add_segment(pass *p, tritium_generation *generation) {
    p->owners[p->count] = generation;
    p->segments[p->count++] = (tri_segment){.sequence = generation->sequence,
                                            .tokens = generation->tokens + generation->computed};
}

static void grow_segment(pass *p, size_t index, size_t tokens) {
    p->segments[index].count += tokens;
    p->tokens += tokens;
}

// When there are more replies than a pass holds, they take turns.
static void plan_decoding(pass *p, tritium_generation *const *generations, size_t count) {
    const size_t first = tri_chooser_of(p->engine)->first_to_decode;
    size_t seen = 0;
    for (; seen < count && p->tokens < p->engine->batch; seen++) {
        tritium_generation *generation = generations[(first + seen) % count];
        if (!is_decoding(generation)) continue;
        add_segment(p, generation);
        grow_segment(p, p->count - 1, 1);
    }
    tri_chooser_of(p->engine)->first_to_decode = (first + seen) % count;
}

// If the draft model fails, the reply ends, and its logits from this pass go unused.
static size_t ask_draft_model(tritium_generation *generation, size_t most, size_t replies) {
    if (!tri_generation_engine(generation)->draft) return 0;
    const tri_draft_request request = {.sequence = generation->sequence,
                                       .options = &generation->options,
                                       .tokens = generation->tokens,
                                       .length = generation->length,
                                       .prompt_length = generation->prompt_length,
                                       .most = most,
                                       .replies = replies};
    size_t count;
    if (tri_draft_model_propose(&generation->draft_model, &request, &count, &generation->error) !=
        TRITIUM_OK)
        fail(generation);
    return count;
}

static size_t write_draft(tritium_generation *generation, size_t room, size_t replies) {
    const size_t length = generation->length;
    const size_t most =
        tri_min(tri_min(generation->options.draft, room), generation->limit - length - 1);
    const tri_generation_hooks *hooks = &generation->hooks;
    if (hooks->draft)
        return hooks->draft(hooks->context, length - generation->prompt_length,
                            generation->tokens + length, most);
    if (tri_generation_is_constrained(generation) && generation->reasoning.phase == TRI_ANSWERING) {
        tritium_token *draft = generation->tokens + length;
        const size_t forced = generation->calls
                                  ? tri_calls_draft(generation->calls, draft, most)
                                  : tri_grammar_draft(generation->grammar, draft, most);
        if (forced > 0) return forced;
    }
    const size_t copied =
        tri_drafter_propose(&generation->drafter, generation->tokens, length, most, replies);
    return copied > 0 ? copied : ask_draft_model(generation, most, replies);
}

static void plan_drafts(pass *p) {
    const size_t capacity = tri_min(p->engine->batch, MAX_DRAFT_BATCH);
    for (size_t i = 0; i < p->count && p->tokens < capacity; i++) {
        const size_t drafted = write_draft(p->owners[i], capacity - p->tokens, p->count);
        p->owners[i]->drafted += drafted;
        grow_segment(p, i, drafted);
    }
}

// Prompts share the rest of the batch equally, so a short one never waits for a long one to end.
static void plan_prefill(pass *p, tritium_generation *const *generations, size_t count) {
    size_t capacity = p->engine->batch;
    if (p->count > 0)
        capacity = tri_min(capacity, tri_max(MAX_MIXED_BATCH, p->tokens + MIN_PREFILL_TOKENS));
    const size_t first = p->count;
    for (size_t i = 0; i < count && p->tokens < capacity; i++) {
        if (!is_prefilling(generations[i])) continue;
        add_segment(p, generations[i]);
        grow_segment(p, p->count - 1, 1);
    }
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = first; i < p->count && p->tokens < capacity; i++) {
            if (p->owners[i]->computed + p->segments[i].count == next_stop(p->owners[i])) continue;
            grow_segment(p, i, 1);
            grew = true;
        }
    }
}

// When latency does not matter, prompts fill the batch one after another, so that each one's KV
// cache is read in few passes.
static void plan_prefill_in_order(pass *p, tritium_generation *const *generations, size_t count) {
    for (size_t i = 0; i < count && p->tokens < p->engine->batch; i++) {
        if (!is_prefilling(generations[i])) continue;
        add_segment(p, generations[i]);
        const size_t remaining = next_stop(generations[i]) - generations[i]->computed;
        grow_segment(p, p->count - 1, tri_min(remaining, p->engine->batch - p->tokens));
    }
}

static size_t outputs_wanted(const tritium_generation *generation, size_t count) {
    if (is_decoding(generation) || generation->options.prompt_logprobs) return count;
    return generation->computed + count == generation->prompt_length &&
           generation->limit > generation->prompt_length;
}

// How many last tokens a recurrent state must be able to undo. A draft may be rejected, and the
// next turn may tokenise the end of a prompt differently.
static size_t revocable_tokens(const tritium_generation *generation, size_t count) {
    if (!is_prefilling(generation)) return count - 1;
    if (!awaits_snapshot(generation)) return 0;
    return tri_revocable_before(next_stop(generation) - generation->computed - count);
}

static void set_length(tri_segment *segment, const tritium_generation *generation, size_t count) {
    segment->count = count;
    segment->outputs = outputs_wanted(generation, count);
    segment->revocable = revocable_tokens(generation, count);
}

static pass plan_pass(tritium_generation *const *generations, size_t count) {
    tritium_engine *engine = tri_generation_engine(generations[0]);
    pass p = {engine, tri_chooser_of(engine)->segments, tri_chooser_of(engine)->owners, 0, 0};
    plan_decoding(&p, generations, count);
    const size_t replies = p.count;
    if (generations[0]->for_throughput)
        plan_prefill_in_order(&p, generations, count);
    else
        plan_prefill(&p, generations, count);
    if (p.count == replies) plan_drafts(&p);
    for (size_t i = 0; i < p.count; i++)
        set_length(&p.segments[i], p.owners[i], p.segments[i].count);
    return p;
}

// ---- Running. A batch that fails is retried in parts, so that only the faulty reply ends ----

// Samples or scores each prediction. False, with none of them used, when the head fails.
static bool try_predictions(tritium_engine *engine, const tri_prediction *predictions, size_t count,
                            const float *hidden, tritium_error *error) {
    bool wanted = false;
    bool in_full = false;
    for (size_t i = 0; i < count; i++) {
        if (!tri_prediction_is_wanted(&predictions[i])) continue;
        wanted = true;
        in_full |= tri_prediction_needs_full_head(&predictions[i]);
    }
    if (!wanted) return true;
    if (tri_logits_load(&tri_chooser_of(engine)->logits, hidden, count, in_full, error) !=
        TRITIUM_OK)
        return false;
    for (size_t i = 0; i < count; i++) {
        tritium_generation *generation = predictions[i].generation;
        if (tri_prediction_is_wanted(&predictions[i]) &&
            tri_prediction_use(&predictions[i], i, &generation->error) != TRITIUM_OK)
            fail(generation);
    }
    return true;
}

static void use_predictions(tritium_engine *engine, const tri_prediction *predictions, size_t count,
                            const float *hidden) {
    const size_t width = engine->config->hidden;
    for (size_t first = 0; first < count; first += TRI_MAX_POSITIONS) {
        const size_t end = tri_min(first + TRI_MAX_POSITIONS, count);
        if (try_predictions(engine, predictions + first, end - first, hidden + first * width, NULL))
            continue;
        for (size_t i = first; i < end; i++) {
            tritium_generation *generation = predictions[i].generation;
            if (!try_predictions(engine, &predictions[i], 1, hidden + i * width,
                                 &generation->error))
                fail(generation);
        }
    }
}

// Removes from the sequence any draft tokens that were not accepted.
static void discard_unused_draft(tritium_generation *generation) {
    if (is_decoding(generation) && generation->length == generation->limit)
        generation->finish = TRITIUM_FINISH_LENGTH; // there was no room for a reply
    if (generation->length > generation->prompt_length)
        generation->computed = tri_min(generation->computed, generation->length - 1);
    tritium_sequence_truncate(generation->sequence, generation->computed);
}

// False, with nothing changed, when the forward pass fails.
static bool try_segments(const pass *p, size_t first, size_t count, tritium_error *error) {
    const float *hidden;
    if (tri_sequences_advance(p->engine, p->segments + first, count, &hidden, error) != TRITIUM_OK)
        return false;
    tri_prediction *predictions = tri_chooser_of(p->engine)->predictions;
    size_t prediction_count = 0;
    for (size_t i = first; i < first + count; i++) {
        tritium_generation *generation = p->owners[i];
        if (awaits_snapshot(generation) &&
            generation->computed + p->segments[i].count == next_stop(generation))
            tri_sequence_snapshot(generation->sequence);
        generation->computed += p->segments[i].count;
        for (size_t back = p->segments[i].outputs; back-- > 0;)
            predictions[prediction_count++] =
                (tri_prediction){generation, generation->computed - back};
    }
    use_predictions(p->engine, predictions, prediction_count, hidden);
    for (size_t i = first; i < first + count; i++) discard_unused_draft(p->owners[i]);
    return true;
}

static void run_pass(const pass *p) {
    if (p->count == 0 || try_segments(p, 0, p->count, NULL)) return;
    for (size_t i = 0; i < p->count; i++) {
        tritium_generation *generation = p->owners[i];
        if (is_decoding(generation)) // a token that was only drafted must not end the reply
            set_length(&p->segments[i], generation, 1);
        if (!try_segments(p, i, 1, &generation->error)) fail(generation);
    }
}

// The forward pass checks that the model's file is unchanged, but the head is read after that.
static void check_file_unchanged(const pass *p) {
    tritium_error error;
    if (tri_watch_check(p->engine->model->watch, &error) == TRITIUM_OK) return;
    for (size_t i = 0; i < p->count; i++) {
        p->owners[i]->error = error;
        fail(p->owners[i]);
    }
}

// ---- The step ----

static tritium_status check_batch(tritium_generation *const *generations, size_t count,
                                  tritium_error *error) {
    for (size_t i = 0; i < count; i++) {
        if (!generations || !generations[i]) return TRI_GIVEN_NULL(error, "tritium_step");
        if (tri_generation_engine(generations[i]) != tri_generation_engine(generations[0]))
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                            "generations that share a step must belong to one engine");
        for (size_t j = 0; j < i; j++)
            if (generations[i]->sequence == generations[j]->sequence &&
                is_running(generations[i]) && is_running(generations[j]))
                return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                                "generations that share a step must each have their own sequence");
    }
    return TRITIUM_OK;
}

static void check_sequence(tritium_generation *generation) {
    const tritium_sequence *sequence = generation->sequence;
    if (sequence->length == generation->computed &&
        memcmp(sequence->tokens, generation->tokens,
               generation->computed * sizeof(tritium_token)) == 0)
        return;
    tri_error_set(&generation->error, TRITIUM_BAD_ARGUMENT,
                  "the sequence was changed while a generation was using it; start a new one");
    fail(generation);
}

tritium_status tritium_step(tritium_generation *const *generations, size_t count,
                            tritium_error *error) {
    if (count == 0) return TRITIUM_OK;
    TRI_TRY(check_batch(generations, count, error));
    for (size_t i = 0; i < count; i++)
        if (is_running(generations[i])) check_sequence(generations[i]);

    const fenv_t callers = tri_use_default_fenv();
    const pass p = plan_pass(generations, count);
    run_pass(&p);
    check_file_unchanged(&p);
    fesetenv(&callers);

    const tritium_error *first_failure = NULL;
    for (size_t i = 0; i < count; i++) {
        if (generations[i]->failure_unreported && !first_failure)
            first_failure = &generations[i]->error;
        generations[i]->failure_unreported = false;
    }
    if (!first_failure) return TRITIUM_OK;
    if (error) *error = *first_failure;
    return first_failure->status;
}

tritium_status tritium_generation_next(tritium_generation *generation, const tritium_piece **piece,
                                       tritium_error *error) {
    if (piece) *piece = NULL;
    if (!generation || !piece) return TRI_GIVEN_NULL(error, __func__);

    // A failure is kept in the generation, and is returned after the pieces made before it.
    for (;;) {
        *piece = tritium_generation_read(generation);
        if (*piece) return TRITIUM_OK;
        if (generation->finish != TRITIUM_RUNNING) break;
        (void)tritium_step(&generation, 1, NULL);
    }
    if (generation->finish != TRITIUM_FINISH_ERROR) return TRITIUM_OK;
    if (error) *error = generation->error;
    return generation->error.status;
}
