// Conversions to and from GGUF and W2A8 report their progress, and stop when told to.
#include <stdio.h>
#include <string.h>

#include "os/file.h"
#include "support/check.h"

#define SCRATCH "interchange_progress."

typedef struct watch {
    size_t calls, cancel_at;
    char stage[64];
    uint64_t done, total;
    bool disorderly;
} watch;

static bool observe(void *context, const char *stage, uint64_t done, uint64_t total) {
    watch *w = context;
    if (strcmp(stage, w->stage) == 0) w->disorderly |= done < w->done || total != w->total;
    w->disorderly |= done > total;
    snprintf(w->stage, sizeof w->stage, "%s", stage);
    w->done = done;
    w->total = total;
    return ++w->calls != w->cancel_at;
}

static void check_path(const char *source, const char *format, const char *destination) {
    watch w = {.cancel_at = 10};
    const tritium_convert_options options = {.size = sizeof options,
                                             .format = format,
                                             .no_screen = true,
                                             .threads = 1,
                                             .progress = observe,
                                             .context = &w};
    remove(destination);
    assert_int_equal(tritium_convert(source, destination, &options, NULL), TRITIUM_CANCELLED);
    assert_int_equal(w.calls, w.cancel_at);
    assert_int_equal(tri_file_stat(destination).kind, TRI_MISSING);

    w = (watch){0};
    assert_ok(tritium_convert(source, destination, &options, &test_error));
    assert_false(w.disorderly);
    assert_true(w.calls > 28); // the tiny model's projections
    assert_int_equal(w.done, w.total);
}

static void there_and_back(void **state) {
    check_path(TEST_DATA "/tiny/packed", *state, SCRATCH "there");
    check_path(SCRATCH "there", "trit", SCRATCH "back");
    remove(SCRATCH "there");
    remove(SCRATCH "back");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        {.name = "gguf", .test_func = there_and_back, .initial_state = "gguf"},
        {.name = "w2a8", .test_func = there_and_back, .initial_state = "w2a8"},
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
