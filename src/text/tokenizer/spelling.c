// Converts between bytes and the way a vocabulary spells them.
#include "text/tokenizer/pretokenize.h"
#include "text/utf8.h"

// Printable Latin-1 stands for itself. The other bytes, ascending, take the codes from U+0100.
enum {
    FIRST_LOW = 0x100,             // bytes 0x00..0x20
    FIRST_HIGH = FIRST_LOW + 0x21, // bytes 0x7F..0xA0
    SOFT_HYPHEN = FIRST_HIGH + 0x22
};

static uint32_t code_of(uint8_t byte) {
    if (byte <= 0x20) return FIRST_LOW + (uint32_t)byte;
    if (byte >= 0x7F && byte <= 0xA0) return FIRST_HIGH + (uint32_t)byte - 0x7F;
    return byte == 0xAD ? SOFT_HYPHEN : byte;
}

static int byte_of(uint32_t code) {
    if (code < FIRST_LOW) return code_of((uint8_t)code) == code ? (int)code : -1;
    if (code < FIRST_HIGH) return (int)(code - FIRST_LOW);
    if (code < SOFT_HYPHEN) return (int)(code - FIRST_HIGH + 0x7F);
    return code == SOFT_HYPHEN ? 0xAD : -1;
}

static void append_replaced(tri_buffer *out, tri_span text, const char *from, const char *to) {
    const tri_span sought = tri_span_of(from);
    while (text.size > 0) {
        const bool found = tri_span_starts_with(text, sought);
        tri_buffer_append(out, found ? to : text.data, found ? strlen(to) : 1);
        text = tri_span_from(text, found ? sought.size : 1);
    }
}

void tri_spell(tri_buffer *out, tri_span bytes, bool sentencepiece) {
    if (sentencepiece)
        append_replaced(out, bytes, " ", TRI_SPACE_MARK);
    else
        for (size_t i = 0; i < bytes.size; i++)
            tri_utf8_append(out, code_of((uint8_t)bytes.data[i]));
}

static bool unspell_bytes(tri_buffer *out, tri_span spelling) {
    while (spelling.size > 0) {
        const tri_character character = tri_utf8_read(spelling);
        const int byte = character.form == TRI_UTF8_VALID ? byte_of(character.code) : -1;
        if (byte < 0) return false;
        tri_buffer_append(out, &(uint8_t){(uint8_t)byte}, 1);
        spelling = tri_span_from(spelling, character.size);
    }
    return true;
}

bool tri_unspell(tri_buffer *out, tri_span spelling, bool sentencepiece) {
    if (spelling.size == 0) return true;
    const size_t start = out->size;
    if (!sentencepiece && unspell_bytes(out, spelling)) return true;
    if (sentencepiece && !memchr(spelling.data, ' ', spelling.size)) {
        append_replaced(out, spelling, TRI_SPACE_MARK, " ");
        return true;
    }
    tri_buffer_truncate(out, start);
    tri_buffer_append(out, spelling.data, spelling.size);
    return false;
}

bool tri_spells_one_byte(tri_span spelling) {
    if (spelling.size == 0) return false;
    const tri_character first = tri_utf8_read(spelling);
    return first.form == TRI_UTF8_VALID && first.size == spelling.size && byte_of(first.code) >= 0;
}

int tri_fallback_byte(tri_span spelling) {
    if (spelling.size != 6 || memcmp(spelling.data, "<0x", 3) != 0 || spelling.data[5] != '>')
        return -1;
    const int high = tri_hex_value((uint8_t)spelling.data[3]);
    const int low = tri_hex_value((uint8_t)spelling.data[4]);
    return high < 0 || low < 0 ? -1 : 16 * high + low;
}
