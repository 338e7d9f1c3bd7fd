// Energy counters, read from a made-up /sys.
#include <math.h>
#include <stdio.h>

#include "os/energy.h"
#include "support/check.h"
#include "support/fake_root.h"

#define POWERCAP "sys/class/powercap/"
#define HWMON "sys/class/hwmon/"

static void put_in(const char *root, const char *folder, const char *name, const char *text) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    fake_root_put(root, path, text);
}

static void put_zone(const char *root, const char *zone, const char *name, const char *energy) {
    put_in(root, zone, "name", name);
    put_in(root, zone, "energy_uj", energy);
    put_in(root, zone, "max_energy_range_uj", "262143000000\n");
}

static void without_a_counter_there_is_no_figure(void **state) {
    fake_root_put(*state, HWMON "hwmon0/name", "coretemp\n");
    fake_root_put(*state, HWMON "hwmon1/name", "i915\n");
    fake_root_put(*state, HWMON "hwmon1/energy1_input", "5\n");
    fake_root_put(*state, POWERCAP "intel-rapl:0/name", "package-0\n"); // its counter is root's
    tri_energy energy;
    tri_energy_open(&energy, *state);
    assert_int_equal(energy.count, 0);
    assert_true(isnan(tri_energy_take(&energy)));
}

static void put_two_sockets(const char *root, const char *energy) {
    put_zone(root, POWERCAP "intel-rapl-mmio:0", "package-0\n", energy);
    put_zone(root, POWERCAP "intel-rapl:0", "package-0\n", energy);
    put_zone(root, POWERCAP "intel-rapl:0:0", "core\n", energy);
    put_zone(root, POWERCAP "intel-rapl:0:1", "dram\n", energy);
    put_zone(root, POWERCAP "intel-rapl:1", "package-1\n", energy);
    put_zone(root, POWERCAP "intel-rapl:2", "psys\n", energy);
    put_in(root, HWMON "hwmon0", "energy1_input", energy);
}

static void packages_and_memory_are_each_counted_once(void **state) {
    put_two_sockets(*state, "1000000\n");
    tri_energy energy;
    tri_energy_open(&energy, *state);
    assert_string_equal(energy.source, "package-0 + dram + package-1");
    put_two_sockets(*state, "3500000\n");
    assert_true(tri_energy_take(&energy) == 7.5);
    assert_true(tri_energy_take(&energy) == 0);
}

static void a_counter_may_wrap_around(void **state) {
    put_zone(*state, POWERCAP "intel-rapl:0", "package-0\n", "262142000000\n");
    tri_energy energy;
    tri_energy_open(&energy, *state);
    fake_root_put(*state, POWERCAP "intel-rapl:0/energy_uj", "500000\n");
    assert_true(tri_energy_take(&energy) == 1.5);
    fake_root_put(*state, POWERCAP "intel-rapl:0/energy_uj", "garbage\n");
    assert_true(isnan(tri_energy_take(&energy)));
}

static void amds_sockets_are_counted_and_not_their_cores(void **state) {
    fake_root_put(*state, HWMON "hwmon3/name", "amd_energy\n");
    fake_root_put(*state, HWMON "hwmon3/energy1_label", "Ecore000\n");
    fake_root_put(*state, HWMON "hwmon3/energy1_input", "0\n");
    fake_root_put(*state, HWMON "hwmon3/energy2_label", "Esocket0\n");
    fake_root_put(*state, HWMON "hwmon3/energy2_input", "0\n");
    tri_energy energy;
    tri_energy_open(&energy, *state);
    fake_root_put(*state, HWMON "hwmon3/energy1_input", "1000000\n");
    fake_root_put(*state, HWMON "hwmon3/energy2_input", "4000000\n");
    assert_true(tri_energy_take(&energy) == 4);
}

static void a_counter_with_no_range_cannot_go_back(void **state) {
    fake_root_put(*state, HWMON "hwmon0/name", "ina228\n");
    fake_root_put(*state, HWMON "hwmon0/energy1_input", "9000000\n");
    tri_energy energy;
    tri_energy_open(&energy, *state);
    assert_string_equal(energy.source, "ina228");
    fake_root_put(*state, HWMON "hwmon0/energy1_input", "1000000\n");
    assert_true(isnan(tri_energy_take(&energy)));
    fake_root_put(*state, HWMON "hwmon0/energy1_input", "3000000\n");
    assert_true(tri_energy_take(&energy) == 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {FAKE_ROOT_TEST(without_a_counter_there_is_no_figure),
                                       FAKE_ROOT_TEST(packages_and_memory_are_each_counted_once),
                                       FAKE_ROOT_TEST(a_counter_may_wrap_around),
                                       FAKE_ROOT_TEST(amds_sockets_are_counted_and_not_their_cores),
                                       FAKE_ROOT_TEST(a_counter_with_no_range_cannot_go_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
