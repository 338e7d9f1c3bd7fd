#include <math.h>

#include "base/buffer.h"
#include "cli/bench/measure.h"
#include "os/clock.h"

// Which size of chunk reads fastest depends on the machine, so each pass tries them all.
static const size_t CHUNK_SIZES[] = {256 << 10, 4 << 20};

typedef struct chunk {
    const uint8_t *bytes;
    size_t size;
} chunk;

typedef struct reading {
    const tri_kernels *kernels;
    size_t chunk_size;
    tri_buffer chunks;
    uint64_t size;
} reading;

static void add_bytes(reading *r, const void *bytes, size_t size) {
    size -= size % TRI_CACHE_LINE;
    r->size += size;
    for (size_t at = 0; at < size; at += r->chunk_size) {
        const chunk next = {(const uint8_t *)bytes + at, tri_min(r->chunk_size, size - at)};
        tri_buffer_append(&r->chunks, &next, sizeof next);
    }
}

static void add_projection(reading *r, const tri_projection *projection) {
    const tri_ternary *matrix = &projection->ternary;
    if (!tri_is_ternary(projection))
        add_bytes(r, projection->dense.values, tri_projection_bytes(projection));
    add_bytes(r, matrix->beats, tri_beat_bytes(matrix));
    add_bytes(r, matrix->scales, tri_scale_bytes(matrix));
}

// What a token reads of the weights if it skips no zeros. The roofline is the rate of an unbroken
// read, and decoding is compared with it by the bytes that it really read.
static void add_weights(reading *r, const tritium_engine *engine) {
    const tri_config *config = engine->config;
    for (size_t i = 0; i < config->layers; i++) {
        tri_named_projection all[TRI_MAX_LAYER_PROJECTIONS];
        const size_t count = tri_layer_projections(&engine->weights->layers[i], all);
        for (size_t j = 0; j < count; j++) add_projection(r, all[j].projection);
    }
    if (engine->use_screen)
        add_bytes(r, engine->weights->screen.stages[0].codes,
                  config->vocab * tri_screen_row_bytes(config->hidden, tri_screen_bits(0)));
    else
        add_projection(r, &engine->weights->head);
}

static void read_chunk(void *context, size_t item, size_t worker) {
    (void)worker;
    const reading *r = context;
    const chunk *next = (const chunk *)(const void *)r->chunks.data + item;
    r->kernels->stream(next->bytes, next->size);
}

static tritium_status time_reading(const tritium_engine *engine, reading *r, double *gb_s,
                                   tritium_error *error) {
    // The fastest kernel, whichever the engine was told to use.
    TRI_TRY(tri_kernels_find(NULL, &r->kernels, error));
    add_weights(r, engine);
    if (r->chunks.failed) return TRI_NO_MEMORY(error, "the roofline");
    const double start = tri_now();
    tri_pool_run(engine->pool, r->chunks.size / sizeof(chunk), read_chunk, r);
    *gb_s = fmax(*gb_s, (double)r->size / (tri_now() - start) / 1e9);
    return TRITIUM_OK;
}

static tritium_status device_roofline(tri_backend *backend, bench_result *result,
                                      tritium_error *error) {
    double seconds;
    TRI_TRY(backend->time_reading(backend, &result->roofline_bytes, &seconds, error));
    bench_add_sample(&result->roofline_gb_s, (double)result->roofline_bytes / seconds / 1e9);
    return TRITIUM_OK;
}

tritium_status bench_roofline(const tritium_engine *engine, bench_result *result,
                              tritium_error *error) {
    if (engine->backend->time_reading) return device_roofline(engine->backend, result, error);
    double best = 0;
    for (size_t i = 0; i < TRI_COUNT(CHUNK_SIZES); i++) {
        reading r = {.chunk_size = CHUNK_SIZES[i]};
        const tritium_status status = time_reading(engine, &r, &best, error);
        tri_buffer_free(&r.chunks);
        TRI_TRY(status);
        result->roofline_bytes = r.size;
    }
    bench_add_sample(&result->roofline_gb_s, best);
    return TRITIUM_OK;
}
