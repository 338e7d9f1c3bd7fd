#include "text/jinja/str.h"

#include <inttypes.h>
#include <utf8proc.h>

enum { SHARP_S = 0xDF };

// Lengthens the string, and returns the new part for the caller to fill.
static tri_str extend(tri_jinja *j, tri_str *s, size_t more) {
    const size_t size = s->size + more;
    if (size > j->limits.text)
        tri_jinja_fail(j, "it writes more than the limit of %" PRIu64 " bytes", j->limits.text);
    tri_jinja_spend_bytes(j, more);
    tri_spare *spare = s->spare;
    if (!spare || spare->start != s->data + s->size || spare->count < more) {
        const size_t capacity = s->size ? size + size / 2 + 16 : size;
        spare = tri_jinja_alloc(j, 1, sizeof *spare + 2 * capacity);
        char *data = (char *)(spare + 1);
        memcpy(data, s->data, s->size);
        memcpy(data + capacity, s->marks, s->size);
        spare->count = capacity - s->size;
        *s = (tri_str){data, data + capacity, s->size, spare};
    }
    s->size = size;
    *spare = (tri_spare){s->data + size, spare->count - more};
    return tri_str_part(*s, size - more, size);
}

void tri_str_append(tri_jinja *j, tri_str *s, tri_str more) {
    if (s->size == 0) {
        *s = more;
    } else if (more.size > 0) {
        const tri_str added = extend(j, s, more.size);
        memcpy(added.data, more.data, more.size);
        memcpy(added.marks, more.marks, more.size);
    }
}

void tri_str_append_bytes(tri_jinja *j, tri_str *s, tri_span bytes, bool marked) {
    if (bytes.size == 0) return;
    const tri_str added = extend(j, s, bytes.size);
    memcpy(added.data, bytes.data, bytes.size);
    memset(added.marks, marked, bytes.size);
}

void tri_str_append_code(tri_jinja *j, tri_str *s, uint32_t code, bool marked) {
    utf8proc_uint8_t bytes[TRI_UTF8_MAX];
    const size_t size = (size_t)utf8proc_encode_char((utf8proc_int32_t)code, bytes);
    tri_str_append_bytes(j, s, (tri_span){(const char *)bytes, size}, marked);
}

void tri_str_repeat(tri_jinja *j, tri_str *s, tri_str more, int64_t times) {
    for (; more.size > 0 && times > 0; times--) tri_str_append(j, s, more);
}

void tri_str_write(tri_jinja *j, tri_str *s, const char *text) {
    tri_str_append_bytes(j, s, tri_span_of(text), false);
}

tri_str tri_str_copy(tri_jinja *j, tri_span bytes, bool marked) {
    tri_str s = TRI_EMPTY_STR;
    tri_str_append_bytes(j, &s, bytes, marked);
    return s;
}

size_t tri_str_length(tri_jinja *j, tri_str s) {
    tri_jinja_spend(j, s.size / 4);
    size_t length = 0;
    for (size_t at = 0; at < s.size; at += tri_str_at(s, at).size) length++;
    return length;
}

size_t tri_str_offset(tri_jinja *j, tri_str s, size_t index) {
    size_t at = 0;
    for (; index > 0 && at < s.size; index--) at += tri_str_at(s, at).size;
    tri_jinja_spend(j, at / 4);
    return at;
}

static bool matches_at(tri_jinja *j, tri_str s, size_t at, tri_span sought) {
    if (at % 16 == 0) tri_jinja_spend(j, 1);
    if (sought.size == 0) return true;
    if (s.data[at] != sought.data[0]) return false;
    tri_jinja_spend_bytes(j, sought.size);
    return memcmp(s.data + at, sought.data, sought.size) == 0;
}

size_t tri_str_find(tri_jinja *j, tri_str s, tri_span sought, size_t from) {
    for (size_t at = from; at + sought.size <= s.size; at++)
        if (matches_at(j, s, at, sought)) return at;
    return SIZE_MAX;
}

size_t tri_str_find_last(tri_jinja *j, tri_str s, tri_span sought) {
    for (size_t end = s.size + 1; end-- > sought.size;)
        if (matches_at(j, s, end - sought.size, sought)) return end - sought.size;
    return SIZE_MAX;
}

bool tri_str_is_space(uint32_t code) {
    return tri_is_white_space(code) || (code >= 0x1C && code <= 0x1F);
}

static bool is_stripped(tri_jinja *j, tri_str character, const tri_str *characters) {
    tri_jinja_spend(j, 1);
    if (characters) return tri_str_find(j, *characters, tri_str_span(character), 0) != SIZE_MAX;
    return tri_utf8_leading(tri_str_span(character), tri_str_is_space) == character.size;
}

tri_str tri_str_strip(tri_jinja *j, tri_str s, const tri_str *characters, int sides) {
    while (sides & TRI_STR_START && s.size > 0) {
        const size_t size = tri_str_at(s, 0).size;
        if (!is_stripped(j, tri_str_part(s, 0, size), characters)) break;
        s = tri_str_part(s, size, s.size);
    }
    while (sides & TRI_STR_END && s.size > 0) {
        size_t last = s.size - 1;
        while (last > 0 && s.size - last < TRI_UTF8_MAX && (s.data[last] & 0xC0) == 0x80) last--;
        if (!is_stripped(j, tri_str_part(s, last, s.size), characters)) break;
        s.size = last;
    }
    return s;
}

tri_str tri_str_replace(tri_jinja *j, tri_str s, tri_str old, tri_str new, int64_t count) {
    tri_str out = TRI_EMPTY_STR;
    size_t kept = 0;
    for (size_t from = 0; count != 0; count -= count > 0) {
        const size_t at = tri_str_find(j, s, tri_str_span(old), from);
        if (at == SIZE_MAX) break;
        tri_str_append(j, &out, tri_str_part(s, kept, at));
        tri_str_append(j, &out, new);
        from = kept = at + old.size;
        if (old.size == 0) from += at < s.size ? tri_str_at(s, at).size : 1;
    }
    tri_str_append(j, &out, tri_str_part(s, kept, s.size));
    return out;
}

static bool begins_word_after(tri_case wanted, uint32_t code) {
    if (wanted == TRI_CASE_WORDS)
        return tri_str_is_space(code) || (code && code < 0x80 && strchr("-({[<", (int)code));
    const utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code);
    return wanted == TRI_CASE_TITLE &&
           (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_LT);
}

tri_str tri_str_change_case(tri_jinja *j, tri_str s, tri_case wanted) {
    tri_str out = TRI_EMPTY_STR;
    bool begins_word = wanted != TRI_CASE_LOWER && wanted != TRI_CASE_SWAPPED;
    for (size_t at = 0; at < s.size;) {
        const tri_character c = tri_str_at(s, at);
        const utf8proc_int32_t code = (utf8proc_int32_t)c.code;
        const bool upper =
            wanted == TRI_CASE_UPPER || (wanted == TRI_CASE_WORDS && begins_word) ||
            (wanted == TRI_CASE_SWAPPED && utf8proc_category(code) == UTF8PROC_CATEGORY_LL);
        const utf8proc_int32_t changed = upper         ? utf8proc_toupper(code)
                                         : begins_word ? utf8proc_totitle(code)
                                                       : utf8proc_tolower(code);
        if (c.form != TRI_UTF8_VALID)
            tri_str_append(j, &out, tri_str_part(s, at, at + c.size));
        else if (code == SHARP_S && (upper || begins_word))
            tri_str_append_bytes(j, &out, tri_span_of(upper ? "SS" : "Ss"), s.marks[at]);
        else
            tri_str_append_code(j, &out, (uint32_t)changed, s.marks[at]);
        begins_word = begins_word_after(wanted, c.code);
        at += c.size;
    }
    return out;
}

tri_str tri_str_escape(tri_jinja *j, tri_str s) {
    static const char UNSAFE[] = "&<>'\"";
    static const char *const ENTITIES[] = {"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"};
    tri_str out = TRI_EMPTY_STR;
    for (size_t at = 0; at < s.size; at++) {
        const char *unsafe = s.data[at] ? strchr(UNSAFE, s.data[at]) : NULL;
        if (unsafe)
            tri_str_append_bytes(j, &out, tri_span_of(ENTITIES[unsafe - UNSAFE]), s.marks[at]);
        else
            tri_str_append(j, &out, tri_str_part(s, at, at + 1));
    }
    return out;
}
