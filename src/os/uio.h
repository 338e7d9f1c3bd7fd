// A device driven from user space, on Linux only: its registers and interrupt through UIO, and
// contiguous memory for it through the u-dma-buf module. `sysfs` is "/sys" outside tests.
//
// Whoever opens either holds it alone, until it is closed or the process ends. After a failed open
// there is nothing to close.
#pragma once

#include <stdbool.h>

#include "tritium.h"

typedef struct tri_uio {
    volatile uint32_t *registers;
    int descriptor;
    void *mapping;
    size_t mapping_size;
} tri_uio;

// Maps the first `size` bytes of the device's first region.
tritium_status tri_uio_open(const char *sysfs, const char *path, size_t size, tri_uio *uio,
                            tritium_error *error);
void tri_uio_close(tri_uio *uio);

// Unmasks the interrupt, and says whether it came before `deadline`, which is on tri_now's clock.
bool tri_uio_wait(const tri_uio *uio, double deadline);

// Mapped with the cache on, so passing it between the CPU and the device needs one of the two sync
// calls below.
typedef struct tri_dma_buffer {
    uint8_t *memory;
    size_t size; // under 4 GiB, which is as far as those calls reach
    uint64_t bus_address;
    int descriptor, sync_for_device, sync_for_cpu;
} tri_dma_buffer;

tritium_status tri_dma_buffer_open(const char *sysfs, const char *path, tri_dma_buffer *buffer,
                                   tritium_error *error);
void tri_dma_buffer_close(tri_dma_buffer *buffer);

// `size` is a multiple of 16.
tritium_status tri_dma_sync_for_device(const tri_dma_buffer *buffer, size_t offset, size_t size,
                                       tritium_error *error);
tritium_status tri_dma_sync_for_cpu(const tri_dma_buffer *buffer, size_t offset, size_t size,
                                    tritium_error *error);
