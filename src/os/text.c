#include "os/text.h"

#include <string.h>

#include "base/sniff.h"
#include "os/system.h"

static void swap_byte_pairs(tri_buffer *text) {
    for (size_t i = 0; i + 1 < text->size; i += 2) {
        const char first = text->data[i];
        text->data[i] = text->data[i + 1];
        text->data[i + 1] = first;
    }
}

static tritium_status decode_utf16(tri_buffer *text, const char *name, tritium_error *error) {
    tri_buffer utf8 = {0};
    tritium_status status = TRITIUM_OUT_OF_MEMORY;
    if (tri_buffer_extend(&utf8, text->size / 2 * 3 + 1))
        status = text->size % 2 ? TRITIUM_BAD_FILE
                                : tri_system_utf16_to_utf8(text->data, text->size, &utf8);
    tri_buffer_free(text);
    *text = utf8;
    if (status == TRITIUM_OUT_OF_MEMORY) return TRI_NO_MEMORY(error, name);
    if (status == TRITIUM_UNSUPPORTED)
        return TRI_FAIL(error, status,
                        "this system cannot convert %s from UTF-16; save it as UTF-8", name);
    // UTF-32 begins with the same mark, and decodes to text with NULs in it.
    if (status == TRITIUM_OK && strlen(text->data) == text->size) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE,
                    "%s begins like UTF-16 but is not valid UTF-16; save it as UTF-8", name);
}

// Latin letters in UTF-16: every other byte is zero.
static bool looks_like_utf16(const tri_buffer *text) {
    enum { LOOKED_AT = 8 };
    if (text->size < LOOKED_AT || text->size % 2 != 0) return false;
    for (size_t i = 1; i < LOOKED_AT; i++)
        if ((text->data[i] == 0) == (text->data[i - 1] == 0)) return false;
    return true;
}

tritium_status tri_decode_text(tri_buffer *text, const char *name, tritium_error *error) {
    const tri_encoding encoding = tri_encoding_of(text->data, text->size);
    if (encoding == TRI_UNMARKED) {
        if (!looks_like_utf16(text)) return TRITIUM_OK;
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "%s looks like UTF-16 with no byte order mark; save it as UTF-8", name);
    }
    const size_t mark = tri_byte_order_mark_size(encoding);
    memmove(text->data, text->data + mark, text->size - mark);
    tri_buffer_truncate(text, text->size - mark);
    if (encoding == TRI_MARKED_UTF16_BE) swap_byte_pairs(text);
    return tri_is_utf16(encoding) ? decode_utf16(text, name, error) : TRITIUM_OK;
}

tritium_status tritium_decode_text(const void *bytes, size_t size, char **text, size_t *length,
                                   tritium_error *error) {
    if (text) *text = NULL;
    if ((!bytes && size) || !text || !length) return TRI_GIVEN_NULL(error, __func__);
    tri_buffer copy = {0};
    tri_buffer_append(&copy, bytes, size);
    const tritium_status status =
        copy.failed ? TRI_NO_MEMORY(error, "the text") : tri_decode_text(&copy, "the text", error);
    *length = copy.size;
    if (status == TRITIUM_OK) *text = tri_buffer_take(&copy);
    tri_buffer_free(&copy);
    return status;
}
