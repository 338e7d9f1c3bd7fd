#include "text/jinja/print.h"

#include <math.h>
#include <stdio.h>
#include <utf8proc.h>

#include "text/jinja/number.h"

// ---- Quoted strings ----

enum { MAX_ESCAPE = 16 };

// Writes the escape for a character, or leaves `escape` empty.
typedef void escape_fn(uint32_t code, char escape[MAX_ESCAPE]);

static void escape_python(uint32_t code, char escape[MAX_ESCAPE]) {
    const utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code);
    if (code == '\n' || code == '\r' || code == '\t')
        snprintf(escape, MAX_ESCAPE, "\\%c", code == '\n' ? 'n' : code == '\r' ? 'r' : 't');
    else if (code != ' ' && (category == UTF8PROC_CATEGORY_CN || category >= UTF8PROC_CATEGORY_ZS))
        snprintf(escape, MAX_ESCAPE,
                 code < 0x100     ? "\\x%02x"
                 : code < 0x10000 ? "\\u%04x"
                                  : "\\U%08x",
                 code);
}

static void escape_json(uint32_t code, char escape[MAX_ESCAPE]) {
    if (code >= '\b' && code <= '\r' && code != '\v')
        snprintf(escape, MAX_ESCAPE, "\\%c", "btnvfr"[code - '\b']);
    else if (code < ' ')
        snprintf(escape, MAX_ESCAPE, "\\u%04x", code);
}

static void escape_ascii_json(uint32_t code, char escape[MAX_ESCAPE]) {
    if (code < 0x7F)
        escape_json(code, escape);
    else if (code < 0x10000)
        snprintf(escape, MAX_ESCAPE, "\\u%04x", code);
    else
        snprintf(escape, MAX_ESCAPE, "\\u%04x\\u%04x",
                 TRI_HIGH_SURROGATES + ((code - 0x10000) >> 10 & 0x3FF),
                 TRI_LOW_SURROGATES + (code & 0x3FF));
}

static void write_quoted(tri_jinja *j, tri_str *out, tri_str s, const char *quote,
                         escape_fn *escape_of) {
    tri_jinja_spend(j, s.size / 2);
    tri_str_write(j, out, quote);
    size_t kept = 0;
    for (size_t at = 0, end; at < s.size; at = end) {
        const tri_character c = tri_str_at(s, at);
        end = at + c.size;
        char escape[MAX_ESCAPE] = "";
        if (c.code == '\\' || c.code == (uint32_t)*quote)
            snprintf(escape, sizeof escape, "\\%c", (int)c.code);
        else if (c.form == TRI_UTF8_VALID)
            escape_of(c.code, escape);
        if (!*escape) continue;
        tri_str_append(j, out, tri_str_part(s, kept, at));
        tri_str_append_bytes(j, out, tri_span_of(escape), s.marks[at]);
        kept = end;
    }
    tri_str_append(j, out, tri_str_part(s, kept, s.size));
    tri_str_write(j, out, quote);
}

// ---- str and repr ----

static void write_repr(tri_jinja *j, tri_str *out, tri_value value);

static void write_items(tri_jinja *j, tri_str *out, const char *open, tri_list list, bool is_dict,
                        const char *close) {
    tri_str_write(j, out, open);
    for (size_t i = 0; i < list.count; i++) {
        if (i > 0) tri_str_write(j, out, is_dict && i % 2 ? ": " : ", ");
        write_repr(j, out, list.items[i]);
    }
    tri_str_write(j, out, close);
}

static const char *quote_for(tri_str s) {
    return memchr(s.data, '\'', s.size) && !memchr(s.data, '"', s.size) ? "\"" : "'";
}

static void write_repr(tri_jinja *j, tri_str *out, tri_value value) {
    tri_jinja_enter(j);
    switch (value.kind) {
    case TRI_VALUE_UNDEFINED: tri_str_write(j, out, "Undefined"); break;
    case TRI_VALUE_NONE: tri_str_write(j, out, "None"); break;
    case TRI_VALUE_BOOL: tri_str_write(j, out, value.integer ? "True" : "False"); break;
    case TRI_VALUE_INT:
    case TRI_VALUE_FLOAT: tri_number_write(j, out, value); break;
    case TRI_VALUE_STR: write_quoted(j, out, value.str, quote_for(value.str), escape_python); break;
    case TRI_VALUE_LIST: write_items(j, out, "[", value.list, false, "]"); break;
    case TRI_VALUE_TUPLE:
        write_items(j, out, "(", value.list, false, value.list.count == 1 ? ",)" : ")");
        break;
    case TRI_VALUE_DICT: write_items(j, out, "{", value.list, true, "}"); break;
    case TRI_VALUE_NAMESPACE:
        write_items(j, out, "<Namespace {", *value.attributes, true, "}>");
        break;
    default: // Python would write an address
        tri_str_write(j, out, "<");
        tri_str_write(j, out, tri_value_describe(value));
        tri_str_write(j, out, ">");
    }
    tri_jinja_leave(j);
}

tri_str tri_print_repr(tri_jinja *j, tri_value value) {
    tri_str out = TRI_EMPTY_STR;
    write_repr(j, &out, value);
    return out;
}

tri_str tri_print(tri_jinja *j, tri_value value) {
    if (value.kind == TRI_VALUE_STR) return value.str;
    return value.kind <= TRI_VALUE_UNDEFINED ? TRI_EMPTY_STR : tri_print_repr(j, value);
}

tri_str tri_print_joined(tri_jinja *j, tri_list items, tri_str separator) {
    tri_jinja_spend(j, items.count);
    tri_str out = TRI_EMPTY_STR;
    for (size_t i = 0; i < items.count; i++) {
        if (i > 0) tri_str_append(j, &out, separator);
        tri_str_append(j, &out, tri_print(j, items.items[i]));
    }
    return out;
}

// ---- JSON ----

typedef struct json_writer {
    tri_jinja *j;
    const tri_json_style *style;
    tri_str out;
    int64_t level;
} json_writer;

static void write_json(json_writer *w, tri_value value);

static void break_line(json_writer *w) {
    if (!w->style->indented) return;
    tri_str_write(w->j, &w->out, "\n");
    tri_str_repeat(w->j, &w->out, w->style->indent, w->level);
}

static void write_member(json_writer *w, tri_value key, tri_value value) {
    if (key.kind == TRI_VALUE_NONE || tri_is_number(key))
        key = tri_string(tri_print_json(w->j, key, w->style));
    write_json(w, tri_string(tri_value_str(w->j, key)));
    tri_str_append(w->j, &w->out, w->style->colon);
    write_json(w, value);
}

static void write_container(json_writer *w, tri_value value) {
    const bool is_dict = value.kind == TRI_VALUE_DICT;
    tri_list items = is_dict ? tri_dict_items(w->j, value.list) : value.list;
    if (is_dict && w->style->sorted) items = tri_list_sort(w->j, items, items, false);
    tri_str_write(w->j, &w->out, is_dict ? "{" : "[");
    w->level++;
    for (size_t i = 0; i < items.count; i++) {
        if (i > 0) tri_str_append(w->j, &w->out, w->style->comma);
        break_line(w);
        if (is_dict)
            write_member(w, items.items[i].list.items[0], items.items[i].list.items[1]);
        else
            write_json(w, items.items[i]);
    }
    w->level--;
    if (items.count > 0) break_line(w);
    tri_str_write(w->j, &w->out, is_dict ? "}" : "]");
}

static void write_json(json_writer *w, tri_value value) {
    tri_jinja *j = w->j;
    tri_jinja_enter(j);
    if (value.kind == TRI_VALUE_NONE)
        tri_str_write(j, &w->out, "null");
    else if (value.kind == TRI_VALUE_BOOL)
        tri_str_write(j, &w->out, value.integer ? "true" : "false");
    else if (value.kind == TRI_VALUE_FLOAT && !__builtin_isfinite(value.real))
        tri_str_write(j, &w->out,
                      __builtin_isnan(value.real) ? "NaN" : &"-Infinity"[value.real > 0]);
    else if (tri_is_number(value))
        tri_number_write(j, &w->out, value);
    else if (value.kind == TRI_VALUE_STR)
        write_quoted(j, &w->out, value.str, "\"",
                     w->style->ascii ? escape_ascii_json : escape_json);
    else if (tri_is_list(value) || value.kind == TRI_VALUE_DICT)
        write_container(w, value);
    else
        tri_value_refuse(j, value, "a value that JSON can hold");
    tri_jinja_leave(j);
}

tri_str tri_print_json(tri_jinja *j, tri_value value, const tri_json_style *style) {
    json_writer w = {j, style, TRI_EMPTY_STR, 0};
    write_json(&w, value);
    return w.out;
}
