#include "model/workspace.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "model/attention.h"
#include "model/rope.h"

// Every array here holds 4-byte numbers, or is sized as if it did.
static void *rows_of(size_t rows, size_t width, bool *complete) {
    void *memory = tri_alloc_aligned(rows, width * sizeof(float));
    if (!memory) *complete = false;
    return memory;
}

static bool allocate(tri_workspace *w, const tritium_engine *engine) {
    const tri_config *config = engine->config;
    const size_t batch = engine->batch;
    const size_t query_width = config->heads * config->head_dim;
    const size_t widest = tri_max(tri_max(config->hidden, config->ffn), query_width);
    const size_t padded = tri_round_up(widest, TRI_BEAT_COLS);
    w->spare_width = 2 * padded;

    w->places = tri_alloc(batch, sizeof *w->places);
    w->attention = tri_attention_create(engine);
    bool complete = w->places && w->attention;
    w->rotations = rows_of(batch, config->head_dim, &complete);
    w->x = rows_of(batch, config->hidden, &complete);
    w->queries = rows_of(batch, query_width, &complete);
    w->attended = rows_of(batch, query_width, &complete);
    w->gated = rows_of(batch, config->ffn, &complete);
    w->codes = rows_of(batch, padded / sizeof(float), &complete);
    w->steps = rows_of(batch, 1, &complete);
    for (size_t i = 0; i < TRI_MAX_PRODUCTS; i++) {
        w->projected[i].sums = rows_of(batch, widest, &complete);
        w->projected[i].scales = rows_of(batch, 1, &complete);
    }
    w->frequencies = rows_of(1, config->head_dim / 2, &complete);
    w->spare_rows = rows_of(tri_pool_threads(engine->pool), w->spare_width, &complete);
    return complete;
}

tritium_status tri_workspace_create(const tritium_engine *engine, tri_workspace **workspace,
                                    tritium_error *error) {
    tri_workspace *w = tri_alloc(1, sizeof *w);
    if (!w || !allocate(w, engine)) {
        tri_workspace_destroy(w);
        return TRI_FAIL(error, TRITIUM_OUT_OF_MEMORY,
                        "out of memory for a batch of %zu tokens in a context of %zu; make one of "
                        "them smaller",
                        engine->batch, engine->context_length);
    }
    tri_rope_frequencies(&engine->config->rope, w->frequencies);
    *workspace = w;
    return TRITIUM_OK;
}

void tri_workspace_destroy(tri_workspace *w) {
    if (!w) return;
    void *const arrays[] = {w->rotations, w->x,     w->queries,     w->attended,  w->gated,
                            w->codes,     w->steps, w->frequencies, w->spare_rows};
    for (size_t i = 0; i < TRI_COUNT(arrays); i++) tri_free_aligned(arrays[i]);
    for (size_t i = 0; i < TRI_MAX_PRODUCTS; i++) {
        tri_free_aligned(w->projected[i].sums);
        tri_free_aligned(w->projected[i].scales);
    }
    tri_attention_destroy(w->attention);
    free(w->places);
    free(w);
}

tritium_status tri_workspace_check(const tri_workspace *workspace, tritium_error *error) {
    if (!workspace->overflowed) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_OVERFLOW,
                    "an activation is not finite in layer %zu; the model's weights or scales are "
                    "damaged, so check the file with `tritium verify`",
                    workspace->layer);
}
