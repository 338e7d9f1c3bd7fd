// The operations of kernel/vector, on NEON.
#pragma once

#include <arm_neon.h>

#include "kernel/vector/common.h"

typedef float32x4_t floats;
typedef float64x2_t doubles;

// A sum16 takes four registers here. Each tile keeps 16 of the 32 for its sums.
enum { LANES = 4, DENSE_ROWS = 2, DENSE_VECTORS = 2, DELTA_VECTORS = 4 };
enum { ATTENTION_VECTORS = 4, ATTENTION_ROWS = 8 };

TILE floats splat(float x) {
    return vdupq_n_f32(x);
}
TILE floats load(const float *p) {
    return vld1q_f32(p);
}
TILE floats load_bf16(const uint16_t *p) {
    return vreinterpretq_f32_u32(vshll_n_u16(vld1_u16(p), 16));
}
TILE floats load_f16(const uint16_t *p) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(p)));
}
TILE floats load_i8(const int8_t *p) {
    // Each byte goes to the top of its lane, and converts as a number with 24 fraction bits.
    const uint8x16_t tops = {16, 16, 16, 0, 16, 16, 16, 1, 16, 16, 16, 2, 16, 16, 16, 3};
    int32_t four;
    memcpy(&four, p, sizeof four);
    const int8x16_t spread = vqtbl1q_s8(vreinterpretq_s8_s32(vdupq_n_s32(four)), tops);
    return vcvtq_n_f32_s32(vreinterpretq_s32_s8(spread), 24);
}
TILE floats load_i32(const int32_t *p) {
    return vcvtq_f32_s32(vld1q_s32(p));
}
TILE void store(float *p, floats v) {
    vst1q_f32(p, v);
}
TILE void store_f16(uint16_t *p, floats v) {
    vst1_u16(p, vreinterpret_u16_f16(vcvt_f16_f32(v)));
}
TILE void store_codes(int8_t *p, floats v) {
    const uint8x8_t lowest_bytes = {0, 4, 8, 12};
    const int8x8_t codes = vqtbl1_s8(vreinterpretq_s8_s32(vcvtnq_s32_f32(v)), lowest_bytes);
    memcpy(p, &codes, LANES);
}
TILE floats fused(floats a, floats b, floats c) {
    return vfmaq_f32(c, a, b);
}
TILE floats larger(floats a, floats b) {
    return vmaxq_f32(a, b);
}
TILE floats smaller(floats a, floats b) {
    return vminq_f32(a, b);
}
TILE floats magnitude(floats v) {
    return vabsq_f32(v);
}
TILE floats nearest(floats v) {
    return vrndnq_f32(v);
}
TILE float largest_lane(floats v) {
    return vmaxvq_f32(v);
}
TILE floats swap_lanes(floats v, int distance) {
    return distance == 1 ? vrev64q_f32(v) : vextq_f32(v, v, 2);
}
TILE floats power_of_two(floats n) {
    return vreinterpretq_f32_s32(vshlq_n_s32(vcvtq_s32_f32(n + splat(127)), 23));
}
TILE floats zero_below(floats x, floats limit, floats v) {
    return vreinterpretq_f32_u32(vbicq_u32(vreinterpretq_u32_f32(v), vcltq_f32(x, limit)));
}
TILE floats where_below(floats x, floats limit, floats a, floats b) {
    return vbslq_f32(vcltq_f32(x, limit), a, b);
}
TILE doubles splat_wide(double x) {
    return vdupq_n_f64(x);
}
TILE doubles load_wide_f32(const float *p) {
    return vcvt_f64_f32(vld1_f32(p));
}
TILE doubles load_wide_i32(const int32_t *p) {
    return vcvtq_f64_s64(vmovl_s32(vld1_s32(p)));
}
TILE void store_wide(double *p, doubles v) {
    vst1q_f64(p, v);
}
TILE void store_wide_codes(int8_t *p, doubles v) {
    const int8x16_t whole = vreinterpretq_s8_s64(vcvtnq_s64_f64(v));
    vst1q_lane_s8(p, whole, 0);
    vst1q_lane_s8(p + 1, whole, 8);
}
TILE doubles fused_wide(doubles a, doubles b, doubles c) {
    return vfmaq_f64(c, a, b);
}
TILE doubles larger_wide(doubles a, doubles b) {
    return vmaxq_f64(a, b);
}
TILE doubles magnitude_wide(doubles v) {
    return vabsq_f64(v);
}
