#include "generate/logits.h"

#include <math.h>

#include "base/error.h"
#include "generate/noise.h"
#include "os/clock.h"

enum { CHUNK = TRI_SCREEN_MAX_REFINED }; // tokens in one task

// Where a ceiling comes from: the screen's stage 0 or 1, or the head.
enum { COARSE, FINE, EXACT };

// What one task found; its tokens are in its own part of `found`.
struct tri_chunk_counts {
    uint32_t found, refined;
};

static size_t chunk_count(const tri_logits *logits) {
    return tri_ceil_div(logits->vocab, CHUNK);
}

static size_t thread_count(const tri_logits *logits) {
    return tri_pool_threads(logits->engine->pool);
}

void tri_logits_init(tri_logits *logits, tritium_engine *engine, tri_layout *layout) {
    const size_t vocab = engine->config->vocab;
    *logits = (tri_logits){.engine = engine, .vocab = vocab};
    logits->values = tri_layout_array(layout, vocab, TRI_MAX_POSITIONS * sizeof *logits->values);
    logits->ceilings = tri_layout_array(layout, vocab, sizeof *logits->ceilings);
    logits->precision = tri_layout_array(layout, vocab, sizeof *logits->precision);
    logits->listed = tri_layout_array(layout, vocab, sizeof *logits->listed);
    logits->top_lists = tri_layout_array(layout, thread_count(logits), sizeof *logits->top_lists);
    logits->found = tri_layout_array(layout, vocab, sizeof *logits->found);
    logits->chunk_counts =
        tri_layout_array(layout, chunk_count(logits), sizeof *logits->chunk_counts);
    logits->requested = tri_layout_array(layout, vocab, sizeof *logits->requested);
    logits->fetched = tri_layout_array(layout, vocab, sizeof *logits->fetched);
    if (engine->use_screen)
        tri_screen_scanner_init(&logits->scanner, &engine->weights->screen, engine->kernels,
                                engine->pool, layout);
}

// A row's codes, and the numbers read with them.
static size_t stage_row_bytes(const tri_logits *logits, size_t stage) {
    return tri_screen_row_bytes(logits->engine->config->hidden, tri_screen_bits(stage)) +
           (TRI_SCREEN_STAGE_STATS + 1) * sizeof(float);
}

double tri_logits_cost(const tri_logits *logits) {
    if (!logits->screened) return 1;
    const tri_dense *head = &logits->engine->weights->head.dense;
    const uint64_t row_bytes = head->cols * tri_float_size(head->type);
    const uint64_t bytes = logits->vocab * stage_row_bytes(logits, 0) +
                           logits->counts.rows_refined * stage_row_bytes(logits, 1) +
                           logits->counts.rows_exact * row_bytes;
    return (double)bytes / (double)(logits->vocab * row_bytes);
}

static void for_each_chunk(tri_logits *logits, tri_task_fn *task, void *context) {
    const double start = tri_now();
    tri_pool_run(logits->engine->pool, chunk_count(logits), task, context);
    logits->engine->profile.seconds[TRI_STAGE_HEAD] += tri_now() - start;
}

tritium_status tri_logits_load(tri_logits *logits, const float *hidden, size_t count, bool in_full,
                               tritium_error *error) {
    tritium_engine *engine = logits->engine;
    const double start = tri_now();
    logits->hidden = hidden;
    logits->sharing_stage_1 = 0;
    logits->counts = (tri_head_counts){0};
    logits->screened = engine->use_screen && !in_full &&
                       tri_screen_scan(&logits->scanner, hidden, count, logits->values);
    if (!logits->screened) return tri_head_logits(engine, hidden, count, logits->values, error);
    engine->profile.seconds[TRI_STAGE_HEAD] += tri_now() - start;
    engine->profile.bytes[TRI_STAGE_HEAD] += logits->vocab * stage_row_bytes(logits, 0);
    return TRITIUM_OK;
}

// ---- Opening a position ----

static float *open_values(const tri_logits *logits) {
    return logits->values + logits->position * logits->vocab;
}

// Where many rows survive stage 0, one more scan is quicker than fetching them for each position.
// The count for the position that was open last serves as the estimate.
static void consider_refining_all(tri_logits *logits, size_t position) {
    tri_screen_scanner *scanner = &logits->scanner;
    if (!logits->screened || logits->sharing_stage_1 ||
        !tri_screen_refining_all_pays(scanner, position, logits->counts.rows_refined))
        return;
    const double start = tri_now();
    tri_screen_refine_all(scanner, position, logits->values);
    logits->sharing_stage_1 = scanner->query_count - position;
    logits->engine->profile.seconds[TRI_STAGE_HEAD] += tri_now() - start;
    logits->engine->profile.bytes[TRI_STAGE_HEAD] += logits->vocab * stage_row_bytes(logits, 1);
}

typedef struct opening {
    tri_logits *logits;
    const uint64_t *mask;
} opening;

static void open_chunk(void *context, size_t chunk, size_t worker) {
    const opening *job = context;
    const tri_logits *logits = job->logits;
    const size_t first = chunk * CHUNK;
    const size_t end = tri_min(first + CHUNK, logits->vocab);
    const float *values = open_values(logits);
    float *ceilings = logits->ceilings;

    const int stage = logits->sharing_stage_1 ? FINE : COARSE;
    memset(logits->precision + first, logits->screened ? stage : EXACT, end - first);
    if (logits->screened) {
        const tri_screen screen = *logits->scanner.screen;
        const tri_screen_query query = logits->scanner.queries[logits->position];
        for (size_t row = first; row < end; row++)
            ceilings[row] = values[row] + tri_screen_margin(&screen, &query, (size_t)stage, row);
    } else {
        memcpy(ceilings + first, values + first, (end - first) * sizeof *values);
    }
    if (job->mask)
        for (size_t row = first; row < end; row++)
            if (!(job->mask[row / 64] >> row % 64 & 1)) ceilings[row] = -INFINITY;

    tri_top_list *top = &logits->top_lists[worker];
    for (size_t row = first; row < end; row++)
        if (values[row] >= top->threshold && ceilings[row] > -INFINITY)
            tri_top_list_offer(top, (tritium_token_value){(tritium_token)row, values[row]});
}

void tri_logits_open(tri_logits *logits, size_t position, const uint64_t *mask, size_t top_count) {
    consider_refining_all(logits, position);
    logits->position = position;
    logits->listed_count = 0;
    logits->requested_count = 0;
    logits->counts = (tri_head_counts){1, 0, logits->screened ? 0 : logits->vocab};
    if (logits->sharing_stage_1)
        logits->counts.rows_refined = logits->vocab / logits->sharing_stage_1;

    tri_top_list *top = logits->top_lists;
    const size_t threads = thread_count(logits);
    for (size_t worker = 0; worker < threads; worker++) tri_top_list_reset(&top[worker], top_count);
    for_each_chunk(logits, open_chunk, &(opening){logits, mask});
    for (size_t worker = 1; worker < threads; worker++) tri_top_list_merge(top, &top[worker]);
    for (size_t i = 0; i < top->count; i++) tri_logits_request(logits, top->entries[i].token);
}

// ---- Exact rows ----

void tri_logits_request(tri_logits *logits, tritium_token token) {
    if (logits->precision[token] == EXACT || logits->ceilings[token] == -INFINITY) return;
    logits->precision[token] = EXACT;
    logits->requested[logits->requested_count++] = (uint32_t)token;
}

tritium_status tri_logits_fetch(tri_logits *logits, tritium_error *error) {
    const size_t count = logits->requested_count;
    if (count == 0) return TRITIUM_OK;
    logits->requested_count = 0;
    logits->counts.rows_exact += count;
    const float *hidden = logits->hidden + logits->position * logits->engine->config->hidden;
    TRI_TRY(
        tri_head_rows(logits->engine, hidden, logits->requested, count, logits->fetched, error));
    for (size_t i = 0; i < count; i++) {
        const uint32_t row = logits->requested[i];
        if (logits->fetched[i] > logits->ceilings[row])
            return tri_screen_damaged("row", row, error);
        logits->ceilings[row] = logits->fetched[i];
    }
    return TRITIUM_OK;
}

// ---- Listing ----

static void list_token(tri_logits *logits, tritium_token token) {
    if (logits->ceilings[token] == -INFINITY) return;
    logits->listed[logits->listed_count++] = (tritium_token_value){token, logits->ceilings[token]};
    logits->ceilings[token] = -INFINITY;
}

void tri_logits_list_top(tri_logits *logits) {
    for (size_t i = 0; i < logits->top_lists->count; i++)
        list_token(logits, logits->top_lists->entries[i].token);
    tri_rank(logits->listed, logits->listed_count);
}

// The filters in this part have no branches, because a CPU cannot predict which tokens pass.
static size_t keep_needed(const tri_need *need, const float *ceilings, uint32_t *rows,
                          size_t count) {
    const bool by_score = need->score < INFINITY;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t row = rows[i];
        const float ceiling = ceilings[row];
        bool needed = ceiling >= need->level;
        if (by_score) {
            const double score =
                ceiling / need->temperature + tri_noise_ceiling(need->noise_key, row);
            needed |= (unsigned)(ceiling >= need->floor) & (unsigned)(score >= need->score);
        }
        rows[kept] = row;
        kept += needed;
    }
    return kept;
}

// Lowers the coarse ceilings among `rows` with the screen's second stage. Returns how many.
static size_t refine(const tri_logits *logits, const uint32_t *rows, size_t count) {
    uint32_t coarse[CHUNK];
    size_t coarse_count = 0;
    for (size_t i = 0; i < count; i++)
        if (logits->precision[rows[i]] == COARSE) coarse[coarse_count++] = rows[i];
    if (coarse_count == 0) return 0;
    float *values = open_values(logits);
    const tri_screen_query *query = &logits->scanner.queries[logits->position];
    tri_screen_refine(&logits->scanner, logits->position, coarse, coarse_count, values);
    for (size_t i = 0; i < coarse_count; i++) {
        const uint32_t row = coarse[i];
        logits->ceilings[row] =
            values[row] + tri_screen_margin(logits->scanner.screen, query, 1, row);
        logits->precision[row] = FINE;
    }
    return coarse_count;
}

typedef struct search {
    const tri_logits *logits;
    const tri_need *need;
} search;

static void search_chunk(void *context, size_t chunk, size_t worker) {
    (void)worker;
    const search *job = context;
    const tri_logits *logits = job->logits;
    const tri_need need = *job->need;
    const float lowest = need.score < INFINITY ? fminf(need.level, need.floor) : need.level;
    const size_t end = tri_min((chunk + 1) * CHUNK, logits->vocab);
    const float *ceilings = logits->ceilings;
    uint32_t *rows = logits->found + chunk * CHUNK;

    size_t count = 0;
    for (size_t row = chunk * CHUNK; row < end; row++) {
        rows[count] = (uint32_t)row;
        count += ceilings[row] >= lowest;
    }
    count = keep_needed(&need, ceilings, rows, count);
    const size_t refined = refine(logits, rows, count);
    if (refined > 0) count = keep_needed(&need, ceilings, rows, count);
    logits->chunk_counts[chunk] = (struct tri_chunk_counts){(uint32_t)count, (uint32_t)refined};
}

tritium_status tri_logits_list(tri_logits *logits, const tri_need *need, tritium_error *error) {
    for_each_chunk(logits, search_chunk, &(search){logits, need});
    uint32_t *found = logits->found;
    size_t count = 0;
    size_t refined = 0;
    for (size_t chunk = 0; chunk < chunk_count(logits); chunk++) {
        memmove(found + count, found + chunk * CHUNK,
                logits->chunk_counts[chunk].found * sizeof *found);
        count += logits->chunk_counts[chunk].found;
        refined += logits->chunk_counts[chunk].refined;
    }
    logits->counts.rows_refined += refined;
    logits->engine->profile.bytes[TRI_STAGE_HEAD] += refined * stage_row_bytes(logits, 1);

    for (size_t i = 0; i < count; i++) tri_logits_request(logits, (tritium_token)found[i]);
    TRI_TRY(tri_logits_fetch(logits, error));
    count = keep_needed(need, logits->ceilings, found, count);
    for (size_t i = 0; i < count; i++) list_token(logits, (tritium_token)found[i]);
    if (count > 0) tri_rank(logits->listed, logits->listed_count);
    return TRITIUM_OK;
}
