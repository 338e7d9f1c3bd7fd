#include "backend/multiplier.h"

#include <math.h>

#include "base/error.h"
#include "base/float.h"

#ifdef TRITIUM_HAS_RTL
#define RTL_CREATE tri_rtl_multiplier_create
#else
#define RTL_CREATE NULL
#endif

static const struct {
    const char *name;
    tri_multiplier_create_fn *create;
    const char *built_with;
} BACKENDS[] = {
    {"cpu", tri_cpu_multiplier_create, "a C compiler"},
    {"rtl", RTL_CREATE, "Verilator"},
    {"fpga", tri_fpga_multiplier_create, "a C compiler"},
};

tritium_status tri_multiplier_create(const char *name, const tri_multiplier_setup *setup,
                                     tri_multiplier **multiplier, tritium_error *error) {
    *multiplier = NULL;
    for (size_t i = 0; i < TRI_COUNT(BACKENDS); i++) {
        if (name && strcmp(name, BACKENDS[i].name) != 0) continue;
        if (BACKENDS[i].create) return BACKENDS[i].create(setup, multiplier, error);
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "backend \"%s\" is not in this build; install %s and run make again",
                        BACKENDS[i].name, BACKENDS[i].built_with);
    }
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "unknown backend \"%s\"; choose cpu, rtl, fpga or cuda", name);
}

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
