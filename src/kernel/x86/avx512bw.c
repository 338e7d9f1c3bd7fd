#include "kernel/x86/bytes512.h"

#define HAS_VNNI 0

#include "kernel/x86/grouped_batch.h"
#include "kernel/x86/grouped_single.h"
#include "kernel/x86/screen.h"
#include "kernel/x86/sparse.h"
#include "kernel/x86/ternary_batch.h"
#include "kernel/x86/ternary_few.h"
#include "kernel/x86/x86.h"
#include "os/cpu.h"

const tri_kernels tri_avx512bw_kernels = {
    .name = "avx512bw",
    .cpu_features = TRI_CPU_AVX2 | TRI_CPU_AVX512BW,
    .ternary = {{1, &SINGLE}, {SINGLE_TOKENS + 1, &FEW}, {FEW_TOKENS + 1, &BATCH}},
    .grouped = {{1, &GROUPED_SINGLE}, {SINGLE_TOKENS + 1, &GROUPED_BATCH}},
    .sparse = &SPARSE,
    .screen = screen,
    .dense = tri_avx512_dense,
    .attend = tri_avx512_attend,
    .delta = tri_avx512_delta,
    .row = &tri_avx512_row,
    .stream = tri_avx512_stream,
};
