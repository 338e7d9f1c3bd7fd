// cmocka, and assertions on the library's errors.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tritium.h"

// Pass `&test_error` to the call under test.
extern tritium_error test_error;

// A failed check leaves the test by longjmp; this tells the analyser so.
_Noreturn void check_failed(const char *file, int line, const char *expected);

bool check_error_says(const char *phrase);

// Whether this CPU has the kernel set, and the system lets this process use it.
bool kernel_runs(const char *name);

#define assert_ok(call) \
    ((call) == TRITIUM_OK ? (void)0 : check_failed(__FILE__, __LINE__, "success"))

// The call fails with this status, and its message contains the phrase.
#define assert_fails(call, status, phrase)                    \
    ((call) == (status) && check_error_says(phrase) ? (void)0 \
                                                    : check_failed(__FILE__, __LINE__, phrase))
