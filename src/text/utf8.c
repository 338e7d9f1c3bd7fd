#include "text/utf8.h"

tri_character tri_utf8_read(tri_span text) {
    const uint8_t lead = (uint8_t)text.data[0];
    if (lead < 0x80) return (tri_character){TRI_UTF8_VALID, lead, 1};
    if (lead < 0xC2 || lead > 0xF4) return (tri_character){TRI_UTF8_INVALID, 0, 1};

    const size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    // The second byte's range is what rules out overlong forms, surrogates and codes too large.
    unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    uint32_t code = lead & 0x7FU >> size;
    for (size_t i = 1; i < size; i++) {
        if (i == text.size) return (tri_character){TRI_UTF8_CUT_OFF, 0, i};
        const uint8_t byte = (uint8_t)text.data[i];
        if (byte < low || byte > high) return (tri_character){TRI_UTF8_INVALID, 0, i};
        code = code << 6 | (byte & 0x3FU);
        low = 0x80;
        high = 0xBF;
    }
    return (tri_character){TRI_UTF8_VALID, code, size};
}

void tri_utf8_append(tri_buffer *out, uint32_t code) {
    static const uint8_t LEAD[] = {0, 0, 0xC0, 0xE0, 0xF0};
    const size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    uint8_t bytes[TRI_UTF8_MAX];
    for (size_t i = size - 1; i > 0; i--, code >>= 6) bytes[i] = (uint8_t)(0x80 | (code & 0x3F));
    bytes[0] = (uint8_t)(LEAD[size] | code);
    tri_buffer_append(out, bytes, size);
}

size_t tri_utf8_run(tri_span text, bool valid) {
    size_t size = 0;
    while (size < text.size) {
        const tri_character character = tri_utf8_read(tri_span_from(text, size));
        if ((character.form == TRI_UTF8_VALID) != valid) break;
        size += character.size;
    }
    return size;
}

bool tri_is_white_space(uint32_t code) {
    return (code >= '\t' && code <= '\r') || code == ' ' || code == 0x85 || code == 0xA0 ||
           code == 0x1680 || (code >= 0x2000 && code <= 0x200A) || code == 0x2028 ||
           code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

size_t tri_utf8_leading(tri_span text, bool (*test)(uint32_t)) {
    size_t size = 0;
    while (size < text.size) {
        const tri_character character = tri_utf8_read(tri_span_from(text, size));
        if (character.form != TRI_UTF8_VALID || !test(character.code)) break;
        size += character.size;
    }
    return size;
}

size_t tri_utf8_trailing(tri_span text, bool (*test)(uint32_t)) {
    size_t end = text.size;
    while (end > 0) {
        size_t start = end - 1;
        while (start > 0 && end - start < TRI_UTF8_MAX && (text.data[start] & 0xC0) == 0x80)
            start--;
        const tri_span last = {text.data + start, end - start};
        if (tri_utf8_leading(last, test) != last.size) break;
        end = start;
    }
    return text.size - end;
}
