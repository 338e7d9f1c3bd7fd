#pragma once

#include <stdint.h>

// A number that differs from call to call and from process to process. Not for secrets.
uint64_t tri_entropy(void);
