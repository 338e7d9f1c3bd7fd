#include "kernel/x86/bytes512.h"

#define HAS_VNNI 1
#define VNNI_PREFIX ""

#include "kernel/x86/grouped_batch.h"
#include "kernel/x86/grouped_single.h"
#include "kernel/x86/screen.h"
#include "kernel/x86/sparse.h"
#include "kernel/x86/ternary_batch.h"
#include "kernel/x86/ternary_few.h"
#include "kernel/x86/triples.h"
#include "kernel/x86/x86.h"
#include "os/cpu.h"

// All that the sets share.
#define OTHER_KERNELS                                                                            \
    .sparse = &SPARSE, .screen = screen, .dense = tri_avx512_dense, .attend = tri_avx512_attend, \
    .delta = tri_avx512_delta, .row = &tri_avx512_row, .stream = tri_avx512_stream

const tri_kernels tri_avx512vnni_kernels = {
    .name = "avx512vnni",
    .cpu_features = TRI_CPU_AVX2 | TRI_CPU_AVX512BW | TRI_CPU_AVX512VNNI,
    .ternary = {{1, &SINGLE}, {SINGLE_TOKENS + 1, &FEW}, {FEW_TOKENS + 1, &BATCH}},
    .grouped = {{1, &GROUPED_SINGLE}, {SINGLE_TOKENS + 1, &GROUPED_BATCH}},
    OTHER_KERNELS,
};

// The same, with AMX's tiles for batches that are bound by arithmetic, not memory.
const tri_kernels tri_amx_kernels = {
    .name = "amx",
    .cpu_features = TRI_CPU_AMX,
    .ternary = {{1, &SINGLE}, {5, &tri_amx_products}},
    .grouped = {{1, &GROUPED_SINGLE}, {5, &tri_amx_products}},
    OTHER_KERNELS,
};

// The same instructions, with another kernel for prefill. It is for AMD only: Intel permutes on one
// port.
const tri_kernels tri_avx512zen_kernels = {
    .name = "avx512zen",
    .cpu_features = TRI_CPU_AVX2 | TRI_CPU_AVX512BW | TRI_CPU_AVX512VNNI,
    .tuned_for = TRI_CPU_AMD,
    .ternary = {{1, &SINGLE}, {SINGLE_TOKENS + 1, &FEW}, {FEW_TOKENS + 1, &BATCH}, {64, &TRIPLES}},
    .grouped = {{1, &GROUPED_SINGLE}, {12, &GROUPED_BATCH}, {32, &TRIPLES}},
    OTHER_KERNELS,
};
