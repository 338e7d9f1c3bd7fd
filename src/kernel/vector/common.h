// What the vector kernels share.
#pragma once

#include "kernel/scalar/scalar.h"
#include "os/cpu.h"

// Called with constant tile sizes, so that loops unroll and arrays become registers.
#ifndef TRITIUM_SANITIZED
#define TILE static inline __attribute__((always_inline))
#ifdef __clang__ // which would unroll by a count before inlining, and leave the arrays in memory
#pragma clang diagnostic ignored "-Wpass-failed" // it is only a hint, which -Os declines
#define UNROLLED _Pragma("clang loop unroll(full)") for
#else
#define UNROLLED _Pragma("GCC unroll 16") for
#endif
#else // with a check on every access, each unrolled file takes minutes to compile
#define TILE static inline __attribute__((unused))
#define UNROLLED for
#endif

// The address may lie outside any object, so it is an integer.
TILE void prefetch(uintptr_t address) {
    __builtin_prefetch((const void *)address, 0, 3); // NOLINT(performance-no-int-to-ptr)
}

// The same, for what is needed later than the first-level cache would keep it.
TILE void prefetch_far(uintptr_t address) {
    __builtin_prefetch((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
}

// One core reads memory faster as several streams, because the hardware prefetches in each. So a
// kernel cuts its rows into bands, and takes a row from each band in turn. Eight suit an Ice Lake,
// and four a Zen 3. A Zen 5 is the exception, and takes its rows in order.
#ifdef __AVX512F__
enum { BANDS = 8 };
#else
enum { BANDS = 4 };
#endif

typedef struct band_walk {
    size_t count, band_rows;
    size_t row;      // the present one; the walk is over when this reaches `count`
    size_t upcoming; // the one to prefetch, which may lie past the last
} band_walk;

// How far ahead to prefetch when the rows are taken in order.
TILE size_t rows_ahead(size_t row_bytes) {
    return tri_ceil_div(10 << 10, row_bytes);
}

TILE band_walk first_row(size_t count, size_t row_bytes) {
    if (tri_cpu_prefers_one_stream()) return (band_walk){count, 1, 0, rows_ahead(row_bytes)};
    const size_t band_rows = tri_ceil_div(count, BANDS);
    return (band_walk){count, band_rows, 0, band_rows > 1 ? 1 : count};
}

TILE void next_row(band_walk *walk) {
    walk->row += walk->band_rows;
    walk->upcoming += walk->band_rows;
    if (walk->row < walk->count) return;
    const size_t depth = walk->row % walk->band_rows + 1;
    walk->row = depth < walk->band_rows ? depth : walk->count;
    walk->upcoming = depth + 1 < walk->band_rows ? depth + 1 : walk->count;
}
