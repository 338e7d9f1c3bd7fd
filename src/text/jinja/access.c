// Attributes, items and slices.
#include "text/jinja/builtins.h"
#include "text/jinja/evaluate.h"
#include "text/jinja/number.h"
#include "text/jinja/operators.h"

static tri_value find_attribute(tri_jinja *j, tri_value value, tri_span name) {
    if (value.group && tri_span_is(name, "grouper")) return value.list.items[0];
    if (value.group && tri_span_is(name, "list")) return value.list.items[1];
    if (value.kind == TRI_VALUE_NAMESPACE) {
        if (name.size > 0 && *name.data == '_') return TRI_ABSENT; // Jinja's sandbox hides these
        const tri_value *found = tri_dict_find_name(j, *value.attributes, name);
        return found ? *found : TRI_ABSENT;
    }
    const tri_value state =
        value.kind == TRI_VALUE_LOOP ? tri_loop_attribute(j, value.loop, name) : TRI_ABSENT;
    if (state.kind != TRI_VALUE_ABSENT) return state;
    const tri_builtin *method = tri_find_method(value.kind, name);
    if (!method) return TRI_ABSENT;
    if (!method->run) return tri_undefined(name);
    tri_value *self = tri_jinja_alloc(j, 1, sizeof *self);
    *self = value;
    return (tri_value){.kind = TRI_VALUE_FUNCTION, .function = {method, self}};
}

static tri_value find_item(tri_jinja *j, tri_value value, tri_value key) {
    if (value.kind == TRI_VALUE_UNDEFINED) tri_value_refuse(j, value, "a dict or a list");
    if (value.kind == TRI_VALUE_DICT) {
        const tri_value *found = tri_dict_find(j, value.list, key);
        return found ? *found : TRI_ABSENT;
    }
    if (!tri_is_integer(key) || value.kind < TRI_VALUE_STR || value.kind > TRI_VALUE_TUPLE)
        return TRI_ABSENT;
    const int64_t index = key.integer + (key.integer < 0 ? (int64_t)tri_value_length(j, value) : 0);
    if (index < 0) return TRI_ABSENT;
    if (value.kind != TRI_VALUE_STR)
        return (size_t)index < value.list.count ? value.list.items[index] : TRI_ABSENT;
    const size_t at = tri_str_offset(j, value.str, (size_t)index);
    if (at == value.str.size) return TRI_ABSENT;
    return tri_string(tri_str_part(value.str, at, at + tri_str_at(value.str, at).size));
}

tri_value tri_access_attribute(tri_jinja *j, tri_value value, tri_str name) {
    tri_value found = find_attribute(j, value, tri_str_span(name));
    if (found.kind == TRI_VALUE_ABSENT) found = find_item(j, value, tri_string(name));
    return found.kind == TRI_VALUE_ABSENT ? tri_undefined(tri_str_span(name)) : found;
}

tri_value tri_access_item(tri_jinja *j, tri_value value, tri_value key) {
    const tri_span name = key.kind == TRI_VALUE_STR ? tri_str_span(key.str) : tri_span_of("");
    tri_value found = find_item(j, value, key);
    if (found.kind == TRI_VALUE_ABSENT) found = find_attribute(j, value, name);
    return found.kind == TRI_VALUE_ABSENT ? tri_undefined(name) : found;
}

// Clamps a slice's bound as Python does: with a negative step, to between -1 and the last index.
static int64_t resolve_bound(tri_jinja *j, tri_value bound, int64_t length, bool backwards,
                             bool is_start) {
    const int64_t low = backwards ? -1 : 0, high = length + low;
    if (!tri_is_given(bound)) return is_start == backwards ? high : low;
    int64_t index = tri_value_integer(j, bound);
    if (index < 0) index += length;
    return index < low ? low : index > high ? high : index;
}

tri_value tri_access_slice(tri_jinja *j, tri_value value, tri_value start, tri_value stop,
                           tri_value step) {
    if (value.kind < TRI_VALUE_STR || value.kind > TRI_VALUE_TUPLE)
        tri_value_refuse(j, value, "a list or a string to slice");
    const int64_t stride = tri_is_given(step) ? tri_value_integer(j, step) : 1;
    if (stride == 0) tri_jinja_fail(j, "a slice's step is zero");
    const int64_t length = (int64_t)tri_value_length(j, value);
    const int64_t first = resolve_bound(j, start, length, stride < 0, true);
    const int64_t end = resolve_bound(j, stop, length, stride < 0, false);
    const bool is_string = value.kind == TRI_VALUE_STR;
    if (stride == 1 && first < end)
        return is_string
                   ? tri_string(tri_str_part(value.str, tri_str_offset(j, value.str, (size_t)first),
                                             tri_str_offset(j, value.str, (size_t)end)))
                   : tri_collection(value.kind,
                                    (tri_list){value.list.items + first, (size_t)(end - first),
                                               value.list.spare});
    const tri_list items = tri_value_items(j, value);
    tri_list list = {0};
    tri_str text = TRI_EMPTY_STR;
    for (int64_t i = first; stride < 0 ? i > end : i < end;) {
        if (is_string)
            tri_str_append(j, &text, items.items[i].str);
        else
            tri_list_push(j, &list, items.items[i]);
        if (__builtin_add_overflow(i, stride, &i)) break;
    }
    return is_string ? tri_string(text) : tri_collection(value.kind, list);
}

static bool is_digit(uint32_t code) {
    return code >= '0' && code <= '9';
}

tri_value tri_access_path(tri_jinja *j, tri_value value, tri_value path, tri_value fallback) {
    if (!tri_is_given(path)) return value;
    if (path.kind != TRI_VALUE_STR) return tri_access_item(j, value, path);
    for (size_t at = 0, end; at <= path.str.size; at = end + 1) {
        end = tri_min(tri_str_find(j, path.str, tri_span_of("."), at), path.str.size);
        const tri_str name = tri_str_part(path.str, at, end);
        const bool is_index =
            name.size > 0 && tri_utf8_leading(tri_str_span(name), is_digit) == name.size;
        value = tri_access_item(j, value,
                                is_index ? tri_number_parse_int(j, name, 10) : tri_string(name));
        if (value.kind == TRI_VALUE_UNDEFINED && tri_is_given(fallback)) value = fallback;
    }
    return value;
}
