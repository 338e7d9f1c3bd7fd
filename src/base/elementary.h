// exp, log, sin and cos from IEEE operations alone, since libm's last bits differ between systems.
// docs/numerics.md defines each of them.
#pragma once

// The GPU's kernels compile elementary.c too, as device functions.
#ifndef TRI_ELEMENTARY
#define TRI_ELEMENTARY
#endif

TRI_ELEMENTARY double tri_exp(double x); // 0 below -700, infinite above 700
TRI_ELEMENTARY double tri_log(double x); // for a positive, normal x
TRI_ELEMENTARY void tri_sincos(double x, double *sine, double *cosine); // for 0 <= x < 2^30
