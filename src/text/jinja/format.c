// Python's `%` and str.format.
#include <inttypes.h>
#include <stdio.h>

#include "text/jinja/number.h"
#include "text/jinja/print.h"

typedef struct reader {
    tri_jinja *j;
    tri_str format;
    size_t at;
} reader;

typedef struct field {
    char fill, align; // align: '<', '>', '^', '=' to fill after the sign, or 0 for the default
    bool plus;
    int64_t width, precision; // negative when not given
    char type;                // 0 when not given
} field;

// Takes the next byte if it is one of these, and returns it; otherwise 0.
static char take(reader *r, const char *bytes) {
    if (r->at == r->format.size || !r->format.data[r->at] || !strchr(bytes, r->format.data[r->at]))
        return 0;
    return r->format.data[r->at++];
}

static tri_str take_until(reader *r, const char *bytes) {
    const size_t start = r->at;
    while (r->at < r->format.size &&
           !(r->format.data[r->at] && strchr(bytes, r->format.data[r->at])))
        r->at++;
    tri_jinja_spend(r->j, 1 + (r->at - start) / 4);
    return tri_str_part(r->format, start, r->at);
}

static int64_t take_count(reader *r) {
    int64_t count = -1;
    for (char digit; count < INT32_MAX && (digit = take(r, "0123456789"));)
        count = (count < 0 ? 0 : count * 10) + digit - '0';
    return count;
}

static _Noreturn void refuse(const reader *r) {
    tri_jinja_fail(r->j, "the format \"%.*s\" is not supported, or does not fit its values",
                   TRI_SPAN_SHOWN(tri_str_span(r->format)));
}

static tri_str convert(tri_jinja *j, const field *f, tri_value value) {
    if (f->type == 's' || f->type == 'r' || (!f->type && !tri_is_number(value))) {
        const tri_str s = f->type == 'r' ? tri_print_repr(j, value) : tri_print(j, value);
        return f->precision < 0 ? s
                                : tri_str_part(s, 0, tri_str_offset(j, s, (size_t)f->precision));
    }
    tri_str out = TRI_EMPTY_STR;
    const double real = tri_value_real(j, value);
    if (f->plus && (__builtin_isnan(real) || !__builtin_signbit(real))) tri_str_write(j, &out, "+");
    if (!f->type) {
        tri_str_append(j, &out, tri_print(j, value));
    } else if (f->type == 'd' || f->type == 'i') {
        tri_number_write(j, &out,
                         tri_is_integer(value) ? value : tri_int(tri_number_truncate(j, real)));
    } else if (f->type == 'x' || f->type == 'X') {
        const uint64_t bits = (uint64_t)tri_value_integer(j, value);
        char text[24];
        snprintf(text, sizeof text, f->type == 'x' ? "%s%" PRIx64 : "%s%" PRIX64,
                 real < 0 ? "-" : "", real < 0 ? -bits : bits);
        tri_str_write(j, &out, text);
    } else {
        tri_number_write_rounded(j, &out, real, f->type, f->precision < 0 ? 6 : f->precision);
    }
    return out;
}

// Reads the width, precision and type, which both syntaxes spell alike.
static void take_conversion(reader *r, field *f) {
    f->width = take_count(r);
    const bool has_precision = take(r, ".");
    f->precision = has_precision ? take_count(r) : -1;
    if (has_precision && f->precision < 0) f->precision = 0;
    f->type = take(r, "srdixXefg");
}

static void write_field(const reader *r, tri_str *out, const field *f, tri_value value) {
    tri_jinja *j = r->j;
    if (f->precision >= 0 && tri_is_number(value) && (!f->type || strchr("dixX", f->type)))
        refuse(r);
    const tri_str text = convert(j, f, value);
    const tri_str fill = tri_str_copy(j, (tri_span){&f->fill, 1}, true);
    const int64_t padding = f->width - (int64_t)tri_str_length(j, text);
    const bool left = f->align == '<' || (!f->align && !tri_is_number(value));
    const int64_t before = left ? 0 : f->align == '^' ? padding / 2 : padding;
    const size_t sign = f->align == '=' && text.size && (*text.data == '-' || *text.data == '+');
    tri_str_append(j, out, tri_str_part(text, 0, sign));
    tri_str_repeat(j, out, fill, before);
    tri_str_append(j, out, tri_str_part(text, sign, text.size));
    tri_str_repeat(j, out, fill, padding - before);
}

static tri_value positional_value(const reader *r, tri_list values, size_t index) {
    if (index >= values.count) refuse(r);
    return values.items[index];
}

static tri_value named_value(const reader *r, tri_list dict, tri_str name) {
    const tri_value *value = tri_dict_find_name(r->j, dict, tri_str_span(name));
    if (!value) refuse(r);
    return *value;
}

tri_str tri_format_percent(tri_jinja *j, tri_str format, tri_value values) {
    const tri_list list = values.kind == TRI_VALUE_TUPLE ? values.list : (tri_list){&values, 1, 0};
    reader r = {j, format, 0};
    tri_str out = take_until(&r, "%");
    size_t used = 0;
    for (; take(&r, "%"); tri_str_append(j, &out, take_until(&r, "%"))) {
        if (take(&r, "%")) {
            tri_str_append(j, &out, tri_str_part(format, r.at - 1, r.at));
            continue;
        }
        const bool named = values.kind == TRI_VALUE_DICT && take(&r, "(");
        const tri_value value = named ? named_value(&r, values.list, take_until(&r, ")"))
                                      : positional_value(&r, list, used++);
        if (named) take(&r, ")");
        field f = {.fill = ' ', .align = '>'};
        for (char flag; (flag = take(&r, "-+0"));) {
            tri_jinja_spend(j, 1);
            if (flag == '+') f.plus = true;
            if (flag == '-' || (flag == '0' && f.align != '<')) f.align = flag == '-' ? '<' : '=';
        }
        take_conversion(&r, &f);
        if (!f.type) refuse(&r);
        if (f.align == '=' && f.type != 's' && f.type != 'r') f.fill = '0';
        write_field(&r, &out, &f, value);
    }
    if (used < list.count && values.kind != TRI_VALUE_DICT) refuse(&r);
    return out;
}

static field take_specification(reader *r, bool is_number) {
    field f = {.fill = ' ', .width = -1, .precision = -1};
    if (!take(r, ":")) return f;
    reader after_fill = {r->j, r->format, tri_min(r->at + 1, r->format.size)};
    const bool has_fill = take(&after_fill, "<>^") && r->format.data[r->at] != '}';
    if (has_fill) f.fill = r->format.data[r->at++];
    f.align = take(r, "<>^");
    f.plus = take(r, "+");
    if (take(r, "0")) {
        if (!has_fill) f.fill = '0';
        if (!f.align && is_number) f.align = '=';
    }
    take_conversion(r, &f);
    return f;
}

tri_str tri_format_braces(tri_jinja *j, tri_str format, tri_list positional, tri_list named) {
    reader r = {j, format, 0};
    tri_str out = take_until(&r, "{}");
    size_t used = 0;
    for (char brace; (brace = take(&r, "{}")); tri_str_append(j, &out, take_until(&r, "{}"))) {
        if (take(&r, brace == '{' ? "{" : "}")) {
            tri_str_append(j, &out, tri_str_part(format, r.at - 1, r.at));
            continue;
        }
        const int64_t index = take_count(&r);
        const tri_str name = take_until(&r, "!:}");
        tri_value value =
            name.size ? named_value(&r, named, name)
                      : positional_value(&r, positional, index < 0 ? used++ : (size_t)index);
        if (take(&r, "!"))
            value =
                tri_string(take(&r, "rs") == 'r' ? tri_print_repr(j, value) : tri_print(j, value));
        const field f = take_specification(&r, tri_is_number(value));
        // A boolean is a word only in a field without a specification.
        if (value.kind == TRI_VALUE_BOOL && (f.width >= 0 || f.align || f.plus))
            value = tri_int(value.integer);
        if (brace == '}' || !take(&r, "}")) refuse(&r);
        write_field(&r, &out, &f, value);
    }
    return out;
}
