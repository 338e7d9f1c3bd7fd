#include <stdlib.h>

#include "base/memory.h"
#include "cli/bench/measure.h"
#include "model/sequence.h"
#include "os/clock.h"

typedef struct client {
    tritium_sequence *sequence;
    tritium_token *tokens; // the depth, a prompt, the reply, and wrong drafts of the reply
    const tritium_token *reply, *drafts; // among them
} client;

struct bench_runner {
    tritium_engine *engine;
    const bench_plan *plan;
    tri_energy *energy;
    client clients[BENCH_MAX_CLIENTS];
    tritium_generation *generations[BENCH_MAX_CLIENTS]; // one for each client that takes part
    size_t client_count;
    uint64_t streams; // of varied tokens, used so far
    tritium_error *error;
};

// ---- Counting. A test's totals are the engine's counters after it, less those before ----

static void count(const bench_runner *r, size_t clients, int sign, bench_totals *totals) {
    const uint64_t factor = (uint64_t)sign; // -1 wraps around, and so subtracts
    const tri_pool_usage pool = tri_pool_usage_so_far(r->engine->pool);
    totals->seconds += sign * tri_now();
    totals->pool.loops += factor * pool.loops;
    totals->pool.parallel_seconds += sign * pool.parallel_seconds;
    totals->pool.waiting_seconds += sign * pool.waiting_seconds;
    totals->stages.repeated_seconds += sign * r->engine->profile.repeated_seconds;
    totals->stages.relu2_units += factor * r->engine->profile.relu2_units;
    totals->stages.rows_skipped += factor * r->engine->profile.rows_skipped;
    totals->stages.columns_skipped += factor * r->engine->profile.columns_skipped;
    for (size_t stage = 0; stage < TRI_STAGES; stage++) {
        totals->stages.seconds[stage] += sign * r->engine->profile.seconds[stage];
        totals->stages.bytes[stage] += factor * r->engine->profile.bytes[stage];
    }
    for (size_t i = 0; i < clients; i++) {
        tritium_generation_report report = TRITIUM_INIT(tritium_generation_report);
        tritium_generation_describe(r->generations[i], &report);
        totals->drafted += factor * report.drafted;
        totals->accepted += factor * report.accepted;
        const tri_head_counts head = tri_generation_head_counts(r->generations[i]);
        totals->head.positions += factor * head.positions;
        totals->head.rows_refined += factor * head.rows_refined;
        totals->head.rows_exact += factor * head.rows_exact;
    }
}

static bool any_running(const bench_runner *r, size_t clients) {
    for (size_t i = 0; i < clients; i++) {
        tritium_generation_report report = TRITIUM_INIT(tritium_generation_report);
        tritium_generation_describe(r->generations[i], &report);
        if (report.finish == TRITIUM_RUNNING) return true;
    }
    return false;
}

static tritium_status time_to_the_end(bench_runner *r, size_t clients, bench_totals *totals) {
    (void)tri_energy_take(r->energy);
    count(r, clients, -1, totals);
    while (any_running(r, clients)) {
        TRI_TRY(tritium_step(r->generations, clients, r->error));
        totals->passes++;
        totals->joules += tri_energy_take(r->energy);
    }
    count(r, clients, +1, totals);
    return TRITIUM_OK;
}

// ---- The tests ----

static void vary(bench_runner *r, tritium_token *tokens, size_t count) {
    bench_varied_tokens(r->engine->model, ++r->streams, tokens, count);
}

// Truncates to the plan's depth, so that no prompt is ever found in the cache.
static tritium_status start(bench_runner *r, size_t index, size_t prompt, size_t reply,
                            size_t draft) {
    const client *c = &r->clients[index];
    tritium_generation_destroy(r->generations[index]);
    tritium_sequence_truncate(c->sequence, r->plan->depth);
    tritium_generation_options options = r->plan->sampling;
    options.max_tokens = (uint32_t)reply;
    options.draft = (uint32_t)draft;
    options.ignore_eos = true;
    return tritium_generation_start(c->sequence, c->tokens, r->plan->depth + prompt, &options,
                                    &r->generations[index], r->error);
}

static tritium_status time_prompt(bench_runner *r, size_t length, bench_totals *totals) {
    vary(r, r->clients[0].tokens + r->plan->depth, length);
    TRI_TRY(start(r, 0, length, 1, 0));
    totals->tokens += length;
    return time_to_the_end(r, 1, totals);
}

// The real choice is computed, and then replaced: a random model soon repeats itself, which would
// make the screen look better than it is.
static tritium_token scripted_token(void *context, size_t index, tritium_token sampled) {
    (void)sampled;
    const client *c = context;
    return c->reply[index];
}

static size_t scripted_draft(void *context, size_t index, tritium_token *guesses, size_t most) {
    const client *c = context;
    memcpy(guesses, c->drafts + index, most * sizeof *guesses);
    return most;
}

// Goes as far as the first token, which the prompt's pass gives and so is not timed as decoding.
static tritium_status begin_reply(bench_runner *r, bench_test test, size_t index, size_t prompt,
                                  size_t decoded) {
    const size_t length = decoded + 1;
    client *c = &r->clients[index];
    tritium_token *text = c->tokens + r->plan->depth;
    tritium_token *reply = text + BENCH_SHORT_PROMPT;
    tritium_token *wrong = reply + length;
    TRI_TRY(bench_short_prompt(r->engine->model, prompt, text, r->error));
    vary(r, reply, length);
    for (size_t i = 0; i < length; i++) wrong[i] = reply[i] > 0 ? reply[i] - 1 : 1;
    c->reply = reply;
    c->drafts = test == BENCH_DRAFTS_ACCEPTED   ? reply
                : test == BENCH_DRAFTS_REJECTED ? wrong
                                                : NULL;
    TRI_TRY(start(r, index, BENCH_SHORT_PROMPT, length, c->drafts ? r->plan->draft : 0));
    if (c->drafts || !r->plan->own_tokens)
        tri_generation_set_hooks(r->generations[index],
                                 (tri_generation_hooks){.context = c,
                                                        .draft = c->drafts ? scripted_draft : NULL,
                                                        .choose = scripted_token});
    const tritium_piece *first;
    return tritium_generation_next(r->generations[index], &first, r->error);
}

static tritium_status time_replies(bench_runner *r, bench_test test, size_t clients,
                                   size_t first_prompt, size_t decoded, bench_totals *totals) {
    for (size_t i = 0; i < clients; i++)
        TRI_TRY(begin_reply(r, test, i, first_prompt + i, decoded));
    totals->tokens += clients * decoded;
    return time_to_the_end(r, clients, totals);
}

static tritium_status run_once(bench_runner *r, bench_test test, bench_totals *totals) {
    const bench_plan *plan = r->plan;
    if (test == BENCH_PREFILL) return time_prompt(r, plan->prompt_tokens, totals);
    if (test == BENCH_CLIENTS)
        return time_replies(r, test, plan->clients, 0, plan->reply_tokens, totals);
    for (size_t prompt = 0; prompt < plan->prompts; prompt++)
        TRI_TRY(time_replies(r, test, 1, prompt, plan->reply_tokens, totals));
    return TRITIUM_OK;
}

static bool is_planned(const bench_plan *plan, bench_test test) {
    if (test == BENCH_PREFILL) return plan->prompt_tokens > 0;
    if (plan->reply_tokens == 0) return false;
    if (test == BENCH_DECODE) return true;
    return test == BENCH_CLIENTS ? plan->clients > 0 : plan->draft > 0;
}

// Brings the weights' pages and the scratch memory in, and the threads up to speed.
static tritium_status warm_up(bench_runner *r) {
    bench_totals ignored = {0};
    if (r->plan->reply_tokens)
        return time_replies(r, BENCH_DECODE, 1, 0, tri_min(r->plan->reply_tokens, 4), &ignored);
    return time_prompt(r, tri_min(r->plan->prompt_tokens, BENCH_SHORT_PROMPT), &ignored);
}

// ---- Setting up ----

// Every client has the same tokens for its depth, and only the first computes them.
static tritium_status add_client(bench_runner *r) {
    const bench_plan *plan = r->plan;
    client *c = &r->clients[r->client_count++];
    const size_t after_depth =
        tri_max(plan->prompt_tokens, BENCH_SHORT_PROMPT + 2 * (plan->reply_tokens + 1));
    c->tokens = tri_alloc(plan->depth + after_depth, sizeof *c->tokens);
    if (!c->tokens) return TRI_NO_MEMORY(r->error, "the benchmark's tokens");
    bench_varied_tokens(r->engine->model, 0, c->tokens, plan->depth);
    TRI_TRY(tritium_sequence_create(r->engine, &c->sequence, r->error));
    if (plan->depth == 0) return TRITIUM_OK;
    if (c != r->clients)
        return tritium_sequence_copy(c->sequence, r->clients[0].sequence, plan->depth, r->error);
    return tritium_sequence_append(c->sequence, c->tokens, plan->depth, NULL, 0, r->error);
}

// For the tokens that were held, not for the pages that held them. The clients share the depth's
// full pages.
static uint64_t kv_cache_bytes(const bench_runner *r) {
    const bench_plan *plan = r->plan;
    const size_t reply = plan->reply_tokens ? BENCH_SHORT_PROMPT + plan->reply_tokens : 0;
    const uint64_t tokens = plan->depth + tri_max(plan->prompt_tokens, reply) +
                            (r->client_count - 1) * (reply ? plan->depth % TRI_SPAN + reply : 0);
    return tokens * tri_kv_position_bytes(&r->engine->kv_shape);
}

tritium_status bench_runner_create(tritium_engine *engine, const bench_plan *plan,
                                   tri_energy *energy, bench_runner **runner,
                                   tritium_error *error) {
    bench_runner *r = *runner = tri_alloc(1, sizeof *r);
    if (!r) return TRI_NO_MEMORY(error, "the benchmark");
    *r = (bench_runner){.engine = engine, .plan = plan, .energy = energy, .error = error};
    if (plan->prompt_tokens + plan->reply_tokens == 0) return TRITIUM_OK;
    const size_t clients = is_planned(plan, BENCH_CLIENTS) ? plan->clients : 1;
    while (r->client_count < clients) TRI_TRY(add_client(r));
    return warm_up(r);
}

void bench_runner_destroy(bench_runner *r) {
    if (!r) return;
    for (size_t i = 0; i < r->client_count; i++) {
        tritium_generation_destroy(r->generations[i]);
        tritium_sequence_destroy(r->clients[i].sequence);
        free(r->clients[i].tokens);
    }
    free(r);
}

tritium_status bench_run_tests(bench_runner *r, bench_result *result) {
    for (bench_test test = 0; test < BENCH_TESTS; test++) {
        if (!is_planned(r->plan, test)) continue;
        bench_totals *totals = &result->tests[test];
        const uint64_t tokens = totals->tokens;
        const double seconds = totals->seconds;
        TRI_TRY(run_once(r, test, totals));
        bench_add_sample(&totals->tokens_per_second,
                         (double)(totals->tokens - tokens) / (totals->seconds - seconds));
    }
    if (r->client_count > 0) result->kv_cache_bytes = kv_cache_bytes(r);
    return TRITIUM_OK;
}
