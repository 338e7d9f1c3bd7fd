#include "text/jinja/builtins.h"

const tri_builtin *tri_builtin_find(const tri_builtin *table, tri_span name) {
    for (; name.size > 0 && table->name; table++)
        if (*table->name == *name.data && tri_span_is(name, table->name)) return table;
    return NULL;
}

const tri_builtin *tri_find_method(tri_value_kind kind, tri_span name) {
    switch (kind) {
    case TRI_VALUE_STR: return tri_builtin_find(tri_string_methods, name);
    case TRI_VALUE_LIST:
    case TRI_VALUE_TUPLE: return tri_builtin_find(tri_list_methods, name);
    case TRI_VALUE_DICT: return tri_builtin_find(tri_dict_methods, name);
    case TRI_VALUE_LOOP: return tri_builtin_find(tri_loop_methods, name);
    default: return NULL;
    }
}

bool tri_method_mutates(tri_span name) {
    const tri_builtin *method = tri_find_method(TRI_VALUE_LIST, name);
    if (!method) method = tri_find_method(TRI_VALUE_DICT, name);
    return method && !method->run;
}

static const tri_builtin *filter_named(tri_span name) {
    static const tri_builtin *const TABLES[] = {tri_value_filters, tri_list_filters,
                                                tri_word_filters, tri_escape_filters};
    const tri_builtin *filter = NULL;
    for (size_t i = 0; !filter && i < TRI_COUNT(TABLES); i++)
        filter = tri_builtin_find(TABLES[i], name);
    return filter;
}

bool tri_is_filter(tri_span name) {
    return filter_named(name) != NULL;
}

const tri_builtin *tri_find_filter(tri_jinja *j, tri_span name) {
    static const char *const UNSUPPORTED[] = {"filesizeformat", "random", "striptags", "urlize"};
    const tri_builtin *filter = filter_named(name);
    if (filter) return filter;
    for (size_t i = 0; i < TRI_COUNT(UNSUPPORTED); i++)
        if (tri_span_is(name, UNSUPPORTED[i]))
            tri_jinja_fail(j, "Jinja's filter '%s' is not supported; use a template without it",
                           UNSUPPORTED[i]);
    tri_jinja_fail(j, "there is no filter named '%.*s'", TRI_SPAN_SHOWN(name));
}

const tri_builtin *tri_find_test(tri_jinja *j, tri_span name) {
    const tri_builtin *test = tri_builtin_find(tri_value_tests, name);
    if (!test) tri_jinja_fail(j, "there is no test named '%.*s'", TRI_SPAN_SHOWN(name));
    return test;
}

static void bind(tri_jinja *j, const tri_builtin *builtin, tri_call *call) {
    const tri_arguments given = call->all;
    size_t used = 0;
    const char *rest = builtin->parameters;
    for (size_t i = 0; *rest && i < TRI_MAX_PARAMETERS; i++) {
        const tri_span name = {rest, strcspn(rest, "? ")};
        const tri_value *value = i < given.positional.count
                                     ? &given.positional.items[i]
                                     : tri_dict_find_name(j, given.named, name);
        if (!value && rest[name.size] != '?')
            tri_jinja_fail(j, "'%s' needs the argument '%.*s'", builtin->name,
                           TRI_SPAN_SHOWN(name));
        if (value) call->argument[i] = *value;
        used += value != NULL;
        rest += name.size + strspn(rest + name.size, "? ");
    }
    if (used < given.positional.count + given.named.count / 2)
        tri_jinja_fail(j, "'%s' is given an argument that it does not take; it takes (%s)",
                       builtin->name, builtin->parameters);
}

tri_value tri_builtin_call(tri_jinja *j, const tri_builtin *builtin, tri_value self,
                           tri_arguments arguments) {
    tri_jinja_spend(j, 4);
    tri_jinja_enter(j);
    tri_call call = {.self = self, .all = arguments, .variant = builtin->variant};
    if (builtin->parameters != TRI_ANY_ARGUMENTS) bind(j, builtin, &call);
    const tri_value result = builtin->run(j, &call);
    tri_jinja_leave(j);
    return result;
}

tri_value tri_string_call(tri_jinja *j, tri_str self, const char *method, tri_list arguments) {
    return tri_builtin_call(j, tri_builtin_find(tri_string_methods, tri_span_of(method)),
                            tri_string(self), (tri_arguments){.positional = arguments});
}
