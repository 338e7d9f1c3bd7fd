// Fields of OpenAI, vLLM, llama.cpp and Ollama that would change an answer in a way that this
// server cannot. Ignoring one would give a wrong result in silence.
#include <string.h>

#include "base/size.h"
#include "server/request/fields.h"

// `off` is the value that turns a field off. A flag counts as 0 or 1, and a string, an array or an
// object as its length.
static const struct {
    const char *name;
    double off;
    const char *instead; // may be NULL
} UNSUPPORTED[] = {
    // OpenAI
    {"audio", -1, NULL},
    {"functions", 0, "tools"},
    {"function_call", 0, "tool_choice"},
    {"web_search_options", -1, NULL},
    // These belong to another route.
    {"messages", 0, NULL},
    {"prompt", 0, NULL},
    {"tools", 0, NULL},
    {"echo", 0, NULL},
    {"suffix", 0, NULL},
    {"best_of", 1, NULL},
    {"top_logprobs", 0, NULL},
    // vLLM
    {"add_special_tokens", 0, NULL},
    {"allowed_token_ids", 0, "logit_bias"},
    {"bad_words", 0, "logit_bias"},
    {"chat_template", 0, NULL},
    {"documents", 0, NULL},
    {"guided_choice", 0, "response_format"},
    {"guided_grammar", 0, "response_format"},
    {"guided_regex", 0, "response_format"},
    {"choice", 0, "json"}, // this and the next two are in `structured_outputs`
    {"regex", 0, "json"},
    {"structural_tag", 0, "json"},
    {"include_stop_str_in_output", 0, NULL},
    {"length_penalty", 1, NULL},
    {"logits_processors", 0, NULL},
    {"min_tokens", 0, NULL},
    {"prompt_embeds", 0, NULL},
    {"prompt_logprobs", -1, "echo"},
    {"skip_special_tokens", 1, NULL},
    {"stop_token_ids", 0, "stop"},
    {"truncate_prompt_tokens", 0, NULL},
    {"use_beam_search", 0, NULL},
    // llama.cpp and Ollama
    {"dry_multiplier", 0, NULL},
    {"dynatemp_range", 0, NULL},
    {"grammar", 0, "response_format"},
    {"images", 0, NULL},
    {"lora", 0, NULL},
    {"mirostat", 0, NULL},
    {"n_indent", 0, NULL},
    {"n_probs", 0, "logprobs"},
    {"tfs_z", 1, NULL},
    {"top_a", 0, NULL},
    {"top_n_sigma", -1, NULL},
    {"typical_p", 1, NULL},
    {"xtc_probability", 0, NULL},
};

static double magnitude(const json_t *value) {
    if (json_is_number(value)) return json_number_value(value);
    return (double)(json_is_true(value) + json_string_length(value) + json_array_size(value) +
                    json_object_size(value));
}

bool tri_check_unsupported(const char *key, const json_t *value, bool *known, tri_fault *fault) {
    size_t i = 0;
    while (i < TRI_COUNT(UNSUPPORTED) && strcmp(UNSUPPORTED[i].name, key) != 0) i++;
    *known = i < TRI_COUNT(UNSUPPORTED);
    if (!*known || magnitude(value) == UNSUPPORTED[i].off) return true;
    const char *instead = UNSUPPORTED[i].instead;
    tri_fault_set(fault, 400, "unsupported_parameter", key,
                  "`%s` is not supported on this route; leave it out%s%s%s", key,
                  instead ? ", or use `" : "", instead ? instead : "", instead ? "`" : "");
    return false;
}
