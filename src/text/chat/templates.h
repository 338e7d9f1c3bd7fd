// The built-in chat templates.
#pragma once

#include "text/span.h"

enum { TRI_MAX_FINGERPRINTS = 2 };

typedef struct tri_template {
    const char *name;
    const char *end_of_turn; // the token with which the model ends its reply
    const char *other_end;   // another that some of the models write instead; may be NULL
    const char *jinja;
    uint64_t fingerprints[TRI_MAX_FINGERPRINTS]; // of the texts that models are published with
} tri_template;

// Each returns NULL if there is none.
const tri_template *tri_template_at(size_t index);
const tri_template *tri_template_named(const char *name);

// The built-in template that differs from this text only in layout. The models that have one
// were trained with the BOS that their tokenizer adds, which their template does not write.
const tri_template *tri_template_like(tri_span jinja);

// A hash of Jinja text that ignores only layout which cannot change what it renders.
uint64_t tri_jinja_fingerprint(tri_span jinja);
