// How the `amx` set treats the system and its caller; and that the model faults where it should.
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel/kernel.h"
#include "model.h"
#include "support/check.h"

tritium_status __real_tri_kernels_find(const char *name, const tri_kernels **kernels,
                                       tritium_error *error);

// Tiles 0 and 1 have 3 rows and tile 2 has 2, all of 8 bytes: so 0 += 1 * 2 is a product.
static const uint8_t SMALL[64] = {1, [16] = 8, [18] = 8, [20] = 8, [48] = 3, 3, 2};

// A child loads SMALL with one byte changed, and multiplies.
static void assert_faults(size_t byte, uint8_t value, int left, const char *cause) {
    int messages[2];
    assert_int_equal(pipe(messages), 0);
    const pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        dup2(messages[1], STDERR_FILENO);
        uint8_t config[sizeof SMALL];
        memcpy(config, SMALL, sizeof config);
        config[byte] = value;
        model_load_config(config);
        model_multiply(0, left, 2);
        _exit(0);
    }
    close(messages[1]);
    char message[128] = "";
    assert_true(read(messages[0], message, sizeof message - 1) > 0);
    close(messages[0]);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    if (!strstr(message, cause)) fail_msg("expected \"%s\", not \"%s\"", cause, message);
}

// This comes first, since permission lasts.
static void the_system_is_asked_only_for_amx_by_name(void **state) {
    (void)state;
    const tri_kernels *set;
    assert_ok(__real_tri_kernels_find(NULL, &set, &test_error));
    assert_string_not_equal(set->name, "amx");
    bool available;
    for (size_t i = 0; tritium_kernel_name(i, &available); i++) continue;
    assert_int_equal(model_requests, 0);

    model_answer = ENOSPC;
    assert_fails(tri_kernels_find("amx", &set, &test_error), TRITIUM_UNSUPPORTED, "signal stack");
    model_answer = EPERM;
    assert_fails(tri_kernels_find("amx", &set, &test_error), TRITIUM_UNSUPPORTED,
                 "kernel \"amx\": the system refused AMX (Operation not permitted)");
    assert_faults(0, 1, 1, "has not asked");

    model_answer = 0;
    assert_ok(tri_kernels_find("amx", &set, &test_error));
    assert_int_equal(model_requests, 3);
}

static void the_model_refuses_what_the_processor_would(void **state) {
    (void)state;
    assert_faults(0, 0, 1, "not configured");
    assert_faults(0, 2, 1, "palette");
    assert_faults(2, 1, 1, "reserved");
    assert_faults(32, 4, 1, "reserved");
    assert_faults(56, 1, 1, "reserved");
    assert_faults(16, 68, 1, "too large");
    assert_faults(48, 17, 1, "too large");
    assert_faults(51, 1, 1, "only rows");
    assert_faults(16, 6, 1, "whole words");
    assert_faults(0, 1, 3, "no such tile");
    assert_faults(0, 1, 0, "twice");
    assert_faults(49, 2, 1, "do not agree");
    assert_faults(20, 4, 1, "do not agree");
    assert_faults(50, 1, 1, "do not agree");
}

// Nine tokens of ones against one row of ones.
static void multiply_on_tiles(void) {
    enum { TOKENS = 9, COLS = TRI_BEAT_COLS };
    static _Alignas(TRI_CACHE_LINE) int8_t arranged[1 << 15], scratch[TRI_TERNARY_SCRATCH];
    int8_t codes[TOKENS * COLS];
    memset(codes, 1, sizeof codes);
    const tri_kernels *set;
    assert_ok(tri_kernels_find("amx", &set, &test_error));
    const tri_ternary_kernel *kernel = tri_ternary_kernel_for(set, 0, TOKENS);
    kernel->arrange(&(tri_arrange_task){
        .codes = codes, .stride = COLS, .tokens = TOKENS, .cols = COLS, .arranged = arranged});
    int32_t sums[TOKENS] = {0};
    kernel->multiply(&(tri_ternary_task){.beats = &(tri_beat){.pos = UINT64_MAX},
                                         .rows = 1,
                                         .cols = COLS,
                                         .arranged = arranged,
                                         .tokens = TOKENS,
                                         .sums = sums,
                                         .out_stride = 1,
                                         .scratch = scratch});
    assert_int_equal(sums[TOKENS - 1], COLS);
}

static void the_tiles_are_left_as_they_were_found(void **state) {
    (void)state;
    static const uint8_t RELEASED[sizeof SMALL];
    const uint8_t *const before[] = {SMALL, RELEASED};
    for (size_t i = 0; i < TRI_COUNT(before); i++) {
        model_load_config(before[i]);
        multiply_on_tiles();
        uint8_t after[sizeof SMALL];
        model_store_config(after);
        assert_memory_equal(after, before[i], sizeof after);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_system_is_asked_only_for_amx_by_name),
        cmocka_unit_test(the_model_refuses_what_the_processor_would),
        cmocka_unit_test(the_tiles_are_left_as_they_were_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
