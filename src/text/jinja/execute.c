#include "text/jinja/evaluate.h"
#include "text/jinja/print.h"

tri_scope *tri_scope_create(tri_jinja *j, tri_scope *outer) {
    tri_scope *scope = tri_jinja_alloc(j, 1, sizeof *scope);
    scope->outer = outer;
    return scope;
}

void tri_scope_assign(tri_jinja *j, tri_scope *scope, const tri_syntax *target, tri_value value) {
    if (target->kind == TRI_SYNTAX_VARIABLE) {
        tri_dict_set(j, &scope->variables, target->value, value);
    } else if (target->kind == TRI_SYNTAX_ATTRIBUTE) {
        const tri_value holder = tri_evaluate(j, scope, target->left);
        if (holder.kind != TRI_VALUE_NAMESPACE) tri_value_refuse(j, holder, "a namespace");
        tri_dict_set(j, holder.attributes, target->value, value);
    } else {
        const tri_list items = tri_value_items(j, value);
        const tri_syntax *part = target->items;
        size_t used = 0;
        for (; part && used < items.count; part = part->next)
            tri_scope_assign(j, scope, part, items.items[used++]);
        if (part || used < items.count)
            tri_jinja_fail(j, "there are too %s values to unpack", part ? "few" : "many");
    }
}

static tri_flow execute_with(tri_jinja *j, tri_scope *scope, const tri_syntax *node, tri_str *out) {
    tri_scope *inner = tri_scope_create(j, scope);
    for (const tri_syntax *set = node->items; set; set = set->next)
        tri_scope_assign(j, inner, set->left, tri_evaluate(j, scope, set->right));
    return tri_execute(j, inner, node->body, out);
}

static tri_flow execute_if(tri_jinja *j, tri_scope *scope, const tri_syntax *node, tri_str *out) {
    while (!tri_value_is_true(tri_evaluate(j, scope, node->test))) {
        node = node->otherwise;
        const bool is_elif = node && node->kind == TRI_SYNTAX_IF && !node->next;
        if (!is_elif) return tri_execute(j, scope, node, out);
    }
    return tri_execute(j, scope, node->body, out);
}

static tri_flow execute(tri_jinja *j, tri_scope *scope, const tri_syntax *node, tri_str *out) {
    j->line = node->line;
    switch (node->kind) {
    case TRI_SYNTAX_OUTPUT:
        tri_str_append(j, out, tri_print(j, tri_evaluate(j, scope, node->left)));
        return TRI_FLOW_NEXT;
    case TRI_SYNTAX_SET:
        tri_scope_assign(j, scope, node->left, tri_evaluate(j, scope, node->right));
        return TRI_FLOW_NEXT;
    case TRI_SYNTAX_IF: return execute_if(j, scope, node, out);
    case TRI_SYNTAX_FOR: return tri_loop_run(j, scope, node, out);
    case TRI_SYNTAX_WITH: return execute_with(j, scope, node, out);
    default: return node->kind == TRI_SYNTAX_BREAK ? TRI_FLOW_BREAK : TRI_FLOW_CONTINUE;
    }
}

tri_flow tri_execute(tri_jinja *j, tri_scope *scope, const tri_syntax *body, tri_str *out) {
    tri_jinja_enter(j);
    tri_flow flow = TRI_FLOW_NEXT;
    for (; body && flow == TRI_FLOW_NEXT; body = body->next) flow = execute(j, scope, body, out);
    tri_jinja_leave(j);
    return flow;
}
