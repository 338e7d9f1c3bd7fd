// The products on ARM's matrix instruction, for matrices with one scale and with group scales.
#pragma once

#include "kernel/kernel.h"

extern const tri_ternary_kernel tri_i8mm_products;
