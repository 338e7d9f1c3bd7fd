// The products on Intel AMX's tiles, for matrices with one scale and with group scales.
#pragma once

#include "kernel/kernel.h"

extern const tri_ternary_kernel tri_amx_products;
