// The Verilated hw/rtl/trit_core.sv, behind a C interface. One thread uses a core at a time.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The parameter that the core is built with is TRI_RTL_MAX_COLS; CMakeLists.txt sets both.
enum { TRI_RTL_MAX_ROW_BEATS = TRI_RTL_MAX_COLS / 64 };

typedef struct tri_rtl_core tri_rtl_core;

// A rectangle of a matrix, and the activations of its columns.
typedef struct tri_rtl_job {
    const void *weights; // its first beat, in place in the file
    size_t row_stride;   // in bytes
    size_t rows;         // 1 to 2^20 - 1
    size_t row_beats;    // 1 to TRI_RTL_MAX_ROW_BEATS
    const int8_t *activations;
    size_t group_beats;  // 1 or 2; 0 for a matrix with one scale
    int32_t *sums;       // without groups: each row's result is added to its entry
    int16_t *group_sums; // with them: [rows][row_groups], from the rectangle's first group
    size_t row_groups;
} tri_rtl_job;

typedef enum tri_rtl_outcome {
    TRI_RTL_DONE,
    TRI_RTL_INVALID_CODE, // the core raised its error: a weight has both planes set
    TRI_RTL_NO_MEMORY,
    TRI_RTL_BROKEN, // the core hung or miscounted, or the simulator gave up
} tri_rtl_outcome;

// NULL when memory runs out.
tri_rtl_core *tri_rtl_core_create(void);
void tri_rtl_core_destroy(tri_rtl_core *core);

// Adds to `cycles` every clock edge from offering the job to taking its last result.
tri_rtl_outcome tri_rtl_core_run(tri_rtl_core *core, const tri_rtl_job *job, uint64_t *cycles);

#ifdef __cplusplus
}
#endif
