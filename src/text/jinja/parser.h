// What the parser's two halves share: parse_expression.c and parse_statement.c.
#pragma once

#include "text/jinja/lexer.h"
#include "text/jinja/syntax.h"

typedef struct tri_jinja_parser {
    tri_jinja *j;
    const tri_lexeme *at;
    tri_list variables;
    bool in_loop; // break and continue are allowed
} tri_jinja_parser;

// Whether a lexeme is this name or symbol.
static inline bool tri_lexeme_is(const tri_lexeme *lexeme, const char *spelling) {
    return (lexeme->kind == TRI_LEXEME_NAME || lexeme->kind == TRI_LEXEME_SYMBOL) &&
           tri_span_is(lexeme->spelling, spelling);
}

static inline const tri_lexeme *tri_parse_take(tri_jinja_parser *p) {
    const tri_lexeme *taken = p->at;
    p->at = taken->next;
    p->j->line = taken->line;
    return taken;
}

static inline bool tri_parse_accept(tri_jinja_parser *p, const char *spelling) {
    return tri_lexeme_is(p->at, spelling) && tri_parse_take(p);
}

_Noreturn void tri_parse_refuse(tri_jinja_parser *p, const char *expected);
void tri_parse_expect(tri_jinja_parser *p, const char *spelling);

// A new node on the line of the last lexeme taken.
tri_syntax *tri_parse_node(tri_jinja_parser *p, tri_syntax_kind kind, tri_syntax *left);

// A node whose value is the next lexeme, which must be a name.
tri_syntax *tri_parse_name(tri_jinja_parser *p, tri_syntax_kind kind);

typedef tri_syntax *tri_parse_fn(tri_jinja_parser *p);

tri_syntax *tri_parse_expression(tri_jinja_parser *p);

// An expression that stops before `if`.
tri_syntax *tri_parse_or(tri_jinja_parser *p);

// One element, or several with commas, which make a tuple.
tri_syntax *tri_parse_tuple(tri_jinja_parser *p, tri_parse_fn *element);

// Elements with commas, up to and including `close`.
tri_syntax *tri_parse_items(tri_jinja_parser *p, tri_parse_fn *element, const char *close);

// A filter's name and arguments.
tri_syntax *tri_parse_filter(tri_jinja_parser *p, tri_syntax *subject);
