// Why a request was not served, in the terms of OpenAI's error object. Functions that can refuse a
// request return false and describe the cause here.
#pragma once

#include "base/buffer.h"

typedef struct tri_fault {
    unsigned status;  // HTTP's
    const char *code; // static; may be NULL
    char param[64];   // the request's field; may be empty
    char message[1024];
} tri_fault;

void tri_fault_set(tri_fault *fault, unsigned status, const char *code, const char *param,
                   const char *format, ...) TRI_PRINTF(5, 6);

// Converts an error of the library's: a 400 when the request caused it, otherwise a 5xx.
void tri_fault_adopt(tri_fault *fault, const char *param, const tritium_error *error);

// `return TRI_DENY(...)`. Macros, so that analysers see the false.
#define TRI_DENY(fault, status, code, ...) \
    (tri_fault_set(fault, status, code, NULL, __VA_ARGS__), false)
#define TRI_REFUSE(fault, param, ...) (tri_fault_set(fault, 400, NULL, param, __VA_ARGS__), false)
#define TRI_REFUSE_FOR(fault, param, error) (tri_fault_adopt(fault, param, error), false)
#define TRI_DENY_NO_MEMORY(fault) \
    TRI_DENY(fault, 503, "out_of_memory", "the server is out of memory")

// Appends the body of an error response, in one API's shape.
typedef void tri_fault_writer(const tri_fault *fault, tri_buffer *out);

// OpenAI's {"error": {...}}, which is also the server's own.
tri_fault_writer tri_fault_write;
