// Unicode's normal forms, through utf8proc.
#pragma once

#include "text/span.h"

typedef enum tri_normal_form {
    TRI_NFC,
    TRI_NFD,
    TRI_NFKC,
    TRI_NFKD,
    TRI_NORMAL_FORMS
} tri_normal_form;

// Appends the text in that form. Bytes that are not UTF-8 are kept, and nothing combines across
// them.
void tri_append_normal_form(tri_buffer *out, tri_span text, tri_normal_form form);
