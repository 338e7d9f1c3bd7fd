#include "text/grammar/quoted.h"

#include "text/utf8.h"

enum { BEFORE, BETWEEN_CHARACTERS, IN_UTF8, AFTER_BACKSLASH, IN_HEX, BETWEEN_SURROGATES, CLOSED };
enum { FIRST_ASTRAL = 0x10000, HALF_BITS = 10 };

// Whether some character from `first` to `last` may come next.
static bool allows(tri_string_rule rule, const tri_string_cursor *cursor, size_t first,
                   size_t last) {
    last = tri_min(last, TRI_MAX_CODE_POINT);
    if (first > last) return false;
    for (const tri_edge *edge = tri_automaton_edge(rule.automaton, cursor->state, (uint32_t)first);
         edge->first <= last; edge++)
        if (tri_automaton_distance(rule.automaton, edge->target) < rule.longest - cursor->length)
            return true;
    return false;
}

static bool read_character(tri_string_rule rule, tri_string_cursor *cursor, uint32_t code) {
    if (!allows(rule, cursor, code, code)) return false;
    *cursor = (tri_string_cursor){
        .phase = BETWEEN_CHARACTERS,
        .state = tri_automaton_edge(rule.automaton, cursor->state, code)->target,
        .length = cursor->length + (rule.longest != TRI_NONE)};
    return true;
}

static uint32_t last_code(const tri_string_cursor *cursor) {
    return cursor->code | ((1U << cursor->unknown_bits) - 1);
}

static void add_bits(tri_string_cursor *cursor, uint32_t bits, uint16_t count) {
    cursor->unknown_bits = (uint16_t)(cursor->unknown_bits - count);
    cursor->code |= bits << cursor->unknown_bits;
}

// ---- UTF-8 ----

static bool check_utf8(tri_string_rule rule, tri_string_cursor *cursor) {
    if (!allows(rule, cursor, tri_max(cursor->code, cursor->floor), last_code(cursor)))
        return false;
    if (cursor->unknown_bits == 0) return read_character(rule, cursor, cursor->code);
    // Partial characters that will all take the same edge become one cursor, so they share a mask.
    const tri_edge *edge = tri_automaton_edge(rule.automaton, cursor->state, cursor->code);
    if (cursor->code >= cursor->floor && last_code(cursor) < edge[1].first) {
        cursor->code = (uint32_t)tri_round_up(edge->first, (size_t)1 << cursor->unknown_bits);
        cursor->floor = 0;
    }
    return true;
}

static bool begin_utf8(tri_string_rule rule, tri_string_cursor *cursor, uint8_t lead) {
    static const uint32_t FLOORS[] = {0, 0x80, 0x800, FIRST_ASTRAL}; // below them, it is overlong
    if (lead < 0xC0 || lead > 0xF4) return false;
    const unsigned following = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
    cursor->phase = IN_UTF8;
    cursor->unknown_bits = (uint16_t)(6 * following);
    cursor->code = (lead & 0x3FU >> following) << cursor->unknown_bits;
    cursor->floor = FLOORS[following];
    return check_utf8(rule, cursor);
}

// ---- Escapes. After a high surrogate, `floor` is the first character that it can begin. ----

static size_t astral_floor(size_t high_surrogate) {
    return FIRST_ASTRAL + ((high_surrogate - TRI_HIGH_SURROGATES) << HALF_BITS);
}

static bool check_low_surrogate(tri_string_rule rule, tri_string_cursor *cursor) {
    const size_t first = tri_max(cursor->code, TRI_LOW_SURROGATES);
    const size_t last = tri_min(last_code(cursor), TRI_SURROGATES_END - 1);
    const uint32_t offset = cursor->floor - TRI_LOW_SURROGATES;
    if (!allows(rule, cursor, offset + first, offset + last)) return false;
    return cursor->unknown_bits > 0 || read_character(rule, cursor, offset + cursor->code);
}

static bool check_hex(tri_string_rule rule, tri_string_cursor *cursor) {
    if (cursor->floor) return check_low_surrogate(rule, cursor);
    if (allows(rule, cursor, cursor->code, last_code(cursor)))
        return cursor->unknown_bits > 0 || read_character(rule, cursor, cursor->code);

    const size_t first = tri_max(cursor->code, TRI_HIGH_SURROGATES);
    const size_t end = tri_min(last_code(cursor) + 1, TRI_LOW_SURROGATES);
    if (first >= end || !allows(rule, cursor, astral_floor(first), astral_floor(end) - 1))
        return false;
    if (cursor->unknown_bits == 0) {
        cursor->phase = BETWEEN_SURROGATES;
        cursor->floor = (uint32_t)astral_floor(first);
        cursor->code = 0;
    }
    return true;
}

static bool read_escape(tri_string_rule rule, tri_string_cursor *cursor, uint8_t byte) {
    static const char NAMES[] = "\"\\/bfnrt", MEANINGS[] = "\"\\/\b\f\n\r\t";
    if (byte == 'u') {
        cursor->phase = IN_HEX;
        cursor->unknown_bits = 16;
        return true;
    }
    const char *name = memchr(NAMES, byte, sizeof NAMES - 1);
    return name && !cursor->floor && read_character(rule, cursor, (uint8_t)MEANINGS[name - NAMES]);
}

static bool begin_character(tri_string_rule rule, tri_string_cursor *cursor, uint8_t byte) {
    if (byte == '"') {
        const bool matches = tri_automaton_distance(rule.automaton, cursor->state) == 0;
        *cursor = (tri_string_cursor){.phase = CLOSED, .length = cursor->length};
        return matches;
    }
    if (byte == '\\') {
        cursor->phase = AFTER_BACKSLASH;
        return allows(rule, cursor, 0, TRI_MAX_CODE_POINT);
    }
    if (byte >= 0x80) return begin_utf8(rule, cursor, byte);
    return byte >= ' ' && read_character(rule, cursor, byte);
}

bool tri_string_step(tri_string_rule rule, tri_string_cursor *cursor, uint8_t byte) {
    switch (cursor->phase) {
    case BEFORE: cursor->phase = BETWEEN_CHARACTERS; return byte == '"';
    case BETWEEN_CHARACTERS: return begin_character(rule, cursor, byte);
    case AFTER_BACKSLASH: return read_escape(rule, cursor, byte);
    case BETWEEN_SURROGATES: cursor->phase = AFTER_BACKSLASH; return byte == '\\';
    case IN_UTF8:
        add_bits(cursor, byte & 0x3FU, 6);
        return (byte & 0xC0) == 0x80 && check_utf8(rule, cursor);
    case IN_HEX:
        if (tri_hex_value(byte) < 0) return false;
        add_bits(cursor, (uint32_t)tri_hex_value(byte), 4);
        return check_hex(rule, cursor);
    default: return false;
    }
}

bool tri_string_is_between_characters(const tri_string_cursor *cursor) {
    return cursor->phase == BETWEEN_CHARACTERS;
}

bool tri_string_is_whole(const tri_string_cursor *cursor) {
    return cursor->phase == CLOSED;
}
