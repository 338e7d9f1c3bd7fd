// A model of memory with an AXI port for each engine. It answers late, and stalls at random.
#pragma once

#include <stddef.h>

#include "backend/fpga/port.h"
#include "backend/fpga/sim/accelerator.h"

enum { TRI_MEMORY_BURSTS = 16 }; // that a port accepts in each direction before it answers one

typedef struct tri_burst {
    uint64_t address; // of its next word
    uint64_t due;     // the cycle from which it may be answered
    size_t words_left;
    bool failed;
} tri_burst;

// Counts that only grow, and index the bursts modulo their number.
typedef struct tri_burst_queue {
    tri_burst bursts[TRI_MEMORY_BURSTS];
    size_t accepted, answered;
    size_t written; // of a queue of writes: those whose data has come
} tri_burst_queue;

typedef struct tri_memory_model {
    uint8_t *bytes;
    size_t size;
    uint64_t bus_address;

    uint64_t latency; // cycles from an address to its first data, or from the last to the response
    unsigned stalls;  // in 256 cycles, on each channel; with 256 the memory is dead
    uint64_t failing_address; // a burst that covers it fails, as does one that breaks AXI's rules

    uint64_t cycle, random_state;
    tri_burst_queue reads[TRI_FPGA_MAX_ENGINES], writes[TRI_FPGA_MAX_ENGINES];
} tri_memory_model;

// One rising edge on every port. `slaves` holds what the memory drove before it, and then after.
void tri_memory_tick(tri_memory_model *memory, const tri_axi_master *masters,
                     tri_axi_slave *slaves);

// The model behind a port from tri_fpga_sim_open, whose settings tests may change.
tri_memory_model *tri_fpga_sim_memory(tri_fpga_port *port);
