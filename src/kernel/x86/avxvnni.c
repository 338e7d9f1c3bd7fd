#include "kernel/x86/bytes256.h"

#define HAS_VNNI 1
#define VNNI_PREFIX "%{vex%} " // the encoding that needs no AVX-512

#include "kernel/x86/grouped_lookup.h"
#include "kernel/x86/grouped_single.h"
#include "kernel/x86/screen.h"
#include "kernel/x86/sparse.h"
#include "kernel/x86/ternary_lookup.h"
#include "kernel/x86/ternary_single.h"
#include "kernel/x86/x86.h"
#include "os/cpu.h"

const tri_kernels tri_avxvnni_kernels = {
    .name = "avxvnni",
    .cpu_features = TRI_CPU_AVX2 | TRI_CPU_AVXVNNI,
    .ternary = {{1, &SINGLE},
                {SINGLE_TOKENS + 1, &FEW},

                {FEWEST_LOOKUP_TOKENS, &LOOKUP}},
    .grouped = {{1, &GROUPED_SINGLE}, {FEWEST_GROUPED_LOOKUP_TOKENS, &GROUPED_LOOKUP}},
    .sparse = &SPARSE,
    .screen = screen,
    .dense = tri_avx2_dense,
    .attend = tri_avx2_attend,
    .delta = tri_avx2_delta,
    .row = &tri_avx2_row,
    .stream = tri_avx2_stream,
};
