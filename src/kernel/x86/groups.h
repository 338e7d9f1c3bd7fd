// What the kernels for group scales share. They all end a group with rows or tokens in the lanes,
// so that each lane joins its groups from left to right.
#pragma once

#include "kernel/x86/fields.h"

// A token's constants for one group, beside its codes.
typedef struct group_term {
    int32_t opening; // minus the sum of the codes
    float scale;
} group_term;

// A token's terms follow its codes.
TILE const group_term *terms_of(const int8_t *arranged, size_t cols) {
    return (const group_term *)(arranged + tri_round_up(cols, TRI_ARRANGED_BLOCK));
}

static void append_group_terms(const tri_arrange_task *task) {
    group_term *term = (group_term *)terms_of(task->arranged, task->cols);
    const float *scale = task->scales;
    for (size_t first = 0; first < task->cols; first += task->group)
        *term++ = (group_term){-sum_codes(task->codes + first, task->group), *scale++};
}

// The weights' scales for the first group of a vector of rows, which starts at `row`.
TILE const uint16_t *row_scales(const tri_ternary_task *task, size_t row) {
    return task->scales + tri_scale_index(tri_row_groups(task->cols, task->group), row, 0);
}

// The low and the high 16 bits of each lane, with their signs.
TILE bytes low_words(bytes words) {
    return MM(madd_epi16)(words, kept(MM(set1_epi32)(1)));
}
TILE bytes high_words(bytes words) {
    return MM(srai_epi32)(words, 16);
}

TILE floats join_group(floats y, bytes sums, floats code_scales, floats weight_scales) {
    return fused(MM(cvtepi32_ps)(sums), code_scales * weight_scales, y);
}

// Writes or adds the first `count` lanes, or all of them if that is fewer.
TILE void deliver_values(float *out, floats y, size_t count, bool add) {
    if (count >= LANES) {
        if (add) y = load(out) + y;
        store(out, y);
        return;
    }
    float lanes[LANES];
    store(lanes, y);
    for (size_t i = 0; i < count; i++) out[i] = add ? out[i] + lanes[i] : lanes[i];
}
