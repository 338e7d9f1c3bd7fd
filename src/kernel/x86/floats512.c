#include "kernel/x86/floats512.h"

#include "kernel/vector/attention.h"
#include "kernel/vector/delta.h"
#include "kernel/vector/dense.h"
#include "kernel/vector/row.h"
#include "kernel/vector/stream.h"
#include "kernel/x86/x86.h"

const tri_row_kernels tri_avx512_row = VECTOR_ROW_KERNELS;

void tri_avx512_dense(const tri_dense_task *task) {
    vector_dense(task);
}

void tri_avx512_attend(const tri_attention_task *task) {
    vector_attend(task);
}

void tri_avx512_delta(const tri_delta_task *task) {
    vector_delta(task);
}

uint64_t tri_avx512_stream(const void *bytes, size_t size) {
    return vector_stream(bytes, size);
}
