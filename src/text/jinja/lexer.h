// Source text to lexemes. Comments, and the white space that tags strip, are dropped here.
#pragma once

#include "text/jinja/value.h"

typedef enum tri_lexeme_kind {
    TRI_LEXEME_TEXT, // what stands between tags
    TRI_LEXEME_NAME,
    TRI_LEXEME_LITERAL, // a string or a number
    TRI_LEXEME_SYMBOL,  // an operator, a bracket, or one of {{ }} {% %}
    TRI_LEXEME_END
} tri_lexeme_kind;

typedef struct tri_lexeme {
    tri_lexeme_kind kind;
    unsigned line;
    tri_span spelling;
    tri_value value; // of a literal; a text or a name as a string
    const struct tri_lexeme *next;
} tri_lexeme;

// The last lexeme is TRI_LEXEME_END, and is its own `next`.
const tri_lexeme *tri_jinja_lex(tri_jinja *j, tri_span source);
