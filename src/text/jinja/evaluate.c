#include "text/jinja/evaluate.h"

#include "text/jinja/operators.h"

static tri_value look_up(tri_jinja *j, const tri_scope *scope, tri_span name) {
    for (; scope; scope = scope->outer) {
        tri_jinja_spend(j, 1);
        const tri_value *found = tri_dict_find_name(j, scope->variables, name);
        if (found) return *found;
    }
    const tri_builtin *global = tri_builtin_find(tri_global_functions, name);
    return global ? (tri_value){.kind = TRI_VALUE_FUNCTION, .function = {global, NULL}}
                  : tri_undefined(name);
}

static tri_value evaluate_list(tri_jinja *j, tri_scope *scope, const tri_syntax *node) {
    tri_list list = {0};
    for (const tri_syntax *item = node->items; item; item = item->next)
        tri_list_push(j, &list, tri_evaluate(j, scope, item));
    return tri_collection(node->kind == TRI_SYNTAX_LIST ? TRI_VALUE_LIST : TRI_VALUE_TUPLE, list);
}

static tri_value evaluate_dict(tri_jinja *j, tri_scope *scope, const tri_syntax *node) {
    tri_list dict = {0};
    for (const tri_syntax *item = node->items; item; item = item->next->next) {
        const tri_value key = tri_evaluate(j, scope, item);
        tri_dict_set(j, &dict, key, tri_evaluate(j, scope, item->next));
    }
    return tri_collection(TRI_VALUE_DICT, dict);
}

static tri_arguments evaluate_arguments(tri_jinja *j, tri_scope *scope, const tri_syntax *node) {
    tri_arguments arguments = {0};
    for (const tri_syntax *item = node->items; item; item = item->next) {
        if (item->kind < TRI_SYNTAX_NAMED) {
            tri_list_push(j, &arguments.positional, tri_evaluate(j, scope, item));
            continue;
        }
        const tri_value value = tri_evaluate(j, scope, item->left);
        if (item->kind == TRI_SYNTAX_NAMED) {
            tri_dict_set(j, &arguments.named, item->value, value);
        } else if (item->kind == TRI_SYNTAX_SPREAD) {
            const tri_list items = tri_value_items(j, value);
            for (size_t i = 0; i < items.count; i++)
                tri_list_push(j, &arguments.positional, items.items[i]);
        } else {
            if (value.kind != TRI_VALUE_DICT) tri_value_refuse(j, value, "a dict");
            for (size_t i = 0; i < value.list.count; i += 2)
                tri_dict_set(j, &arguments.named, tri_string(tri_value_str(j, value.list.items[i])),
                             value.list.items[i + 1]);
        }
    }
    return arguments;
}

static tri_value call(tri_jinja *j, tri_value callee, tri_arguments arguments) {
    if (callee.kind == TRI_VALUE_MACRO) return tri_macro_call(j, callee, arguments);
    if (callee.kind == TRI_VALUE_LOOP) return tri_loop_recurse(j, callee.loop, arguments);
    if (callee.kind == TRI_VALUE_UNDEFINED && tri_method_mutates(callee.missing))
        tri_jinja_fail(j, "'%.*s' is not allowed, as lists and dicts never change; make a new one",
                       TRI_SPAN_SHOWN(callee.missing));
    if (callee.kind != TRI_VALUE_FUNCTION) tri_value_refuse(j, callee, "a function or a macro");
    const tri_value *self = callee.function.self;
    return tri_builtin_call(j, callee.function.builtin, self ? *self : TRI_NONE, arguments);
}

static tri_value compare(tri_jinja *j, tri_scope *scope, const tri_syntax *node, tri_value left) {
    for (const tri_syntax *link = node->items; link; link = link->next) {
        const tri_value right = tri_evaluate(j, scope, link->right);
        if (!tri_value_is_true(tri_operate(j, left, link->op, right))) return tri_bool(false);
        left = right;
    }
    return tri_bool(true);
}

static tri_value slice(tri_jinja *j, tri_scope *scope, const tri_syntax *node, tri_value subject) {
    const tri_value start = tri_evaluate(j, scope, node->items);
    const tri_value stop = tri_evaluate(j, scope, node->items->next);
    return tri_access_slice(j, subject, start, stop,
                            tri_evaluate(j, scope, node->items->next->next));
}

// For the kinds that begin by evaluating `left`.
static tri_value apply(tri_jinja *j, tri_scope *scope, const tri_syntax *node, tri_value left) {
    switch (node->kind) {
    case TRI_SYNTAX_NOT: return tri_bool(!tri_value_is_true(left));
    case TRI_SYNTAX_SIGN:
        if (node->op == TRI_OPERATOR_SUBTRACT) return tri_negate(j, left);
        return tri_is_integer(left) ? tri_int(left.integer) : tri_float(tri_value_real(j, left));
    case TRI_SYNTAX_AND:
        return tri_value_is_true(left) ? tri_evaluate(j, scope, node->right) : left;
    case TRI_SYNTAX_OR: return tri_value_is_true(left) ? left : tri_evaluate(j, scope, node->right);
    case TRI_SYNTAX_BINARY:
        return tri_operate(j, left, node->op, tri_evaluate(j, scope, node->right));
    case TRI_SYNTAX_COMPARE: return compare(j, scope, node, left);
    case TRI_SYNTAX_ATTRIBUTE: return tri_access_attribute(j, left, node->value.str);
    case TRI_SYNTAX_ITEM: return tri_access_item(j, left, tri_evaluate(j, scope, node->right));
    case TRI_SYNTAX_SLICE: return slice(j, scope, node, left);
    default: break;
    }
    const tri_arguments arguments = evaluate_arguments(j, scope, node);
    if (node->kind == TRI_SYNTAX_CALL) return call(j, left, arguments);
    const tri_span name = tri_syntax_name(node);
    return tri_builtin_call(
        j, node->kind == TRI_SYNTAX_FILTER ? tri_find_filter(j, name) : tri_find_test(j, name),
        left, arguments);
}

static tri_value capture(tri_jinja *j, tri_scope *scope, const tri_syntax *body) {
    tri_str out = TRI_EMPTY_STR;
    tri_execute(j, tri_scope_create(j, scope), body, &out);
    return tri_string(out);
}

static tri_value define_macro(tri_scope *scope, const tri_syntax *definition) {
    for (tri_scope *seen = scope; seen && !seen->captured; seen = seen->outer)
        seen->captured = true;
    return (tri_value){.kind = TRI_VALUE_MACRO, .macro = {definition, scope}};
}

static tri_value evaluate(tri_jinja *j, tri_scope *scope, const tri_syntax *node) {
    switch (node->kind) {
    case TRI_SYNTAX_LITERAL: return node->value;
    case TRI_SYNTAX_VARIABLE: return look_up(j, scope, tri_syntax_name(node));
    case TRI_SYNTAX_LIST:
    case TRI_SYNTAX_TUPLE: return evaluate_list(j, scope, node);
    case TRI_SYNTAX_DICT: return evaluate_dict(j, scope, node);
    case TRI_SYNTAX_CAPTURE: return capture(j, scope, node->body);
    case TRI_SYNTAX_MACRO: return define_macro(scope, node);
    case TRI_SYNTAX_CHOICE:
        if (tri_value_is_true(tri_evaluate(j, scope, node->test)))
            return tri_evaluate(j, scope, node->left);
        return node->right ? tri_evaluate(j, scope, node->right) : tri_undefined(tri_span_of(""));
    default: return apply(j, scope, node, tri_evaluate(j, scope, node->left));
    }
}

tri_value tri_evaluate(tri_jinja *j, tri_scope *scope, const tri_syntax *expression) {
    const unsigned outer_line = j->line;
    j->line = expression->line;
    tri_jinja_enter(j);
    const tri_value value = evaluate(j, scope, expression);
    tri_jinja_leave(j);
    j->line = outer_line;
    return value;
}
