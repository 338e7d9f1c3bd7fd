#include "kernel/scalar/scalar.h"

static int32_t block_sum(const uint8_t *block, unsigned bits, const int8_t *vector) {
    int32_t sum = 0;
    for (size_t field = 0; field < 8; field++)
        for (size_t j = 0; j < 64; j++) {
            int code = block[field / 2 * 64 + j] >> field % 2 * 4 & 15;
            if (bits == 5) code |= (block[4 * 64 + j] >> field & 1) << 4;
            sum += code * vector[field * 64 + j];
        }
    return sum;
}

void tri_scalar_screen(const tri_screen_task *task) {
    const size_t row_bytes = tri_screen_row_bytes(task->cols, task->bits);
    for (size_t i = 0; i < task->row_count; i++) {
        const uint8_t *row = task->codes + (task->rows ? task->rows[i] : i) * row_bytes;
        for (size_t v = 0; v < task->vector_count; v++) {
            int32_t sum = 0;
            for (size_t col = 0; col < task->cols; col += TRI_SCREEN_BLOCK)
                sum += block_sum(row + col / 8 * task->bits, task->bits,
                                 task->vectors + v * task->cols + col);
            task->sums[v * task->sums_stride + i] = sum;
        }
    }
}
