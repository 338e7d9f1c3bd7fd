// The x86 kernels that are compiled on their own, for the sets to list in their tables.
#pragma once

#include "kernel/kernel.h"

// ---- The float kernels at each width (floats256.c, floats512.c) ----

extern const tri_row_kernels tri_avx2_row, tri_avx512_row;

void tri_avx2_dense(const tri_dense_task *task);
void tri_avx2_attend(const tri_attention_task *task);
void tri_avx2_delta(const tri_delta_task *task);
uint64_t tri_avx2_stream(const void *bytes, size_t size);

void tri_avx512_dense(const tri_dense_task *task);
void tri_avx512_attend(const tri_attention_task *task);
void tri_avx512_delta(const tri_delta_task *task);
uint64_t tri_avx512_stream(const void *bytes, size_t size);

// ---- The products on AMX, with one scale or group scales (amx.c) ----

extern const tri_ternary_kernel tri_amx_products;
