#include "base/encoding.h"

#include <string.h>

static const char *const MARKS[] = {[TRI_UNMARKED] = "",
                                    [TRI_MARKED_UTF8] = "\xEF\xBB\xBF",
                                    [TRI_MARKED_UTF16_LE] = "\xFF\xFE",
                                    [TRI_MARKED_UTF16_BE] = "\xFE\xFF"};

size_t tri_byte_order_mark_size(tri_encoding encoding) {
    return strlen(MARKS[encoding]);
}

tri_encoding tri_encoding_of(const void *text, size_t size) {
    for (tri_encoding encoding = TRI_MARKED_UTF8; encoding <= TRI_MARKED_UTF16_BE; encoding++) {
        const size_t mark = tri_byte_order_mark_size(encoding);
        if (size >= mark && memcmp(text, MARKS[encoding], mark) == 0) return encoding;
    }
    return TRI_UNMARKED;
}
