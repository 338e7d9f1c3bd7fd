// Each statement's parser starts after its keyword, and stops before the %} of its last tag.
#include "text/jinja/parser.h"

static tri_syntax *parse_body(tri_jinja_parser *p);

static tri_syntax *parse_block(tri_jinja_parser *p) {
    tri_parse_accept(p, ":");
    tri_parse_expect(p, "%}");
    return parse_body(p);
}

// A block from which `break` and `continue` cannot reach an enclosing loop.
static tri_syntax *parse_inner_block(tri_jinja_parser *p, const char *end) {
    const bool in_loop = p->in_loop;
    p->in_loop = false;
    tri_syntax *body = parse_block(p);
    p->in_loop = in_loop;
    tri_parse_expect(p, end);
    return body;
}

static tri_syntax *parse_target(tri_jinja_parser *p) {
    if (!tri_parse_accept(p, "(")) return tri_parse_name(p, TRI_SYNTAX_VARIABLE);
    tri_syntax *targets = tri_parse_tuple(p, parse_target);
    tri_parse_expect(p, ")");
    return targets;
}

static tri_syntax *parse_target_or_attribute(tri_jinja_parser *p) {
    tri_syntax *target = parse_target(p);
    if (!tri_parse_accept(p, ".")) return target;
    tri_syntax *attribute = tri_parse_name(p, TRI_SYNTAX_ATTRIBUTE);
    attribute->left = target;
    return attribute;
}

static tri_syntax *parse_if(tri_jinja_parser *p) {
    tri_syntax *first = NULL, **end = &first;
    do {
        *end = tri_parse_node(p, TRI_SYNTAX_IF, NULL);
        (*end)->test = tri_parse_tuple(p, tri_parse_or);
        (*end)->body = parse_block(p);
        end = &(*end)->otherwise;
    } while (tri_parse_accept(p, "elif"));
    if (tri_parse_accept(p, "else")) *end = parse_block(p);
    tri_parse_expect(p, "endif");
    return first;
}

static tri_syntax *parse_for(tri_jinja_parser *p) {
    tri_syntax *node = tri_parse_node(p, TRI_SYNTAX_FOR, tri_parse_tuple(p, parse_target));
    tri_parse_expect(p, "in");
    node->right = tri_parse_tuple(p, tri_parse_or);
    if (tri_parse_accept(p, "if")) node->test = tri_parse_expression(p);
    node->recursive = tri_parse_accept(p, "recursive");
    const bool in_loop = p->in_loop;
    p->in_loop = true;
    node->body = parse_block(p);
    p->in_loop = in_loop;
    if (tri_parse_accept(p, "else")) node->otherwise = parse_block(p);
    tri_parse_expect(p, "endfor");
    return node;
}

// Filters, and then the block whose output they are given.
static tri_syntax *parse_capture(tri_jinja_parser *p, bool filtered, const char *end) {
    tri_syntax *capture = tri_parse_node(p, TRI_SYNTAX_CAPTURE, NULL);
    tri_syntax *result = filtered ? tri_parse_filter(p, capture) : capture;
    while (tri_parse_accept(p, "|")) result = tri_parse_filter(p, result);
    capture->body = parse_inner_block(p, end);
    return result;
}

static tri_syntax *parse_set(tri_jinja_parser *p) {
    tri_syntax *node =
        tri_parse_node(p, TRI_SYNTAX_SET, tri_parse_tuple(p, parse_target_or_attribute));
    node->right = tri_parse_accept(p, "=") ? tri_parse_tuple(p, tri_parse_expression)
                                           : parse_capture(p, false, "endset");
    return node;
}

static tri_syntax *parse_filter_block(tri_jinja_parser *p) {
    return tri_parse_node(p, TRI_SYNTAX_OUTPUT, parse_capture(p, true, "endfilter"));
}

// transformers uses {% generation %} to find the assistant's text for training. It renders its
// body.
static tri_syntax *parse_generation(tri_jinja_parser *p) {
    return tri_parse_node(p, TRI_SYNTAX_OUTPUT, parse_capture(p, false, "endgeneration"));
}

static tri_syntax *parse_with(tri_jinja_parser *p) {
    tri_syntax *node = tri_parse_node(p, TRI_SYNTAX_WITH, NULL);
    for (tri_syntax **end = &node->items; !tri_lexeme_is(p->at, "%}"); end = &(*end)->next) {
        if (node->items) tri_parse_expect(p, ",");
        *end = tri_parse_node(p, TRI_SYNTAX_SET, tri_parse_tuple(p, parse_target));
        tri_parse_expect(p, "=");
        (*end)->right = tri_parse_expression(p);
    }
    node->body = parse_block(p);
    tri_parse_expect(p, "endwith");
    return node;
}

static tri_syntax *parse_parameter(tri_jinja_parser *p) {
    tri_syntax *parameter = tri_parse_name(p, TRI_SYNTAX_NAMED);
    if (tri_parse_accept(p, "=")) parameter->left = tri_parse_expression(p);
    return parameter;
}

static void parse_macro_body(tri_jinja_parser *p, tri_syntax *macro, const char *end) {
    const size_t first = p->variables.count;
    macro->body = parse_inner_block(p, end);
    tri_jinja_spend(p->j, p->variables.count - first);
    for (size_t i = first; i < p->variables.count; i++) {
        const tri_span name = tri_str_span(p->variables.items[i].str);
        macro->varargs |= tri_span_is(name, "varargs");
        macro->kwargs |= tri_span_is(name, "kwargs");
        macro->caller |= tri_span_is(name, "caller");
    }
    // A parameter with one of these names is an ordinary one.
    for (const tri_syntax *parameter = macro->items; parameter; parameter = parameter->next) {
        macro->varargs &= !tri_span_is(tri_syntax_name(parameter), "varargs");
        macro->kwargs &= !tri_span_is(tri_syntax_name(parameter), "kwargs");
    }
}

static tri_syntax *parse_macro(tri_jinja_parser *p) {
    tri_syntax *node = tri_parse_node(p, TRI_SYNTAX_SET, tri_parse_name(p, TRI_SYNTAX_VARIABLE));
    tri_syntax *macro = node->right = tri_parse_node(p, TRI_SYNTAX_MACRO, NULL);
    macro->value = node->left->value;
    tri_parse_expect(p, "(");
    macro->items = tri_parse_items(p, parse_parameter, ")");
    parse_macro_body(p, macro, "endmacro");
    return node;
}

// The block becomes a macro, which the call gets as the argument `caller`.
static tri_syntax *parse_call_block(tri_jinja_parser *p) {
    tri_syntax *macro = tri_parse_node(p, TRI_SYNTAX_MACRO, NULL);
    tri_syntax *argument = tri_parse_node(p, TRI_SYNTAX_NAMED, macro);
    macro->value = argument->value = tri_string(tri_str_copy(p->j, tri_span_of("caller"), false));
    if (tri_parse_accept(p, "(")) macro->items = tri_parse_items(p, parse_parameter, ")");
    tri_syntax *call = tri_parse_expression(p);
    if (call->kind != TRI_SYNTAX_CALL) tri_parse_refuse(p, "a call");
    argument->next = call->items;
    call->items = argument;
    parse_macro_body(p, macro, "endcall");
    return tri_parse_node(p, TRI_SYNTAX_OUTPUT, call);
}

static tri_syntax *parse_jump(tri_jinja_parser *p, tri_syntax_kind kind) {
    if (!p->in_loop) tri_jinja_fail(p->j, "break and continue belong in the body of a loop");
    return tri_parse_node(p, kind, NULL);
}

static tri_syntax *parse_statement(tri_jinja_parser *p) {
    static const struct {
        const char *keyword;
        tri_parse_fn *parse;
    } STATEMENTS[] = {{"if", parse_if},           {"for", parse_for},
                      {"set", parse_set},         {"macro", parse_macro},
                      {"call", parse_call_block}, {"filter", parse_filter_block},
                      {"with", parse_with},       {"generation", parse_generation}};
    for (size_t i = 0; i < TRI_COUNT(STATEMENTS); i++)
        if (tri_parse_accept(p, STATEMENTS[i].keyword)) return STATEMENTS[i].parse(p);
    if (tri_parse_accept(p, "break")) return parse_jump(p, TRI_SYNTAX_BREAK);
    if (tri_parse_accept(p, "continue")) return parse_jump(p, TRI_SYNTAX_CONTINUE);
    tri_parse_refuse(p, "a statement that chat templates have, such as if, for, set or macro");
}

static bool ends_body(const tri_lexeme *keyword) {
    return tri_lexeme_is(keyword, "else") || tri_lexeme_is(keyword, "elif") ||
           tri_span_starts_with(keyword->spelling, tri_span_of("end"));
}

// Stops at the end of the source, or before a keyword that ends a block.
static tri_syntax *parse_body(tri_jinja_parser *p) {
    tri_jinja_enter(p->j);
    tri_syntax *first = NULL;
    for (tri_syntax **end = &first; p->at->kind != TRI_LEXEME_END; end = &(*end)->next) {
        const tri_lexeme *opening = tri_parse_take(p);
        if (opening->kind == TRI_LEXEME_TEXT) {
            *end =
                tri_parse_node(p, TRI_SYNTAX_OUTPUT, tri_parse_node(p, TRI_SYNTAX_LITERAL, NULL));
            (*end)->left->value = opening->value;
        } else if (tri_lexeme_is(opening, "{{")) {
            *end = tri_parse_node(p, TRI_SYNTAX_OUTPUT, tri_parse_tuple(p, tri_parse_expression));
            tri_parse_expect(p, "}}");
        } else if (ends_body(p->at)) {
            break;
        } else {
            *end = parse_statement(p);
            tri_parse_expect(p, "%}");
        }
    }
    tri_jinja_leave(p->j);
    return first;
}

tri_syntax_tree tri_jinja_parse(tri_jinja *j, tri_span source) {
    tri_jinja_parser p = {.j = j, .at = tri_jinja_lex(j, source)};
    const tri_syntax *body = parse_body(&p);
    if (p.at->kind != TRI_LEXEME_END)
        tri_jinja_fail(j, "'%.*s' belongs to no open block", TRI_SPAN_SHOWN(p.at->spelling));
    return (tri_syntax_tree){body, p.variables};
}
