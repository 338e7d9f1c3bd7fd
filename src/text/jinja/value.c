#include "text/jinja/value.h"

// ---- Lists and dicts ----

void tri_list_push(tri_jinja *j, tri_list *list, tri_value item) {
    tri_jinja_spend(j, 1);
    tri_spare *spare = list->spare;
    if (!spare || spare->start != list->items + list->count || spare->count == 0) {
        const size_t capacity = list->count + list->count / 2 + 2;
        spare = tri_jinja_alloc(j, 1, sizeof *spare + capacity * sizeof item);
        tri_value *items = (void *)(spare + 1);
        if (list->count) memcpy(items, list->items, list->count * sizeof item);
        spare->count = capacity - list->count;
        *list = (tri_list){items, list->count, spare};
    }
    list->items[list->count++] = item;
    *spare = (tri_spare){list->items + list->count, spare->count - 1};
}

tri_value tri_pair(tri_jinja *j, tri_value first, tri_value second) {
    tri_list pair = {0};
    tri_list_push(j, &pair, first);
    tri_list_push(j, &pair, second);
    return tri_collection(TRI_VALUE_TUPLE, pair);
}

tri_value *tri_dict_find_name(tri_jinja *j, tri_list dict, tri_span name) {
    tri_jinja_spend(j, dict.count / 16);
    for (size_t i = 0; i < dict.count; i += 2) {
        const tri_value *key = &dict.items[i];
        if (key->kind != TRI_VALUE_STR || key->str.size != name.size) continue;
        tri_jinja_spend_bytes(j, name.size);
        if (tri_span_equal(tri_str_span(key->str), name)) return &dict.items[i + 1];
    }
    return NULL;
}

tri_value *tri_dict_find(tri_jinja *j, tri_list dict, tri_value key) {
    if (key.kind == TRI_VALUE_STR) return tri_dict_find_name(j, dict, tri_str_span(key.str));
    for (size_t i = 0; i < dict.count; i += 2)
        if (tri_value_equal(j, dict.items[i], key)) return &dict.items[i + 1];
    return NULL;
}

void tri_dict_set(tri_jinja *j, tri_list *dict, tri_value key, tri_value value) {
    tri_value *known = tri_dict_find(j, *dict, key);
    if (known) {
        *known = value;
        return;
    }
    tri_list_push(j, dict, key);
    tri_list_push(j, dict, value);
}

tri_list tri_dict_items(tri_jinja *j, tri_list dict) {
    tri_list items = {0};
    for (size_t i = 0; i < dict.count; i += 2)
        tri_list_push(j, &items, tri_pair(j, dict.items[i], dict.items[i + 1]));
    return items;
}

// Equality comes first, because equal keys may have no order: they may all be undefined.
static bool comes_before(tri_jinja *j, tri_value a, tri_value b) {
    return !tri_value_equal(j, a, b) && tri_value_less(j, a, b);
}

// A merge sort, since qsort is not stable, and a failed comparison must not longjmp out of it.
tri_list tri_list_sort(tri_jinja *j, tri_list items, tri_list keys, bool descending) {
    const size_t count = items.count;
    size_t *order = tri_jinja_alloc(j, 2 * count, sizeof *order), *merged = order + count;
    for (size_t i = 0; i < count; i++) order[i] = i;
    for (size_t run = 1; run < count; run *= 2) {
        for (size_t start = 0; start < count; start += 2 * run) {
            const size_t middle = tri_min(start + run, count), end = tri_min(middle + run, count);
            for (size_t at = start, a = start, b = middle; at < end; at++) {
                const bool from_b =
                    a == middle ||
                    (b < end && comes_before(j, keys.items[order[descending ? a : b]],
                                             keys.items[order[descending ? b : a]]));
                merged[at] = order[from_b ? b++ : a++];
            }
        }
        memcpy(order, merged, count * sizeof *order);
    }
    tri_list sorted = {0};
    for (size_t i = 0; i < count; i++) tri_list_push(j, &sorted, items.items[order[i]]);
    return sorted;
}

// ---- Any value ----

const char *tri_value_describe(tri_value value) {
    static const char *const KINDS[] = {
        [TRI_VALUE_ABSENT] = "missing",     [TRI_VALUE_UNDEFINED] = "undefined",
        [TRI_VALUE_NONE] = "none",          [TRI_VALUE_BOOL] = "a boolean",
        [TRI_VALUE_INT] = "an integer",     [TRI_VALUE_FLOAT] = "a float",
        [TRI_VALUE_STR] = "a string",       [TRI_VALUE_LIST] = "a list",
        [TRI_VALUE_TUPLE] = "a tuple",      [TRI_VALUE_GENERATOR] = "a generator",
        [TRI_VALUE_DICT] = "a dict",        [TRI_VALUE_NAMESPACE] = "a namespace",
        [TRI_VALUE_LOOP] = "a loop",        [TRI_VALUE_MACRO] = "a macro",
        [TRI_VALUE_FUNCTION] = "a function"};
    return KINDS[value.kind];
}

void tri_value_refuse(tri_jinja *j, tri_value value, const char *wanted) {
    if (value.kind == TRI_VALUE_UNDEFINED && value.missing.size > 0)
        tri_jinja_fail(j, "'%.*s' is undefined", TRI_SPAN_SHOWN(value.missing));
    tri_jinja_fail(j, "%s is needed, but the value is %s", wanted, tri_value_describe(value));
}

int64_t tri_value_integer(tri_jinja *j, tri_value value) {
    if (!tri_is_integer(value)) tri_value_refuse(j, value, "an integer");
    return value.integer;
}

double tri_value_real(tri_jinja *j, tri_value value) {
    if (!tri_is_number(value)) tri_value_refuse(j, value, "a number");
    return value.kind == TRI_VALUE_FLOAT ? value.real : (double)value.integer;
}

tri_str tri_value_str(tri_jinja *j, tri_value value) {
    if (value.kind != TRI_VALUE_STR) tri_value_refuse(j, value, "a string");
    return value.str;
}

tri_list tri_value_items(tri_jinja *j, tri_value value) {
    if (tri_is_list(value)) return value.list;
    tri_list items = {0};
    if (value.kind == TRI_VALUE_DICT) {
        for (size_t i = 0; i < value.list.count; i += 2)
            tri_list_push(j, &items, value.list.items[i]);
    } else if (value.kind == TRI_VALUE_STR) {
        for (size_t at = 0, end; at < value.str.size; at = end) {
            end = at + tri_str_at(value.str, at).size;
            tri_list_push(j, &items, tri_string(tri_str_part(value.str, at, end)));
        }
    } else if (value.kind != TRI_VALUE_UNDEFINED) {
        tri_value_refuse(j, value, "a list, a dict or a string");
    }
    return items;
}

size_t tri_value_length(tri_jinja *j, tri_value value) {
    if (value.kind == TRI_VALUE_STR) return tri_str_length(j, value.str);
    return value.kind == TRI_VALUE_DICT ? value.list.count / 2 : tri_value_items(j, value).count;
}

bool tri_value_is_true(tri_value value) {
    switch (value.kind) {
    case TRI_VALUE_ABSENT:
    case TRI_VALUE_UNDEFINED:
    case TRI_VALUE_NONE: return false;
    case TRI_VALUE_BOOL:
    case TRI_VALUE_INT: return value.integer != 0;
    case TRI_VALUE_FLOAT: return value.real != 0;
    case TRI_VALUE_STR: return value.str.size > 0;
    case TRI_VALUE_LIST:
    case TRI_VALUE_TUPLE:
    case TRI_VALUE_DICT: return value.list.count > 0;
    default: return true;
    }
}

static size_t equal_prefix(tri_jinja *j, tri_list a, tri_list b) {
    size_t i = 0;
    while (i < a.count && i < b.count && tri_value_equal(j, a.items[i], b.items[i])) i++;
    return i;
}

static bool dicts_equal(tri_jinja *j, tri_list a, tri_list b) {
    for (size_t i = 0; i < a.count; i += 2) {
        const tri_value *other = tri_dict_find(j, b, a.items[i]);
        if (!other || !tri_value_equal(j, a.items[i + 1], *other)) return false;
    }
    return true;
}

static bool equal(tri_jinja *j, tri_value a, tri_value b) {
    if (tri_is_integer(a) && tri_is_integer(b)) return a.integer == b.integer;
    if (tri_is_number(a) && tri_is_number(b)) return tri_value_real(j, a) == tri_value_real(j, b);
    if (a.kind != b.kind) return false;
    if (tri_is_list(a))
        return a.list.count == b.list.count && equal_prefix(j, a.list, b.list) == a.list.count;
    switch (a.kind) {
    case TRI_VALUE_STR:
        if (a.str.size == b.str.size) tri_jinja_spend_bytes(j, a.str.size);
        return tri_span_equal(tri_str_span(a.str), tri_str_span(b.str));
    case TRI_VALUE_DICT: return a.list.count == b.list.count && dicts_equal(j, a.list, b.list);
    case TRI_VALUE_NAMESPACE: return a.attributes == b.attributes;
    case TRI_VALUE_LOOP: return a.loop == b.loop;
    case TRI_VALUE_MACRO: return a.macro.definition == b.macro.definition;
    case TRI_VALUE_FUNCTION: return a.function.builtin == b.function.builtin;
    default: return true;
    }
}

bool tri_value_equal(tri_jinja *j, tri_value a, tri_value b) {
    tri_jinja_enter(j);
    const bool result = equal(j, a, b);
    tri_jinja_leave(j);
    return result;
}

bool tri_value_less(tri_jinja *j, tri_value a, tri_value b) {
    while (tri_is_list(a) && a.kind == b.kind) {
        const size_t same = equal_prefix(j, a.list, b.list);
        if (same == a.list.count || same == b.list.count) return a.list.count < b.list.count;
        a = a.list.items[same];
        b = b.list.items[same];
    }
    tri_jinja_spend_bytes(j, a.kind == TRI_VALUE_STR ? a.str.size : 0);
    if (tri_is_integer(a) && tri_is_integer(b)) return a.integer < b.integer;
    if (tri_is_number(a)) return tri_value_real(j, a) < tri_value_real(j, b);
    if (a.kind != TRI_VALUE_STR) tri_value_refuse(j, a, "a number or a string to compare");
    return tri_span_compare(tri_str_span(a.str), tri_str_span(tri_value_str(j, b))) < 0;
}

bool tri_value_contains(tri_jinja *j, tri_value container, tri_value item) {
    if (container.kind == TRI_VALUE_STR)
        return tri_str_find(j, container.str, tri_str_span(tri_value_str(j, item)), 0) != SIZE_MAX;
    if (container.kind == TRI_VALUE_DICT) return tri_dict_find(j, container.list, item) != NULL;
    const tri_list items = tri_value_items(j, container);
    for (size_t i = 0; i < items.count; i++)
        if (tri_value_equal(j, items.items[i], item)) return true;
    return false;
}
