// The filters that escape text for HTML, XML and URLs. An escape is marked if its character was.
#include <stdio.h>

#include "text/jinja/builtins.h"
#include "text/jinja/print.h"

// ---- HTML and XML ----

enum { NEVER, UNLESS_MARKUP, ALWAYS };

static tri_str escaped(tri_jinja *j, tri_value value, int when) {
    const tri_str s = tri_print(j, value);
    return when == ALWAYS || (when == UNLESS_MARKUP && !value.markup) ? tri_str_escape(j, s) : s;
}

// The variant says when to escape.
static tri_value to_markup(tri_jinja *j, const tri_call *c) {
    return (tri_value){
        .kind = TRI_VALUE_STR, .markup = true, .str = escaped(j, c->self, c->variant)};
}

static bool fits_attribute_name(uint32_t code) {
    return code == 0 || code >= 0x80 || !strchr(" \t\n\v\f\r/>=", (int)code);
}

static tri_value xml_attributes(tri_jinja *j, const tri_call *c) {
    if (c->self.kind != TRI_VALUE_DICT) tri_value_refuse(j, c->self, "a dict");
    const bool leading_space = tri_flag_or(c->argument[0], true);
    const tri_list dict = c->self.list;
    tri_jinja_spend(j, dict.count);
    tri_str out = TRI_EMPTY_STR;
    for (size_t i = 0; i < dict.count; i += 2) {
        const tri_value key = dict.items[i], value = dict.items[i + 1];
        if (value.kind == TRI_VALUE_NONE || value.kind == TRI_VALUE_UNDEFINED) continue;
        const tri_span name = tri_str_span(tri_value_str(j, key));
        if (tri_utf8_leading(name, fits_attribute_name) < name.size)
            tri_jinja_fail(j, "'%.*s' cannot be an XML attribute's name", TRI_SPAN_SHOWN(name));
        if (leading_space || out.size > 0) tri_str_write(j, &out, " ");
        tri_str_append(j, &out, escaped(j, key, UNLESS_MARKUP));
        tri_str_write(j, &out, "=\"");
        tri_str_append(j, &out, escaped(j, value, UNLESS_MARKUP));
        tri_str_write(j, &out, "\"");
    }
    return tri_string(out);
}

// ---- URLs ----

// A path keeps its slashes. In a query, a space becomes a plus.
static void write_percent_encoded(tri_jinja *j, tri_str *out, tri_value value, bool in_query) {
    const tri_str s = tri_print(j, value);
    for (size_t at = 0; at < s.size; at++) {
        const uint8_t byte = (uint8_t)s.data[at];
        const bool kept = (byte >= '0' && byte <= '9') ||
                          ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
                          (byte && strchr(in_query ? "_.-~" : "_.-~/", byte));
        char text[4] = {s.data[at]};
        if (byte == ' ' && in_query)
            text[0] = '+';
        else if (!kept)
            snprintf(text, sizeof text, "%%%02X", (unsigned)byte);
        tri_str_append_bytes(j, out, tri_span_of(text), s.marks[at]);
    }
}

// A dict or a list of pairs becomes a query, and any other value a path.
static tri_value url_encode(tri_jinja *j, const tri_call *c) {
    tri_str out = TRI_EMPTY_STR;
    const bool is_dict = c->self.kind == TRI_VALUE_DICT;
    if (!is_dict && !tri_is_list(c->self)) {
        write_percent_encoded(j, &out, c->self, false);
        return tri_string(out);
    }
    const tri_list pairs = is_dict ? tri_dict_items(j, c->self.list) : c->self.list;
    for (size_t i = 0; i < pairs.count; i++) {
        const tri_list pair = tri_value_items(j, pairs.items[i]);
        if (pair.count != 2) tri_jinja_fail(j, "a query is made from pairs of a key and a value");
        if (i > 0) tri_str_write(j, &out, "&");
        write_percent_encoded(j, &out, pair.items[0], true);
        tri_str_write(j, &out, "=");
        write_percent_encoded(j, &out, pair.items[1], true);
    }
    return tri_string(out);
}

const tri_builtin tri_escape_filters[] = {{"safe", "", to_markup, NEVER},
                                          {"escape", "", to_markup, UNLESS_MARKUP},
                                          {"e", "", to_markup, UNLESS_MARKUP},
                                          {"forceescape", "", to_markup, ALWAYS},
                                          {"xmlattr", "autospace?", xml_attributes, 0},
                                          {"urlencode", "", url_encode, 0},
                                          {0}};
