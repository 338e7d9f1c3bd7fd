// The default thread count's inputs, read from a made-up /proc and /sys.
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "os/cpu.h"
#include "os/file.h"
#include "os/linux/cpu_limits.h"
#include "os/path.h"
#include "support/check.h"

static int make_root(void **state) {
    static char root[32];
    memcpy(root, "limits-XXXXXX", sizeof "limits-XXXXXX");
    *state = mkdtemp(root);
    return *state ? 0 : -1;
}

static int remove_root(void **state) {
    return tri_file_remove(*state, NULL) == TRITIUM_OK ? 0 : -1;
}

static void put(const char *root, const char *name, const char *text) {
    char *path = tri_path_join(root, name);
    char *folder = tri_path_parent(path);
    assert_ok(tri_folder_make(folder, &test_error));
    assert_ok(tri_file_write(path, text, strlen(text), &test_error));
    free(folder);
    free(path);
}

static void join_version_2(const char *root, const char *groups) {
    put(root, "proc/self/cgroup", groups);
    put(root, "proc/self/mountinfo",
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw\n");
}

static void no_group_or_no_limit_is_no_quota(void **state) {
    assert_int_equal(tri_cpu_quota(*state), SIZE_MAX);
    join_version_2(*state, "0::/\n");
    put(*state, "sys/fs/cgroup/cpu.max", "max 100000\n");
    assert_int_equal(tri_cpu_quota(*state), SIZE_MAX);
}

static void the_tightest_ancestor_binds(void **state) {
    join_version_2(*state, "0::/pods/one/task\n");
    put(*state, "sys/fs/cgroup/pods/one/task/cpu.max", "max 100000\n");
    put(*state, "sys/fs/cgroup/pods/one/cpu.max", "800000 100000\n");
    assert_int_equal(tri_cpu_quota(*state), 8);
    put(*state, "sys/fs/cgroup/pods/cpu.max", "175000 50000\n");
    assert_int_equal(tri_cpu_quota(*state), 3);
}

static void a_fraction_of_a_cpu_is_one_thread(void **state) {
    join_version_2(*state, "0::/\n");
    put(*state, "sys/fs/cgroup/cpu.max", "20000 100000\n");
    assert_int_equal(tri_cpu_quota(*state), 1);
}

static void a_group_outside_the_namespace_has_not_its_quota(void **state) {
    join_version_2(*state, "0::/../other\n");
    put(*state, "sys/fs/cgroup/cpu.max", "100000 100000\n");
    assert_int_equal(tri_cpu_quota(*state), SIZE_MAX);
}

static void version_1_is_found_where_a_container_mounts_it(void **state) {
    put(*state, "proc/self/cgroup", "5:cpuset:/other\n4:cpuacct,cpu:/a\\x2db/job\n0::/\n");
    put(*state, "proc/self/mountinfo",
        "40 30 0:30 /a\\134x2db /set ro - cgroup cgroup rw,cpuset\n"
        "41 30 0:31 /a /set ro - cgroup cgroup rw,cpuacct,cpu\n"
        "42 30 0:31 /a\\134x2db /my\\040cpu ro master:9 - cgroup cgroup rw,cpuacct,cpu\n");
    put(*state, "set/cpu.cfs_quota_us", "100000\n");
    put(*state, "set/cpu.cfs_period_us", "100000\n");
    put(*state, "my cpu/cpu.cfs_period_us", "100000\n");
    put(*state, "my cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(tri_cpu_quota(*state), SIZE_MAX);
    put(*state, "my cpu/cpu.cfs_quota_us", "400000\n");
    assert_int_equal(tri_cpu_quota(*state), 4);
    put(*state, "my cpu/job/cpu.cfs_period_us", "50000\n");
    put(*state, "my cpu/job/cpu.cfs_quota_us", "100000\n");
    assert_int_equal(tri_cpu_quota(*state), 2);
}

static void siblings_name_one_core(void **state) {
    put(*state, "sys/devices/system/cpu/cpu9/topology/thread_siblings_list", "1,9\n");
    put(*state, "sys/devices/system/cpu/cpu3/topology/thread_siblings_list", "2-3\n");
    assert_int_equal(tri_first_sibling(*state, 9), 1);
    assert_int_equal(tri_first_sibling(*state, 3), 2);
    assert_int_equal(tri_first_sibling(*state, 7), 7);
}

static void the_default_obeys_affinity(void **state) {
    (void)state;
    cpu_set_t before;
    cpu_set_t one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    const size_t threads = tri_default_threads();
    sched_setaffinity(0, sizeof before, &before);
    assert_int_equal(threads, 1);
    assert_in_range(tri_default_threads(), 1, (size_t)CPU_COUNT(&before));
}

int main(void) {
#define IN_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)
    const struct CMUnitTest tests[] = {
        IN_ROOT(no_group_or_no_limit_is_no_quota),
        IN_ROOT(the_tightest_ancestor_binds),
        IN_ROOT(a_fraction_of_a_cpu_is_one_thread),
        IN_ROOT(a_group_outside_the_namespace_has_not_its_quota),
        IN_ROOT(version_1_is_found_where_a_container_mounts_it),
        IN_ROOT(siblings_name_one_core),
        cmocka_unit_test(the_default_obeys_affinity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
