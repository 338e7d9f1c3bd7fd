// Vocabularies spell bytes as printable text. A byte-level one has a character for each byte;
// SentencePiece writes a space as U+2581.
#pragma once

#include "text/span.h"

#define TRI_SPACE_MARK "\xE2\x96\x81"

void tri_spell(tri_buffer *out, tri_span bytes, bool sentencepiece);

// False, with the text appended as it is, when nothing is spelled that way.
bool tri_unspell(tri_buffer *out, tri_span spelling, bool sentencepiece);

// The byte that a token such as <0x0A> stands for, or -1.
int tri_fallback_byte(tri_span spelling);

// In the byte-level spelling.
bool tri_spells_one_byte(tri_span spelling);
