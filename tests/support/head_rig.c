#include "support/head_rig.h"

#include <stdlib.h>

#include "base/memory.h"
#include "support/check.h"

void head_rig_open(head_rig *rig, tri_dense head, size_t threads) {
    *rig =
        (head_rig){.config = {.vocab = head.rows, .hidden = head.cols}, .weights.head.dense = head};
    tritium_engine *engine = &rig->engine;
    *engine = (tritium_engine){
        .config = &rig->config, .weights = &rig->weights, .batch = 1, .use_screen = true};
    assert_ok(tri_kernels_find(NULL, &engine->kernels, &test_error));
    assert_ok(tri_pool_create(threads, &engine->pool, &test_error));
    const tri_backend_setup setup = {.max_tokens = 1,
                                     .kernels = engine->kernels,
                                     .pool = engine->pool,
                                     .profile = &engine->profile};
    assert_ok(tri_backend_create(NULL, &setup, &engine->backend, &test_error));

    const tri_head_source source = tri_head_source_of(&head);
    tri_screen_builder *builder;
    assert_ok(tri_screen_builder_create(&source, engine->pool, &builder, &test_error));
    for (tri_screen_part part = 0; part < TRI_SCREEN_PARTS; part++) {
        const tri_screen_tensor tensor = tri_screen_describe(part, head.rows, head.cols);
        rig->parts[part] = tri_alloc_aligned(tensor.rows, tensor.row_bytes);
        assert_non_null(rig->parts[part]);
        const size_t half = tensor.rows / 2; // out of order, as a writer is free to ask
        tri_screen_builder_emit(builder, part, half, tensor.rows - half,
                                (char *)rig->parts[part] + half * tensor.row_bytes);
        tri_screen_builder_emit(builder, part, 0, half, rig->parts[part]);
    }
    tri_screen_builder_destroy(builder);
    assert_ok(tri_screen_bind((const void *const *)rig->parts, head.rows, head.cols,
                              &rig->weights.screen, &test_error));
    assert_ok(tri_chooser_ensure(engine, &test_error));
    rig->chooser = tri_chooser_of(engine);
}

void head_rig_close(head_rig *rig) {
    tri_free_aligned(rig->engine.chooser);
    rig->engine.backend->destroy(rig->engine.backend);
    tri_pool_destroy(rig->engine.pool);
    for (size_t part = 0; part < TRI_SCREEN_PARTS; part++) tri_free_aligned(rig->parts[part]);
}

tritium_generation_options plain_sampling(void) {
    return (tritium_generation_options){.size = sizeof(tritium_generation_options),
                                        .max_tokens = TRITIUM_UNLIMITED,
                                        .repeat_penalty = 1,
                                        .repeat_window = 64,
                                        .temperature = 1,
                                        .top_p = 1};
}
