#include "server/quote.h"

#include <string.h>

#include "text/stream.h"

void tri_quote(tri_buffer *out, const char *bytes, size_t size) {
    tri_buffer_append_string(out, "\"");
    size_t plain = 0; // where the run that needs no escape began
    for (size_t i = 0; i < size; i++) {
        const unsigned char byte = (unsigned char)bytes[i];
        if (byte >= ' ' && byte != '"' && byte != '\\') continue;
        tri_utf8_append_lossy(out, bytes + plain, i - plain);
        plain = i + 1;
        if (byte == '\n')
            tri_buffer_append_string(out, "\\n");
        else
            tri_buffer_printf(out, byte < ' ' ? "\\u%04x" : "\\%c", byte);
    }
    if (plain < size) tri_utf8_append_lossy(out, bytes + plain, size - plain);
    tri_buffer_append_string(out, "\"");
}

void tri_quote_string(tri_buffer *out, const char *text) {
    tri_quote(out, text, strlen(text));
}

void tri_append_comma(tri_buffer *list) {
    if (list->size && !strchr("[{", list->data[list->size - 1]))
        tri_buffer_append_string(list, ",");
}

void tri_move_text(tri_buffer *out, tri_buffer *part) {
    tri_buffer_append(out, part->data, part->size);
    out->failed = out->failed || part->failed;
    tri_buffer_free(part);
}
