// Errors travel up as a status, with the message in the caller's tritium_error (which may be NULL).
#pragma once

#include "tritium.h"

#ifdef __MINGW32__
#define TRI_PRINTF(string, first) __attribute__((format(gnu_printf, string, first)))
#else
#define TRI_PRINTF(string, first) __attribute__((format(printf, string, first)))
#endif

void tri_error_set(tritium_error *error, tritium_status status, const char *format, ...)
    TRI_PRINTF(3, 4);

// Puts "<context>: " before the message that is already there.
void tri_error_prefix(tritium_error *error, const char *format, ...) TRI_PRINTF(2, 3);

// `return TRI_FAIL(error, TRITIUM_BAD_FILE, "...")`. A macro, so that analysers see the status.
#define TRI_FAIL(error, status, ...) \
    (tri_error_set(error, status, __VA_ARGS__), (tritium_status)(status))

// The option that an error's message advises changing, so that a program can name its own flag.
typedef enum tri_option {
    TRI_NO_OPTION,
    TRI_OPTION_CONTEXT_LENGTH,
    TRI_OPTION_F32_KV,
    TRI_OPTION_TEMPLATE,
    TRI_OPTION_MAX_CONNECTIONS
} tri_option;

// The layout of tritium_error is frozen, so the option is kept in the last byte of `message`, past
// the end of the longest text. A copy of the error and tri_error_prefix both keep it.
static inline void tri_error_set_option(tritium_error *error, tri_option option) {
    if (error) error->message[sizeof error->message - 1] = (char)option;
}

static inline tri_option tri_error_option(const tritium_error *error) {
    return (tri_option)error->message[sizeof error->message - 1];
}

#define TRI_FAIL_OPTION(error, status, option, ...)                                  \
    (tri_error_set(error, status, __VA_ARGS__), tri_error_set_option(error, option), \
     (tritium_status)(status))

#define TRI_NO_MEMORY(error, what) \
    TRI_FAIL(error, TRITIUM_OUT_OF_MEMORY, "out of memory for %s", what)

#define TRI_GIVEN_NULL(error, function) \
    TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "%s was given NULL", function)

// Returns a failure to the caller. Only for functions that hold nothing to release.
#define TRI_TRY(call)                            \
    do {                                         \
        const tritium_status tried_ = (call);    \
        if (tried_ != TRITIUM_OK) return tried_; \
    } while (0)
