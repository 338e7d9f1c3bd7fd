#include "cli/frame/synonyms.h"

#include <ctype.h>
#include <string.h>

#include "cli/frame/command.h"

static const struct {
    const char *name, *spellings;
} OPTIONS[] = {
    {"model", "-m|--model|-hf|-hfr|--hf-repo"},
    {"ctx", "--ctx-size|--num-ctx"},
    {"batch", "--batch-size|-ub|--ubatch-size"},
    {"kv", "-ctk|--cache-type-k|-ctv|--cache-type-v"},
    {"draft", "--draft-max|--draft-n"},
    {"draft-model", "-md|--model-draft"},
    {"predict", "--n-predict|--num-predict|--max-tokens"},
    {"temp", "--temperature"},
    {"repeat-penalty", "--repetition-penalty"},
    {"stop", "-r|--reverse-prompt"},
    {"json-schema", "-jf|--json-schema-file|--format"},
    {"system", "-sys|--system-prompt"},
    {"template", "--chat-template|--chat-template-file"},
    {"think", "-rea|--reasoning"},
    {"think-budget", "--reasoning-budget"},
    {"chat", "-cnv|--conversation|-st|--single-turn"},
    {"raw", "-no-cnv|--no-conversation"},
    {"quiet", "--no-perf|--log-disable"},
    {"no-wrap", "--nowordwrap|--simple-io"},
    {"parallel", "-np"},
    {"alias", "-a"},
};

static const struct {
    const char *flags, *typed, *ours;
} VALUES[] = {
    {"--kv|-ctk|--cache-type-k|-ctv|--cache-type-v", "q8_0", "q8"},
    {"--think", "true", "on"},
    {"--think", "false", "off"},
    {"--format", "json", "{\"type\": \"object\"}"},
};

static const struct {
    const char *typed, *ours;
} COMMANDS[] = {
    {"ls", "list"}, {"show", "inspect"}, {"-h|--help", "help"}, {"-v|version", "--version"}};

static const cli_ignored_flag IGNORED[] = {
    {"-ngl|--n-gpu-layers|--gpu-layers", "--backend says where the products run",
     .takes_value = true},
    {"-fa|--flash-attn", "there is one kind of attention", .optional_values = "on|off|auto|1|0"},
    {"-tb|--threads-batch", "prompts use the threads of -t too", .takes_value = true},
    {"--mlock|--mmap|--no-mmap", .reason = "the model's file is always mapped"},
    {"--no-context-shift", .reason = "a reply always ends when the context is full"},
    {"--prompt-cache-all", .reason = "a prompt cache holds the prompt, and not the reply"},
    {"--no-warmup", .reason = "there is no warm-up"},
    {"-cb|--cont-batching", .reason = "requests always share passes"},
    {"--metrics|--embedding|--embeddings", .reason = "the server always has that route"},
    {"--no-escape", .reason = "escapes are read only with -e"},
    {"--jinja", .reason = "chat templates always run as Jinja"},
    {"--no-display-prompt", .reason = "the prompt is never echoed"},
    {"--color|-co", "only reasoning is styled", .optional_values = "on|off|auto"},
    {"--verbose", .reason = "timings are shown unless -q is given"},
    {"--hidethinking", .reason = "reasoning goes to standard error, which 2>/dev/null hides"},
    {"--keepalive", "the model is open for as long as the command runs", .takes_value = true},
    {"-i|--interactive|-if|--interactive-first", .reason = "`tritium chat` holds a conversation"},
    {"--chat|-cnv|--conversation", .reason = "only `tritium run` has that choice"},
};

bool cli_is_synonym(const char *flag, const char *name) {
    for (size_t i = 0; i < TRI_COUNT(OPTIONS); i++)
        if (strcmp(name, OPTIONS[i].name) == 0) return cli_is_one_of(flag, OPTIONS[i].spellings);
    return false;
}

const char *cli_value_synonym(const char *flag, const char *value) {
    for (size_t i = 0; i < TRI_COUNT(VALUES); i++)
        if (cli_is_one_of(flag, VALUES[i].flags) && strcmp(value, VALUES[i].typed) == 0)
            return VALUES[i].ours;
    return value;
}

// An effort is one plain word. A next word with other characters is a question or a path.
const char *cli_implied_value(const char *flag, const char *next) {
    if (strcmp(flag, "--think") != 0) return NULL;
    if (!next || next[0] == '-') return "on";
    while (isalnum((unsigned char)*next) || *next == '-' || *next == '_') next++;
    return *next ? "on" : NULL;
}

const char *cli_command_synonym(const char *name) {
    for (size_t i = 0; i < TRI_COUNT(COMMANDS); i++)
        if (cli_is_one_of(name, COMMANDS[i].typed)) return COMMANDS[i].ours;
    return name;
}

const cli_ignored_flag *cli_find_ignored_flag(const char *flag) {
    for (size_t i = 0; i < TRI_COUNT(IGNORED); i++)
        if (cli_is_one_of(flag, IGNORED[i].spellings)) return &IGNORED[i];
    return NULL;
}
