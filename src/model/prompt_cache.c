// Prompt caches: when a file is worth reading or writing, and which recurrent states it keeps.
#include <string.h>

#include "base/error.h"
#include "model/model.h"
#include "model/prompt_file.h"

// ---- Loading ----

// How many of the file's first `count` tokens would not have to be computed again.
static size_t file_reach(const tri_prompt_file *file, const tritium_engine *engine, size_t count) {
    if (!tri_is_recurrent(engine)) return count;
    size_t reach = 0;
    for (size_t i = 0; i < file->state_count; i++)
        if (file->states[i].state.applied <= count)
            reach = tri_min(tri_state_length(&file->states[i].state), count);
    return reach;
}

static tritium_status load(const tri_prompt_file *file, tritium_sequence *sequence,
                           const tritium_token *wanted, size_t count, tritium_error *error) {
    count = tri_min(count, sequence->engine->context_length);
    const size_t offered = tri_common_prefix(file->tokens, file->count, wanted, count);
    const size_t held = tri_common_prefix(sequence->tokens, sequence->length, wanted, count);
    // Tokens without a state are worth having too: they show where this prompt branches off.
    if (offered <= held &&
        file_reach(file, sequence->engine, offered) <= tri_sequence_reach(sequence, held))
        return TRITIUM_OK;
    tritium_sequence_truncate(sequence, 0);
    return tri_prompt_file_read(file, offered, sequence, error);
}

tritium_status tritium_prompt_cache_load(tritium_sequence *sequence, const char *path,
                                         const tritium_token *prompt, size_t count,
                                         tritium_error *error) {
    if (!sequence || !path || (!prompt && count)) return TRI_GIVEN_NULL(error, __func__);
    sequence->has_prompt_cache = true;
    tri_prompt_file file;
    TRI_TRY(tri_prompt_file_open(sequence->engine, path, &file, error));
    // A prompt's last token is computed again for its logits, so a state beyond it is of no use.
    const tritium_status status = count ? load(&file, sequence, prompt, count - 1, error)
                                        : load(&file, sequence, file.tokens, file.count, error);
    tri_prompt_file_close(&file);
    return status;
}

// ---- Choosing states ----

// Sorted by length. No state is made redundant by another.
typedef struct candidates {
    tri_saved_state states[TRI_PROMPT_FILE_STATES + TRI_MAX_SNAPSHOTS + 1];
    size_t count;
} candidates;

static bool covers(const tri_state *a, const tri_state *b) {
    return a->applied <= b->applied && tri_state_length(a) >= tri_state_length(b);
}

static size_t length_at(const candidates *c, size_t index) {
    return tri_state_length(&c->states[index].state);
}

static void drop(candidates *c, size_t index) {
    memmove(c->states + index, c->states + index + 1, (--c->count - index) * sizeof *c->states);
}

static void consider(candidates *c, tri_saved_state offered) {
    for (size_t i = c->count; i-- > 0;) {
        if (covers(&c->states[i].state, &offered.state)) return;
        if (covers(&offered.state, &c->states[i].state)) drop(c, i);
    }
    size_t at = c->count++;
    for (; at > 0 && length_at(c, at - 1) > tri_state_length(&offered.state); at--)
        c->states[at] = c->states[at - 1];
    c->states[at] = offered;
}

// Offers a state of the engine's, cut back to the first `reach` tokens.
static void consider_block(candidates *c, tri_state state, size_t reach) {
    if (reach == 0 || state.applied > reach) return;
    state.pending = reach - state.applied;
    consider(c, (tri_saved_state){.state = state});
}

// Keeps the last state, and drops those others that save the least prefill.
static void thin_out(candidates *c) {
    while (c->count > TRI_PROMPT_FILE_STATES) {
        size_t least = 0, least_saving = length_at(c, 0);
        for (size_t i = 1; i + 1 < c->count; i++) {
            const size_t saving = length_at(c, i) - length_at(c, i - 1);
            if (saving >= least_saving) continue;
            least = i;
            least_saving = saving;
        }
        drop(c, least);
    }
}

// The old file's states are added first, so they are kept in place of the engine's copies.
static void choose_states(candidates *c, const tri_prompt_file *old, size_t shared,
                          const tritium_sequence *sequence, size_t count) {
    const tri_snapshots *snapshots = &sequence->engine->snapshots;
    for (size_t i = 0; i < old->state_count; i++)
        if (tri_state_length(&old->states[i].state) <= shared) consider(c, old->states[i]);
    for (const tri_snapshot *s = snapshots->entries; s < snapshots->entries + snapshots->count; s++)
        consider_block(c, s->state, tri_snapshot_reach(s, sequence->tokens, count));
    consider_block(c, sequence->state, tri_min(tri_state_length(&sequence->state), count));
    thin_out(c);
}

// ---- Saving ----

tritium_status tritium_prompt_cache_save(const tritium_sequence *sequence, const char *path,
                                         size_t count, tritium_error *error) {
    if (!sequence || !path) return TRI_GIVEN_NULL(error, __func__);
    if (count > sequence->length)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "cannot save %zu tokens of a sequence of %zu",
                        count, sequence->length);
    // A version 1 model is identified by its bytes, which must be those that the sequence came
    // from.
    TRI_TRY(tri_watch_check(sequence->engine->model->watch, error));
    tri_prompt_file old;
    tritium_status status = tri_prompt_file_open(sequence->engine, path, &old, error);
    if (status != TRITIUM_OK && status != TRITIUM_BAD_FILE) return status;

    const size_t shared = tri_common_prefix(old.tokens, old.count, sequence->tokens, count);
    candidates chosen = {0};
    choose_states(&chosen, &old, shared, sequence, count);
    bool has_changed = !old.mapping.size || shared < count;
    for (size_t i = 0; i < chosen.count; i++) has_changed |= !chosen.states[i].packed;
    if (has_changed)
        return tri_prompt_file_write(path, sequence, count, chosen.states, chosen.count, &old,
                                     error);
    tri_prompt_file_close(&old);
    return TRITIUM_OK;
}
