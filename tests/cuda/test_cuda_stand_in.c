// What only the stand-in can show: the backend's use of the driver, the driver's failures, and
// that the stand-in itself catches faults.
#include <stdlib.h>

#include "backend/cuda/state.h"
#include "cuda/stand_in/stand_in.h"
#include "cuda/twins.h"
#include "model/sequence.h"

enum { MIB = 1 << 20 };

static tritium_model *hybrid;
static const tritium_token TOKENS[TRI_SPAN] = {3, 4, 5};
static const tritium_engine_options OPTIONS = {
    .size = sizeof OPTIONS, .threads = 1, .batch = 16, .backend = "cuda"};

static int reset(void **state) {
    (void)state;
    stand_in = (stand_in_state){0};
    return 0;
}

static int holds_nothing(void **state) {
    (void)state;
    return stand_in.held != 0;
}

// ---- The use of the driver ----

static void a_token_is_one_graph_and_one_copy_each_way(void **state) {
    (void)state;
    twins t = twins_open(hybrid, NULL, NULL);
    assert_pass(&t, {TRI_SPAN - 4, 1, 0});
    for (size_t i = 0; i < 8; i++) {
        const stand_in_state before = stand_in;
        assert_pass(&t, {1, 1, 0});
        assert_int_equal(stand_in.graph_launches - before.graph_launches, 1);
        assert_int_equal(stand_in.kernel_launches, before.kernel_launches);
        assert_int_equal(stand_in.uploads - before.uploads, 1);
        assert_int_equal(stand_in.downloads - before.downloads, 1);
        assert_int_equal(stand_in.waits - before.waits, 1);
        assert_in_range(stand_in.uploaded_bytes - before.uploaded_bytes, 1, 512);
        assert_int_equal(stand_in.downloaded_bytes - before.downloaded_bytes,
                         256 + (hybrid->config.hidden + hybrid->config.vocab) * sizeof(float));
    }
    assert_int_equal(stand_in.graphs_made, 2); // for one span, and for two
    assert_pass(&t, {0}, {1, 1, 0});
    assert_int_equal(stand_in.graphs_made, 2); // any sequence uses them
    twins_close(&t);
}

static void old_graphs_make_way(void **state) {
    (void)state;
    tritium_model *model = make_model(recipe_named("narrow"));
    twins t = twins_open(model, NULL, NULL);
    for (size_t round = 0; round < 3; round++)
        for (size_t count = 1; count <= 16; count++) assert_pass(&t, {count, count, 0});
    const size_t made = stand_in.graphs_made;
    assert_true(made > 32);
    assert_pass(&t, {0}, {1, 1, 0});
    assert_int_equal(stand_in.graphs_made, made + 1);
    twins_close(&t);
    free_made_model(model);
}

static void a_device_is_chosen_by_number(void **state) {
    (void)state;
    tritium_engine_options options = OPTIONS;
    options.device = 1;
    options.draft_model = hybrid;
    tritium_engine *engine;
    assert_ok(tritium_engine_create(hybrid, &options, &engine, &test_error));
    tritium_engine_destroy(engine);
    assert_int_equal(stand_in.opened[0], 0);
    assert_int_equal(stand_in.opened[1], 2);

    options.device = 2;
    assert_fails(tritium_engine_create(hybrid, &options, &engine, &test_error),
                 TRITIUM_BAD_ARGUMENT, "no GPU 2: the driver shows 2");
    options.backend = NULL;
    assert_fails(tritium_engine_create(hybrid, &options, &engine, &test_error),
                 TRITIUM_BAD_ARGUMENT, "only backend \"cuda\"");
}

static void turing_gives_the_same_bits(void **state) {
    (void)state;
    stand_in.turing = true;
    twins t = twins_open(hybrid, NULL, NULL);
    assert_pass(&t, {40, 10, 0});
    twins_close(&t);
}

// ---- Failures ----

static void a_model_that_does_not_fit_gives_both_sizes(void **state) {
    (void)state;
    tritium_model *model = open_checkpoint(TEST_DATA "/bonsai/qwen35/Q2_0.gguf");
    tritium_engine *engine;
    stand_in.memory = 2 * MIB;
    assert_fails(tritium_engine_create(model, &OPTIONS, &engine, &test_error),
                 TRITIUM_OUT_OF_MEMORY,
                 "needs 3 MiB for the model's weights, and has 2 MiB free of 2");
    tritium_model_close(model);
}

static void a_full_gpu_drops_snapshots_and_then_refuses(void **state) {
    (void)state;
    tritium_sequence *sequence = open_run(hybrid, &OPTIONS);
    const tritium_engine *engine = sequence->engine;
    assert_ok(tritium_sequence_append(sequence, TOKENS, 20, NULL, 0, &test_error));
    assert_int_equal(engine->snapshots.count, 1);
    stand_in.memory = 100 * MIB;
    assert_ok(tritium_sequence_append(sequence, TOKENS, 1, NULL, 0, &test_error));
    assert_int_equal(engine->snapshots.count, 0);
    assert_fails(tritium_sequence_append(sequence, TOKENS, TRI_SPAN, NULL, 0, &test_error),
                 TRITIUM_OUT_OF_MEMORY, "no room for the keys and values");
    assert_true(check_error_says("needs 129 MiB for a block") && check_error_says("99 MiB free"));
    assert_int_equal(sequence->length, 21);
    close_run(sequence);
}

// With these heads, attention's scratch passes 128 MiB at the 33rd page.
static void full_caches_leave_room_for_attention(void **state) {
    (void)state;
    recipe r = *gpu_recipe_named("many heads to a key");
    r.config.layers = r.config.kv_heads = 1;
    r.config.heads = 72;
    r.config.head_dim = TRI_MAX_HEAD_DIM;
    r.config.context = 64 * TRI_SPAN;
    tritium_model *model = make_model(&r);
    stand_in.memory = 240 * MIB;
    tritium_sequence *sequence = open_run(model, &OPTIONS);
    size_t end = 0;
    while (end < r.config.context &&
           tri_kv_cache_reserve(&sequence->kv, end, end + TRI_SPAN, &test_error) == TRITIUM_OK)
        end += TRI_SPAN;
    assert_true(end >= 32 * TRI_SPAN);

    tri_backend *backend = sequence->engine->backend;
    const tri_pass_segment step = {TOKENS, 16, 16, end - 16, .kv = &sequence->kv};
    stand_in.memory -= 100 * MIB; // as if graphs had taken it
    backend->begin(backend, &step, 1);
    assert_int_equal(tri_cuda_of(backend)->failure.status, TRITIUM_OK);
    close_run(sequence);
    free_made_model(model);
}

static void an_old_driver_is_named(void **state) {
    (void)state;
    tri_cuda_device *device;
    stand_in.old_driver = true;
    assert_fails(tri_cuda_open(0, &device, &test_error), TRITIUM_UNSUPPORTED,
                 "driver supports only 10.2; upgrade it");
    stand_in.old_driver = false;
    stand_in.failing = "cuModuleLoadData";
    assert_fails(tri_cuda_open(0, &device, &test_error), TRITIUM_UNSUPPORTED, "load the kernels");
    assert_false(check_error_says("upgrade"));
}

typedef struct failure {
    const char *function;
    tritium_status status;
    const char *phrase;
} failure;

static void a_failed_start_holds_nothing(void **state) {
    (void)state;
    static const failure FAILURES[] = {
        {"cuInit", TRITIUM_UNSUPPORTED, "find a GPU: no device"},
        {"cuDevicePrimaryCtxRetain", TRITIUM_UNSUPPORTED, "open the GPU"},
        {"cuStreamCreate", TRITIUM_OUT_OF_MEMORY, "open the GPU"},
        {"cuModuleLoadData", TRITIUM_UNSUPPORTED, "load the kernels"},
        {"cuModuleGetFunction", TRITIUM_UNSUPPORTED, "load the kernels"},
        {"cuMemAlloc", TRITIUM_OUT_OF_MEMORY, "the model's weights"},
        {"cuMemAllocHost", TRITIUM_OUT_OF_MEMORY, "page-locked"},
        {"cuMemcpyHtoDAsync", TRITIUM_IO_ERROR, "copy to the GPU"},
        {"cuMemsetD8Async", TRITIUM_IO_ERROR, "clear GPU memory"},
        {"cuStreamSynchronize", TRITIUM_IO_ERROR, "finish its work"},
    };
    for (const failure *f = FAILURES; f < FAILURES + TRI_COUNT(FAILURES); f++) {
        stand_in.failing = f->function;
        tritium_engine *engine;
        assert_fails(tritium_engine_create(hybrid, &OPTIONS, &engine, &test_error), f->status,
                     f->phrase);
        assert_int_equal(stand_in.held, 0);
    }
}

// The failing pass has a shared page to copy first.
static void a_failed_pass_is_reported_and_leaves_no_trace(void **state) {
    (void)state;
    static const failure FAILURES[] = {
        {"cuMemAlloc", TRITIUM_OUT_OF_MEMORY, "no room"},
        {"cuMemcpyDtoDAsync", TRITIUM_IO_ERROR, "copy within the GPU"},
        {"cuMemcpyHtoDAsync", TRITIUM_IO_ERROR, "copy to the GPU"},
        {"cuLaunchKernel", TRITIUM_IO_ERROR, "launch a kernel"},
        {"cuGraphCreate", TRITIUM_OUT_OF_MEMORY, "make a graph"},
        {"cuGraphAddKernelNode", TRITIUM_IO_ERROR, "make a graph"},
        {"cuGraphInstantiateWithFlags", TRITIUM_OUT_OF_MEMORY, "make a graph"},
        {"cuGraphLaunch", TRITIUM_IO_ERROR, "launch a graph"},
        {"cuMemcpyDtoHAsync", TRITIUM_IO_ERROR, "copy from the GPU"},
        {"cuStreamSynchronize", TRITIUM_IO_ERROR, "finish its work"},
    };
    float *logits = new_logits(hybrid, 1);
    for (const failure *f = FAILURES; f < FAILURES + TRI_COUNT(FAILURES); f++) {
        twins t = twins_open(hybrid, NULL, NULL);
        assert_pass(&t, {2, 0, 0});
        twins_copy(&t, 1, 0, 2);
        stand_in.failing = f->function;
        const size_t count = strcmp(f->function, "cuLaunchKernel") == 0 ? 2 : 1; // and so no graph
        assert_fails(
            tritium_sequence_append(t.sequences[ON_GPU][0], TOKENS, count, logits, 1, &test_error),
            f->status, f->phrase);
        stand_in.failing = NULL;
        assert_pass(&t, {1, 1, 0}, {1, 1, 0});
        twins_close(&t);
    }
    free(logits);
}

// ---- The stand-in as a judge ----

static bool gives_the_cpus_logits(const tritium_model *model, const char *numerics) {
    twins t = twins_open(model, numerics, NULL);
    const bool agree = twins_agree(&t, (const turn[TWIN_SEQUENCES]){{1, 1, 0}}) &&
                       twins_agree(&t, (const turn[TWIN_SEQUENCES]){{18, 2, 2}});
    twins_close(&t);
    return agree;
}

// Between them, these two models need every barrier.
static bool passes_in_every_order(const tritium_model *wide, const tritium_model *rotated) {
    for (stand_in.order = STAND_IN_FORWARD; stand_in.order <= STAND_IN_SHUFFLED; stand_in.order++)
        if (!gives_the_cpus_logits(wide, "intmlp") || !gives_the_cpus_logits(wide, "folded") ||
            !gives_the_cpus_logits(rotated, NULL))
            return false;
    return true;
}

static void any_missing_barrier_is_caught(void **state) {
    (void)state;
    recipe r = *gpu_recipe_named("rotations across warps");
    r.config.hidden = r.config.ffn = r.config.head_dim = r.config.hadamard_block = 512;
    r.config.delta.value_heads = 4;
    tritium_model *wide = make_model(gpu_recipe_named("rows of two stretches"));
    tritium_model *rotated = make_model(&r);
    assert_true(passes_in_every_order(wide, rotated));
    assert_true(stand_in_barrier_count > 0);
    size_t unnoticed = 0;
    for (unsigned barrier = 1; barrier <= stand_in_barrier_count; barrier++) {
        stand_in.missing_barrier = barrier;
        stand_in.missed_site = "a site that was never reached";
        if (!passes_in_every_order(wide, rotated)) continue;
        print_error("nothing changes without the barrier at %s\n", stand_in.missed_site);
        unnoticed++;
    }
    assert_int_equal(unnoticed, 0);
    free_made_model(wide);
    free_made_model(rotated);
}

static void a_stale_graph_is_caught(void **state) {
    (void)state;
    stand_in.stale_graphs = true;
    twins t = twins_open(hybrid, NULL, NULL);
    assert_pass(&t, {3, 3, 0});
    assert_pass(&t, {3, 3, 0});
    assert_false(twins_agree(&t, (const turn[TWIN_SEQUENCES]){{2, 2, 0}}));
    twins_close(&t);
}

static tritium_status try_launch(tri_cuda_kernel kernel, tri_cuda_grid grid, const void *argument) {
    tri_cuda_device *device;
    assert_ok(tri_cuda_open(0, &device, &test_error));
    const tri_cuda_launch launch = tri_cuda_launch_of(kernel, grid, argument);
    const tritium_status status =
        tri_cuda_wait(device, tri_cuda_start(device, &launch, 1, &test_error), &test_error);
    tri_cuda_close(device);
    return status;
}

static void bad_launches_are_refused(void **state) {
    (void)state;
    static const struct {
        tri_cuda_grid grid;
        const char *phrase;
    } BAD[] = {{{0, 1, 1, 32, 0}, "empty"},
               {{1, 65536, 1, 32, 0}, "too many blocks"},
               {{1, 1, 1, TRI_CUDA_THREADS + 32, 0}, "too many threads"},
               {{1, 1, 1, 32, (48 << 10) + 1}, "too much shared memory"}};
    tri_cuda_kept_rows nothing = {0};
    assert_ok(try_launch(TRI_CUDA_KEEP_ROWS, (tri_cuda_grid){1, 1, 1, 32, 48 << 10}, &nothing));
    for (size_t i = 0; i < TRI_COUNT(BAD); i++)
        assert_fails(try_launch(TRI_CUDA_KEEP_ROWS, BAD[i].grid, &nothing), TRITIUM_IO_ERROR,
                     BAD[i].phrase);
    nothing.x = &(float){0};
    assert_fails(try_launch(TRI_CUDA_KEEP_ROWS, (tri_cuda_grid){1, 1, 1, 32, 0}, &nothing),
                 TRITIUM_IO_ERROR, "an address of the host");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, reset, holds_nothing)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_token_is_one_graph_and_one_copy_each_way),
        TEST(old_graphs_make_way),
        TEST(a_device_is_chosen_by_number),
        TEST(turing_gives_the_same_bits),
        TEST(a_model_that_does_not_fit_gives_both_sizes),
        TEST(a_full_gpu_drops_snapshots_and_then_refuses),
        TEST(full_caches_leave_room_for_attention),
        TEST(an_old_driver_is_named),
        TEST(a_failed_start_holds_nothing),
        TEST(a_failed_pass_is_reported_and_leaves_no_trace),
        TEST(any_missing_barrier_is_caught),
        TEST(a_stale_graph_is_caught),
        TEST(bad_launches_are_refused),
    };
    choose_tests(argc, argv);
    hybrid = make_model(recipe_named("hybrid"));
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    free_made_model(hybrid);
    return failures;
}
