// The table of chat templates.
#pragma once

#include "text/span.h"

typedef enum tri_chat_role { TRI_SYSTEM, TRI_USER, TRI_ASSISTANT, TRI_CHAT_ROLES } tri_chat_role;

enum { TRI_MAX_FINGERPRINTS = 4 };

typedef struct tri_template {
    const char *name;
    const char *before[TRI_CHAT_ROLES]; // a message is before, its content, after
    const char *after[TRI_CHAT_ROLES];  // the reply begins with before[TRI_ASSISTANT]
    const char *end_of_turn;            // the token with which the model ends its reply
    const char *stray_end;        // another that some of the models write instead; may be NULL
    const char *after_last_reply; // where that differs, for an assistant's message that comes last
    const char *mark;  // in unknown Jinja text, a sign that this may be the template; may be NULL
    bool trims;        // content loses its outer whitespace
    bool writes_bos;   // even where the tokenizer would add none
    const char *jinja; // the same in Jinja, for other tools
    uint64_t fingerprints[TRI_MAX_FINGERPRINTS]; // of the texts that models are published with
} tri_template;

// NULL past the last.
const tri_template *tri_template_at(size_t index);

// A hash of Jinja text that ignores only layout which cannot change what it renders.
uint64_t tri_jinja_fingerprint(tri_span jinja);
