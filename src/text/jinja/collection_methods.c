// The methods of Python's lists and dicts. Those that mutate have no function: Jinja's immutable
// sandbox forbids them.
#include "text/jinja/builtins.h"

static tri_value copy(tri_jinja *j, const tri_call *c) {
    (void)j;
    return c->self;
}

static tri_value count(tri_jinja *j, const tri_call *c) {
    int64_t found = 0;
    for (size_t i = 0; i < c->self.list.count; i++)
        found += tri_value_equal(j, c->self.list.items[i], c->argument[0]);
    return tri_int(found);
}

static tri_value index_of(tri_jinja *j, const tri_call *c) {
    for (size_t i = 0; i < c->self.list.count; i++)
        if (tri_value_equal(j, c->self.list.items[i], c->argument[0])) return tri_int((int64_t)i);
    tri_jinja_fail(j, "the list does not hold what index() looks for");
}

const tri_builtin tri_list_methods[] = {{"copy", "", copy, 0},
                                        {"count", "value", count, 0},
                                        {"index", "value", index_of, 0},
                                        {.name = "append"},
                                        {.name = "clear"},
                                        {.name = "extend"},
                                        {.name = "insert"},
                                        {.name = "pop"},
                                        {.name = "remove"},
                                        {.name = "reverse"},
                                        {.name = "sort"},
                                        {0}};

static tri_value get(tri_jinja *j, const tri_call *c) {
    const tri_value *found = tri_dict_find(j, c->self.list, c->argument[0]);
    return found ? *found : tri_is_given(c->argument[1]) ? c->argument[1] : TRI_NONE;
}

static tri_value items(tri_jinja *j, const tri_call *c) {
    return tri_collection(TRI_VALUE_LIST, tri_dict_items(j, c->self.list));
}

enum { KEYS, VALUES };

static tri_value column(tri_jinja *j, const tri_call *c) {
    tri_list list = {0};
    for (size_t i = (size_t)c->variant; i < c->self.list.count; i += 2)
        tri_list_push(j, &list, c->self.list.items[i]);
    return tri_collection(TRI_VALUE_LIST, list);
}

const tri_builtin tri_dict_methods[] = {{"copy", "", copy, 0},
                                        {"get", "key default?", get, 0},
                                        {"items", "", items, 0},
                                        {"keys", "", column, KEYS},
                                        {"values", "", column, VALUES},
                                        {.name = "clear"},
                                        {.name = "pop"},
                                        {.name = "popitem"},
                                        {.name = "setdefault"},
                                        {.name = "update"},
                                        {0}};
