// Sums of unsigned bytes times signed bytes, four products to each 32-bit lane.
//
//     accumulator = open_accumulator(sums);
//     accumulator = dot(accumulator, u, s); ...
//     sums = close_accumulator(sums, accumulator);
//
// first_dot(sums, u, s) opens an accumulator and takes a dot in one step.
//
// With VNNI an accumulator is the sums themselves. Without, it has 16-bit lanes, each of which
// takes two products of at least -128 * u from every dot: so the largest u times the number of dots
// may not pass 128.
#pragma once

enum { WIDTH = sizeof(bytes), ACCUMULATOR_LIMIT = 128 };

// The count's type differs between the compilers' headers, and this one converts to either.
TILE bytes shift_right(bytes words, uint8_t count) {
    return count ? MM(srli_epi16)(words, count) : words;
}

// With the intrinsics, GCC copies and spills the accumulators, and prefill runs at half the speed.
// They remain for builds that emulate the instruction set.
#ifdef SIMDE_ENABLE_NATIVE_ALIASES
#define DOT_IN_ASSEMBLY 0
#else
#define DOT_IN_ASSEMBLY 1
#endif

#ifdef __clang__ // which would take the memory form every time
#define DOT_OPERAND "v"
#else
#define DOT_OPERAND "vm"
#endif

// Hides where a value came from, so that it is kept and not made again for each use.
TILE bytes kept(bytes v) {
#if DOT_IN_ASSEMBLY
    __asm__("" : "+v"(v));
#endif
    return v;
}

TILE bytes splat_byte(int value) {
    const bytes v = MM(set1_epi8)((char)value);
    return value ? kept(v) : v;
}

// Adds each two 16-bit lanes into one of 32 bits.
TILE bytes add_word_pairs(bytes words) {
    return MM(madd_epi16)(words, kept(MM(set1_epi16)(1)));
}

// The signed operand of `uses` dots. Left alone, GCC would load it again for each.
TILE bytes load_operand(const void *p, size_t uses) {
    return uses > 1 ? kept(load_bytes(p)) : load_bytes(p);
}

TILE bytes add_words(bytes accumulator, bytes words) {
#if DOT_IN_ASSEMBLY
    __asm__("vpaddw %1, %0, %0" : "+v"(accumulator) : DOT_OPERAND(words));
    return accumulator;
#else
    return MM(add_epi16)(accumulator, words);
#endif
}

#if HAS_VNNI

TILE bytes open_accumulator(bytes sums) {
    return sums;
}

TILE bytes dot(bytes accumulator, bytes unsigned_bytes, bytes signed_bytes) {
#if DOT_IN_ASSEMBLY
    __asm__(VNNI_PREFIX "vpdpbusd %2, %1, %0"
            : "+v"(accumulator)
            : "v"(unsigned_bytes), DOT_OPERAND(signed_bytes));
    return accumulator;
#else
    return MM(dpbusd_epi32)(accumulator, unsigned_bytes, signed_bytes);
#endif
}

TILE bytes first_dot(bytes sums, bytes unsigned_bytes, bytes signed_bytes) {
    return dot(sums, unsigned_bytes, signed_bytes);
}

TILE bytes close_accumulator(bytes sums, bytes accumulator) {
    (void)sums;
    return accumulator;
}

TILE bytes widen_accumulator(bytes accumulator) {
    return accumulator;
}

TILE bytes shift_accumulator(bytes accumulator, uint8_t shift) {
    return MM(srai_epi32)(accumulator, shift);
}

TILE bytes negate_accumulator(bytes accumulator) {
    return MM(sub_epi32)(splat_byte(0), accumulator);
}

TILE bytes add_shifted_accumulator(bytes accumulator, bytes other, uint8_t shift) {
    return MM(add_epi32)(accumulator, shift_accumulator(other, shift));
}

#else

TILE bytes open_accumulator(bytes sums) {
    (void)sums;
    return splat_byte(0);
}

TILE bytes dot(bytes accumulator, bytes unsigned_bytes, bytes signed_bytes) {
    return add_words(accumulator, MM(maddubs_epi16)(unsigned_bytes, signed_bytes));
}

TILE bytes first_dot(bytes sums, bytes unsigned_bytes, bytes signed_bytes) {
    (void)sums;
    return MM(maddubs_epi16)(unsigned_bytes, signed_bytes);
}

TILE bytes widen_accumulator(bytes accumulator) {
    return add_word_pairs(accumulator);
}

TILE bytes close_accumulator(bytes sums, bytes accumulator) {
    return MM(add_epi32)(sums, widen_accumulator(accumulator));
}

TILE bytes shift_accumulator(bytes accumulator, uint8_t shift) {
    return MM(srai_epi16)(accumulator, shift);
}

TILE bytes negate_accumulator(bytes accumulator) {
    return MM(sub_epi16)(splat_byte(0), accumulator);
}

TILE bytes add_shifted_accumulator(bytes accumulator, bytes other, uint8_t shift) {
    return MM(add_epi16)(accumulator, shift_accumulator(other, shift));
}

#endif
