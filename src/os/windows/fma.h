// MinGW's own fma and fmaf round more than once, which would change the logits, so fma.c replaces
// them. These are what it uses on a CPU that lacks the instruction.
#pragma once

float tri_emulated_fmaf(float a, float b, float c);
double tri_emulated_fma(double a, double b, double c);
