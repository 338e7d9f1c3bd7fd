// The backend's use of the driver, watched and made to fail through the stand-in.
#include "backend/multiplier.h"
#include "stand_in.h"
#include "support/check.h"

static const tri_beat BEATS[] = {{.pos = 1, .neg = 2}, {.pos = 6}};
static const tri_ternary MATRIX = {.beats = BEATS, .rows = 2, .cols = 3, .scale = 1, .name = "w"};
static const tri_ternary *const MATRICES[] = {&MATRIX};
static const tri_multiplier_setup SETUP = {
    .matrices = MATRICES, .matrix_count = 1, .max_tokens = 1};
static const int8_t CODES[TRI_BEAT_COLS] = {5, 7, 11};

static tritium_status multiply(tri_multiplier *backend, const tri_ternary *matrix) {
    int32_t sums[2] = {0};
    const tri_codes input = {.values = CODES, .tokens = 1, .stride = sizeof CODES};
    const tritium_status status =
        backend->multiply(backend, &input, &(tri_product){matrix, .sums = sums}, 1, &test_error);
    if (status == TRITIUM_OK) assert_memory_equal(sums, ((int32_t[]){-2, 18}), sizeof sums);
    return status;
}

static void weights_are_uploaded_once(void **state) {
    (void)state;
    stand_in = (stand_in_state){0};
    tri_multiplier *backend;
    assert_ok(tri_cuda_multiplier_create(&SETUP, &backend, &test_error));
    for (int i = 0; i < 3; i++) assert_ok(multiply(backend, &MATRIX));
    assert_int_equal(stand_in.uploaded_bytes, sizeof BEATS + 3 * sizeof CODES);

    const tri_ternary stranger = {.beats = BEATS + 1, .rows = 1, .cols = 3, .name = "other"};
    assert_fails(multiply(backend, &stranger), TRITIUM_BAD_ARGUMENT, "other was not uploaded");
    backend->destroy(backend);
    assert_int_equal(stand_in.held, 0);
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
        {"cuModuleLoadData", TRITIUM_UNSUPPORTED, "load the kernels"},
        {"cuModuleGetFunction", TRITIUM_UNSUPPORTED, "load the kernels"},
        {"cuMemAlloc", TRITIUM_OUT_OF_MEMORY, "allocate GPU memory"},
        {"cuMemcpyHtoD", TRITIUM_IO_ERROR, "copy to the GPU"},
    };
    for (const failure *f = FAILURES; f < FAILURES + TRI_COUNT(FAILURES); f++) {
        stand_in = (stand_in_state){.failing = f->function};
        tri_multiplier *backend;
        assert_fails(tri_cuda_multiplier_create(&SETUP, &backend, &test_error), f->status,
                     f->phrase);
        assert_int_equal(stand_in.held, 0);
    }
}

static void a_failed_product_is_reported(void **state) {
    (void)state;
    static const failure FAILURES[] = {
        {"cuMemAlloc", TRITIUM_OUT_OF_MEMORY, "allocate GPU memory"},
        {"cuMemcpyHtoD", TRITIUM_IO_ERROR, "copy to the GPU"},
        {"cuLaunchKernel", TRITIUM_IO_ERROR, "launch a kernel"},
        {"cuMemcpyDtoH", TRITIUM_IO_ERROR, "finish its work"},
    };
    for (const failure *f = FAILURES; f < FAILURES + TRI_COUNT(FAILURES); f++) {
        stand_in = (stand_in_state){0};
        tri_multiplier *backend;
        assert_ok(tri_cuda_multiplier_create(&SETUP, &backend, &test_error));
        stand_in.failing = f->function;
        assert_fails(multiply(backend, &MATRIX), f->status, f->phrase);
        stand_in.failing = NULL;
        assert_ok(multiply(backend, &MATRIX));
        backend->destroy(backend);
        assert_int_equal(stand_in.held, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_are_uploaded_once),
        cmocka_unit_test(a_failed_start_holds_nothing),
        cmocka_unit_test(a_failed_product_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
