// Chat templates. Jinja is never run: a model's template is recognised as a row of one table.
#pragma once

#include "text/tokenizer/tokenizer.h"

// The names that `--template` takes: "bitnet" (2B4T's), "llama3", ...; NULL past the last.
const char *tri_chat_template_name(size_t index);

// The name of the template that this Jinja text is known to be, or NULL.
const char *tri_chat_template_recognise(tri_span jinja);

// Jinja text that is recognised as `name` and renders as it does; empty for an unknown name.
tri_span tri_chat_template_jinja(const char *name);

// Fails as tritium_tokenize_chat would for want of a template. `name` is NULL for the model's own.
tritium_status tri_chat_template_check(const tritium_tokenizer *tokenizer, const char *name,
                                       tritium_error *error);
