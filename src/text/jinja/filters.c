// The general filters for strings, numbers and values of any kind.
#include <math.h>

#include "text/jinja/builtins.h"
#include "text/jinja/number.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"

// The string, as markup if the filter's input was markup.
static tri_value like_self(const tri_call *c, tri_str s) {
    return (tri_value){.kind = TRI_VALUE_STR, .markup = c->self.markup, .str = s};
}

static tri_str literal(tri_jinja *j, const char *text) {
    return tri_str_copy(j, tri_span_of(text), false);
}

// ---- Any value ----

static tri_value or_default(tri_jinja *j, const tri_call *c) {
    (void)j;
    const bool missing = c->self.kind == TRI_VALUE_UNDEFINED ||
                         (tri_value_is_true(c->argument[1]) && !tri_value_is_true(c->self));
    if (!missing) return c->self;
    return tri_argument_or(c->argument[0], tri_string(TRI_EMPTY_STR));
}

static tri_value attribute(tri_jinja *j, const tri_call *c) {
    const tri_str name = tri_value_str(j, c->argument[0]);
    if (c->self.kind == TRI_VALUE_DICT && !tri_find_method(TRI_VALUE_DICT, tri_str_span(name)))
        return tri_undefined(tri_str_span(name));
    return tri_access_attribute(j, c->self, name);
}

// A number of spaces, or the string itself.
static tri_str indentation(tri_jinja *j, tri_value width) {
    if (width.kind == TRI_VALUE_STR) return width.str;
    tri_str spaces = TRI_EMPTY_STR;
    tri_str_repeat(j, &spaces, literal(j, " "), tri_value_integer(j, width));
    return spaces;
}

// transformers replaces Jinja's tojson with json.dumps, which escapes nothing for HTML.
static tri_value to_json(tri_jinja *j, const tri_call *c) {
    tri_json_style style = {.ascii = tri_value_is_true(c->argument[0]),
                            .indented = tri_is_given(c->argument[1]),
                            .sorted = tri_value_is_true(c->argument[3])};
    if (style.indented) style.indent = indentation(j, c->argument[1]);
    if (tri_is_given(c->argument[2])) {
        const tri_list separators = tri_value_items(j, c->argument[2]);
        if (separators.count != 2) tri_jinja_fail(j, "tojson needs two separators");
        style.comma = tri_value_str(j, separators.items[0]);
        style.colon = tri_value_str(j, separators.items[1]);
    } else {
        style.comma = literal(j, style.indented ? "," : ", ");
        style.colon = literal(j, ": ");
    }
    return tri_string(tri_print_json(j, c->self, &style));
}

static tri_value pretty_print(tri_jinja *j, const tri_call *c) {
    return tri_string(tri_pprint(j, c->self));
}

// ---- Strings ----

static tri_value to_string(tri_jinja *j, const tri_call *c) {
    return like_self(c, tri_print(j, c->self));
}

static tri_value change_case(tri_jinja *j, const tri_call *c) {
    const tri_str changed = tri_str_change_case(j, tri_print(j, c->self), (tri_case)c->variant);
    return c->variant == TRI_CASE_WORDS ? tri_string(changed) : like_self(c, changed);
}

static tri_value trim(tri_jinja *j, const tri_call *c) {
    tri_value characters = tri_is_given(c->argument[0]) ? c->argument[0] : TRI_NONE;
    const tri_list arguments = {&characters, 1, NULL};
    return like_self(c, tri_string_call(j, tri_print(j, c->self), "strip", arguments).str);
}

static tri_value center(tri_jinja *j, const tri_call *c) {
    tri_value width = tri_int(tri_integer_or(j, c->argument[0], 80));
    return like_self(
        c, tri_string_call(j, tri_print(j, c->self), "center", (tri_list){&width, 1, NULL}).str);
}

static tri_value replace(tri_jinja *j, const tri_call *c) {
    return tri_string(tri_str_replace(j, tri_print(j, c->self), tri_print(j, c->argument[0]),
                                      tri_print(j, c->argument[1]),
                                      tri_integer_or(j, c->argument[2], -1)));
}

static tri_value format(tri_jinja *j, const tri_call *c) {
    const tri_value values = c->all.named.count
                                 ? tri_collection(TRI_VALUE_DICT, c->all.named)
                                 : tri_collection(TRI_VALUE_TUPLE, c->all.positional);
    return tri_string(tri_format_percent(j, tri_print(j, c->self), values));
}

static tri_value indent(tri_jinja *j, const tri_call *c) {
    const tri_str margin =
        indentation(j, tri_is_given(c->argument[0]) ? c->argument[0] : tri_int(4));
    const bool first = tri_value_is_true(c->argument[1]), blank = tri_value_is_true(c->argument[2]);
    tri_str text = tri_value_str(j, c->self), out = TRI_EMPTY_STR;
    tri_str_write(j, &text, "\n");
    const tri_list lines = tri_string_call(j, text, "splitlines", (tri_list){0}).list;
    for (size_t i = 0; i < lines.count; i++) {
        if (i > 0) tri_str_write(j, &out, "\n");
        if (i == 0 ? first : blank || lines.items[i].str.size > 0) tri_str_append(j, &out, margin);
        tri_str_append(j, &out, lines.items[i].str);
    }
    return like_self(c, out);
}

static tri_value truncate_text(tri_jinja *j, const tri_call *c) {
    if (c->self.kind == TRI_VALUE_UNDEFINED) return c->self;
    const tri_str s = tri_value_str(j, c->self);
    const tri_str ending =
        tri_is_given(c->argument[2]) ? tri_value_str(j, c->argument[2]) : literal(j, "...");
    const int64_t length = tri_integer_or(j, c->argument[0], 255);
    const int64_t ending_length = (int64_t)tri_str_length(j, ending);
    if (length < ending_length) tri_jinja_fail(j, "truncate's length is less than its ending's");
    if ((int64_t)tri_str_length(j, s) - length <= tri_integer_or(j, c->argument[3], 5))
        return c->self;
    tri_str out = tri_str_part(s, 0, tri_str_offset(j, s, (size_t)(length - ending_length)));
    if (!tri_value_is_true(c->argument[1]))
        out.size = tri_min(out.size, tri_str_find_last(j, out, tri_span_of(" ")));
    tri_str_append(j, &out, ending);
    return tri_string(out);
}

// ---- Numbers ----

// Absent where Python's float() fails.
static tri_value as_float(tri_jinja *j, tri_value value) {
    if (value.kind == TRI_VALUE_STR) return tri_number_parse_float(j, value.str);
    if (value.kind != TRI_VALUE_UNDEFINED && !tri_is_number(value)) return TRI_ABSENT;
    return tri_float(tri_value_real(j, value));
}

static tri_value to_float(tri_jinja *j, const tri_call *c) {
    const tri_value real = as_float(j, c->self);
    if (real.kind == TRI_VALUE_FLOAT) return real;
    return tri_argument_or(c->argument[0], tri_float(0));
}

static tri_value to_int(tri_jinja *j, const tri_call *c) {
    if (tri_is_integer(c->self)) return tri_int(c->self.integer);
    if (c->self.kind == TRI_VALUE_STR) {
        const tri_value exact =
            tri_number_parse_int(j, c->self.str, tri_integer_or(j, c->argument[1], 10));
        if (exact.kind == TRI_VALUE_INT) return exact;
    }
    const tri_value real = as_float(j, c->self);
    if (real.kind == TRI_VALUE_FLOAT && __builtin_isfinite(real.real))
        return tri_int(tri_number_truncate(j, real.real));
    return tri_argument_or(c->argument[0], tri_int(0));
}

static tri_value absolute(tri_jinja *j, const tri_call *c) {
    if (!tri_is_integer(c->self)) return tri_float(fabs(tri_value_real(j, c->self)));
    return c->self.integer < 0 ? tri_negate(j, c->self) : tri_int(c->self.integer);
}

static tri_value round_number(tri_jinja *j, const tri_call *c) {
    const double real = tri_value_real(j, c->self);
    const int64_t digits = tri_integer_or(j, c->argument[0], 0);
    const double unit = pow(10, (double)digits);
    const tri_span method = tri_is_given(c->argument[1])
                                ? tri_str_span(tri_value_str(j, c->argument[1]))
                                : tri_span_of("common");
    // Adding 0 turns -0 into 0, since Python's ceil and floor give integers.
    if (tri_span_is(method, "ceil")) return tri_float(ceil(real * unit) / unit + 0);
    if (tri_span_is(method, "floor")) return tri_float(floor(real * unit) / unit + 0);
    if (!tri_span_is(method, "common"))
        tri_jinja_fail(j, "round's method is common, ceil or floor");
    const bool to_integer = c->argument[0].kind == TRI_VALUE_NONE;
    if (digits < 0 || to_integer) {
        const double rounded = real - remainder(real, pow(10, -(double)digits));
        return to_integer || tri_is_integer(c->self) ? tri_int(tri_number_truncate(j, rounded))
                                                     : tri_float(rounded);
    }
    if (tri_is_integer(c->self)) return tri_int(c->self.integer);
    if (!__builtin_isfinite(real)) return c->self;
    tri_str text = TRI_EMPTY_STR; // through decimal digits, so that it is exact
    tri_number_write_rounded(j, &text, real, 'f', digits);
    return tri_number_parse_float(j, text);
}

const tri_builtin tri_value_filters[] = {
    {"default", "default_value? boolean?", or_default, 0},
    {"d", "default_value? boolean?", or_default, 0},
    {"attr", "name", attribute, 0},
    {"tojson", "ensure_ascii? indent? separators? sort_keys?", to_json, 0},
    {"pprint", "", pretty_print, 0},
    {"string", "", to_string, 0},
    {"lower", "", change_case, TRI_CASE_LOWER},
    {"upper", "", change_case, TRI_CASE_UPPER},
    {"capitalize", "", change_case, TRI_CASE_CAPITAL},
    {"title", "", change_case, TRI_CASE_WORDS},
    {"trim", "chars?", trim, 0},
    {"center", "width?", center, 0},
    {"replace", "old new count?", replace, 0},
    {"format", TRI_ANY_ARGUMENTS, format, 0},
    {"indent", "width? first? blank?", indent, 0},
    {"truncate", "length? killwords? end? leeway?", truncate_text, 0},
    {"float", "default?", to_float, 0},
    {"int", "default? base?", to_int, 0},
    {"abs", "", absolute, 0},
    {"round", "precision? method?", round_number, 0},
    {0}};
