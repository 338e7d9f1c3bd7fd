#include "cli/frame/wrap.h"

#include <utf8proc.h>

#include "base/string.h"
#include "text/utf8.h"

enum { TAB_COLUMNS = 8 };

static bool holds_word(const cli_wrap *wrap) {
    return wrap->held.size > wrap->blanks;
}

// A line break takes the place of the blanks before a word that does not fit.
static void release(cli_wrap *wrap, size_t columns, tri_buffer *out) {
    tri_span text = tri_buffer_span(&wrap->held);
    if (holds_word(wrap) && !wrap->line_has_word &&
        tri_starts_with(text.data + wrap->blanks, "```"))
        wrap->in_code = !wrap->in_code;
    if (holds_word(wrap) && wrap->line_has_word && !wrap->in_code && wrap->blanks > 0 &&
        wrap->column + wrap->width > columns) {
        tri_buffer_append_string(out, "\n");
        text = tri_span_from(text, wrap->blanks);
        wrap->column = 0;
        wrap->width -= wrap->blanks;
    }
    tri_buffer_append(out, text.data, text.size);
    // The terminal itself breaks what is still too long.
    for (wrap->column += wrap->width; wrap->column > columns;) wrap->column -= columns;
    if (holds_word(wrap)) wrap->line_has_word = true;
    if (wrap->held.failed) out->failed = true;
    tri_buffer_truncate(&wrap->held, 0);
    wrap->blanks = wrap->width = 0;
}

void cli_wrap_add(cli_wrap *wrap, tri_span text, size_t columns, tri_buffer *out) {
    while (text.size > 0) {
        const tri_character c = tri_utf8_read(text);
        const char first = text.data[0];
        const bool is_blank = first == ' ' || first == '\t';
        if (first == '\n' || (is_blank && holds_word(wrap))) release(wrap, columns, out);

        if (first == '\n') {
            tri_buffer_append_string(out, "\n");
            wrap->column = 0;
            wrap->line_has_word = false;
        } else {
            const size_t width = first == '\t'
                                     ? TAB_COLUMNS - (wrap->column + wrap->width) % TAB_COLUMNS
                                     : (size_t)utf8proc_charwidth((utf8proc_int32_t)c.code);
            tri_buffer_append(&wrap->held, text.data, c.size);
            wrap->blanks += is_blank;
            wrap->width += width;
            // Chinese and Japanese have no spaces between words.
            if ((width == 2 && !is_blank) || wrap->width >= columns) release(wrap, columns, out);
        }
        text = tri_span_from(text, c.size);
    }
}

void cli_wrap_end(cli_wrap *wrap, size_t columns, tri_buffer *out) {
    release(wrap, columns, out);
    tri_buffer_free(&wrap->held);
    *wrap = (cli_wrap){0};
}
