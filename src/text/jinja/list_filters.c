// The filters that go through the items of a list, a dict or a string.
#include "text/jinja/evaluate.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"

// Each item's attribute, or the items themselves without a path.
static tri_list pluck(tri_jinja *j, tri_list items, tri_value path, tri_value fallback) {
    if (!tri_is_given(path)) return items;
    tri_list plucked = {0};
    for (size_t i = 0; i < items.count; i++)
        tri_list_push(j, &plucked, tri_access_path(j, items.items[i], path, fallback));
    return plucked;
}

// The sort key of each item.
static tri_list keys_of(tri_jinja *j, tri_list items, tri_value case_sensitive, tri_value path) {
    tri_list keys = {0};
    for (size_t i = 0; i < items.count; i++) {
        tri_value key = tri_access_path(j, items.items[i], path, TRI_ABSENT);
        if (key.kind == TRI_VALUE_STR && !tri_value_is_true(case_sensitive))
            key.str = tri_str_change_case(j, key.str, TRI_CASE_LOWER);
        tri_list_push(j, &keys, key);
    }
    return keys;
}

// ---- To one value ----

static tri_value length(tri_jinja *j, const tri_call *c) {
    if (c->self.kind == TRI_VALUE_LOOP)
        return tri_loop_attribute(j, c->self.loop, tri_span_of("length"));
    return tri_int((int64_t)tri_value_length(j, c->self));
}

enum { FIRST, LAST };

static tri_value end_item(tri_jinja *j, const tri_call *c) {
    const tri_list items = tri_value_items(j, c->self);
    if (items.count == 0) return tri_undefined(tri_span_of(""));
    return items.items[c->variant == FIRST ? 0 : items.count - 1];
}

static tri_value join(tri_jinja *j, const tri_call *c) {
    const tri_list items = pluck(j, tri_value_items(j, c->self), c->argument[1], TRI_ABSENT);
    return tri_string(tri_print_joined(j, items, tri_print(j, c->argument[0])));
}

static tri_value sum(tri_jinja *j, const tri_call *c) {
    const tri_list items = pluck(j, tri_value_items(j, c->self), c->argument[0], TRI_ABSENT);
    tri_jinja_spend(j, items.count);
    tri_value total = tri_is_given(c->argument[1]) ? c->argument[1] : tri_int(0);
    for (size_t i = 0; i < items.count; i++)
        total = tri_operate(j, total, TRI_OPERATOR_ADD, items.items[i]);
    return total;
}

// The variant is the comparison operator.
static tri_value min_or_max(tri_jinja *j, const tri_call *c) {
    const tri_list items = tri_value_items(j, c->self);
    if (items.count == 0) return tri_undefined(tri_span_of(""));
    const tri_list keys = keys_of(j, items, c->argument[0], c->argument[1]);
    size_t best = 0;
    for (size_t i = 1; i < items.count; i++)
        if (tri_operate(j, keys.items[i], (tri_operator)c->variant, keys.items[best]).integer)
            best = i;
    return items.items[best];
}

// ---- To another order or shape ----

static tri_value to_list(tri_jinja *j, const tri_call *c) {
    return tri_collection(TRI_VALUE_LIST, tri_value_items(j, c->self));
}

static tri_list pairs_of(tri_jinja *j, tri_value dict) {
    if (dict.kind != TRI_VALUE_DICT) tri_value_refuse(j, dict, "a dict");
    return tri_dict_items(j, dict.list);
}

static tri_value to_pairs(tri_jinja *j, const tri_call *c) {
    const bool undefined = c->self.kind == TRI_VALUE_UNDEFINED;
    return tri_collection(TRI_VALUE_GENERATOR, undefined ? (tri_list){0} : pairs_of(j, c->self));
}

static tri_value reverse(tri_jinja *j, const tri_call *c) {
    const bool is_string = c->self.kind == TRI_VALUE_STR;
    tri_value reversed =
        tri_access_slice(j, is_string ? c->self : to_list(j, c), TRI_NONE, TRI_NONE, tri_int(-1));
    if (!is_string && c->self.kind != TRI_VALUE_GENERATOR) reversed.kind = TRI_VALUE_GENERATOR;
    reversed.markup = c->self.markup;
    return reversed;
}

// The sort is stable, so for attributes such as "a,b" it sorts by b and then by a.
static tri_value sort(tri_jinja *j, const tri_call *c) {
    tri_value path = c->argument[2], comma = tri_string(tri_str_copy(j, tri_span_of(","), false));
    tri_list paths = {&path, 1, NULL}, items = tri_value_items(j, c->self);
    if (path.kind == TRI_VALUE_STR)
        paths = tri_string_call(j, path.str, "split", (tri_list){&comma, 1, NULL}).list;
    for (size_t i = paths.count; i-- > 0;)
        items = tri_list_sort(j, items, keys_of(j, items, c->argument[1], paths.items[i]),
                              tri_value_is_true(c->argument[0]));
    return tri_collection(TRI_VALUE_LIST, items);
}

static tri_value sort_dict(tri_jinja *j, const tri_call *c) {
    const tri_span by = tri_is_given(c->argument[1]) ? tri_str_span(tri_print(j, c->argument[1]))
                                                     : tri_span_of("key");
    if (!tri_span_is(by, "key") && !tri_span_is(by, "value"))
        tri_jinja_fail(j, "dictsort sorts by 'key' or by 'value'");
    const tri_list pairs = pairs_of(j, c->self);
    const tri_list keys = keys_of(j, pairs, c->argument[0], tri_int(tri_span_is(by, "value")));
    return tri_collection(TRI_VALUE_LIST,
                          tri_list_sort(j, pairs, keys, tri_value_is_true(c->argument[2])));
}

static tri_value unique(tri_jinja *j, const tri_call *c) {
    const tri_list items = tri_value_items(j, c->self);
    const tri_list keys = keys_of(j, items, c->argument[0], c->argument[1]);
    tri_list seen = {0}, kept = {0};
    for (size_t i = 0; i < items.count; i++) {
        if (tri_value_contains(j, tri_collection(TRI_VALUE_LIST, seen), keys.items[i])) continue;
        tri_list_push(j, &seen, keys.items[i]);
        tri_list_push(j, &kept, items.items[i]);
    }
    return tri_collection(TRI_VALUE_GENERATOR, kept);
}

static tri_value batch(tri_jinja *j, const tri_call *c) {
    const tri_list items = tri_value_items(j, c->self);
    const int64_t size = tri_value_integer(j, c->argument[0]);
    if (size < 1) tri_jinja_fail(j, "a batch needs a size of at least 1");
    tri_list rows = {0};
    for (size_t i = 0; i < items.count; i += (size_t)size) {
        tri_list row = {items.items + i, tri_min((size_t)size, items.count - i), NULL};
        while (tri_is_given(c->argument[1]) && row.count < (size_t)size)
            tri_list_push(j, &row, c->argument[1]);
        tri_list_push(j, &rows, tri_collection(TRI_VALUE_LIST, row));
    }
    return tri_collection(TRI_VALUE_GENERATOR, rows);
}

// The first columns take an item more than the others, if the count does not divide evenly.
static tri_value slice(tri_jinja *j, const tri_call *c) {
    const tri_list items = tri_value_items(j, c->self);
    const int64_t count = tri_value_integer(j, c->argument[0]);
    if (count < 1) tri_jinja_fail(j, "slice needs a count of at least 1");
    tri_list columns = {0};
    for (size_t i = 0, at = 0; i < (size_t)count; i++) {
        const bool longer = i < items.count % (size_t)count;
        const size_t end = at + items.count / (size_t)count + longer;
        tri_list column = {0};
        while (at < end) tri_list_push(j, &column, items.items[at++]);
        if (!longer && tri_is_given(c->argument[1])) tri_list_push(j, &column, c->argument[1]);
        tri_list_push(j, &columns, tri_collection(TRI_VALUE_LIST, column));
    }
    return tri_collection(TRI_VALUE_GENERATOR, columns);
}

// A group is named by its first item's attribute, in that item's own case.
static tri_value group_by(tri_jinja *j, const tri_call *c) {
    const tri_list given = tri_value_items(j, c->self);
    const tri_list names = pluck(j, given, c->argument[0], c->argument[1]);
    const tri_list given_keys = keys_of(j, names, c->argument[2], TRI_ABSENT);
    const tri_list items = tri_list_sort(j, given, given_keys, false);
    const tri_list keys = tri_list_sort(j, given_keys, given_keys, false);
    tri_list groups = {0};
    for (size_t start = 0, end = 1; start < items.count; start = end++) {
        while (end < items.count && tri_value_equal(j, keys.items[start], keys.items[end])) end++;
        tri_value group = tri_pair(
            j, tri_access_path(j, items.items[start], c->argument[0], c->argument[1]),
            tri_collection(TRI_VALUE_LIST, (tri_list){items.items + start, end - start, NULL}));
        group.group = true;
        tri_list_push(j, &groups, group);
    }
    return tri_collection(TRI_VALUE_LIST, groups);
}

// ---- With another filter or a test ----

static tri_value shift(tri_jinja *j, tri_arguments *arguments) {
    if (arguments->positional.count == 0)
        tri_jinja_fail(j, "the filter needs the name of an attribute or of another filter");
    arguments->positional.count--;
    return *arguments->positional.items++;
}

static tri_value map(tri_jinja *j, const tri_call *c) {
    tri_list mapped = {0};
    if (!tri_value_is_true(c->self)) return tri_collection(TRI_VALUE_GENERATOR, mapped);
    const tri_list items = tri_value_items(j, c->self);
    tri_arguments rest = c->all;
    const tri_value *path = tri_dict_find_name(j, rest.named, tri_span_of("attribute"));
    const tri_value *fallback = tri_dict_find_name(j, rest.named, tri_span_of("default"));
    if (path && rest.positional.count == 0)
        return tri_collection(TRI_VALUE_GENERATOR,
                              pluck(j, items, *path, fallback ? *fallback : TRI_ABSENT));
    const tri_builtin *filter = tri_find_filter(j, tri_str_span(tri_value_str(j, shift(j, &rest))));
    for (size_t i = 0; i < items.count; i++)
        tri_list_push(j, &mapped, tri_builtin_call(j, filter, items.items[i], rest));
    return tri_collection(TRI_VALUE_GENERATOR, mapped);
}

enum { REJECT = 0, SELECT = 1, BY_ATTRIBUTE = 2 };

static tri_value select_items(tri_jinja *j, const tri_call *c) {
    tri_list kept = {0};
    if (!tri_value_is_true(c->self)) return tri_collection(TRI_VALUE_GENERATOR, kept);
    const tri_list items = tri_value_items(j, c->self);
    tri_arguments rest = c->all;
    const tri_value path = c->variant & BY_ATTRIBUTE ? shift(j, &rest) : TRI_ABSENT;
    const tri_builtin *test =
        rest.positional.count ? tri_find_test(j, tri_str_span(tri_value_str(j, shift(j, &rest))))
                              : NULL;
    tri_jinja_spend(j, items.count);
    for (size_t i = 0; i < items.count; i++) {
        tri_value result = tri_access_path(j, items.items[i], path, TRI_ABSENT);
        if (test) result = tri_builtin_call(j, test, result, rest);
        if (tri_value_is_true(result) == (c->variant & SELECT))
            tri_list_push(j, &kept, items.items[i]);
    }
    return tri_collection(TRI_VALUE_GENERATOR, kept);
}

const tri_builtin tri_list_filters[] = {
    {"length", "", length, 0},
    {"count", "", length, 0},
    {"first", "", end_item, FIRST},
    {"last", "", end_item, LAST},
    {"join", "d? attribute?", join, 0},
    {"sum", "attribute? start?", sum, 0},
    {"min", "case_sensitive? attribute?", min_or_max, TRI_OPERATOR_LESS},
    {"max", "case_sensitive? attribute?", min_or_max, TRI_OPERATOR_GREATER},
    {"list", "", to_list, 0},
    {"items", "", to_pairs, 0},
    {"reverse", "", reverse, 0},
    {"sort", "reverse? case_sensitive? attribute?", sort, 0},
    {"dictsort", "case_sensitive? by? reverse?", sort_dict, 0},
    {"unique", "case_sensitive? attribute?", unique, 0},
    {"batch", "linecount fill_with?", batch, 0},
    {"slice", "slices fill_with?", slice, 0},
    {"groupby", "attribute default? case_sensitive?", group_by, 0},
    {"map", TRI_ANY_ARGUMENTS, map, 0},
    {"select", TRI_ANY_ARGUMENTS, select_items, SELECT},
    {"reject", TRI_ANY_ARGUMENTS, select_items, REJECT},
    {"selectattr", TRI_ANY_ARGUMENTS, select_items, SELECT | BY_ATTRIBUTE},
    {"rejectattr", TRI_ANY_ARGUMENTS, select_items, REJECT | BY_ATTRIBUTE},
    {0}};
