// Python's pprint.
#include "text/jinja/builtins.h"
#include "text/jinja/print.h"

enum { COLUMNS = 80 };

// The columns of a value's lines that others take.
typedef struct margins {
    size_t left;
    size_t right; // on its last line, for commas and closing brackets
} margins;

static bool is_container(tri_value value) {
    return value.kind == TRI_VALUE_LIST || value.kind == TRI_VALUE_TUPLE ||
           value.kind == TRI_VALUE_DICT;
}

static tri_value with_sorted_keys(tri_jinja *j, tri_value value) {
    if (!is_container(value)) return value;
    tri_jinja_enter(j);
    const bool is_dict = value.kind == TRI_VALUE_DICT;
    tri_list items = is_dict ? tri_dict_items(j, value.list) : value.list, sorted = {0};
    if (is_dict) items = tri_list_sort(j, items, items, false);
    tri_jinja_spend(j, items.count);
    for (size_t i = 0; i < items.count; i++) {
        const tri_value item = items.items[i];
        if (is_dict) tri_list_push(j, &sorted, item.list.items[0]);
        tri_list_push(j, &sorted, with_sorted_keys(j, is_dict ? item.list.items[1] : item));
    }
    tri_jinja_leave(j);
    return tri_collection(value.kind, sorted);
}

static bool fits(tri_jinja *j, tri_value value, margins m) {
    return m.left + tri_str_length(j, tri_print_repr(j, value)) + m.right <= COLUMNS;
}

static void break_line(tri_jinja *j, tri_str *out, size_t indent) {
    tri_str_write(j, out, "\n");
    for (size_t i = 0; i < indent; i++) tri_str_write(j, out, " ");
}

// ---- Strings ----

// With the white space that follows it.
static size_t word_end(tri_str s, size_t at) {
    while (at < s.size && !tri_str_is_space(tri_str_at(s, at).code)) at += tri_str_at(s, at).size;
    while (at < s.size && tri_str_is_space(tri_str_at(s, at).code)) at += tri_str_at(s, at).size;
    return at;
}

static void cut_line(tri_jinja *j, tri_str line, margins m, tri_list *pieces) {
    size_t start = 0;
    const bool whole = fits(j, tri_string(line), m);
    for (size_t at = 0, end; !whole && at < line.size; at = end) {
        end = word_end(line, at);
        const margins here = {m.left, end == line.size ? m.right : 0};
        if (at == start || fits(j, tri_string(tri_str_part(line, start, end)), here)) continue;
        tri_list_push(j, pieces, tri_string(tri_str_part(line, start, at)));
        start = at;
    }
    tri_list_push(j, pieces, tri_string(tri_str_part(line, start, line.size)));
}

// As literals, one under another. Outside any container, they need brackets.
static void write_string(tri_jinja *j, tri_str *out, tri_str s, margins m) {
    const bool outermost = m.left == 0;
    if (outermost) m = (margins){1, 1};
    tri_value keep_ends = tri_bool(true);
    const tri_list lines =
        tri_string_call(j, s, "splitlines", (tri_list){&keep_ends, 1, NULL}).list;
    tri_list pieces = {0};
    for (size_t i = 0; i < lines.count; i++)
        cut_line(j, lines.items[i].str, (margins){m.left, i + 1 == lines.count ? m.right : 0},
                 &pieces);
    const bool brackets = outermost && pieces.count > 1;
    if (brackets) tri_str_write(j, out, "(");
    for (size_t i = 0; i < pieces.count; i++) {
        if (i > 0) break_line(j, out, m.left);
        tri_str_append(j, out, tri_print_repr(j, pieces.items[i]));
    }
    if (brackets) tri_str_write(j, out, ")");
}

// ---- Any value ----

static void write_value(tri_jinja *j, tri_str *out, tri_value value, margins m);

static void write_container(tri_jinja *j, tri_str *out, tri_value value, margins m) {
    const tri_list list = value.list;
    const bool is_dict = value.kind == TRI_VALUE_DICT, is_list = value.kind == TRI_VALUE_LIST;
    const char *tuple_end = list.count == 1 ? ",)" : ")";
    const char *close = is_dict ? "}" : is_list ? "]" : tuple_end;
    tri_str_write(j, out, is_dict ? "{" : is_list ? "[" : "(");
    for (size_t i = 0; i < list.count; i++) {
        size_t left = m.left + 1;
        if (i > 0) {
            tri_str_write(j, out, ",");
            break_line(j, out, left);
        }
        if (is_dict) {
            tri_str key = tri_print_repr(j, list.items[i++]);
            tri_str_write(j, &key, ": ");
            tri_str_append(j, out, key);
            left += tri_str_length(j, key);
        }
        const size_t right = i + 1 == list.count ? m.right + strlen(close) : 1;
        write_value(j, out, list.items[i], (margins){left, right});
    }
    tri_str_write(j, out, close);
}

static void write_value(tri_jinja *j, tri_str *out, tri_value value, margins m) {
    tri_jinja_enter(j);
    if (is_container(value) && !fits(j, value, m))
        write_container(j, out, value, m);
    else if (value.kind == TRI_VALUE_STR && value.str.size > 0 && !fits(j, value, m))
        write_string(j, out, value.str, m);
    else
        tri_str_append(j, out, tri_print_repr(j, value));
    tri_jinja_leave(j);
}

tri_str tri_pprint(tri_jinja *j, tri_value value) {
    tri_str out = TRI_EMPTY_STR;
    write_value(j, &out, with_sorted_keys(j, value), (margins){0, 0});
    return out;
}
