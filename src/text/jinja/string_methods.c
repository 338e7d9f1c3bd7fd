// The methods of Python's strings.
#include <utf8proc.h>

#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"

enum { BOTH_SIDES = TRI_STR_START | TRI_STR_END };

static tri_span sought(tri_jinja *j, tri_value value) {
    return tri_str_span(tri_value_str(j, value));
}

static tri_value part(tri_str s, size_t start, size_t end) {
    return tri_string(tri_str_part(s, start, end));
}

// ---- Changing ----

static tri_value strip(tri_jinja *j, const tri_call *c) {
    const bool given = tri_is_given(c->argument[0]);
    const tri_str characters = given ? tri_value_str(j, c->argument[0]) : TRI_EMPTY_STR;
    return tri_string(tri_str_strip(j, c->self.str, given ? &characters : NULL, c->variant));
}

static tri_value change_case(tri_jinja *j, const tri_call *c) {
    return tri_string(tri_str_change_case(j, c->self.str, (tri_case)c->variant));
}

static tri_value replace(tri_jinja *j, const tri_call *c) {
    return tri_string(tri_str_replace(j, c->self.str, tri_value_str(j, c->argument[0]),
                                      tri_value_str(j, c->argument[1]),
                                      tri_integer_or(j, c->argument[2], -1)));
}

// The variant is the side that gets the fill.
static tri_value pad(tri_jinja *j, const tri_call *c) {
    const int64_t width = tri_value_integer(j, c->argument[0]);
    const int64_t length = (int64_t)tri_str_length(j, c->self.str);
    const int64_t padding = width > length ? width - length : 0;
    const tri_str fill = tri_is_given(c->argument[1]) ? tri_value_str(j, c->argument[1])
                                                      : tri_str_copy(j, tri_span_of(" "), false);
    if (tri_str_length(j, fill) != 1) tri_jinja_fail(j, "the fill must be one character");
    const int64_t before = c->variant == BOTH_SIDES      ? padding / 2 + (padding & width & 1)
                           : c->variant == TRI_STR_START ? padding
                                                         : 0;
    tri_str out = TRI_EMPTY_STR;
    tri_str_repeat(j, &out, fill, before);
    tri_str_append(j, &out, c->self.str);
    tri_str_repeat(j, &out, fill, padding - before);
    return tri_string(out);
}

static tri_value zero_fill(tri_jinja *j, const tri_call *c) {
    const tri_str s = c->self.str;
    const int64_t width = tri_value_integer(j, c->argument[0]);
    const size_t sign = s.size > 0 && (*s.data == '-' || *s.data == '+');
    tri_str out = tri_str_part(s, 0, sign);
    for (int64_t i = (int64_t)tri_str_length(j, s); i < width; i++) tri_str_write(j, &out, "0");
    tri_str_append(j, &out, tri_str_part(s, sign, s.size));
    return tri_string(out);
}

static tri_value join(tri_jinja *j, const tri_call *c) {
    const tri_list items = tri_value_items(j, c->argument[0]);
    for (size_t i = 0; i < items.count; i++) tri_value_str(j, items.items[i]);
    return tri_string(tri_print_joined(j, items, c->self.str));
}

static tri_value format(tri_jinja *j, const tri_call *c) {
    return tri_string(tri_format_braces(j, c->self.str, c->all.positional, c->all.named));
}

// ---- Searching. The variant is the side to look at. ----

// The part between the arguments `start` and `end`.
static tri_str window(tri_jinja *j, const tri_call *c) {
    if (!tri_is_given(c->argument[1]) && !tri_is_given(c->argument[2])) return c->self.str;
    return tri_access_slice(j, c->self, c->argument[1], c->argument[2], TRI_NONE).str;
}

// Python finds not even an empty string when `start` lies past `end`, or past the string's end.
static bool has_window(tri_jinja *j, const tri_call *c) {
    if (!tri_is_given(c->argument[1])) return true;
    int64_t start = tri_value_integer(j, c->argument[1]);
    if (start < 0) start += (int64_t)tri_str_length(j, c->self.str);
    const tri_value head = tri_access_slice(j, c->self, TRI_NONE, c->argument[2], TRI_NONE);
    return start <= (int64_t)tri_value_length(j, head);
}

static bool has_affix(tri_jinja *j, tri_str s, tri_span affix, int side) {
    tri_jinja_spend_bytes(j, affix.size);
    if (affix.size > s.size) return false;
    const size_t start = side == TRI_STR_START ? 0 : s.size - affix.size;
    return tri_span_equal((tri_span){s.data + start, affix.size}, affix);
}

static tri_value has_any_affix(tri_jinja *j, const tri_call *c) {
    if (!has_window(j, c)) return tri_bool(false);
    tri_value one = c->argument[0];
    const tri_list affixes = one.kind == TRI_VALUE_TUPLE ? one.list : (tri_list){&one, 1, NULL};
    const tri_str s = window(j, c);
    for (size_t i = 0; i < affixes.count; i++)
        if (has_affix(j, s, sought(j, affixes.items[i]), c->variant)) return tri_bool(true);
    return tri_bool(false);
}

static tri_value remove_affix(tri_jinja *j, const tri_call *c) {
    const tri_str s = c->self.str;
    const tri_span affix = sought(j, c->argument[0]);
    if (!has_affix(j, s, affix, c->variant)) return c->self;
    return c->variant == TRI_STR_START ? part(s, affix.size, s.size)
                                       : part(s, 0, s.size - affix.size);
}

static size_t find_from_side(tri_jinja *j, tri_str s, tri_span text, int side) {
    return side == TRI_STR_START ? tri_str_find(j, s, text, 0) : tri_str_find_last(j, s, text);
}

static tri_value find(tri_jinja *j, const tri_call *c) {
    const size_t at = find_from_side(j, window(j, c), sought(j, c->argument[0]), c->variant);
    if (at == SIZE_MAX || !has_window(j, c)) return tri_int(-1);
    size_t index = tri_str_length(j, tri_str_part(window(j, c), 0, at));
    if (tri_is_given(c->argument[1]))
        index +=
            tri_value_length(j, tri_access_slice(j, c->self, TRI_NONE, c->argument[1], TRI_NONE));
    return tri_int((int64_t)index);
}

static tri_value find_or_fail(tri_jinja *j, const tri_call *c) {
    const tri_value index = find(j, c);
    if (index.integer < 0) tri_jinja_fail(j, "the string does not hold what index() looks for");
    return index;
}

static tri_value count(tri_jinja *j, const tri_call *c) {
    const tri_str s = window(j, c);
    const tri_span text = sought(j, c->argument[0]);
    if (text.size == 0) return tri_int(has_window(j, c) ? (int64_t)tri_str_length(j, s) + 1 : 0);
    int64_t found = 0;
    for (size_t at = 0; (at = tri_str_find(j, s, text, at)) != SIZE_MAX; at += text.size) found++;
    return tri_int(found);
}

// ---- Splitting. The variant is the side to start from. ----

static bool is_not_space(uint32_t code) {
    return !tri_str_is_space(code);
}

// Finds the separator that is nearest to a side. Without one, it is where white space begins.
static bool find_separator(tri_jinja *j, tri_str s, tri_value separator, int side, size_t *start,
                           size_t *end) {
    if (tri_is_given(separator)) {
        const tri_span text = sought(j, separator);
        if (text.size == 0) tri_jinja_fail(j, "a string cannot be split at an empty separator");
        *start = find_from_side(j, s, text, side);
        *end = *start + text.size;
        return *start != SIZE_MAX;
    }
    const size_t word = side == TRI_STR_START ? tri_utf8_leading(tri_str_span(s), is_not_space)
                                              : tri_utf8_trailing(tri_str_span(s), is_not_space);
    tri_jinja_spend(j, word / 4);
    *start = *end = side == TRI_STR_START ? word : s.size - word;
    return word > 0 && word < s.size;
}

static tri_value split(tri_jinja *j, const tri_call *c) {
    const bool at_space = !tri_is_given(c->argument[0]), forwards = c->variant == TRI_STR_START;
    tri_str s = c->self.str;
    tri_list parts = {0};
    for (int64_t left = tri_integer_or(j, c->argument[1], -1);; left -= left > 0) {
        if (at_space) s = tri_str_strip(j, s, NULL, c->variant);
        size_t start, end;
        if (left == 0 || !find_separator(j, s, c->argument[0], c->variant, &start, &end)) break;
        tri_list_push(j, &parts, forwards ? part(s, 0, start) : part(s, end, s.size));
        s = forwards ? tri_str_part(s, end, s.size) : tri_str_part(s, 0, start);
    }
    if (!at_space || s.size > 0) tri_list_push(j, &parts, tri_string(s));
    const tri_value list = tri_collection(TRI_VALUE_LIST, parts);
    return forwards ? list : tri_access_slice(j, list, TRI_NONE, TRI_NONE, tri_int(-1));
}

static tri_value partition(tri_jinja *j, const tri_call *c) {
    const tri_str s = c->self.str;
    size_t start, end;
    if (!find_separator(j, s, tri_string(tri_value_str(j, c->argument[0])), c->variant, &start,
                        &end))
        start = end = c->variant == TRI_STR_START ? s.size : 0;
    tri_value parts = tri_pair(j, part(s, 0, start), part(s, start, end));
    tri_list_push(j, &parts.list, part(s, end, s.size));
    return parts;
}

static bool breaks_line(uint32_t code) {
    return (code >= '\n' && code <= '\r') || (code >= 0x1C && code <= 0x1E) || code == 0x85 ||
           code == 0x2028 || code == 0x2029;
}

static tri_value split_lines(tri_jinja *j, const tri_call *c) {
    const tri_str s = c->self.str;
    tri_jinja_spend(j, s.size / 4);
    tri_list lines = {0};
    size_t start = 0;
    for (size_t at = 0, end; at < s.size; at = end) {
        const tri_character character = tri_str_at(s, at);
        end = at + character.size;
        if (!breaks_line(character.code)) continue;
        end += character.code == '\r' && end < s.size && s.data[end] == '\n';
        tri_list_push(j, &lines, part(s, start, tri_value_is_true(c->argument[0]) ? end : at));
        start = end;
    }
    if (start < s.size) tri_list_push(j, &lines, part(s, start, s.size));
    return tri_collection(TRI_VALUE_LIST, lines);
}

// ---- Classifying. The variants are sets of Unicode categories. ----

enum {
    UPPER = 1 << UTF8PROC_CATEGORY_LU,
    LOWER = 1 << UTF8PROC_CATEGORY_LL,
    CASED = UPPER | LOWER | 1 << UTF8PROC_CATEGORY_LT,
    LETTERS = CASED | 1 << UTF8PROC_CATEGORY_LM | 1 << UTF8PROC_CATEGORY_LO,
    DIGITS = 1 << UTF8PROC_CATEGORY_ND,
    NUMERALS = DIGITS | 1 << UTF8PROC_CATEGORY_NL | 1 << UTF8PROC_CATEGORY_NO
};

static int categories_in(tri_jinja *j, tri_str s) {
    tri_jinja_spend(j, s.size / 2);
    int found = 0;
    for (size_t at = 0; at < s.size; at += tri_str_at(s, at).size)
        found |= 1 << utf8proc_category((utf8proc_int32_t)tri_str_at(s, at).code);
    return found;
}

static tri_value is_all(tri_jinja *j, const tri_call *c) {
    return tri_bool(c->self.str.size > 0 && !(categories_in(j, c->self.str) & ~c->variant));
}

static tri_value has_case(tri_jinja *j, const tri_call *c) {
    return tri_bool((categories_in(j, c->self.str) & CASED) == c->variant);
}

static tri_value is_space(tri_jinja *j, const tri_call *c) {
    return tri_bool(c->self.str.size > 0 && !tri_str_strip(j, c->self.str, NULL, BOTH_SIDES).size);
}

const tri_builtin tri_string_methods[] = {
    {"strip", "chars?", strip, BOTH_SIDES},
    {"lstrip", "chars?", strip, TRI_STR_START},
    {"rstrip", "chars?", strip, TRI_STR_END},
    {"lower", "", change_case, TRI_CASE_LOWER},
    {"upper", "", change_case, TRI_CASE_UPPER},
    {"swapcase", "", change_case, TRI_CASE_SWAPPED},
    {"capitalize", "", change_case, TRI_CASE_CAPITAL},
    {"title", "", change_case, TRI_CASE_TITLE},
    {"replace", "old new count?", replace, 0},
    {"center", "width fillchar?", pad, BOTH_SIDES},
    {"rjust", "width fillchar?", pad, TRI_STR_START},
    {"ljust", "width fillchar?", pad, TRI_STR_END},
    {"zfill", "width", zero_fill, 0},
    {"join", "iterable", join, 0},
    {"format", TRI_ANY_ARGUMENTS, format, 0},
    {"startswith", "prefix start? end?", has_any_affix, TRI_STR_START},
    {"endswith", "suffix start? end?", has_any_affix, TRI_STR_END},
    {"removeprefix", "prefix", remove_affix, TRI_STR_START},
    {"removesuffix", "suffix", remove_affix, TRI_STR_END},
    {"find", "sub start? end?", find, TRI_STR_START},
    {"rfind", "sub start? end?", find, TRI_STR_END},
    {"index", "sub start? end?", find_or_fail, TRI_STR_START},
    {"rindex", "sub start? end?", find_or_fail, TRI_STR_END},
    {"count", "sub start? end?", count, 0},
    {"split", "sep? maxsplit?", split, TRI_STR_START},
    {"rsplit", "sep? maxsplit?", split, TRI_STR_END},
    {"partition", "sep", partition, TRI_STR_START},
    {"rpartition", "sep", partition, TRI_STR_END},
    {"splitlines", "keepends?", split_lines, 0},
    {"isalpha", "", is_all, LETTERS},
    {"isalnum", "", is_all, LETTERS | NUMERALS},
    {"isdigit", "", is_all, DIGITS},
    {"isdecimal", "", is_all, DIGITS},
    {"isnumeric", "", is_all, NUMERALS},
    {"islower", "", has_case, LOWER},
    {"isupper", "", has_case, UPPER},
    {"isspace", "", is_space, 0},
    {0}};
