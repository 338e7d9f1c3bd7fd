// Refuses each allocation in turn while sequences share, copy and evict KV pages and recurrent
// states. A call that fails is made again, and must then give the usual bits: so a failure may not
// leave a cache half changed.
#include <string.h>

#include "exact/made_model.h"
#include "exact/runs.h"
#include "faults/sweep.h"

enum { VOCABULARY = 67, SEQUENCES = 3, LONG_PROMPT = TRI_SPAN + 12, SHARED = 80, REPLY = 12 };

static tritium_model *attending, *recurrent;

// They have their first SHARED tokens in common.
static tritium_token first_prompt[LONG_PROMPT], second_prompt[LONG_PROMPT];

static int make_models(void **state) {
    (void)state;
    attending = make_model(recipe_named("narrow"));
    recurrent = make_model(recipe_named("hybrid"));
    attending->defaults = recurrent->defaults = tri_defaults_standard();
    draw_tokens(attending, 1, first_prompt, LONG_PROMPT);
    draw_tokens(attending, 2, second_prompt, LONG_PROMPT);
    memcpy(second_prompt, first_prompt, SHARED * sizeof *first_prompt);
    return 0;
}

static int free_models(void **state) {
    (void)state;
    free_made_model(attending);
    free_made_model(recurrent);
    return 0;
}

// ---- An engine with a few sequences ----

typedef struct rig {
    tritium_status (*use)(const struct rig *r, uint64_t *digest, tritium_error *error);
    const tritium_model *model, *draft_model;
    size_t pages, states; // the budget, in blocks; none if both are 0
    uint32_t threads;
    const tritium_engine *threads_from;

    tritium_engine *engine;
    tritium_sequence *sequences[SEQUENCES];
} rig;

static tritium_status open_rig(rig *r, tritium_error *error) {
    const tritium_engine_options options = {.size = sizeof options,
                                            .threads = r->threads,
                                            .batch = 64,
                                            .draft_model = r->draft_model,
                                            .threads_from = r->threads_from};
    TRI_TRY(tritium_engine_create(r->model, &options, &r->engine, error));
    const size_t *bytes = r->engine->blocks.block_bytes;
    tri_engine_set_budget(r->engine,
                          r->pages * bytes[TRI_KV_PAGE] + r->states * bytes[TRI_RECURRENT_STATE]);
    if (r->draft_model) r->engine->draft->token_bytes = r->engine->token_bytes / 10; // worth asking
    for (size_t i = 0; i < SEQUENCES; i++)
        TRI_TRY(tritium_sequence_create(r->engine, &r->sequences[i], error));
    return TRITIUM_OK;
}

// The sweep would miss bytes that stay counted against the budget after their block is freed.
static tritium_status close_rig(rig *r, tritium_status status, tritium_error *error) {
    for (size_t i = 0; i < SEQUENCES; i++) tritium_sequence_destroy(r->sequences[i]);
    for (tritium_engine *engine = r->engine; engine; engine = engine->draft) {
        tri_block_pool_free(&engine->blocks);
        if (engine->blocks.used > 0)
            status = TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "the pool still counts a block");
    }
    tritium_engine_destroy(r->engine);
    return status;
}

static tritium_status with_rig(const void *context, uint64_t *digest, tritium_error *error) {
    rig r = *(const rig *)context;
    tritium_status status = open_rig(&r, error);
    if (status == TRITIUM_OK) status = r.use(&r, digest, error);
    return close_rig(&r, status, error);
}

// ---- Calls that change `*digest` only when they succeed ----

#define TRY_TWICE(call)                                         \
    do {                                                        \
        tritium_status status_ = (call);                        \
        if (status_ == TRITIUM_OUT_OF_MEMORY) status_ = (call); \
        TRI_TRY(status_);                                       \
    } while (0)

static tritium_status append(tritium_sequence *sequence, const tritium_token *tokens, size_t count,
                             uint64_t *digest, tritium_error *error) {
    float logits[VOCABULARY];
    TRI_TRY(tritium_sequence_append(sequence, tokens, count, logits, 1, error));
    digest_add(digest, logits, sizeof logits);
    return TRITIUM_OK;
}

// The most that any one reply has reported, which shows that a job does what it is meant to.
static struct { uint64_t cached, accepted; } most;

static tritium_status reply(tritium_sequence *sequence, const tritium_token *prompt, size_t count,
                            uint64_t *digest, tritium_error *error) {
    tritium_generation_options options = TRITIUM_INIT(tritium_generation_options);
    tritium_generation_defaults(attending, &options);
    options.max_tokens = REPLY;
    options.temperature = 4; // so that the context offers next to no drafts
    options.logprobs = true;
    tritium_generation *generation;
    TRI_TRY(tritium_generation_start(sequence, prompt, count, &options, &generation, error));
    uint64_t own = *digest;
    const tritium_piece *piece;
    tritium_status status;
    while ((status = tritium_generation_next(generation, &piece, error)) == TRITIUM_OK && piece)
        digest_add(&own, &piece->logprob, sizeof piece->logprob);
    tritium_generation_report report = TRITIUM_INIT(tritium_generation_report);
    tritium_generation_describe(generation, &report);
    most.cached = tri_max(most.cached, report.cached_tokens);
    most.accepted = tri_max(most.accepted, report.accepted);
    tritium_generation_destroy(generation);
    if (status == TRITIUM_OK) *digest = own;
    return status;
}

// ---- KV pages ----

// With a budget of three pages.
static tritium_status share_pages(const rig *r, uint64_t *digest, tritium_error *error) {
    tritium_sequence *source = r->sequences[0], *whole = r->sequences[1], *part = r->sequences[2];
    TRY_TWICE(append(source, first_prompt, LONG_PROMPT, digest, error));
    TRY_TWICE(tritium_sequence_copy(whole, source, LONG_PROMPT, error));
    TRY_TWICE(append(whole, second_prompt, 3, digest, error)); // copies the second page
    TRY_TWICE(tritium_sequence_copy(part, source, SHARED, error));
    if (append(part, second_prompt, 3, digest, error) != TRITIUM_OUT_OF_MEMORY)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "a fourth page was given");
    tritium_sequence_truncate(whole, 0);
    TRY_TWICE(append(part, second_prompt, 3, digest, error)); // copies the first
    TRY_TWICE(append(source, first_prompt, 1, digest, error));
    return TRITIUM_OK;
}

static void pages_under_a_tight_budget(void **state) {
    (void)state;
    assert_survives("shared pages", with_rig,
                    &(rig){share_pages, attending, .pages = 3, .threads = 1});
}

// ---- Snapshots ----

static tritium_status use_snapshots(const rig *r, uint64_t *digest, tritium_error *error) {
    tritium_sequence *chat = r->sequences[0], *branch = r->sequences[1];
    TRY_TWICE(reply(chat, first_prompt, SHARED + 20, digest, error));
    TRY_TWICE(reply(chat, second_prompt, SHARED + 30, digest, error)); // a snapshot where they part
    TRY_TWICE(tritium_sequence_copy(branch, chat, SHARED + 30, error));
    TRY_TWICE(append(branch, first_prompt, 2, digest, error));
    tritium_sequence_truncate(branch, 20); // before every snapshot, so it is prefilled again
    TRY_TWICE(append(branch, second_prompt, 2, digest, error));
    tritium_sequence_truncate(branch, 0);
    TRY_TWICE(reply(chat, first_prompt, SHARED + 30, digest, error));
    return TRITIUM_OK;
}

static void snapshots(void **state) {
    (void)state;
    most.cached = 0;
    assert_survives("snapshots", with_rig, &(rig){use_snapshots, recurrent, .threads = 1});
    assert_in_range(most.cached, SHARED, LONG_PROMPT);
}

static void snapshots_that_are_evicted(void **state) {
    (void)state;
    assert_survives("evicted snapshots", with_rig,
                    &(rig){use_snapshots, recurrent, .pages = 2, .states = 3, .threads = 1});
}

// ---- Draft models ----

// The reply crosses into a second page.
static tritium_status use_drafts(const rig *r, uint64_t *digest, tritium_error *error) {
    TRY_TWICE(reply(r->sequences[0], first_prompt, TRI_SPAN - REPLY / 2, digest, error));
    TRY_TWICE(reply(r->sequences[0], second_prompt, SHARED + 5, digest, error));
    return TRITIUM_OK;
}

static void draft_models(void **state) {
    (void)state;
    const tritium_model *const models[] = {attending, recurrent};
    for (size_t i = 0; i < TRI_COUNT(models); i++) {
        most.accepted = 0;
        assert_survives(
            "a draft model", with_rig,
            &(rig){use_drafts, models[i], models[i], .pages = 4, .states = 4, .threads = 1});
        assert_in_range(most.accepted, REPLY / 3, REPLY);
    }
}

// ---- Several models ----

// They share threads, and the engine that started those is destroyed first.
static tritium_status use_several(const void *context, uint64_t *digest, tritium_error *error) {
    (void)context;
    rig rigs[] = {{.model = attending, .threads = 2},
                  {.model = recurrent},
                  {.model = attending, .draft_model = recurrent}};
    tritium_status status = TRITIUM_OK;
    for (size_t i = 0; i < TRI_COUNT(rigs) && status == TRITIUM_OK; i++) {
        rigs[i].threads_from = rigs[0].engine;
        status = open_rig(&rigs[i], error);
    }
    for (size_t i = 0; i < TRI_COUNT(rigs); i++) {
        if (status == TRITIUM_OK)
            status = reply(rigs[i].sequences[0], first_prompt, 20, digest, error);
        status = close_rig(&rigs[i], status, error);
    }
    return status;
}

static void several_models(void **state) {
    (void)state;
    assert_survives("three engines", use_several, NULL);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_under_a_tight_budget),
        cmocka_unit_test(snapshots),
        cmocka_unit_test(snapshots_that_are_evicted),
        cmocka_unit_test(draft_models),
        cmocka_unit_test(several_models),
    };
    choose_tests(argc, argv);
    return cmocka_run_group_tests(tests, make_models, free_models);
}
