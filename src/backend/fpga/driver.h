// The driver of the accelerator. It takes no memory of its own and calls nothing but its port, so
// the same code runs under Linux, in the simulation and in firmware.
//
// The port's memory holds, in this order: a list of descriptors for each engine, the codes, the
// sums, and the matrices.
#pragma once

#include "backend/fpga/port.h"
#include "backend/fpga/registers.h"
#include "format/beat.h"

// A matrix whose beats are in the port's memory.
typedef struct tri_fpga_matrix {
    const tri_ternary *weights;
    size_t offset;
} tri_fpga_matrix;

// The work of one descriptor: some rows of a matrix, against the tokens of one pass.
typedef struct tri_fpga_block {
    size_t matrix; // its place in the job
    size_t first_row, rows;
    size_t first_token, tokens;
    const void *sums; // int32_t [rows][stride], or with groups int16_t [rows][groups][stride]
    size_t stride;
    size_t descriptor; // its offset in the port's memory
} tri_fpga_block;

// Matrices of one width, against one input.
typedef struct tri_fpga_job {
    const tri_fpga_matrix *matrices;
    size_t count;
    const int8_t *codes; // [tokens][stride], with each token's filled up to a whole beat
    size_t tokens, stride;
    // Follows each start of the engines. The blocks' sums last until it returns.
    void (*deliver)(void *context, const tri_fpga_block *blocks, size_t count);
    void *context;
} tri_fpga_job;

enum { TRI_FPGA_LIST_LENGTH = 64 };

typedef struct tri_fpga_driver {
    tri_fpga_port *port;
    size_t engines, tokens, max_cols; // as the device says; a caller may lower the first two
    size_t sums_offset, work_bytes;
    size_t used; // of the port's memory

    // The next start, as far as it has been laid out.
    tri_fpga_block blocks[TRI_FPGA_MAX_ENGINES * TRI_FPGA_LIST_LENGTH];
    size_t block_count, list_lengths[TRI_FPGA_MAX_ENGINES];
    size_t codes_end, sums_end;
    uint64_t words; // that the first engine, which has the most to do, will move

    // So far. For each start, the cycles are those of the engine that took longest.
    uint64_t starts, cycles, starved_cycles;
} tri_fpga_driver;

// Checks what is behind the port, and stops whatever an earlier program left running there. The
// first `work_bytes` of the memory are kept for lists, codes and sums; with more, a job needs fewer
// starts. The port stays the caller's.
tritium_status tri_fpga_driver_open(tri_fpga_driver *driver, tri_fpga_port *port, size_t work_bytes,
                                    tritium_error *error);

// Leaves the engines idle, if they can be stopped, and the interrupt off.
void tri_fpga_driver_close(tri_fpga_driver *driver);

// What a matrix takes of the port's memory.
size_t tri_fpga_matrix_bytes(const tri_ternary *weights);

// Copies a matrix's beats there, as they lie in the file.
tritium_status tri_fpga_load(tri_fpga_driver *driver, const tri_ternary *weights,
                             tri_fpga_matrix *matrix, tritium_error *error);

// After a failure the driver can be used again, and says so if the device still cannot.
tritium_status tri_fpga_multiply(tri_fpga_driver *driver, const tri_fpga_job *job,
                                 tritium_error *error);
