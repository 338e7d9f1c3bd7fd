// exp, log, sin and cos from IEEE operations alone, since libm's last bits differ between systems.
// docs/numerics.md defines each of them.
#pragma once

double tri_exp(double x);                                // 0 below -700, infinite above 700
double tri_log(double x);                                // for a positive, normal x
void tri_sincos(double x, double *sine, double *cosine); // for 0 <= x < 2^30
