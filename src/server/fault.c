#include "server/fault.h"

#include <stdarg.h>
#include <stdio.h>

#include "server/quote.h"

void tri_fault_set(tri_fault *fault, unsigned status, const char *code, const char *param,
                   const char *format, ...) {
    fault->status = status;
    fault->code = code;
    snprintf(fault->param, sizeof fault->param, "%s", param ? param : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
}

void tri_fault_adopt(tri_fault *fault, const char *param, const tritium_error *error) {
    unsigned status = 400;
    const char *code = NULL;
    switch (error->status) {
    case TRITIUM_BAD_ARGUMENT:
    case TRITIUM_BAD_FILE:
    case TRITIUM_UNSUPPORTED: break;
    case TRITIUM_CONTEXT_FULL: code = "context_length_exceeded"; break;
    case TRITIUM_OUT_OF_MEMORY:
        status = 503;
        code = "out_of_memory";
        break;
    default: status = 500;
    }
    tri_fault_set(fault, status, code, status == 400 ? param : NULL, "%s", error->message);
}

static const char *type_of(unsigned status) {
    switch (status) {
    case 401: return "authentication_error";
    case 403: return "permission_error";
    case 429: return "rate_limit_error";
    default: return status < 500 ? "invalid_request_error" : "server_error";
    }
}

static void write_optional(tri_buffer *out, const char *key, const char *text) {
    tri_buffer_printf(out, ",\"%s\":", key);
    if (text && text[0])
        tri_quote_string(out, text);
    else
        tri_buffer_append_string(out, "null");
}

void tri_fault_write(const tri_fault *fault, tri_buffer *out) {
    tri_buffer_append_string(out, "{\"error\":{\"message\":");
    tri_quote_string(out, fault->message);
    write_optional(out, "type", type_of(fault->status));
    write_optional(out, "param", fault->param);
    write_optional(out, "code", fault->code);
    tri_buffer_append_string(out, "}}");
}
