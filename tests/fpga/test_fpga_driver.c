// The driver on the simulated accelerator: its sums, its speed, and each way in which it can fail.
#include <stdlib.h>

#include "backend/fpga/sim/memory.h"
#include "fpga/rig.h"
#include "support/check.h"

enum { MEMORY_BYTES = 24 << 20, WORK_BYTES = 2 << 20, DEAD = 256 };

static tri_fpga_port *port, real_port;
static tri_memory_model *memory;
static tri_fpga_driver driver;

static int open_device(void **state) {
    (void)state;
    assert_ok(tri_fpga_sim_open(MEMORY_BYTES, &port, &test_error));
    real_port = *port;
    memory = tri_fpga_sim_memory(port);
    return (int)tri_fpga_driver_open(&driver, port, WORK_BYTES, &test_error);
}

static int close_device(void **state) {
    (void)state;
    port->close(port);
    return 0;
}

static void every_grouping_and_number_of_tokens_and_engines_is_exact(void **state) {
    (void)state;
    assert_int_equal(driver.engines, 4);
    assert_int_equal(driver.tokens, 4);
    for (size_t group = 0; group <= 128; group += 64) {
        for (size_t tokens = 1; tokens <= 5; tokens++) {
            driver.engines = 1 + (tokens + group / 64) % 4;
            check_products(&driver, tokens, 250, group, (size_t[]){67, 1, 10});
        }
    }
}

static void any_width_up_to_the_engines_is_exact(void **state) {
    (void)state;
    static const size_t widths[] = {1, 64, 65, 6912, 32768};
    for (size_t i = 0; i < TRI_COUNT(widths); i++)
        check_products(&driver, 2, widths[i], 0, (size_t[]){5, 0, 0});

    const tri_ternary too_wide = {.rows = 1, .cols = 32769, .name = "wide.weight"};
    assert_fails(tri_fpga_load(&driver, &too_wide, &(tri_fpga_matrix){0}, &test_error),
                 TRITIUM_UNSUPPORTED, "MAX_COLS");
}

static void more_rows_than_a_descriptor_holds_are_split(void **state) {
    (void)state;
    driver.engines = 1;
    check_products(&driver, 1, 64, 0, (size_t[]){UINT16_MAX + 2, 0, 0});
    assert_int_equal(driver.starts, 1);
}

// With a result in each cycle and writes that stall, every queue fills.
static void slow_memory_changes_no_sum(void **state) {
    (void)state;
    driver.engines = 1;
    memory->stalls = 180;
    check_products(&driver, 4, 64, 0, (size_t[]){1500, 0, 0});
    memory->stalls = 0;
    memory->latency = 3000;
    check_products(&driver, 4, 64, 0, (size_t[]){2000, 0, 0});
    assert_in_range(driver.starved_cycles, driver.cycles / 2, driver.cycles);
}

static void a_job_takes_as_many_starts_as_its_room_needs(void **state) {
    (void)state;
    memory->latency = 1;
    check_products(&driver, 4 * 22, 64, 0, (size_t[]){4, 2, 1}); // 66 descriptors
    assert_int_equal(driver.starts, 2);

    assert_ok(tri_fpga_driver_open(&driver, port, 16 << 10, &test_error));
    check_products(&driver, 3, 256, 64, (size_t[]){700, 0, 0}); // 22,400 bytes of sums
    assert_in_range(driver.starts, 3, 4);
    check_products(&driver, 12, 512, 0, (size_t[]){4, 0, 0}); // room for one pass's codes
    assert_in_range(driver.starts, 6, 7);
}

static void four_tokens_take_about_the_cycles_of_one(void **state) {
    (void)state;
    check_products(&driver, 1, 1024, 128, (size_t[]){2048, 0, 0});
    const uint64_t one = driver.cycles;
    check_products(&driver, 4, 1024, 128, (size_t[]){2048, 0, 0});
    assert_in_range(driver.cycles - one, one, one * 105 / 100);
}

// A token of BitNet 2B4T is this layer 30 times.
static void a_2b4t_layer_sustains_95_beats_in_100_cycles_on_each_engine(void **state) {
    (void)state;
    assert_int_equal(memory->latency, 100);
    check_products(&driver, 1, 2560, 0, (size_t[]){2560, 640, 640});
    check_products(&driver, 1, 2560, 0, (size_t[]){2560, 0, 0});
    check_products(&driver, 1, 2560, 0, (size_t[]){6912, 6912, 0});
    check_products(&driver, 1, 6912, 0, (size_t[]){2560, 0, 0});
    const uint64_t beats = (2560 * (2560 + 640 + 640 + 2560 + 2 * 6912) + 6912 * 2560) / 64 / 4;
    assert_in_range(driver.cycles, beats, beats * 100 / 95);
    assert_int_equal(driver.starts, 4);
}

// ---- Failures. After each, the same products must succeed ----

static loaded_products loaded;

static int open_and_load(void **state) {
    const int status = open_device(state);
    load_products(&loaded, &driver, 1, 512, 64, (size_t[]){400, 400, 0});
    loaded.random.matrices[1].name = "second.weight";
    return status;
}

static int recover_and_close(void **state) {
    *port = real_port;
    memory->stalls = 0;
    memory->failing_address = UINT64_MAX;
    assert_ok(run_products(&loaded, &driver));
    random_products_free(&loaded.random);
    return close_device(state);
}

static void an_invalid_code_names_its_tensor(void **state) {
    (void)state;
    tri_beat *last = (tri_beat *)(memory->bytes + driver.used) - 1;
    const tri_beat right = *last;
    last->pos = last->neg = 1;
    assert_fails(run_products(&loaded, &driver), TRITIUM_BAD_FILE, "second.weight");
    assert_true(check_error_says("engine 3"));
    *last = right;
}

static void bus_errors_are_reported(void **state) {
    (void)state;
    memory->failing_address = port->bus_address; // the first descriptor
    assert_fails(run_products(&loaded, &driver), TRITIUM_IO_ERROR, "when reading");
    memory->failing_address = port->bus_address + loaded.matrices[1].offset + 1000;
    assert_fails(run_products(&loaded, &driver), TRITIUM_IO_ERROR, "reading memory, at second");
    memory->failing_address = port->bus_address + driver.sums_offset;
    assert_fails(run_products(&loaded, &driver), TRITIUM_IO_ERROR, "when writing");
}

static void dead_memory_is_a_hung_device(void **state) {
    (void)state;
    memory->stalls = DEAD;
    loaded.random.matrices[0].rows = 4; // for a short timeout
    loaded.random.count = 1;
    assert_fails(run_products(&loaded, &driver), TRITIUM_IO_ERROR, "is hung");
    loaded.random.count = 2;
}

static bool wait_briefly(tri_fpga_port *self, uint64_t cycles) {
    port->wait = real_port.wait;
    return real_port.wait(self, cycles / 1000);
}

static void a_start_that_times_out_is_aborted(void **state) {
    (void)state;
    port->wait = wait_briefly;
    assert_fails(run_products(&loaded, &driver), TRITIUM_IO_ERROR, "did not finish in time");
    assert_int_equal(port->read(port, TRI_FPGA_ERROR), TRI_FPGA_ABORTED);
    assert_int_equal(port->read(port, TRI_FPGA_STATUS), 0);
}

static bool miss_the_interrupt(tri_fpga_port *self, uint64_t cycles) {
    real_port.wait(self, cycles);
    return false;
}

static void a_missing_interrupt_is_named(void **state) {
    (void)state;
    port->wait = miss_the_interrupt;
    assert_fails(run_products(&loaded, &driver), TRITIUM_IO_ERROR, "interrupt did not come");
}

static tritium_status skip_sync(tri_fpga_port *self, tri_fpga_direction direction, size_t offset,
                                size_t size, tritium_error *error) {
    (void)self, (void)direction, (void)offset, (void)size, (void)error;
    return TRITIUM_OK;
}

static void descriptors_left_in_the_cache_are_noticed(void **state) {
    (void)state;
    port->sync = skip_sync;
    assert_fails(run_products(&loaded, &driver), TRITIUM_IO_ERROR, "did not read the descriptor");
}

static jmp_buf killed;
static uint64_t lifetime;

static bool be_killed(tri_fpga_port *self, uint64_t cycles) {
    (void)cycles;
    real_port.wait(self, lifetime);
    longjmp(killed, 1);
}

// While the engines fetch a descriptor, the codes and the weights, and between two matrices.
static void the_next_program_takes_over_from_one_that_was_killed(void **state) {
    (void)state;
    static tri_fpga_driver next;
    for (lifetime = 20; lifetime < 1400; lifetime += 170) {
        port->wait = be_killed;
        if (setjmp(killed) == 0) run_products(&loaded, &driver);
        port->wait = real_port.wait;
        assert_int_equal(port->read(port, TRI_FPGA_STATUS), TRI_FPGA_BUSY);

        assert_ok(tri_fpga_driver_open(&next, port, WORK_BYTES / 16, &test_error));
        assert_int_equal(port->read(port, TRI_FPGA_STATUS), 0);
        for (size_t i = 0; i < TRI_FPGA_MAX_ENGINES; i++) {
            assert_int_equal(memory->reads[i].answered, memory->reads[i].accepted);
            assert_int_equal(memory->writes[i].answered, memory->writes[i].accepted);
        }
        check_products(&next, 2, 130, 0, (size_t[]){9, 0, 0});
    }
}

static void memory_that_is_too_small_or_too_far_is_refused(void **state) {
    (void)state;
    static tri_fpga_driver other;
    const tri_ternary tall = {.rows = MEMORY_BYTES / 16, .cols = 64, .name = "tall.weight"};
    assert_fails(tri_fpga_load(&driver, &tall, &(tri_fpga_matrix){0}, &test_error),
                 TRITIUM_OUT_OF_MEMORY, "tall.weight");
    assert_fails(tri_fpga_driver_open(&other, port, MEMORY_BYTES + 64, &test_error),
                 TRITIUM_OUT_OF_MEMORY, "work area");
    port->bus_address = (UINT64_C(1) << TRI_FPGA_ADDRESS_BITS) - 4096;
    assert_fails(tri_fpga_driver_open(&other, port, WORK_BYTES, &test_error), TRITIUM_UNSUPPORTED,
                 "first 64 GiB");
}

// ---- The backend above the driver ----

static void the_backend_gives_sums_and_scaled_values(void **state) {
    (void)state;
    setenv("TRITIUM_FPGA", "sim", 1);
    for (size_t group = 0; group <= 128; group += 64) {
        random_products random;
        random_products_make(&random, 7, 380, group, (size_t[]){70, 33, 2});
        const tri_multiplier_setup setup = {.matrices = random.list, .matrix_count = random.count};
        tri_multiplier *fpga;
        assert_ok(tri_multiplier_create("fpga", &setup, &fpga, &test_error));
        assert_true(random_products_check(&random, fpga) > 0);
        fpga->destroy(fpga);
        random_products_free(&random);
    }
}

#define DEVICE_TEST(test) cmocka_unit_test_setup_teardown(test, open_device, close_device)
#define FAILURE_TEST(test) cmocka_unit_test_setup_teardown(test, open_and_load, recover_and_close)

int main(void) {
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(every_grouping_and_number_of_tokens_and_engines_is_exact),
        DEVICE_TEST(any_width_up_to_the_engines_is_exact),
        DEVICE_TEST(more_rows_than_a_descriptor_holds_are_split),
        DEVICE_TEST(slow_memory_changes_no_sum),
        DEVICE_TEST(a_job_takes_as_many_starts_as_its_room_needs),
        DEVICE_TEST(four_tokens_take_about_the_cycles_of_one),
        DEVICE_TEST(a_2b4t_layer_sustains_95_beats_in_100_cycles_on_each_engine),
        FAILURE_TEST(an_invalid_code_names_its_tensor),
        FAILURE_TEST(bus_errors_are_reported),
        FAILURE_TEST(dead_memory_is_a_hung_device),
        FAILURE_TEST(a_start_that_times_out_is_aborted),
        FAILURE_TEST(a_missing_interrupt_is_named),
        FAILURE_TEST(descriptors_left_in_the_cache_are_noticed),
        FAILURE_TEST(the_next_program_takes_over_from_one_that_was_killed),
        FAILURE_TEST(memory_that_is_too_small_or_too_far_is_refused),
        cmocka_unit_test(the_backend_gives_sums_and_scaled_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
