// Intel AMX's int8 instructions in plain C, from Intel's manual. Where the processor would fault,
// or Linux would end the process, the model prints "AMX fault" with the cause and aborts.
#pragma once

#include <stddef.h>

void model_load_config(const void *config);
void model_store_config(void *config);
void model_release(void);
void model_zero(int tile);
void model_load(int tile, const void *base, size_t stride);
void model_store(int tile, void *base, size_t stride);
void model_multiply(int sums, int left, int right);

// What the system answers to the next requests for the tiles, 0 or an errno value; and their count.
extern _Atomic int model_answer, model_requests;
