// What src/os promises on every system. tests/full/windows.sh runs this under Wine too.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/string.h"
#include "os/clock.h"
#include "os/entropy.h"
#include "os/file.h"
#include "os/mapping.h"
#include "os/path.h"
#include "os/thread.h"
#include "support/check.h"

static char *root, *path;

static int make_root(void **state) {
    (void)state;
    root = tri_format("os τρία 三 𝟛 %" PRIx64, tri_entropy());
    path = tri_path_join(root, "модель.bin");
    return tri_folder_make(root, NULL) == TRITIUM_OK ? 0 : -1;
}

static int remove_root(void **state) {
    (void)state;
    tri_file_remove(root, NULL);
    const bool gone = tri_file_stat(root).kind == TRI_MISSING;
    free(path);
    free(root);
    return gone ? 0 : -1;
}

static void put(const char *name, const char *text) {
    assert_ok(tri_file_write(name, text, strlen(text), &test_error));
}

static void assert_holds(const char *name, const char *text) {
    tri_buffer contents = {0};
    assert_ok(tri_file_read(name, 100, &contents, &test_error));
    assert_string_equal(contents.data, text);
    tri_buffer_free(&contents);
}

static void assert_only_entry(const char *folder, const char *name) {
    tri_listing listing;
    assert_ok(tri_folder_list(folder, &listing, &test_error));
    assert_int_equal(listing.count, 1);
    assert_string_equal(listing.names[0], name);
    tri_listing_free(&listing);
}

static void bytes_and_names_come_back_unchanged(void **state) {
    (void)state;
    put(path, "a\nb\r\n\032c");
    assert_holds(path, "a\nb\r\n\032c");
    assert_only_entry(root, tri_path_name(path));
    const tri_file_info info = tri_file_stat(path);
    assert_true(info.kind == TRI_REGULAR && info.size == 7);
    assert_in_range(info.modified_ns / 1000000000, 1600000000, 4000000000); // 2020 to 2096

    char *resolved;
    assert_ok(tri_path_resolve(path, &resolved, &test_error));
    assert_true(strlen(resolved) > strlen(path));
    assert_true(tri_file_same(resolved, path) && !tri_file_same(root, path));
    free(resolved);
    put(path, "");
    assert_holds(path, "");
}

static void a_path_may_be_long(void **state) {
    (void)state;
    char *folder = tri_format("%s/%0150d/%0150d/%0150d/", root, 1, 2, 3);
    char *first = tri_path_join(folder, "first"), *second = tri_path_join(folder, "second");
    assert_ok(tri_folder_make(folder, &test_error));
    assert_ok(tri_folder_make(folder, &test_error));
    put(first, "new");
    put(second, "old");
    assert_ok(tri_file_rename(first, second, &test_error));
    assert_holds(second, "new");
    assert_only_entry(folder, "second");
    free(second);
    free(first);
    free(folder);
}

static void a_file_appears_whole_or_not_at_all(void **state) {
    (void)state;
    char *partial = tri_format("%s.partial", path);
    put(path, "old");
    tri_output *output, *rival;
    for (int kept = 0; kept <= 1; kept++) {
        put(partial, "what a killed writer left");
        assert_ok(tri_output_open(path, &output, &test_error));
        assert_ok(tri_output_write(output, "nxw", 3, &test_error));
        assert_ok(tri_output_patch(output, 1, "e", 1, &test_error));
        assert_fails(tri_output_open(path, &rival, &test_error), TRITIUM_IO_ERROR, "already being");
        assert_holds(path, "old");
        const tritium_status status = kept ? TRITIUM_OK : TRITIUM_CANCELLED;
        assert_int_equal(tri_output_close(output, status, &test_error), status);
        assert_holds(path, kept ? "new" : "old");
        assert_only_entry(root, tri_path_name(path));
    }
    free(partial);
}

// Some of Windows' file systems refuse the replacement.
static void replacing_a_file_leaves_its_mapping_alone(void **state) {
    (void)state;
    put(path, "old");
    tri_mapping mapping;
    assert_ok(tri_mapping_open(path, &mapping, &test_error));
    const bool replaced = tri_file_write(path, "new", 3, &test_error) == TRITIUM_OK;
    assert_true(replaced || check_error_says("close the programs that have it open"));
    tri_mapping_release(mapping.data, mapping.size);
    assert_memory_equal(mapping.data, "old", 3);
    tri_mapping_close(&mapping);
    assert_holds(path, replaced ? "new" : "old");
    assert_only_entry(root, tri_path_name(path));
}

static void failures_name_the_path_and_the_cause(void **state) {
    (void)state;
    tri_mapping mapping;
    assert_fails(tri_mapping_open(path, &mapping, &test_error), TRITIUM_IO_ERROR, "No such file");
    assert_true(check_error_says(path));
    assert_fails(tri_mapping_open(root, &mapping, &test_error), TRITIUM_IO_ERROR, "is a folder");
    assert_ok(tri_file_remove(path, &test_error));
    put(path, "a file");
    assert_fails(tri_folder_make(path, &test_error), TRITIUM_IO_ERROR, "exists");
}

static void take_lock(void *taken) {
    tri_lock *lock;
    if (tri_lock_acquire(path, true, &lock, NULL) == TRITIUM_OK) tri_event_raise(taken);
    tri_lock_release(lock);
}

static void a_lock_is_waited_for(void **state) {
    (void)state;
    tri_event *taken = tri_event_create();
    tri_lock *lock;
    tri_thread *thread;
    assert_ok(tri_lock_acquire(path, false, &lock, &test_error));
    assert_ok(tri_thread_start(take_lock, taken, &thread, &test_error));
    const double start = tri_now();
    assert_false(tri_event_wait(taken, 0.05));
    assert_true(tri_now() - start > 0.049);
    tri_lock_release(lock);
    assert_true(tri_event_wait(taken, INFINITY));
    tri_thread_join(thread);
    assert_false(tri_event_wait(taken, 0));
    tri_event_destroy(taken);
    assert_int_equal(tri_file_stat(path).kind, TRI_MISSING);
}

#define IN_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_ROOT(bytes_and_names_come_back_unchanged),
        IN_ROOT(a_path_may_be_long),
        IN_ROOT(a_file_appears_whole_or_not_at_all),
        IN_ROOT(replacing_a_file_leaves_its_mapping_alone),
        IN_ROOT(failures_name_the_path_and_the_cause),
        IN_ROOT(a_lock_is_waited_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
