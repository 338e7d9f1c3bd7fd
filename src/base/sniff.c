#include "base/sniff.h"

#include <ctype.h>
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

static bool begins_with(const unsigned char *bytes, size_t size, const char *lower_case) {
    const size_t length = strlen(lower_case);
    if (size < length) return false;
    for (size_t i = 0; i < length; i++)
        if ((bytes[i] < 0x80 ? tolower(bytes[i]) : bytes[i]) != (unsigned char)lower_case[i])
            return false;
    return true;
}

const char *tri_describe_wrong_file(const void *bytes, size_t size) {
    const unsigned char *text = bytes;
    if (size == 0) return "empty; download or create it again";
    if (begins_with(text, size, "version https://git-lfs"))
        return "a Git LFS pointer, not the file itself; run `git lfs pull` in its repository";
    if (tri_is_utf16(tri_encoding_of(text, size))) return "UTF-16 text; save it as UTF-8";
    while (size > 0 && isspace(*text)) {
        text++;
        size--;
    }
    if (begins_with(text, size, "<!doctype html") || begins_with(text, size, "<html"))
        return "a web page, not the file itself; download it again from a direct link";
    return NULL;
}
