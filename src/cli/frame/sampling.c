#include "cli/frame/sampling.h"

#include <stdlib.h>
#include <string.h>

#include "base/sniff.h"
#include "cli/frame/input.h"
#include "os/entropy.h"

#define FIELD(name) offsetof(cli_sampling_flags, name)

const cli_option cli_sampling_options[] = {
    {"predict", 'n', CLI_INTEGER, FIELD(max_tokens), "N",
     .help = "most tokens to generate (default, or -1: until a stop, or the end of the context)",
     .minus_one = CLI_IS_DEFAULT},
    {"think-budget", 0, CLI_INTEGER, FIELD(think_budget), "N",
     .help = "in a chat, close the reasoning after N of them (default, or -1: no limit)",
     .minus_one = CLI_IS_DEFAULT},
    {"temp", 0, CLI_REAL, FIELD(temperature), "T",
     .help = "temperature; 0 is greedy (default: the model's, else 1)", .max = 1000},
    {"top-k", 0, CLI_INTEGER, FIELD(top_k), "N",
     .help = "keep the N likeliest tokens; 0 is off (default: the model's, else 50)",
     .minus_one = CLI_IS_MAX},
    {"top-p", 0, CLI_REAL, FIELD(top_p), "P",
     .help = "keep the likeliest tokens up to this mass; 1 is off (default: the model's, else 1)",
     .max = 1},
    {"min-p", 0, CLI_REAL, FIELD(min_p), "P",
     .help = "drop tokens below this share of the likeliest one's chance; 0 is off", .max = 1},
    {"repeat-penalty", 0, CLI_REAL, FIELD(repeat_penalty), "X",
     .help = "hold back recent tokens by this factor; 1 is off", .min = 0.001, .max = 1000},
    {"repeat-last-n", 0, CLI_INTEGER, FIELD(repeat_window), "N",
     .help = "how many tokens count as recent; -1 is all (default: 64)", .minus_one = CLI_IS_MAX},
    {"frequency-penalty", 0, CLI_REAL, FIELD(frequency_penalty), "X",
     .help = "taken from a logit for each use of its token in the reply; 0 is off", .min = -100,
     .max = 100},
    {"presence-penalty", 0, CLI_REAL, FIELD(presence_penalty), "X",
     .help = "taken from a logit once its token is in the reply; 0 is off (default: the model's, "
             "else 0)",
     .min = -100, .max = 100},
    {"presence-window", 0, CLI_INTEGER, FIELD(presence_window), "N",
     .help = "make those two look at the last N tokens, prompt included; 0 is the whole reply "
             "(default: the model's, else 0)"},
    {"seed", 's', CLI_INTEGER, FIELD(seed), "N",
     .help =
         "the same seed gives the same reply on any machine (default, or -1: a new one each run)",
     .max = 0x1p64, .minus_one = CLI_IS_DEFAULT},
    {"stop", 0, CLI_TEXTS, FIELD(stop), "TEXT",
     .help = "end the reply before this text; may be repeated"},
    {"ignore-eos", 0, CLI_FLAG, FIELD(ignore_eos), .help = "go on past the model's stop tokens"},
    {"json-schema", 'j', CLI_PATH, FIELD(json_schema), "SCHEMA",
     .help = "make the reply JSON that fits this schema: its text, or a file that holds it"},
    {0}};

const cli_option cli_template_options[] = {
    {"system", 0, CLI_TEXT, offsetof(cli_template_flags, system), "TEXT",
     .help = "a system message to begin the conversation"},
    CLI_TEMPLATE_OPTION(offsetof(cli_template_flags, template_name)),
    CLI_THINK_OPTION(offsetof(cli_template_flags, think)),
    {0}};

static void overlay(tritium_generation_options *o, const cli_sampling_flags *flags) {
    o->max_tokens = (uint32_t)cli_integer_or(flags->max_tokens, TRITIUM_UNLIMITED);
    o->repeat_penalty = cli_real_or(flags->repeat_penalty, o->repeat_penalty);
    o->repeat_window = (uint32_t)cli_integer_or(flags->repeat_window, o->repeat_window);
    o->frequency_penalty = cli_real_or(flags->frequency_penalty, o->frequency_penalty);
    o->presence_penalty = cli_real_or(flags->presence_penalty, o->presence_penalty);
    o->presence_window = (uint32_t)cli_integer_or(flags->presence_window, o->presence_window);
    o->temperature = cli_real_or(flags->temperature, o->temperature);
    o->top_k = (uint32_t)cli_integer_or(flags->top_k, o->top_k);
    o->top_p = cli_real_or(flags->top_p, o->top_p);
    o->min_p = cli_real_or(flags->min_p, o->min_p);
    o->stop = flags->stop.values;
    o->stop_count = flags->stop.count;
    o->ignore_eos = flags->ignore_eos;
    if (o->split_reasoning)
        o->think_budget = (uint32_t)cli_integer_or(flags->think_budget, o->think_budget);
}

tritium_status cli_sampling_make(cli_sampling *sampling, const cli_session *session,
                                 const cli_sampling_flags *flags, tritium_error *error) {
    const tritium_generation_options empty = TRITIUM_INIT(tritium_generation_options);
    *sampling = (cli_sampling){.completion = empty, .thinking = empty, .not_thinking = empty};
    tritium_generation_defaults(session->model, &sampling->completion);
    tritium_generation_chat_defaults(session->model, true, &sampling->thinking);
    tritium_generation_chat_defaults(session->model, false, &sampling->not_thinking);
    const char *schema = flags->json_schema;
    if (schema) // "$(cat FILE)" keeps a byte order mark
        schema += tri_byte_order_mark_size(tri_encoding_of(schema, strlen(schema)));
    if (schema && schema[strspn(schema, " \t\r\n")] != '{') {
        size_t length;
        TRI_TRY(cli_read_text(schema, &sampling->schema, &length, error));
        schema = sampling->schema;
    }
    const uint64_t seed =
        cli_integer_or(flags->seed, tri_entropy() % 1000000000); // short enough to retype
    tritium_generation_options *const each[] = {&sampling->completion, &sampling->thinking,
                                                &sampling->not_thinking};
    for (size_t i = 0; i < TRI_COUNT(each); i++) {
        overlay(each[i], flags);
        each[i]->seed = seed;
        each[i]->json_schema = schema;
        each[i]->draft = (uint32_t)cli_integer_or(session->flags->draft, each[i]->draft);
    }
    return TRITIUM_OK;
}

void cli_sampling_free(cli_sampling *sampling) {
    free(sampling->schema);
    sampling->schema = NULL;
}

void cli_sampling_use_template(cli_sampling *sampling, const cli_template *template) {
    sampling->thinking.chat = sampling->not_thinking.chat = &template->options;
}
