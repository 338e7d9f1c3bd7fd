// The port for the Verilated accelerator. Its clock runs only while the driver waits for it.
//
// The host and the engines each have a copy of the memory, as if the host's cache held all of it.
// So a driver that leaves out a sync gets wrong sums here too.
#include <stdlib.h>
#include <string.h>

#include "backend/fpga/sim/memory.h"
#include "base/error.h"
#include "base/memory.h"

enum { LATENCY = 100, STALLS = 2, MOST_REGISTER_CYCLES = 8 };

// Where a Zynq UltraScale+ has its upper memory, and not on the boundary of a burst.
static const uint64_t BUS_ADDRESS = 0x800000040;

typedef struct sim_port {
    tri_fpga_port base;
    tri_accelerator *accelerator;
    tri_accelerator_inputs inputs;
    tri_accelerator_outputs outputs;
    tri_memory_model memory;
} sim_port;

static sim_port *sim_of(tri_fpga_port *port) {
    return (sim_port *)port;
}

tri_memory_model *tri_fpga_sim_memory(tri_fpga_port *port) {
    return &sim_of(port)->memory;
}

static void tick(sim_port *sim) {
    const tri_accelerator_outputs before = sim->outputs;
    tri_accelerator_tick(sim->accelerator, &sim->inputs, &sim->outputs);
    tri_memory_tick(&sim->memory, before.engines, sim->inputs.memory);
}

// Offers an access until it is answered, and takes the answer in one more cycle.
static uint32_t access_register(sim_port *sim, size_t offset, bool *valid, const bool *answered) {
    sim->inputs.address = (uint8_t)offset;
    *valid = true;
    for (size_t i = 0; i < MOST_REGISTER_CYCLES && !*answered; i++) tick(sim);
    *valid = false;
    const uint32_t data = sim->outputs.read_data;
    tick(sim);
    return data;
}

static uint32_t read_register(tri_fpga_port *port, size_t offset) {
    sim_port *sim = sim_of(port);
    return access_register(sim, offset, &sim->inputs.read_valid, &sim->outputs.read_answered);
}

static void write_register(tri_fpga_port *port, size_t offset, uint32_t value) {
    sim_port *sim = sim_of(port);
    sim->inputs.write_data = value;
    access_register(sim, offset, &sim->inputs.write_valid, &sim->outputs.write_answered);
}

static bool wait_for_interrupt(tri_fpga_port *port, uint64_t cycles) {
    sim_port *sim = sim_of(port);
    for (uint64_t i = 0; i < cycles && !sim->outputs.interrupt; i++) tick(sim);
    return sim->outputs.interrupt;
}

static tritium_status sync_memory(tri_fpga_port *port, tri_fpga_direction direction, size_t offset,
                                  size_t size, tritium_error *error) {
    (void)error;
    uint8_t *host = port->memory + offset, *device = sim_of(port)->memory.bytes + offset;
    if (direction == TRI_FPGA_TO_DEVICE)
        memcpy(device, host, size);
    else
        memcpy(host, device, size);
    return TRITIUM_OK;
}

static void close_port(tri_fpga_port *port) {
    sim_port *sim = sim_of(port);
    tri_accelerator_destroy(sim->accelerator);
    tri_free_aligned(sim->memory.bytes);
    tri_free_aligned(port->memory);
    free(sim);
}

tritium_status tri_fpga_sim_open(size_t size, tri_fpga_port **port, tritium_error *error) {
    sim_port *sim = tri_alloc(1, sizeof *sim);
    if (!sim) return TRI_NO_MEMORY(error, "the simulated accelerator");
    sim->base = (tri_fpga_port){.read = read_register,
                                .write = write_register,
                                .wait = wait_for_interrupt,
                                .sync = sync_memory,
                                .close = close_port,
                                .name = "sim",
                                .memory = tri_alloc_aligned(1, size),
                                .size = size,
                                .bus_address = BUS_ADDRESS};
    sim->memory = (tri_memory_model){.bytes = tri_alloc_aligned(1, size),
                                     .size = size,
                                     .bus_address = BUS_ADDRESS,
                                     .latency = LATENCY,
                                     .stalls = STALLS,
                                     .failing_address = UINT64_MAX};
    sim->accelerator = tri_accelerator_create();
    if (!sim->base.memory || !sim->memory.bytes || !sim->accelerator) {
        close_port(&sim->base);
        return TRI_NO_MEMORY(error, "the simulated accelerator");
    }
    sim->inputs.reset = true;
    tick(sim);
    sim->inputs.reset = false;
    *port = &sim->base;
    return TRITIUM_OK;
}
