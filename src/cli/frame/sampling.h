// The flags that shape a reply.
#pragma once

#include "cli/frame/session.h"
#include "cli/frame/template.h"

typedef struct cli_sampling_flags {
    cli_integer max_tokens, top_k, seed, repeat_window, presence_window, think_budget;
    cli_real temperature, top_p, min_p, repeat_penalty, frequency_penalty, presence_penalty;
    cli_texts stop;
    bool ignore_eos;
    const char *json_schema;
} cli_sampling_flags;

extern const cli_option cli_sampling_options[];

typedef struct cli_template_flags {
    const char *template_name; // or a file; NULL for the model's own
    const char *system, *think;
} cli_template_flags;

extern const cli_option cli_template_options[];

typedef struct cli_sampling {
    tritium_generation_options completion;
    tritium_generation_options thinking, not_thinking; // turns of a chat
    char *schema; // the text of the schema's file, when the options point to one
} cli_sampling;

// The model's defaults, overlaid with the flags and the session's --draft. Without --seed, the seed
// differs from run to run. `flags` must outlive the result. Free it after a failure too.
tritium_status cli_sampling_make(cli_sampling *sampling, const cli_session *session,
                                 const cli_sampling_flags *flags, tritium_error *error);
void cli_sampling_free(cli_sampling *sampling);

static inline const tritium_generation_options *cli_sampling_for_chat(const cli_sampling *sampling,
                                                                      bool thinking_off) {
    return thinking_off ? &sampling->not_thinking : &sampling->thinking;
}

// Makes a chat's replies stop at this template's end of turn. It must outlive the options.
void cli_sampling_use_template(cli_sampling *sampling, const cli_template *template);
