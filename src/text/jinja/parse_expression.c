// Recursive descent, from the operators that bind most tightly to those that bind least.
#include <stdio.h>

#include "text/jinja/parser.h"

void tri_parse_refuse(tri_jinja_parser *p, const char *expected) {
    const tri_lexeme *found = tri_parse_take(p);
    if (found->kind == TRI_LEXEME_END)
        tri_jinja_fail(p->j, "expected %s, but the template ends", expected);
    tri_jinja_fail(p->j, "expected %s, but found '%.*s'", expected,
                   TRI_SPAN_SHOWN(found->spelling));
}

void tri_parse_expect(tri_jinja_parser *p, const char *spelling) {
    if (tri_parse_accept(p, spelling)) return;
    char quoted[24];
    snprintf(quoted, sizeof quoted, "'%s'", spelling);
    tri_parse_refuse(p, quoted);
}

tri_syntax *tri_parse_node(tri_jinja_parser *p, tri_syntax_kind kind, tri_syntax *left) {
    tri_syntax *node = tri_jinja_alloc(p->j, 1, sizeof *node);
    *node = (tri_syntax){.kind = kind, .line = p->j->line, .value = TRI_NONE, .left = left};
    return node;
}

tri_syntax *tri_parse_name(tri_jinja_parser *p, tri_syntax_kind kind) {
    if (p->at->kind != TRI_LEXEME_NAME) tri_parse_refuse(p, "a name");
    const tri_value name = tri_parse_take(p)->value;
    tri_syntax *node = tri_parse_node(p, kind, NULL);
    node->value = name;
    return node;
}

// ---- Lists of things ----

static tri_syntax *nested(tri_jinja_parser *p, tri_parse_fn *parse) {
    tri_jinja_enter(p->j);
    tri_syntax *node = parse(p);
    tri_jinja_leave(p->j);
    return node;
}

tri_syntax *tri_parse_items(tri_jinja_parser *p, tri_parse_fn *element, const char *close) {
    tri_syntax *first = NULL, **end = &first;
    while (!tri_lexeme_is(p->at, close)) {
        for (*end = nested(p, element); *end;) end = &(*end)->next;
        if (!tri_parse_accept(p, ",")) break;
    }
    tri_parse_expect(p, close);
    return first;
}

static bool ends_tuple(const tri_lexeme *at) {
    return tri_lexeme_is(at, ")") || tri_lexeme_is(at, "}}") || tri_lexeme_is(at, "%}") ||
           tri_lexeme_is(at, "in");
}

tri_syntax *tri_parse_tuple(tri_jinja_parser *p, tri_parse_fn *element) {
    tri_syntax *last = nested(p, element);
    if (!tri_lexeme_is(p->at, ",")) return last;
    tri_syntax *tuple = tri_parse_node(p, TRI_SYNTAX_TUPLE, NULL);
    tuple->items = last;
    while (tri_parse_accept(p, ",") && !ends_tuple(p->at)) last = last->next = nested(p, element);
    return tuple;
}

static tri_syntax *parse_key_and_value(tri_jinja_parser *p) {
    tri_syntax *key = tri_parse_expression(p);
    tri_parse_expect(p, ":");
    key->next = tri_parse_expression(p);
    return key;
}

static tri_syntax *parse_argument(tri_jinja_parser *p) {
    if (tri_parse_accept(p, "*"))
        return tri_parse_node(p, TRI_SYNTAX_SPREAD, tri_parse_expression(p));
    if (tri_parse_accept(p, "**"))
        return tri_parse_node(p, TRI_SYNTAX_SPREAD_DICT, tri_parse_expression(p));
    if (!tri_lexeme_is(p->at->next, "=")) return tri_parse_expression(p);
    tri_syntax *named = tri_parse_name(p, TRI_SYNTAX_NAMED);
    tri_parse_take(p);
    named->left = tri_parse_expression(p);
    return named;
}

static tri_syntax *with_items(tri_jinja_parser *p, tri_syntax *node, tri_parse_fn *element,
                              const char *close) {
    node->items = tri_parse_items(p, element, close);
    return node;
}

// ---- Operands ----

static tri_syntax *parse_word(tri_jinja_parser *p) {
    tri_syntax *node = tri_parse_name(p, TRI_SYNTAX_LITERAL);
    const tri_span name = tri_syntax_name(node);
    if (tri_span_is(name, "true") || tri_span_is(name, "True")) {
        node->value = tri_bool(true);
    } else if (tri_span_is(name, "false") || tri_span_is(name, "False")) {
        node->value = tri_bool(false);
    } else if (tri_span_is(name, "none") || tri_span_is(name, "None")) {
        node->value = TRI_NONE;
    } else {
        node->kind = TRI_SYNTAX_VARIABLE;
        tri_list_push(p->j, &p->variables, node->value);
    }
    return node;
}

static tri_syntax *parse_literal(tri_jinja_parser *p) {
    tri_value value = tri_parse_take(p)->value;
    while (value.kind == TRI_VALUE_STR && p->at->kind == TRI_LEXEME_LITERAL &&
           p->at->value.kind == TRI_VALUE_STR)
        tri_str_append(p->j, &value.str, tri_parse_take(p)->value.str);
    tri_syntax *node = tri_parse_node(p, TRI_SYNTAX_LITERAL, NULL);
    node->value = value;
    return node;
}

static tri_syntax *parse_primary(tri_jinja_parser *p) {
    if (p->at->kind == TRI_LEXEME_NAME) return parse_word(p);
    if (p->at->kind == TRI_LEXEME_LITERAL) return parse_literal(p);
    if (tri_parse_accept(p, "["))
        return with_items(p, tri_parse_node(p, TRI_SYNTAX_LIST, NULL), tri_parse_expression, "]");
    if (tri_parse_accept(p, "{"))
        return with_items(p, tri_parse_node(p, TRI_SYNTAX_DICT, NULL), parse_key_and_value, "}");
    if (!tri_parse_accept(p, "(")) tri_parse_refuse(p, "an expression");
    tri_syntax *inner = tri_lexeme_is(p->at, ")") ? tri_parse_node(p, TRI_SYNTAX_TUPLE, NULL)
                                                  : tri_parse_tuple(p, tri_parse_expression);
    tri_parse_expect(p, ")");
    return inner;
}

// ---- What follows an operand ----

// A bound that is left out is none.
static tri_syntax *parse_bound(tri_jinja_parser *p) {
    if (tri_lexeme_is(p->at, ":") || tri_lexeme_is(p->at, "]"))
        return tri_parse_node(p, TRI_SYNTAX_LITERAL, NULL);
    return nested(p, tri_parse_expression);
}

static tri_syntax *parse_subscript(tri_jinja_parser *p, tri_syntax *subject) {
    tri_syntax *node = tri_parse_node(p, TRI_SYNTAX_ITEM, subject);
    tri_syntax *first = parse_bound(p);
    if (tri_parse_accept(p, ":")) {
        node->kind = TRI_SYNTAX_SLICE;
        node->items = first;
        first->next = parse_bound(p);
        first->next->next =
            tri_parse_accept(p, ":") ? parse_bound(p) : tri_parse_node(p, TRI_SYNTAX_LITERAL, NULL);
    } else {
        node->right = first;
    }
    tri_parse_expect(p, "]");
    return node;
}

static tri_syntax *parse_attribute(tri_jinja_parser *p, tri_syntax *subject) {
    const bool is_index = p->at->value.kind == TRI_VALUE_INT;
    tri_syntax *node = is_index ? tri_parse_node(p, TRI_SYNTAX_ITEM, NULL)
                                : tri_parse_name(p, TRI_SYNTAX_ATTRIBUTE);
    node->left = subject;
    if (is_index) node->right = parse_literal(p);
    return node;
}

static tri_syntax *parse_call(tri_jinja_parser *p, tri_syntax *callee) {
    return with_items(p, tri_parse_node(p, TRI_SYNTAX_CALL, callee), parse_argument, ")");
}

static tri_syntax *parse_postfix(tri_jinja_parser *p, tri_syntax *node) {
    for (;;) {
        if (tri_parse_accept(p, "."))
            node = parse_attribute(p, node);
        else if (tri_parse_accept(p, "["))
            node = parse_subscript(p, node);
        else if (tri_parse_accept(p, "("))
            node = parse_call(p, node);
        else
            return node;
    }
}

tri_syntax *tri_parse_filter(tri_jinja_parser *p, tri_syntax *subject) {
    tri_syntax *filter = tri_parse_name(p, TRI_SYNTAX_FILTER);
    filter->left = subject;
    return tri_parse_accept(p, "(") ? with_items(p, filter, parse_argument, ")") : filter;
}

// A test may have one argument without parentheses, as in `is divisibleby 3`.
static bool begins_bare_argument(const tri_lexeme *at) {
    if (at->kind == TRI_LEXEME_NAME)
        return !tri_lexeme_is(at, "else") && !tri_lexeme_is(at, "or") && !tri_lexeme_is(at, "and");
    return at->kind == TRI_LEXEME_LITERAL || tri_lexeme_is(at, "[") || tri_lexeme_is(at, "{");
}

static tri_syntax *parse_test(tri_jinja_parser *p, tri_syntax *subject) {
    const bool negated = tri_parse_accept(p, "not");
    tri_syntax *test = tri_parse_name(p, TRI_SYNTAX_TEST);
    test->left = subject;
    if (tri_parse_accept(p, "("))
        with_items(p, test, parse_argument, ")");
    else if (begins_bare_argument(p->at))
        test->items = parse_postfix(p, parse_primary(p));
    return negated ? tri_parse_node(p, TRI_SYNTAX_NOT, test) : test;
}

// ---- Operators ----

// Takes an operator between `first` and `last`, if one comes next.
static bool accept_operator(tri_jinja_parser *p, tri_operator first, tri_operator last,
                            tri_operator *op) {
    for (*op = first; *op <= last; ++*op)
        if (tri_parse_accept(p, tri_operator_spelling(*op))) return true;
    return false;
}

static tri_syntax *parse_signed(tri_jinja_parser *p) {
    tri_operator op;
    if (!accept_operator(p, TRI_OPERATOR_ADD, TRI_OPERATOR_SUBTRACT, &op))
        return parse_postfix(p, parse_primary(p));
    tri_syntax *node = tri_parse_node(p, TRI_SYNTAX_SIGN, nested(p, parse_signed));
    node->op = op;
    return node;
}

static tri_syntax *parse_filtered(tri_jinja_parser *p) {
    for (tri_syntax *node = parse_signed(p);;) {
        if (tri_parse_accept(p, "|"))
            node = tri_parse_filter(p, node);
        else if (tri_parse_accept(p, "is"))
            node = parse_test(p, node);
        else if (tri_parse_accept(p, "("))
            node = parse_call(p, node);
        else
            return node;
    }
}

// All of these are left-associative in Jinja, even `**`.
static tri_syntax *parse_binary(tri_jinja_parser *p, size_t level) {
    static const tri_operator LEVELS[][2] = {{TRI_OPERATOR_ADD, TRI_OPERATOR_SUBTRACT},
                                             {TRI_OPERATOR_JOIN, TRI_OPERATOR_JOIN},
                                             {TRI_OPERATOR_MULTIPLY, TRI_OPERATOR_MODULO},
                                             {TRI_OPERATOR_POWER, TRI_OPERATOR_POWER}};
    if (level == TRI_COUNT(LEVELS)) return parse_filtered(p);
    tri_syntax *node = parse_binary(p, level + 1);
    for (tri_operator op; accept_operator(p, LEVELS[level][0], LEVELS[level][1], &op);) {
        node = tri_parse_node(p, TRI_SYNTAX_BINARY, node);
        node->op = op;
        node->right = parse_binary(p, level + 1);
    }
    return node;
}

static tri_syntax *parse_comparison(tri_jinja_parser *p) {
    tri_syntax *left = parse_binary(p, 0), *first = NULL;
    for (tri_syntax **end = &first;; end = &(*end)->next) {
        const bool negated = tri_lexeme_is(p->at->next, "in") && tri_parse_accept(p, "not");
        tri_operator op;
        if (!accept_operator(p, TRI_OPERATOR_EQUAL, TRI_OPERATOR_IN, &op)) break;
        *end = tri_parse_node(p, TRI_SYNTAX_BINARY, NULL);
        (*end)->op = negated ? TRI_OPERATOR_NOT_IN : op;
        (*end)->right = parse_binary(p, 0);
    }
    if (!first) return left;
    tri_syntax *chain = tri_parse_node(p, TRI_SYNTAX_COMPARE, left);
    chain->items = first;
    return chain;
}

static tri_syntax *parse_not(tri_jinja_parser *p) {
    if (!tri_parse_accept(p, "not")) return parse_comparison(p);
    return tri_parse_node(p, TRI_SYNTAX_NOT, nested(p, parse_not));
}

static tri_syntax *parse_logical(tri_jinja_parser *p, const char *word, tri_syntax_kind kind,
                                 tri_parse_fn *operand) {
    tri_syntax *node = operand(p);
    while (tri_parse_accept(p, word)) {
        node = tri_parse_node(p, kind, node);
        node->right = operand(p);
    }
    return node;
}

static tri_syntax *parse_and(tri_jinja_parser *p) {
    return parse_logical(p, "and", TRI_SYNTAX_AND, parse_not);
}

tri_syntax *tri_parse_or(tri_jinja_parser *p) {
    return parse_logical(p, "or", TRI_SYNTAX_OR, parse_and);
}

tri_syntax *tri_parse_expression(tri_jinja_parser *p) {
    tri_syntax *node = tri_parse_or(p);
    while (tri_parse_accept(p, "if")) {
        node = tri_parse_node(p, TRI_SYNTAX_CHOICE, node);
        node->test = tri_parse_or(p);
        if (tri_parse_accept(p, "else")) node->right = nested(p, tri_parse_expression);
    }
    return node;
}
