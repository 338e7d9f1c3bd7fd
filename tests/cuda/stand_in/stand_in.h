// A library that passes for NVIDIA's driver, and runs the kernels' own source on the host. It takes
// every freedom that CUDA has, so that code which leans on luck fails:
//
// - Blocks, warps and lanes run in changing orders, each as far ahead of the others as it may.
// - Nothing in a stream happens until it is waited for.
// - Shared and fresh memory hold poison, and end at a page that faults. So does freed memory, and
//   the device's memory when the host touches it. A misaligned access traps.
// - A launch must keep within the limits of every supported GPU, and get no address of the host.
// - All the threads of a warp must meet at one shuffle or mma, and those of a block at one barrier.
//
// It says nothing about nvcc's code, or speed.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { STAND_IN_DEVICES = 2 };

typedef enum stand_in_order {
    STAND_IN_MIXED, // each block and launch draws one of the others
    STAND_IN_FORWARD,
    STAND_IN_BACKWARD,
    STAND_IN_SHUFFLED
} stand_in_order;

typedef struct stand_in_state {
    // For tests to set.
    stand_in_order order;
    bool turing;         // has only the smaller mma
    bool old_driver;     // is for CUDA 10.2
    size_t memory;       // in bytes; 0 for plenty
    const char *failing; // the name of a driver function that is to fail, or NULL

    // Faults to seed.
    unsigned missing_barrier; // counted from 1, in the order of the source
    bool stale_graphs;        // a graph runs with the arguments of the first with the same kernels

    // What has happened.
    size_t opened[STAND_IN_DEVICES];
    size_t uploads, uploaded_bytes, downloads, downloaded_bytes;
    size_t kernel_launches, graph_launches, graphs_made, waits;
    size_t held;             // allocations, streams, graphs, modules and contexts not given back
    const char *missed_site; // the file and line of the missing barrier, once it has been reached
} stand_in_state;

#pragma GCC visibility push(default)
extern stand_in_state stand_in;
extern const unsigned stand_in_barrier_count;
#pragma GCC visibility pop
