// The port for a board that runs Linux: registers and interrupt from UIO, memory from u-dma-buf.
#include <stdlib.h>
#include <string.h>

#include "backend/fpga/port.h"
#include "backend/fpga/registers.h"
#include "base/error.h"
#include "base/memory.h"
#include "os/clock.h"
#include "os/uio.h"

// The clock is not known, so a wait assumes a slow one, and allows for a busy system.
static const double LEAST_HERTZ = 50e6, SPARE_SECONDS = 1;

typedef struct linux_port {
    tri_fpga_port base;
    tri_uio uio;
    tri_dma_buffer buffer;
    char name[];
} linux_port;

static linux_port *linux_of(tri_fpga_port *port) {
    return (linux_port *)port;
}

static uint32_t read_register(tri_fpga_port *port, size_t offset) {
    return linux_of(port)->uio.registers[offset / sizeof(uint32_t)];
}

static void write_register(tri_fpga_port *port, size_t offset, uint32_t value) {
    linux_of(port)->uio.registers[offset / sizeof(uint32_t)] = value;
}

// An interrupt may be left over from a start that timed out, so it counts only with DONE.
static bool wait_for_interrupt(tri_fpga_port *port, uint64_t cycles) {
    const double deadline = tri_now() + SPARE_SECONDS + (double)cycles / LEAST_HERTZ;
    while (tri_uio_wait(&linux_of(port)->uio, deadline)) {
        if (read_register(port, TRI_FPGA_STATUS) & TRI_FPGA_DONE) return true;
        if (tri_now() > deadline) break;
    }
    return false;
}

static tritium_status sync_memory(tri_fpga_port *port, tri_fpga_direction direction, size_t offset,
                                  size_t size, tritium_error *error) {
    const tri_dma_buffer *buffer = &linux_of(port)->buffer;
    return direction == TRI_FPGA_TO_DEVICE ? tri_dma_sync_for_device(buffer, offset, size, error)
                                           : tri_dma_sync_for_cpu(buffer, offset, size, error);
}

static void close_port(tri_fpga_port *port) {
    tri_dma_buffer_close(&linux_of(port)->buffer);
    tri_uio_close(&linux_of(port)->uio);
    free(port);
}

tritium_status tri_fpga_linux_open(const char *sysfs, const char *uio_path, const char *memory_path,
                                   tri_fpga_port **port, tritium_error *error) {
    const size_t name_bytes = strlen(uio_path) + 1;
    linux_port *self = tri_alloc(1, sizeof *self + name_bytes);
    if (!self) return TRI_NO_MEMORY(error, "the accelerator's port");
    memcpy(self->name, uio_path, name_bytes);

    tritium_status status =
        tri_uio_open(sysfs, uio_path, TRI_FPGA_REGISTER_BYTES, &self->uio, error);
    if (status == TRITIUM_OK) {
        status = tri_dma_buffer_open(sysfs, memory_path, &self->buffer, error);
        if (status != TRITIUM_OK) tri_uio_close(&self->uio);
    }
    if (status != TRITIUM_OK) {
        free(self);
        return status;
    }
    self->base = (tri_fpga_port){.read = read_register,
                                 .write = write_register,
                                 .wait = wait_for_interrupt,
                                 .sync = sync_memory,
                                 .close = close_port,
                                 .name = self->name,
                                 .memory = self->buffer.memory,
                                 .size = self->buffer.size,
                                 .bus_address = self->buffer.bus_address};
    *port = &self->base;
    return TRITIUM_OK;
}
