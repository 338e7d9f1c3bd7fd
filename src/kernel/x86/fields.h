// The idea behind the ternary kernels. Two planes become 2-bit fields that hold weight + 1, the
// unsigned operand of a dot product, and sum((w + 1) x) - sum(x) is the exact result. A byte of
// fields holds every other one of eight columns, so the codes are arranged to match.
#pragma once

#include "kernel/x86/dot.h"

// Field f of a byte is its column 2f in `even`, and 2f + 1 in `odd`.
typedef struct fields {
    bytes even, odd;
} fields;

TILE fields fields_of(bytes pos, bytes neg) {
    const bytes low = splat_byte(0x55);
    const bytes high = splat_byte(0xAA);
    return (fields){MM(add_epi8)(pos & low, and_not(low, neg)),
                    MM(avg_epu8)(pos & high, and_not(high, neg))};
}

// The fields of one bit of the plane bytes, each alone in its byte.
TILE bytes field_of_bit(fields w, size_t bit) {
    return shift_right(bit % 2 ? w.odd : w.even, (uint8_t)(bit / 2 * 2)) & splat_byte(3);
}

// Transposes 32 codes, four bytes' worth of columns, into eight groups of four: one for each bit.
TILE void group_by_bit(const int8_t *codes, __m128i groups[2]) {
    const __m128i pairs = _mm_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15);
    const __m128i first = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)codes), pairs);
    const __m128i second = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)codes + 1), pairs);
    groups[0] = _mm_unpacklo_epi16(first, second);
    groups[1] = _mm_unpackhi_epi16(first, second);
}

// Transposes eight by eight 16-bit numbers, in each 128 bits of the vectors.
TILE void transpose_words(bytes v[8]) {
    UNROLLED (size_t round = 0; round < 3; round++) {
        bytes mixed[8];
        UNROLLED (size_t i = 0; i < 4; i++) {
            mixed[2 * i] = MM(unpacklo_epi16)(v[i], v[i + 4]);
            mixed[2 * i + 1] = MM(unpackhi_epi16)(v[i], v[i + 4]);
        }
        UNROLLED (size_t i = 0; i < 8; i++) v[i] = mixed[i];
    }
}

TILE int32_t sum_codes(const int8_t *codes, size_t cols) {
    bytes sums = splat_byte(0);
    for (size_t i = 0; i < cols; i += WIDTH)
        sums = close_accumulator(sums, first_dot(sums, splat_byte(1), load_bytes(codes + i)));
    return sum_lanes(sums);
}

// With one scale, the sum of a token's codes follows them.
TILE void append_code_sum(const tri_arrange_task *task) {
    const int32_t sum = sum_codes(task->codes, task->cols);
    memcpy(task->arranged + tri_round_up(task->cols, TRI_ARRANGED_BLOCK), &sum, sizeof sum);
}

TILE int32_t code_sum(const int8_t *arranged, size_t cols) {
    int32_t sum;
    memcpy(&sum, arranged + tri_round_up(cols, TRI_ARRANGED_BLOCK), sizeof sum);
    return sum;
}

typedef void multiply_fn(const tri_ternary_task *task);

TILE void prefetch_bytes(uintptr_t address, size_t size) {
    UNROLLED (size_t b = 0; b < size; b += TRI_CACHE_LINE) prefetch(address + b);
}

// Prefetches weights, spread evenly over a loop that itself reads only from cache.
typedef struct prefetcher {
    uintptr_t address;
    size_t step;
} prefetcher;

TILE void prefetch_next(prefetcher *upcoming) {
    prefetch_far(upcoming->address);
    upcoming->address += upcoming->step;
}
