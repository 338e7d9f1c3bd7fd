#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void tri_error_set(tritium_error *error, tritium_status status, const char *format, ...) {
    if (!error) return;
    error->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message - 1, format, arguments);
    va_end(arguments);
    tri_error_set_option(error, TRI_NO_OPTION);
}

void tri_error_prefix(tritium_error *error, const char *format, ...) {
    if (!error) return;
    char context[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);

    const tritium_error cause = *error;
    tri_error_set(error, cause.status, "%s: %s", context, cause.message);
    tri_error_set_option(error, tri_error_option(&cause));
}
