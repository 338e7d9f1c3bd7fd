// The default thread count's inputs, read from a made-up /proc and /sys.
#include <sched.h>

#include "os/cpu.h"
#include "os/linux/cpu_limits.h"
#include "support/check.h"
#include "support/fake_root.h"

static void join_version_2(const char *root, const char *groups) {
    fake_root_put(root, "proc/self/cgroup", groups);
    fake_root_put(root, "proc/self/mountinfo",
                  "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                  "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw\n");
}

static void no_group_or_no_limit_is_no_quota(void **state) {
    assert_int_equal(tri_cpu_quota(*state), SIZE_MAX);
    join_version_2(*state, "0::/\n");
    fake_root_put(*state, "sys/fs/cgroup/cpu.max", "max 100000\n");
    assert_int_equal(tri_cpu_quota(*state), SIZE_MAX);
}

static void the_tightest_ancestor_binds(void **state) {
    join_version_2(*state, "0::/pods/one/task\n");
    fake_root_put(*state, "sys/fs/cgroup/pods/one/task/cpu.max", "max 100000\n");
    fake_root_put(*state, "sys/fs/cgroup/pods/one/cpu.max", "800000 100000\n");
    assert_int_equal(tri_cpu_quota(*state), 8);
    fake_root_put(*state, "sys/fs/cgroup/pods/cpu.max", "175000 50000\n");
    assert_int_equal(tri_cpu_quota(*state), 3);
}

static void memory_has_its_own_limit_in_either_version(void **state) {
    join_version_2(*state, "0::/pod/task\n");
    fake_root_put(*state, "sys/fs/cgroup/pod/task/memory.max", "max\n");
    fake_root_put(*state, "sys/fs/cgroup/pod/cpu.max", "100000 100000\n");
    assert_int_equal(tri_memory_quota(*state), SIZE_MAX);
    fake_root_put(*state, "sys/fs/cgroup/pod/memory.max", "6000000000\n");
    assert_int_equal(tri_memory_quota(*state), 6000000000);

    fake_root_put(*state, "proc/self/cgroup", "4:memory:/job\n");
    fake_root_put(*state, "proc/self/mountinfo", "40 30 0:30 / /m ro - cgroup cgroup rw,memory\n");
    fake_root_put(*state, "m/job/memory.limit_in_bytes", "500000000\n");
    assert_int_equal(tri_memory_quota(*state), 500000000);
}

static void a_fraction_of_a_cpu_is_one_thread(void **state) {
    join_version_2(*state, "0::/\n");
    fake_root_put(*state, "sys/fs/cgroup/cpu.max", "20000 100000\n");
    assert_int_equal(tri_cpu_quota(*state), 1);
}

static void a_group_outside_the_namespace_has_not_its_quota(void **state) {
    join_version_2(*state, "0::/../other\n");
    fake_root_put(*state, "sys/fs/cgroup/cpu.max", "100000 100000\n");
    assert_int_equal(tri_cpu_quota(*state), SIZE_MAX);
}

static void version_1_is_found_where_a_container_mounts_it(void **state) {
    fake_root_put(*state, "proc/self/cgroup",
                  "5:cpuset:/other\n4:cpuacct,cpu:/a\\x2db/job\n0::/\n");
    fake_root_put(
        *state, "proc/self/mountinfo",
        "40 30 0:30 /a\\134x2db /set ro - cgroup cgroup rw,cpuset\n"
        "41 30 0:31 /a /set ro - cgroup cgroup rw,cpuacct,cpu\n"
        "42 30 0:31 /a\\134x2db /my\\040cpu ro master:9 - cgroup cgroup rw,cpuacct,cpu\n");
    fake_root_put(*state, "set/cpu.cfs_quota_us", "100000\n");
    fake_root_put(*state, "set/cpu.cfs_period_us", "100000\n");
    fake_root_put(*state, "my cpu/cpu.cfs_period_us", "100000\n");
    fake_root_put(*state, "my cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(tri_cpu_quota(*state), SIZE_MAX);
    fake_root_put(*state, "my cpu/cpu.cfs_quota_us", "400000\n");
    assert_int_equal(tri_cpu_quota(*state), 4);
    fake_root_put(*state, "my cpu/job/cpu.cfs_period_us", "50000\n");
    fake_root_put(*state, "my cpu/job/cpu.cfs_quota_us", "100000\n");
    assert_int_equal(tri_cpu_quota(*state), 2);
}

static void siblings_name_one_core(void **state) {
    fake_root_put(*state, "sys/devices/system/cpu/cpu9/topology/thread_siblings_list", "1,9\n");
    fake_root_put(*state, "sys/devices/system/cpu/cpu3/topology/thread_siblings_list", "2-3\n");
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

static cpu_set_t cpus_from(size_t first, size_t end) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (size_t cpu = first; cpu < end; cpu++) CPU_SET(cpu, &cpus);
    return cpus;
}

static void only_nodes_with_allowed_cpus_count(void **state) {
    cpu_set_t cpus = cpus_from(2, 10);
    assert_int_equal(tri_node_cpus(*state, 0, &cpus), 0);
    fake_root_put(*state, "sys/devices/system/node/online", "0-1,3-4\n");
    fake_root_put(*state, "sys/devices/system/node/node0/cpulist", "0-1\n");
    fake_root_put(*state, "sys/devices/system/node/node1/cpulist", "2-3,8\n");
    fake_root_put(*state, "sys/devices/system/node/node3/cpulist", "\n");
    fake_root_put(*state, "sys/devices/system/node/node4/cpulist", "4-7,12-15\n");
    assert_int_equal(tri_node_cpus(*state, 1, &cpus), 2);
    const cpu_set_t expected = cpus_from(4, 8);
    assert_true(CPU_EQUAL(&cpus, &expected));
}

static void nodes_get_teams_only_if_they_are_alike(void **state) {
    const cpu_set_t even = cpus_from(4, 12), uneven = cpus_from(7, 16), one = cpus_from(0, 8);
    assert_int_equal(tri_even_nodes(*state, &even), 1);
    fake_root_put(*state, "sys/devices/system/node/online", "0-1\n");
    fake_root_put(*state, "sys/devices/system/node/node0/cpulist", "0-7\n");
    fake_root_put(*state, "sys/devices/system/node/node1/cpulist", "8-15\n");
    assert_int_equal(tri_even_nodes(*state, &even), 2);
    assert_int_equal(tri_even_nodes(*state, &uneven), 1);
    assert_int_equal(tri_even_nodes(*state, &one), 1);
}

static void efficiency_cores_are_known_by_name_or_by_capacity(void **state) {
    const cpu_set_t all = cpus_from(0, 6), slow = cpus_from(4, 6);
    assert_int_equal(tri_efficiency_cpus(*state, &all), 0);
    fake_root_put(*state, "sys/devices/system/cpu/cpu0/cpu_capacity", "1024\n");
    fake_root_put(*state, "sys/devices/system/cpu/cpu1/cpu_capacity", "980\n");
    fake_root_put(*state, "sys/devices/system/cpu/cpu5/cpu_capacity", "414\n");
    assert_int_equal(tri_efficiency_cpus(*state, &all), 1);
    fake_root_put(*state, "sys/devices/cpu_atom/cpus", "4-11\n");
    assert_int_equal(tri_efficiency_cpus(*state, &all), 2);
    assert_int_equal(tri_efficiency_cpus(*state, &slow), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FAKE_ROOT_TEST(only_nodes_with_allowed_cpus_count),
        FAKE_ROOT_TEST(nodes_get_teams_only_if_they_are_alike),
        FAKE_ROOT_TEST(efficiency_cores_are_known_by_name_or_by_capacity),
        FAKE_ROOT_TEST(no_group_or_no_limit_is_no_quota),
        FAKE_ROOT_TEST(the_tightest_ancestor_binds),
        FAKE_ROOT_TEST(memory_has_its_own_limit_in_either_version),
        FAKE_ROOT_TEST(a_fraction_of_a_cpu_is_one_thread),
        FAKE_ROOT_TEST(a_group_outside_the_namespace_has_not_its_quota),
        FAKE_ROOT_TEST(version_1_is_found_where_a_container_mounts_it),
        FAKE_ROOT_TEST(siblings_name_one_core),
        cmocka_unit_test(the_default_obeys_affinity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
