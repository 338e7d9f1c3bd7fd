#include "kernel/x86/bytes256.h"

#define HAS_VNNI 0

#include "kernel/x86/grouped_batch.h"
#include "kernel/x86/grouped_lookup.h"
#include "kernel/x86/grouped_single.h"
#include "kernel/x86/screen.h"
#include "kernel/x86/sparse.h"
#include "kernel/x86/ternary_lookup.h"
#include "kernel/x86/ternary_single.h"
#include "kernel/x86/x86.h"
#include "os/cpu.h"

const tri_kernels tri_avx2_kernels = {
    .name = "avx2",
    .cpu_features = TRI_CPU_AVX2,
    .ternary = {{1, &SINGLE}, {SINGLE_TOKENS + 1, &FEW}, {FEWEST_LOOKUP_TOKENS, &LOOKUP}},
    .grouped = {{1, &GROUPED_SINGLE},
                {SINGLE_TOKENS + 1, &GROUPED_BATCH},
                {FEWEST_GROUPED_LOOKUP_TOKENS, &GROUPED_LOOKUP}},
    .sparse = &SPARSE,
    .screen = screen,
    .dense = tri_avx2_dense,
    .attend = tri_avx2_attend,
    .delta = tri_avx2_delta,
    .row = &tri_avx2_row,
    .stream = tri_avx2_stream,
};
