// Calls a macro: binds the arguments to its parameters, and returns its output as a string.
#include "text/jinja/evaluate.h"

static void define(tri_jinja *j, tri_scope *scope, const char *name, tri_value value) {
    tri_dict_set(j, &scope->variables, tri_string(tri_str_copy(j, tri_span_of(name), false)),
                 value);
}

// Returns the positional arguments that are left. A named one that is used becomes absent.
static tri_list bind(tri_jinja *j, tri_scope *scope, const tri_syntax *macro, tri_arguments given) {
    tri_list rest = given.positional, defaulted = {0};
    for (const tri_syntax *parameter = macro->items; parameter; parameter = parameter->next) {
        tri_value *named = tri_dict_find(j, given.named, parameter->value);
        tri_value value = tri_undefined(tri_syntax_name(parameter));
        if (rest.count > 0) {
            value = *rest.items++;
            rest.count--;
        } else if (named && named->kind != TRI_VALUE_ABSENT) {
            value = *named;
            *named = TRI_ABSENT;
        } else if (parameter->left) {
            tri_list_push(j, &defaulted, parameter->value);
        }
        tri_dict_set(j, &scope->variables, parameter->value, value);
    }
    // Defaults come last, because they see every parameter, and no outer variable of the same name.
    for (const tri_syntax *parameter = macro->items; parameter; parameter = parameter->next)
        if (parameter->left &&
            tri_value_contains(j, tri_collection(TRI_VALUE_LIST, defaulted), parameter->value))
            tri_dict_set(j, &scope->variables, parameter->value,
                         tri_evaluate(j, scope, parameter->left));
    return rest;
}

tri_value tri_macro_call(tri_jinja *j, tri_value macro, tri_arguments arguments) {
    const tri_syntax *definition = macro.macro.definition;
    const tri_span name = tri_syntax_name(definition);
    tri_scope *scope = tri_scope_create(j, macro.macro.scope);
    if (definition->caller) define(j, scope, "caller", tri_undefined(tri_span_of("caller")));
    const tri_list rest = bind(j, scope, definition, arguments);
    if (definition->varargs)
        define(j, scope, "varargs", tri_collection(TRI_VALUE_TUPLE, rest));
    else if (rest.count > 0)
        tri_jinja_fail(j, "the macro '%.*s' is given too many arguments", TRI_SPAN_SHOWN(name));

    tri_list kwargs = {0};
    for (size_t i = 0; i < arguments.named.count; i += 2) {
        const tri_value key = arguments.named.items[i], value = arguments.named.items[i + 1];
        if (value.kind == TRI_VALUE_ABSENT) continue;
        const bool is_caller = definition->caller && tri_span_is(tri_str_span(key.str), "caller");
        if (!is_caller && !definition->kwargs)
            tri_jinja_fail(j, "the macro '%.*s' has no use for the argument '%.*s'",
                           TRI_SPAN_SHOWN(name), TRI_SPAN_SHOWN(tri_str_span(key.str)));
        tri_dict_set(j, is_caller ? &scope->variables : &kwargs, key, value);
    }
    if (definition->kwargs) define(j, scope, "kwargs", tri_collection(TRI_VALUE_DICT, kwargs));

    tri_str out = TRI_EMPTY_STR;
    tri_execute(j, scope, definition->body, &out);
    return tri_string(out);
}
