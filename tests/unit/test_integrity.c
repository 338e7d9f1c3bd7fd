// A source that changes under a conversion is an error, and what a file's record spares.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/string.h"
#include "convert/synth.h"
#include "model/integrity.h"
#include "os/clock.h"
#include "support/check.h"

#define SCRATCH "integrity-scratch"
#define SOURCE SCRATCH "/source"
#define OUTPUT SCRATCH "/output"

static int remove_scratch(void **state) {
    (void)state;
    return tri_file_remove(SCRATCH, NULL) == TRITIUM_OK ? 0 : -1;
}

static void copy_folder(const char *from) {
    tri_listing listing;
    assert_ok(tri_folder_make(SOURCE, &test_error));
    assert_ok(tri_folder_list(from, &listing, &test_error));
    for (size_t i = 0; i < listing.count; i++) {
        char *original = tri_format("%s/%s", from, listing.names[i]);
        char *copy = tri_format(SOURCE "/%s", listing.names[i]);
        tri_buffer bytes = {0};
        assert_ok(tri_file_read(original, SIZE_MAX, &bytes, &test_error));
        assert_ok(tri_file_write(copy, bytes.data, bytes.size, &test_error));
        tri_buffer_free(&bytes);
        free(copy);
        free(original);
    }
    tri_listing_free(&listing);
}

static void fill(const char *path, size_t offset, int byte, size_t count) {
    FILE *file = fopen(path, "r+b");
    assert_non_null(file);
    assert_int_equal(fseek(file, (long)offset, SEEK_SET), 0);
    for (size_t i = 0; i < count; i++) fputc(byte, file);
    assert_int_equal(fclose(file), 0);
}

// ---- Conversions

static void cut_short(const char *path) {
    assert_int_equal(truncate(path, 0), 0);
}

// Keeps the size, and leaves valid weights in every format.
static void overwrite(const char *path) {
    tri_sleep(0.02); // a file's times move with the system's tick
    fill(path, (size_t)tri_file_stat(path).size - 64, 0x55, 16);
}

typedef struct scenario {
    const char *folder; // copied to SOURCE; NULL to write the tiny model in `from` there
    const char *from, *to;
    const char *victim;
    void (*change)(const char *path);
    bool at_the_end; // when everything has been read, and not at the first report
} scenario;

static bool change_source(void *context, const char *stage, uint64_t done, uint64_t total) {
    scenario *s = context;
    const bool is_writing = strcmp(stage, "converting") == 0 || strcmp(stage, "writing") == 0;
    if (s->change && (!s->at_the_end || (is_writing && done == total))) {
        s->change(s->victim);
        s->change = NULL;
    }
    return true;
}

static void check_scenario(scenario s) {
    tritium_convert_options options = {
        .size = sizeof options, .format = s.from, .no_screen = true, .threads = 2};
    assert_ok(tri_file_remove(SCRATCH, &test_error));
    assert_ok(tri_folder_make(SCRATCH, &test_error));
    if (s.folder)
        copy_folder(s.folder);
    else
        assert_ok(tritium_convert(TEST_DATA "/tiny/packed", SOURCE, &options, &test_error));

    options.format = s.to;
    options.no_screen = false;
    options.catch_sigbus = s.change == cut_short;
    options.progress = change_source;
    options.context = &s;
    assert_fails(tritium_convert(SOURCE, OUTPUT, &options, &test_error), TRITIUM_IO_ERROR,
                 " changed while ");
    assert_true(check_error_says(strrchr(s.victim, '/') + 1));
    assert_int_equal(tri_file_stat(OUTPUT).kind, TRI_MISSING);
    assert_int_equal(tri_file_stat(OUTPUT ".partial").kind, TRI_MISSING);
}

static void a_source_that_changes_leaves_no_output(void **state) {
    (void)state;
    static const scenario SCENARIOS[] = {
        {.from = "trit", .to = "trit", .victim = SOURCE},
        {.from = "gguf", .to = "w2a8", .victim = SOURCE},
        {.from = "w2a8", .to = "gguf", .victim = SOURCE},
        {.folder = TEST_DATA "/tiny/packed", .victim = SOURCE "/model.safetensors"},
        {.folder = TEST_DATA "/grouped/unpacked", .victim = SOURCE "/config.json"},
        {.folder = TEST_DATA "/grouped/split", .victim = SOURCE "/model-00002-of-00002.gguf"}};
    // cmocka has a handler of its own during each test, so only one test can rely on the library's.
    for (size_t i = 0; i < 4 * TRI_COUNT(SCENARIOS); i++) {
        scenario s = SCENARIOS[i / 4];
        s.change = i % 2 ? overwrite : cut_short;
        s.at_the_end = i / 2 % 2;
        check_scenario(s);
    }
}

// ---- Records

// Makes every weight both +1 and -1.
static void break_the_beats(const char *path) {
    tri_trit file;
    assert_ok(tri_trit_open(path, false, &file, &test_error));
    for (const tri_tensor *t = file.tensors; t < file.tensors + file.tensor_count; t++)
        if (t->dtype == TRI_DTYPE_TERNARY)
            fill(path, (size_t)((const uint8_t *)t->data - file.data), 0xFF, t->size);
    tri_trit_close(&file);
}

// The logits mean nothing, but a sanitizer would see a kernel stray outside its memory.
static void run_every_kernel(const tritium_model *model) {
    static const tritium_token TOKENS[32] = {0};
    static const size_t BATCHES[] = {32, 4, 1};
    const char *name;
    for (size_t i = 0; (name = tritium_kernel_name(i, NULL)); i++) {
        if (!kernel_runs(name)) continue;
        const tritium_engine_options options = {
            .size = sizeof options, .threads = 1, .context_length = 64, .kernel = name};
        tritium_engine *engine;
        tritium_sequence *sequence;
        assert_ok(tritium_engine_create(model, &options, &engine, &test_error));
        assert_ok(tritium_sequence_create(engine, &sequence, &test_error));
        for (size_t b = 0; b < TRI_COUNT(BATCHES); b++)
            assert_ok(tritium_sequence_append(sequence, TOKENS, BATCHES[b], NULL, 0, &test_error));
        tritium_sequence_destroy(sequence);
        tritium_engine_destroy(engine);
    }
}

static void only_a_record_of_the_very_file_spares_its_weights_the_check(void **state) {
    (void)state;
    const tritium_convert_options recorded = {
        .size = sizeof recorded, .threads = 1, .checked_folder = SCRATCH};
    tritium_model_options options = {
        .size = sizeof options, .checked_folder = SCRATCH, .check_all = true};
    tritium_model *model;
    assert_ok(tri_folder_make(SCRATCH, &test_error));
    assert_ok(tri_synth("small", 0, OUTPUT, &recorded, &test_error));
    tri_sleep(0.02);
    break_the_beats(OUTPUT);
    for (int i = 0; i < 2; i++) // a failure leaves no record
        assert_fails(tritium_model_open(OUTPUT, &options, &model, &test_error), TRITIUM_BAD_FILE,
                     "(P1)");

    tri_mark_checked(OUTPUT, SCRATCH); // as if the disk had done the damage
    assert_ok(tritium_model_open(OUTPUT, &options, &model, &test_error));
    run_every_kernel(model);
    tritium_model_close(model);
    options.check_all = false;
    assert_fails(tritium_model_open(OUTPUT, &options, &model, &test_error), TRITIUM_BAD_FILE,
                 "(P1)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_source_that_changes_leaves_no_output, remove_scratch),
        cmocka_unit_test_teardown(only_a_record_of_the_very_file_spares_its_weights_the_check,
                                  remove_scratch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
