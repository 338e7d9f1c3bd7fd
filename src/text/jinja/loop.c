// The for statement, and its variable `loop`.
#include "text/jinja/evaluate.h"

struct tri_loop {
    const tri_syntax *statement;
    tri_scope *scope; // around the statement
    int64_t depth;    // of recursion
    tri_list candidates;
    size_t tested;  // how many of the candidates
    tri_list items; // those that passed the statement's test
    size_t index;
    tri_value last_change; // what `changed` was last given
};

// Empties a scope for the next iteration, so that iterations allocate nothing.
static tri_scope *recycle(tri_jinja *j, tri_scope *used, tri_scope *outer) {
    if (!used || used->captured) return tri_scope_create(j, outer);
    tri_list *variables = &used->variables;
    if (variables->spare)
        *variables->spare =
            (tri_spare){variables->items, variables->spare->count + variables->count};
    variables->count = 0;
    return used;
}

// The `if` of a `for` is evaluated lazily, because the body may change what it sees.
static bool has_item(tri_jinja *j, tri_loop *loop, size_t index) {
    tri_scope *scope = NULL;
    while (loop->items.count <= index && loop->tested < loop->candidates.count) {
        const tri_value candidate = loop->candidates.items[loop->tested++];
        scope = recycle(j, scope, loop->scope);
        tri_scope_assign(j, scope, loop->statement->left, candidate);
        if (tri_value_is_true(tri_evaluate(j, scope, loop->statement->test)))
            tri_list_push(j, &loop->items, candidate);
    }
    return index < loop->items.count;
}

static tri_flow run(tri_jinja *j, tri_scope *outer, const tri_syntax *statement, tri_value over,
                    int64_t depth, tri_str *out) {
    tri_loop *loop = tri_jinja_alloc(j, 1, sizeof *loop);
    *loop = (tri_loop){.statement = statement, .scope = outer, .depth = depth};
    *(statement->test ? &loop->candidates : &loop->items) = tri_value_items(j, over);
    const tri_value name = tri_string(tri_str_copy(j, tri_span_of("loop"), false));
    bool finished_an_iteration = false;
    tri_scope *scope = NULL;
    for (size_t i = 0; has_item(j, loop, i); i++) {
        loop->index = i;
        j->line = statement->line;
        scope = recycle(j, scope, outer);
        tri_dict_set(j, &scope->variables, name, (tri_value){.kind = TRI_VALUE_LOOP, .loop = loop});
        tri_scope_assign(j, scope, statement->left, loop->items.items[i]);
        const tri_flow flow = tri_execute(j, scope, statement->body, out);
        if (flow == TRI_FLOW_BREAK) break;
        finished_an_iteration |= flow == TRI_FLOW_NEXT;
    }
    // As in Jinja, `else` also runs when every iteration ended in break or continue.
    if (finished_an_iteration || !statement->otherwise) return TRI_FLOW_NEXT;
    return tri_execute(j, recycle(j, scope, outer), statement->otherwise, out);
}

tri_flow tri_loop_run(tri_jinja *j, tri_scope *scope, const tri_syntax *statement, tri_str *out) {
    return run(j, scope, statement, tri_evaluate(j, scope, statement->right), 0, out);
}

tri_value tri_loop_recurse(tri_jinja *j, const tri_loop *loop, tri_arguments arguments) {
    if (!loop->statement->recursive || arguments.positional.count != 1 || arguments.named.count)
        tri_jinja_fail(j, "loop() takes one argument, and needs a loop that is marked recursive");
    tri_str out = TRI_EMPTY_STR;
    run(j, loop->scope, loop->statement, arguments.positional.items[0], loop->depth + 1, &out);
    return tri_string(out);
}

static int64_t length(tri_jinja *j, tri_loop *loop) {
    has_item(j, loop, SIZE_MAX);
    return (int64_t)loop->items.count;
}

tri_value tri_loop_attribute(tri_jinja *j, tri_loop *loop, tri_span name) {
    const size_t i = loop->index;
    if (tri_span_is(name, "index0")) return tri_int((int64_t)i);
    if (tri_span_is(name, "index")) return tri_int((int64_t)i + 1);
    if (tri_span_is(name, "first")) return tri_bool(i == 0);
    if (tri_span_is(name, "last")) return tri_bool(!has_item(j, loop, i + 1));
    if (tri_span_is(name, "length")) return tri_int(length(j, loop));
    if (tri_span_is(name, "revindex")) return tri_int(length(j, loop) - (int64_t)i);
    if (tri_span_is(name, "revindex0")) return tri_int(length(j, loop) - (int64_t)i - 1);
    if (tri_span_is(name, "depth0")) return tri_int(loop->depth);
    if (tri_span_is(name, "depth")) return tri_int(loop->depth + 1);
    if (tri_span_is(name, "previtem") && i > 0) return loop->items.items[i - 1];
    if (tri_span_is(name, "nextitem") && has_item(j, loop, i + 1)) return loop->items.items[i + 1];
    return TRI_ABSENT;
}

static tri_value cycle(tri_jinja *j, const tri_call *c) {
    const tri_list choices = c->all.positional;
    if (choices.count == 0) tri_jinja_fail(j, "loop.cycle needs something to cycle through");
    return choices.items[c->self.loop->index % choices.count];
}

static tri_value changed(tri_jinja *j, const tri_call *c) {
    const tri_value before = c->self.loop->last_change;
    c->self.loop->last_change = tri_collection(TRI_VALUE_TUPLE, c->all.positional);
    return tri_bool(!tri_value_equal(j, before, c->self.loop->last_change));
}

const tri_builtin tri_loop_methods[] = {
    {"cycle", TRI_ANY_ARGUMENTS, cycle, 0}, {"changed", TRI_ANY_ARGUMENTS, changed, 0}, {0}};
