// Unicode's normal forms. utf8proc_map would do this in one call, but it orders a run of combining
// marks in quadratic time, so that one request could occupy a server for hours.
#include <stdlib.h>
#include <utf8proc.h>

#include "text/tokenizer/pretokenize.h"
#include "text/utf8.h"

// It combines with nothing, but utf8proc 2.8 takes it for a final consonant and drops it.
enum { HANGUL_FINAL_BASE = 0x11A7 };

typedef struct mark {
    utf8proc_int32_t code;
    uint32_t position;
} mark;

typedef struct normaliser {
    utf8proc_option_t options;
    tri_buffer parts; // utf8proc_int32_t: scratch for one character's decomposition
    tri_buffer codes; // utf8proc_int32_t: decomposed, and not yet written
    tri_buffer marks; // the combining marks that follow them, as they came
} normaliser;

static int combining_class(utf8proc_int32_t code) {
    return utf8proc_get_property(code)->combining_class;
}

static int compare_marks(const void *left, const void *right) {
    const mark *a = left, *b = right;
    const int order = combining_class(a->code) - combining_class(b->code);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

// Moves the marks to the codes, in canonical order.
static void order_marks(normaliser *n) {
    mark *marks = (void *)n->marks.data;
    const size_t count = n->marks.size / sizeof *marks;
    if (count > 1) qsort(marks, count, sizeof *marks, compare_marks);
    for (size_t i = 0; i < count; i++)
        tri_buffer_append(&n->codes, &marks[i].code, sizeof marks[i].code);
    tri_buffer_truncate(&n->marks, 0);
}

static void flush(normaliser *n, tri_buffer *out) {
    order_marks(n);
    utf8proc_int32_t *codes = (void *)n->codes.data;
    const utf8proc_ssize_t count = utf8proc_normalize_utf32(
        codes, (utf8proc_ssize_t)(n->codes.size / sizeof *codes), n->options);
    for (utf8proc_ssize_t i = 0; i < count; i++) tri_utf8_append(out, (uint32_t)codes[i]);
    tri_buffer_truncate(&n->codes, 0);
}

// Fills `parts`, and returns their count. Unicode sets no limit on the length of a compatibility
// decomposition, so the scratch grows to the size that utf8proc asks for.
static size_t decompose(normaliser *n, uint32_t code) {
    for (utf8proc_ssize_t count = 1;;) {
        const size_t size = (size_t)count * sizeof(utf8proc_int32_t);
        if (n->parts.size < size && !tri_buffer_extend(&n->parts, size - n->parts.size)) return 0;
        const utf8proc_ssize_t capacity =
            (utf8proc_ssize_t)(n->parts.size / sizeof(utf8proc_int32_t));
        // Only UTF8PROC_REJECTNA, or a code point beyond Unicode, could make it fail.
        count = utf8proc_decompose_char((utf8proc_int32_t)code, (void *)n->parts.data, capacity,
                                        n->options, NULL);
        if (count <= capacity) return (size_t)count;
    }
}

static void add_code(normaliser *n, utf8proc_int32_t code, tri_buffer *out) {
    if (combining_class(code) > 0) {
        const mark next = {code, (uint32_t)(n->marks.size / sizeof next)};
        tri_buffer_append(&n->marks, &next, sizeof next);
        return;
    }
    // Neither composes with what comes before it, so the earlier codes are final.
    if (code < 0x80 || code == HANGUL_FINAL_BASE)
        flush(n, out);
    else
        order_marks(n);
    tri_buffer_append(&n->codes, &code, sizeof code);
}

void tri_append_normal_form(tri_buffer *out, tri_span text, tri_normal_form form) {
    static const utf8proc_option_t OPTIONS[TRI_NORMAL_FORMS] = {
        [TRI_NFC] = UTF8PROC_STABLE | UTF8PROC_COMPOSE,
        [TRI_NFD] = UTF8PROC_STABLE | UTF8PROC_DECOMPOSE,
        [TRI_NFKC] = UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT,
        [TRI_NFKD] = UTF8PROC_STABLE | UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT};
    normaliser n = {.options = OPTIONS[form]};
    while (text.size > 0) {
        const tri_character next = tri_utf8_read(text);
        if (next.form == TRI_UTF8_VALID) {
            for (size_t i = 0, count = decompose(&n, next.code); i < count; i++)
                add_code(&n, ((const utf8proc_int32_t *)(void *)n.parts.data)[i], out);
        } else {
            flush(&n, out);
            tri_buffer_append(out, text.data, next.size);
        }
        text = tri_span_from(text, next.size);
    }
    flush(&n, out);
    if (n.parts.failed || n.codes.failed || n.marks.failed) out->failed = true;
    tri_buffer_free(&n.parts);
    tri_buffer_free(&n.codes);
    tri_buffer_free(&n.marks);
}
