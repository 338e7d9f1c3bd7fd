#include "backend/group_sums.h"

#include <math.h>

#include "base/float.h"

// As tri_f16_widen, for a number that is finite, as a scale is. Without branches, it vectorises.
static float widen_scale(uint16_t half) {
    return tri_f32_from_bits((half & 0x8000U) << 16 | (half & 0x7FFFU) << 13) * 0x1p112F;
}

// The rows whose scales lie together are joined side by side: one row alone would wait for each
// multiply-add in turn.
void tri_join_group_sums(const tri_product *product, const tri_codes *input, size_t token,
                         tri_interval rows, const int16_t *sums, size_t stride) {
    const tri_ternary *matrix = product->weights;
    const size_t groups = tri_row_groups(matrix->cols, matrix->group), row_step = groups * stride;
    const float *code_scales = input->scales + token * groups;
    float *values = product->values + token * matrix->rows;
    for (size_t row = rows.first; row < rows.end;) {
        const size_t first = row % TRI_SCALE_ROWS;
        const size_t count = tri_min(TRI_SCALE_ROWS - first, rows.end - row);
        const uint16_t *scales = matrix->scales + tri_scale_index(groups, row - first, 0);
        int32_t lanes[TRI_SCALE_ROWS] = {0};
        float y[TRI_SCALE_ROWS] = {0};
        for (size_t g = 0; g < groups; g++, scales += TRI_SCALE_ROWS) {
            for (size_t i = 0; i < count; i++) lanes[first + i] = sums[i * row_step + g * stride];
            for (size_t i = 0; i < TRI_SCALE_ROWS; i++)
                y[i] = fmaf((float)lanes[i], code_scales[g] * widen_scale(scales[i]), y[i]);
        }
        for (size_t i = first; i < first + count; i++, row++)
            values[row] = product->add ? values[row] + y[i] : y[i];
        sums += count * row_step;
    }
}
