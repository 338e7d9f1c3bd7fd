#include "generate/draft_model.h"

#include "base/error.h"

static const float FIRST_HIT_RATE = 0.8F, LEARNING_RATE = 0.0625F;

// The cost of verifying one more token, as a share of a pass; and the least useful speed-up.
static const float EXTRA_TOKEN_COST = 0.15F, LEAST_GAIN = 1.05F;

// Each pause in drafting is twice as long as the last. After the longest, drafting stops for good,
// since even keeping the draft model up to date takes time.
enum { FIRST_PAUSE = 16, LONGEST_PAUSE = 64 };

tri_draft_model tri_draft_model_start(void) {
    return (tri_draft_model){.hit_rate = FIRST_HIT_RATE};
}

// ---- How far to guess ----

static void learn(tri_draft_model *drafter, const tritium_token *tokens, size_t length) {
    for (size_t i = 0; i < drafter->count && drafter->first + i < length; i++) {
        const bool hit = drafter->guesses[i] == tokens[drafter->first + i];
        drafter->hit_rate += LEARNING_RATE * ((hit ? 1.0F : 0.0F) - drafter->hit_rate);
        if (!hit) break;
    }
    drafter->count = 0;
}

// The draft length with the highest expected speed. In a batch, a reply bears the whole cost of its
// draft, but an accepted token saves only that reply's share of a pass.
static size_t best_length(float hit_rate, const tritium_engine *engine, size_t most,
                          size_t replies) {
    const float guess_cost = (float)engine->draft->token_bytes / (float)engine->token_bytes;
    const float pass = (1 + EXTRA_TOKEN_COST * (float)(replies - 1)) / (float)replies;
    size_t best = 0;
    float best_gain = LEAST_GAIN, chance = 1, tokens = 1;
    for (size_t count = 1; count <= most; count++) {
        chance *= hit_rate;
        tokens += chance;
        const float gain = tokens * pass / (pass + (float)count * (guess_cost + EXTRA_TOKEN_COST));
        if (gain <= best_gain) continue;
        best = count;
        best_gain = gain;
    }
    return best;
}

static size_t choose_length(tri_draft_model *drafter, const tri_draft_request *r) {
    const tritium_engine *engine = r->sequence->engine;
    const size_t room =
        engine->draft->context_length - tri_min(r->length, engine->draft->context_length);
    const size_t most = tri_min(tri_min(r->most, room), TRI_MAX_POSITIONS);
    if (r->length < drafter->resume_at ||
        best_length(FIRST_HIT_RATE, engine, most, r->replies) == 0)
        return 0;
    const size_t count = best_length(drafter->hit_rate, engine, most, r->replies);
    if (count > 0) return count;
    drafter->pause = drafter->pause ? 2 * drafter->pause : FIRST_PAUSE;
    drafter->resume_at = drafter->pause > LONGEST_PAUSE ? SIZE_MAX : r->length + drafter->pause;
    drafter->hit_rate = (drafter->hit_rate + FIRST_HIT_RATE) / 2;
    return 0;
}

// ---- Guessing ----

static tritium_status guess(tritium_sequence *own, const tri_draft_request *r, size_t index,
                            tritium_error *error) {
    const size_t length = r->length + index;
    const tri_segment segment = {own, r->tokens + own->length, length - own->length, 1, index};
    const tri_history history = {r->tokens, length, r->prompt_length};
    tri_chooser *chooser = tri_chooser_of(own->engine);
    const float *hidden;
    TRI_TRY(tri_sequences_advance(own->engine, &segment, 1, &hidden, error));
    TRI_TRY(tri_logits_load(&chooser->logits, hidden, 1, false, error));
    return tri_choose(chooser, 0, r->options, &history, NULL, &r->tokens[length], error);
}

// A long prompt is prefilled one batch a step, so that decoding goes on meanwhile.
static tritium_status write_draft(const tri_draft_request *r, size_t *count, tritium_error *error) {
    tritium_engine *engine = r->sequence->engine->draft;
    TRI_TRY(tri_chooser_ensure(engine, error));
    if (!r->sequence->draft) TRI_TRY(tritium_sequence_create(engine, &r->sequence->draft, error));
    tritium_sequence *own = r->sequence->draft;
    const size_t shared = tri_common_prefix(own->tokens, own->length, r->tokens, r->length - 1);
    const size_t kept = tri_sequence_rewind(own, shared);
    if (kept < r->prompt_length - 1 || r->length - kept > engine->batch) {
        const size_t end = kept < r->prompt_length - 1 ? r->prompt_length - 1 : r->length - 1;
        const size_t batch = tri_min(end - kept, engine->batch);
        TRI_TRY(tritium_sequence_append(own, r->tokens + kept, batch, NULL, 0, error));
    }
    if (r->length - own->length > engine->batch) *count = 0;
    for (size_t i = 0; i < *count; i++) TRI_TRY(guess(own, r, i, error));
    return TRITIUM_OK;
}

tritium_status tri_draft_model_propose(tri_draft_model *drafter, const tri_draft_request *request,
                                       size_t *count, tritium_error *error) {
    learn(drafter, request->tokens, request->length);
    *count = choose_length(drafter, request);
    if (*count == 0) return TRITIUM_OK;
    const tritium_status status = write_draft(request, count, error);
    if (status == TRITIUM_OK) {
        drafter->first = request->length;
        drafter->count = *count;
        memcpy(drafter->guesses, request->tokens + request->length,
               *count * sizeof *request->tokens);
        return TRITIUM_OK;
    }
    *count = 0;
    if (status != TRITIUM_OUT_OF_MEMORY) {
        tri_error_prefix(error, "the draft model");
        return status;
    }
    // Drafts only save time, so the reply goes on without them, and frees their caches for others.
    drafter->resume_at = SIZE_MAX;
    tritium_sequence_destroy(request->sequence->draft);
    request->sequence->draft = NULL;
    return TRITIUM_OK;
}
