// The Linux port, on plain files that stand for the devices and sysfs. The calls that a kernel
// would answer go to the simulated accelerator instead.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fpga/rig.h"
#include "support/check.h"
#include "support/fake_root.h"

enum { MEMORY_BYTES = 1 << 20, WORK_BYTES = 1 << 16, PAGE_BYTES = 4096, FIRST_REGISTER = 0x200 };

#define UIO "dev/uio7"
#define BUFFER "dev/tritium-dma"
#define BUFFER_FOLDER "sys/class/u-dma-buf/tritium-dma/"

static const char *root;

static struct {
    tri_fpga_port *sim;
    uint32_t *registers;
    uint8_t *memory;
    bool unmasked, has_interrupt, is_hung, has_old_interrupt;
    int signals; // that will cut a poll short
} kernel;

static const char *in_root(const char *name) {
    static char path[128];
    snprintf(path, sizeof path, "%s/%s", root, name);
    return path;
}

static bool is_file(int descriptor, const char *name) {
    struct stat open_file, named;
    return root && fstat(descriptor, &open_file) == 0 && stat(in_root(name), &named) == 0 &&
           open_file.st_dev == named.st_dev && open_file.st_ino == named.st_ino;
}

// ---- The kernel ----

static const size_t ENGINE_REGISTERS[] = {TRI_FPGA_POSITION, TRI_FPGA_ERROR, TRI_FPGA_CYCLES,
                                          TRI_FPGA_STARVED};

static void pass_down(size_t offset) {
    kernel.sim->write(kernel.sim, offset, kernel.registers[offset / 4]);
}

static void pass_up(size_t offset) {
    kernel.registers[offset / 4] = kernel.sim->read(kernel.sim, offset);
}

// The device sees what was written to its registers only now, when the driver waits for it.
static bool run_device(void) {
    for (size_t i = 0; i < TRI_FPGA_MAX_ENGINES; i++)
        pass_down(TRI_FPGA_LIST + i * TRI_FPGA_ENGINE_STRIDE);
    pass_down(TRI_FPGA_INTERRUPT);
    pass_down(TRI_FPGA_CONTROL);
    const bool raised = kernel.sim->wait(kernel.sim, kernel.is_hung ? 0 : 100000);
    pass_up(TRI_FPGA_STATUS);
    for (size_t i = 0; i < TRI_FPGA_MAX_ENGINES; i++)
        for (size_t j = 0; j < TRI_COUNT(ENGINE_REGISTERS); j++)
            pass_up(ENGINE_REGISTERS[j] + i * TRI_FPGA_ENGINE_STRIDE);
    return raised;
}

static void sync_memory(const char *text, tri_fpga_direction direction) {
    const uint64_t command = strtoull(text, NULL, 0);
    const size_t offset = command >> 32, size = command & 0xFFFFFFF0;
    assert_int_equal(command & 0xF, direction == TRI_FPGA_TO_DEVICE ? 0x5 : 0x9);
    uint8_t *simulated = kernel.sim->memory + offset;
    if (direction == TRI_FPGA_TO_DEVICE) memcpy(simulated, kernel.memory + offset, size);
    kernel.sim->sync(kernel.sim, direction, offset, size, NULL);
    if (direction == TRI_FPGA_TO_HOST) memcpy(kernel.memory + offset, simulated, size);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(poll) __real_poll;
int __wrap_poll(struct pollfd *watched, nfds_t count, int milliseconds);
__typeof__(read) __wrap_read, __real_read;
__typeof__(write) __wrap_write, __real_write;
__typeof__(pwrite) __wrap_pwrite, __real_pwrite;

int __wrap_poll(struct pollfd *watched, nfds_t count, int milliseconds) {
    if (!is_file(watched->fd, UIO)) return __real_poll(watched, count, milliseconds);
    assert_in_range(milliseconds, 0, 2000);
    if (kernel.signals > 0) {
        kernel.signals--;
        errno = EINTR;
        return -1;
    }
    if (kernel.has_old_interrupt) {
        kernel.has_old_interrupt = kernel.unmasked = false;
        return 1;
    }
    if (!run_device() || !kernel.unmasked) return 0;
    kernel.unmasked = false;
    return 1;
}

ssize_t __wrap_read(int descriptor, void *bytes, size_t size) {
    if (!is_file(descriptor, UIO)) return __real_read(descriptor, bytes, size);
    return size == sizeof(uint32_t) ? (ssize_t)size : -1;
}

ssize_t __wrap_write(int descriptor, const void *bytes, size_t size) {
    if (!is_file(descriptor, UIO)) return __real_write(descriptor, bytes, size);
    if (!kernel.has_interrupt || size != sizeof(uint32_t)) return -1;
    kernel.unmasked = *(const uint32_t *)bytes;
    return (ssize_t)size;
}

ssize_t __wrap_pwrite(int descriptor, const void *bytes, size_t size, off_t offset) {
    if (is_file(descriptor, BUFFER_FOLDER "sync_for_device"))
        sync_memory(bytes, TRI_FPGA_TO_DEVICE);
    if (is_file(descriptor, BUFFER_FOLDER "sync_for_cpu")) sync_memory(bytes, TRI_FPGA_TO_HOST);
    return __real_pwrite(descriptor, bytes, size, offset);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void *make_device(const char *name, size_t size) {
    fake_root_put(root, name, "");
    const int descriptor = open(in_root(name), O_RDWR);
    assert_int_equal(ftruncate(descriptor, (off_t)size), 0);
    void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    assert_true(mapping != MAP_FAILED);
    return mapping;
}

static int boot(void **state) {
    if (fake_root_make(state) != 0) return -1;
    root = *state;
    memset(&kernel, 0, sizeof kernel);
    kernel.has_interrupt = true;
    assert_ok(tri_fpga_sim_open(MEMORY_BYTES, &kernel.sim, &test_error));
    kernel.registers = (uint32_t *)make_device(UIO, PAGE_BYTES) + FIRST_REGISTER / 4;
    kernel.memory = make_device(BUFFER, MEMORY_BYTES);
    for (size_t offset = TRI_FPGA_ID; offset <= TRI_FPGA_TOKENS; offset += 4) pass_up(offset);

    char address[32];
    snprintf(address, sizeof address, "0x%016" PRIx64 "\n", kernel.sim->bus_address);
    fake_root_put(root, "sys/class/uio/uio7/maps/map0/size", "0x0000000000001000\n");
    fake_root_put(root, "sys/class/uio/uio7/maps/map0/offset", "0x200\n");
    fake_root_put(root, BUFFER_FOLDER "phys_addr", address);
    fake_root_put(root, BUFFER_FOLDER "size", "1048576\n");
    fake_root_put(root, BUFFER_FOLDER "sync_for_device", "");
    fake_root_put(root, BUFFER_FOLDER "sync_for_cpu", "");
    return 0;
}

static int shut_down(void **state) {
    kernel.sim->close(kernel.sim);
    munmap(kernel.registers - FIRST_REGISTER / 4, PAGE_BYTES);
    munmap(kernel.memory, MEMORY_BYTES);
    root = NULL;
    return fake_root_remove(state);
}

// ---- The tests ----

static tri_fpga_port *port;
static tri_fpga_driver driver;

static tritium_status open_port(const char *uio, const char *buffer) {
    char sysfs[128], uio_path[128], buffer_path[128];
    snprintf(sysfs, sizeof sysfs, "%s/sys", root);
    snprintf(uio_path, sizeof uio_path, "%s/%s", root, uio);
    snprintf(buffer_path, sizeof buffer_path, "%s/%s", root, buffer);
    return tri_fpga_linux_open(sysfs, uio_path, buffer_path, &port, &test_error);
}

static void sums_come_back_whatever_signals_arrive(void **state) {
    (void)state;
    assert_int_equal(symlink("uio7", in_root("dev/accelerator")), 0);
    assert_ok(open_port("dev/accelerator", BUFFER));
    assert_ok(tri_fpga_driver_open(&driver, port, WORK_BYTES, &test_error));
    check_products(&driver, 5, 300, 0, (size_t[]){40, 7, 0});
    kernel.signals = 2;
    check_products(&driver, 1, 256, 128, (size_t[]){33, 0, 0});
    tri_fpga_driver_close(&driver);
    assert_int_equal(kernel.registers[TRI_FPGA_INTERRUPT / 4], 0);
    port->close(port);
}

// A killed program leaves irq high, so the kernel counts it once more when it is next unmasked.
static void an_interrupt_from_before_the_start_is_ignored(void **state) {
    (void)state;
    assert_ok(open_port(UIO, BUFFER));
    assert_ok(tri_fpga_driver_open(&driver, port, WORK_BYTES, &test_error));
    kernel.has_old_interrupt = true;
    check_products(&driver, 1, 128, 0, (size_t[]){9, 0, 0});
    port->close(port);
}

static void a_hung_device_times_out(void **state) {
    (void)state;
    assert_ok(open_port(UIO, BUFFER));
    assert_ok(tri_fpga_driver_open(&driver, port, WORK_BYTES, &test_error));
    loaded_products loaded;
    load_products(&loaded, &driver, 1, 64, 0, (size_t[]){4, 0, 0});
    kernel.is_hung = true;
    assert_fails(run_products(&loaded, &driver), TRITIUM_IO_ERROR, "is hung");
    kernel.is_hung = false;
    assert_ok(run_products(&loaded, &driver));
    random_products_free(&loaded.random);
    port->close(port);
}

static void another_kind_of_device_is_not_written_to(void **state) {
    (void)state;
    kernel.registers[TRI_FPGA_ID / 4] = 0x54524901;
    assert_ok(open_port(UIO, BUFFER));
    assert_fails(tri_fpga_driver_open(&driver, port, WORK_BYTES, &test_error), TRITIUM_UNSUPPORTED,
                 "reads 0x54524901");
    assert_int_equal(kernel.registers[TRI_FPGA_INTERRUPT / 4], 0);
    port->close(port);
}

static void the_device_has_one_holder_at_a_time(void **state) {
    (void)state;
    assert_ok(open_port(UIO, BUFFER));
    tri_fpga_port *first = port;
    assert_fails(open_port(UIO, BUFFER), TRITIUM_IO_ERROR, "in use");
    first->close(first);
    assert_ok(open_port(UIO, BUFFER));
    port->close(port);
}

static void each_missing_part_is_named(void **state) {
    (void)state;
    assert_fails(open_port("dev/uio8", BUFFER), TRITIUM_IO_ERROR, "cannot find the uio device");
    assert_fails(open_port(UIO, "dev/none"), TRITIUM_IO_ERROR, "cannot find the u-dma-buf device");
    assert_fails(open_port(BUFFER, BUFFER), TRITIUM_BAD_ARGUMENT, "is not a uio device");
    fake_root_put(root, BUFFER_FOLDER "phys_addr", "\n");
    assert_fails(open_port(UIO, BUFFER), TRITIUM_IO_ERROR, "phys_addr holds no number");
    kernel.has_interrupt = false;
    assert_fails(open_port(UIO, BUFFER), TRITIUM_IO_ERROR, "has no interrupt");
    fake_root_put(root, "sys/class/uio/uio7/maps/map0/size", "0x40\n");
    assert_fails(open_port(UIO, BUFFER), TRITIUM_BAD_ARGUMENT, "64 bytes of registers");
}

#define LINUX_TEST(test) cmocka_unit_test_setup_teardown(test, boot, shut_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        LINUX_TEST(sums_come_back_whatever_signals_arrive),
        LINUX_TEST(an_interrupt_from_before_the_start_is_ignored),
        LINUX_TEST(a_hung_device_times_out),
        LINUX_TEST(another_kind_of_device_is_not_written_to),
        LINUX_TEST(the_device_has_one_holder_at_a_time),
        LINUX_TEST(each_missing_part_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
