// What the stand-in's files offer each other.
#pragma once

#include "backend/cuda/launch.h"
#include "stand_in.h"

enum { WARP_LANES = 32, POISON = 0x7F }; // a huge f32, a NaN in f16, and the largest code

// ---- memory.c ----

void *device_allocate(size_t size); // NULL when it is full
bool device_free(void *memory);
size_t device_total(void);
size_t device_used(void);
bool device_holds(const void *memory, size_t size); // within one allocation
bool is_host_address(uint64_t word);
void device_set_reachable(bool reachable);

// At least that much poison, up to a page that faults.
char *poisoned_shared_memory(size_t size);

// ---- kernels.c ----

typedef struct CUfunc_st {
    const char *name;
    void (*run)(const void *argument);
    size_t argument_size, most_threads;
} stand_in_kernel;

extern const stand_in_kernel stand_in_kernels[TRI_CUDA_KERNEL_COUNT];

// ---- grid.c ----

typedef struct coordinates {
    unsigned x, y, z;
} coordinates;

// Of the thread that is running.
extern coordinates threadIdx, blockIdx, blockDim;
extern char *block_shared;

// What each lane brings to an instruction of the whole warp, and takes away.
typedef struct lane_registers {
    uint32_t in[6];
    int32_t out[4];
} lane_registers;

typedef void warp_instruction(lane_registers lanes[WARP_LANES]);

lane_registers *own_registers(void);

// Each returns when all the threads of the warp, or of the block, have come to that site.
void meet_warp(const char *site, warp_instruction *instruction);
void meet_block(const char *site);

// Returns the rule that the kernel broke, or NULL.
const char *run_grid(const tri_cuda_launch *launch);
