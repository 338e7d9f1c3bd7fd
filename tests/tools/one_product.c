// Runs one ternary product, or none, for an emulator that counts instructions, and prints the
// number of beats times tokens. No kernel branches on the data, so all of it is zero.
#include <stdio.h>
#include <stdlib.h>

#include "kernel/kernel.h"

enum { ROWS = 32, COLS = 2560, BEATS = ROWS * COLS / TRI_BEAT_COLS, MAX_TOKENS = 128 };

static tri_beat beats[BEATS];
static _Alignas(TRI_CACHE_LINE) int8_t arranged[MAX_TOKENS * 2 * COLS];
static _Alignas(TRI_CACHE_LINE) uint8_t scratch[TRI_TERNARY_SCRATCH];
static _Alignas(TRI_CACHE_LINE) uint16_t scales[BEATS];
static int32_t sums[MAX_TOKENS][ROWS];
static float values[MAX_TOKENS][ROWS];

int main(int argc, char **argv) {
    const tri_kernels *set = NULL;
    const size_t tokens = argc == 4 ? strtoul(argv[2], NULL, 10) : SIZE_MAX;
    const size_t group = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
    if (tokens > MAX_TOKENS || (group && !tri_group_fits(group, COLS)) ||
        tri_kernels_find(argv[1], &set, NULL) != TRITIUM_OK) {
        fputs("usage: one_product SET TOKENS 0|64|128, the last being the group\n", stderr);
        return 2;
    }
    const tri_ternary_task task = {.beats = beats,
                                   .rows = ROWS,
                                   .cols = COLS,
                                   .group = group,
                                   .scales = scales,
                                   .arranged = arranged,
                                   .tokens = tokens,
                                   .sums = sums[0],
                                   .values = values[0],
                                   .out_stride = ROWS,
                                   .scratch = scratch};
    if (tokens > 0) tri_ternary_kernel_for(set, group, tokens)->multiply(&task);
    printf("%zu\n", BEATS * tokens);
    return 0;
}
