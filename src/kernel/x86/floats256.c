#include "kernel/x86/floats256.h"

#include "kernel/vector/attention.h"
#include "kernel/vector/delta.h"
#include "kernel/vector/dense.h"
#include "kernel/vector/row.h"
#include "kernel/vector/stream.h"
#include "kernel/x86/x86.h"

const tri_row_kernels tri_avx2_row = VECTOR_ROW_KERNELS;

void tri_avx2_dense(const tri_dense_task *task) {
    vector_dense(task);
}

void tri_avx2_attend(const tri_attention_task *task) {
    vector_attend(task);
}

void tri_avx2_delta(const tri_delta_task *task) {
    vector_delta(task);
}

uint64_t tri_avx2_stream(const void *bytes, size_t size) {
    return vector_stream(bytes, size);
}
