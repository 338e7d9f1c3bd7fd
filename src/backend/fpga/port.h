// All that the driver needs of a system: the accelerator's registers and interrupt, and memory that
// the engines can reach. The ports are Linux's, the simulation, and hw/litex/firmware.c.
#pragma once

#include <stdbool.h>

#include "tritium.h"

typedef enum tri_fpga_direction { TRI_FPGA_TO_DEVICE, TRI_FPGA_TO_HOST } tri_fpga_direction;

// Each port's own state begins with this struct.
typedef struct tri_fpga_port tri_fpga_port;
struct tri_fpga_port {
    uint32_t (*read)(tri_fpga_port *port, size_t offset);
    void (*write)(tri_fpga_port *port, size_t offset, uint32_t value);
    // Whether the interrupt came. It waits for at least this many of the accelerator's cycles.
    bool (*wait)(tri_fpga_port *port, uint64_t cycles);
    // Cache maintenance: lets one side see what the other has written to a part of the memory.
    tritium_status (*sync)(tri_fpga_port *port, tri_fpga_direction direction, size_t offset,
                           size_t size, tritium_error *error);
    void (*close)(tri_fpga_port *port);

    const char *name; // for messages
    uint8_t *memory;
    size_t size;
    uint64_t bus_address; // of the memory, for the engines
};

// A UIO device and a u-dma-buf device, which this process then holds alone. `sysfs` is "/sys"
// outside tests. Only with TRITIUM_HAS_UIO.
tritium_status tri_fpga_linux_open(const char *sysfs, const char *uio_path, const char *memory_path,
                                   tri_fpga_port **port, tritium_error *error);

// The Verilated accelerator, with `size` bytes of memory. Only with TRITIUM_HAS_RTL.
tritium_status tri_fpga_sim_open(size_t size, tri_fpga_port **port, tritium_error *error);
