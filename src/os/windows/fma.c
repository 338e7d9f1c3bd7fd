// The product is exact in the next wider type. The sum is rounded to odd there, after which
// rounding to the narrow type gives the same as rounding once (Boldo and Melquiond's method).
#include "os/windows/fma.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

__extension__ typedef __float128 quad;
__extension__ typedef unsigned __int128 quad_bits;

// `lost` is the sum's rounding error, exactly; it is NaN when the sum is not finite.
#define EMULATE(name, narrow, wide, wide_bits)                                   \
    narrow name(narrow a, narrow b, narrow c) {                                  \
        const wide product = (wide)a * b;                                        \
        wide sum = product + c;                                                  \
        const wide of_c = sum - product;                                         \
        const wide lost = (product - (sum - of_c)) + (c - of_c);                 \
        wide_bits bits;                                                          \
        memcpy(&bits, &sum, sizeof bits);                                        \
        if (lost < 0 || lost > 0) bits = (bits - ((lost < 0) != (sum < 0))) | 1; \
        memcpy(&sum, &bits, sizeof sum);                                         \
        return (narrow)sum;                                                      \
    }

EMULATE(tri_emulated_fmaf, float, double, uint64_t)
EMULATE(tri_emulated_fma, double, quad, quad_bits)

float fmaf(float a, float b, float c) {
    if (!__builtin_cpu_supports("fma")) return tri_emulated_fmaf(a, b, c);
    __asm__ volatile("vfmadd231ss %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
    return c;
}

double fma(double a, double b, double c) {
    if (!__builtin_cpu_supports("fma")) return tri_emulated_fma(a, b, c);
    __asm__ volatile("vfmadd231sd %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
    return c;
}
