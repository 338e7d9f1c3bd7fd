// Fingerprints of Jinja text. Two templates share one if they differ only in blanks inside tags, in
// their quotes, or in writing a string's line break as \n.
#include "text/templates.h"

typedef struct scanner {
    uint64_t hash; // FNV-1a
    bool in_tag;
    char quote; // that opened the present string, or 0
} scanner;

static void mix(scanner *s, int byte) {
    s->hash = (s->hash ^ (uint8_t)byte) * 0x100000001B3U;
}

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

static bool is_word(char byte) {
    return byte == '_' || (byte >= '0' && byte <= '9') ||
           ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

// Each of these reads from `byte` and `next`, and returns how many of the two it used.

static size_t scan_string(scanner *s, char byte, char next) {
    if (byte == '\\') {
        if (next != 'n') mix(s, byte);
        mix(s, next == 'n' ? '\n' : next);
        return 2;
    }
    if (byte == s->quote) s->quote = 0;
    mix(s, s->quote ? byte : '\0');
    return 1;
}

static size_t scan_tag(scanner *s, char byte, char next) {
    if (byte == '\'' || byte == '"') s->quote = byte;
    if (!is_blank(byte)) mix(s, s->quote ? '\0' : byte);
    if (is_word(byte) && !is_word(next)) mix(s, ' ');
    if ((byte != '%' && byte != '}') || next != '}') return 1;
    s->in_tag = false;
    return 2;
}

static size_t scan_text(scanner *s, char byte, char next) {
    mix(s, byte);
    s->in_tag = byte == '{' && (next == '{' || next == '%');
    return 1;
}

uint64_t tri_jinja_fingerprint(tri_span jinja) {
    if (jinja.size > 0 && jinja.data[jinja.size - 1] == '\n') jinja.size--; // as Jinja does
    scanner s = {.hash = 0xCBF29CE484222325U};
    for (size_t at = 0; at < jinja.size;) {
        const char byte = jinja.data[at],
                   next = (char)(at + 1 < jinja.size ? jinja.data[at + 1] : 0);
        at += (s.quote ? scan_string : s.in_tag ? scan_tag : scan_text)(&s, byte, next);
    }
    return s.hash;
}
