#include "cli/frame/parse.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/frame/synonyms.h"

#define MISUSE(error, ...) TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, __VA_ARGS__)

// An option's word without its value, such as "--top-k".
typedef struct flag {
    char text[64];
} flag;

typedef struct parser {
    const cli_command *command;
    char *const *words, *const *end;
    char *arguments;
    cli_entry entries[CLI_MAX_OPTIONS];
    const char *given[CLI_MAX_OPTIONS]; // each entry's last value, or NULL
    size_t entry_count;
    const char *model; // from -m, which stands for the first operand
    cli_texts operands;
    tri_buffer *remarks;
    tritium_error *error;
} parser;

bool cli_parse_digits(const char *text, size_t length, uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < length; i++)
        if (text[i] < '0' || text[i] > '9' || !tri_checked_mul(*value, 10, value) ||
            !tri_checked_add(*value, (uint64_t)(text[i] - '0'), value))
            return false;
    return length > 0;
}

// Close names differ in one stretch of at most two letters, or one begins the other.
bool cli_names_are_close(const char *typed, size_t length, const char *name) {
    const size_t name_length = strlen(name), shorter = tri_min(length, name_length);
    size_t head = 0, tail = 0;
    while (head < shorter && typed[head] == name[head]) head++;
    while (head + tail < shorter && typed[length - 1 - tail] == name[name_length - 1 - tail])
        tail++;
    if (head == shorter && shorter >= 3) return true;
    return head + tail >= 1 &&
           tri_max(length, name_length) - head - tail <= tri_min(2, shorter - 1);
}

// ---- Values ----

static tritium_status read_digits(const cli_option *option, const char *text, size_t length,
                                  uint64_t *value, tritium_error *error) {
    const double max = option->max > 0 ? option->max : UINT32_MAX;
    if (cli_parse_digits(text, length, value) && (double)*value >= option->min &&
        (double)*value <= max)
        return TRITIUM_OK;
    return MISUSE(error, "--%s takes a whole number from %.0f to %llu, not '%.*s'", option->name,
                  option->min, max >= 0x1p64 ? UINT64_MAX : (unsigned long long)max, (int)length,
                  text);
}

static tritium_status read_integer(const cli_option *option, const char *text, cli_integer *number,
                                   tritium_error *error) {
    if (option->minus_one != CLI_IS_REFUSED && strcmp(text, "-1") == 0) {
        *number = option->minus_one == CLI_IS_MAX ? (cli_integer){UINT32_MAX, true}
                                                  : (cli_integer){0, false};
        return TRITIUM_OK;
    }
    number->given = true;
    return read_digits(option, text, strlen(text), &number->value, error);
}

static tritium_status read_integers(const cli_option *option, const char *text, cli_integers *list,
                                    tritium_error *error) {
    for (list->count = 0; list->count < CLI_MAX_LIST;) {
        const size_t length = strcspn(text, ",");
        TRI_TRY(read_digits(option, text, length, &list->values[list->count++], error));
        if (text[length] == '\0') return TRITIUM_OK;
        text += length + 1;
    }
    return MISUSE(error, "--%s takes at most %d numbers", option->name, CLI_MAX_LIST);
}

static tritium_status read_real(const cli_option *option, const char *text, cli_real *number,
                                tritium_error *error) {
    // strtod alone would also take spaces, hexadecimal, "inf" and "nan".
    const bool plain = text[0] != '\0' && text[strspn(text, "0123456789+-.eE")] == '\0';
    char *end;
    const double value = strtod(text, &end);
    if (!plain || *end != '\0' || value < option->min || value > option->max)
        return MISUSE(error, "--%s takes a number from %g to %g, not '%s'", option->name,
                      option->min, option->max, text);
    *number = (cli_real){(float)value, true};
    return TRITIUM_OK;
}

static tritium_status append_text(const cli_option *option, const char *text, cli_texts *list,
                                  tritium_error *error) {
    if (text[0] == '\0')
        return MISUSE(error, "--%s needs a %s, not nothing", option->name,
                      option->kind == CLI_PATHS ? "path" : "text");
    if (list->count == CLI_MAX_LIST)
        return MISUSE(error, "--%s may be given at most %d times", option->name, CLI_MAX_LIST);
    list->values[list->count++] = text;
    return TRITIUM_OK;
}

static tritium_status store(const cli_option *option, const char *text, char *group,
                            tritium_error *error) {
    void *field = group + option->offset;
    switch (option->kind) {
    case CLI_FLAG: *(bool *)field = true; return TRITIUM_OK;
    case CLI_TEXT:
        if (option->check) TRI_TRY(option->check(text, error));
        break;
    case CLI_PATH:
    case CLI_OUTPUT:
        if (option->kind == CLI_OUTPUT && strcmp(text, "-") == 0)
            return MISUSE(error, "--%s cannot be standard output; name a file", option->name);
        if (text[0] == '\0') return MISUSE(error, "--%s needs a path, not nothing", option->name);
        break;
    case CLI_CHOICE:
        if (!cli_is_one_of(text, option->value))
            return MISUSE(error, "--%s takes one of %s, not '%s'", option->name, option->value,
                          text);
        break;
    case CLI_TEXTS:
    case CLI_PATHS: return append_text(option, text, field, error);
    case CLI_INTEGER: return read_integer(option, text, field, error);
    case CLI_INTEGERS: return read_integers(option, text, field, error);
    case CLI_REAL: return read_real(option, text, field, error);
    }
    *(const char **)field = text;
    return TRITIUM_OK;
}

// ---- Options ----

// Underscores count as dashes, as in --top_k.
static flag make_flag(const char *dashes, const char *name, size_t length) {
    flag made;
    snprintf(made.text, sizeof made.text, "%s%.*s", dashes, (int)tri_min(length, sizeof made.text),
             name);
    for (char *c = made.text; (c = strchr(c, '_'));) *c = '-';
    return made;
}

static bool spells(const flag *typed, const cli_option *option) {
    const char *text = typed->text;
    if (text[1] == '-' ? strcmp(text + 2, option->name) == 0
                       : text[1] == option->letter && text[2] == '\0')
        return true;
    return cli_is_synonym(text, option->name);
}

const cli_option *cli_find_option(const cli_option *options, const char *name) {
    const flag typed = make_flag("--", name, strlen(name));
    for (; options->name; options++)
        if (spells(&typed, options)) return options;
    return NULL;
}

tritium_status cli_set_option(const cli_option *option, const char *name, const char *value,
                              void *group, tritium_error *error) {
    const flag typed = make_flag("--", name, strlen(name));
    return store(option, cli_value_synonym(typed.text, value), group, error);
}

void cli_unset_option(const cli_option *option, void *group) {
    void *field = (char *)group + option->offset;
    switch (option->kind) {
    case CLI_FLAG: *(bool *)field = false; break;
    case CLI_TEXT:
    case CLI_PATH:
    case CLI_OUTPUT:
    case CLI_CHOICE: *(const char **)field = NULL; break;
    case CLI_TEXTS:
    case CLI_PATHS: ((cli_texts *)field)->count = 0; break;
    case CLI_INTEGER: *(cli_integer *)field = (cli_integer){0}; break;
    case CLI_INTEGERS: ((cli_integers *)field)->count = 0; break;
    case CLI_REAL: *(cli_real *)field = (cli_real){0}; break;
    }
}

// `*value` is what came in the flag's own word, or NULL for the next word.
static tritium_status take_value(parser *p, const char *dashes, const char *name, const char *what,
                                 const char **value) {
    if (!*value && p->words == p->end)
        return MISUSE(p->error, "%s%s needs a value: %s", dashes, name, what);
    if (!*value) *value = *p->words++;
    return TRITIUM_OK;
}

static tritium_status take_option(parser *p, size_t index, const flag *typed, const char *value) {
    const cli_entry *entry = &p->entries[index];
    const cli_option *option = entry->option;
    const cli_kind kind = option->kind;
    if (kind == CLI_FLAG && value) return MISUSE(p->error, "--%s takes no value", option->name);
    if (kind == CLI_FLAG) value = "";
    if (!value) value = cli_implied_value(typed->text, p->words < p->end ? *p->words : NULL);
    TRI_TRY(take_value(p, "--", option->name, option->value, &value));
    value = cli_value_synonym(typed->text, value);

    // A repeated number is usually meant to override a script's default. A repeated text loses
    // input, so it gets a note.
    const bool is_text = kind == CLI_TEXT || kind == CLI_PATH || kind == CLI_CHOICE;
    if (is_text && p->given[index] && strcmp(p->given[index], value) != 0)
        tri_buffer_printf(p->remarks, "Note: --%s was given twice, and only the last counts.\n",
                          option->name);
    p->given[index] = value;
    return store(option, value, p->arguments + entry->group->offset, p->error);
}

static bool takes_model(const cli_command *command) {
    return command->operand && strcmp(command->operand, "MODEL") == 0;
}

static tritium_status take_model(parser *p, const flag *typed, const char *value) {
    if (p->model) return MISUSE(p->error, "%s names a second MODEL", typed->text);
    p->model = value;
    return take_value(p, "", typed->text, "MODEL", &p->model);
}

static tritium_status ignore(parser *p, const cli_ignored_flag *ignored, const flag *typed,
                             const char *value) {
    if (ignored->takes_value)
        TRI_TRY(take_value(p, "", typed->text, "N", &value));
    else if (!value && p->words < p->end && cli_is_one_of(*p->words, ignored->optional_values))
        p->words++;
    tri_buffer_printf(p->remarks, "Note: %s has no effect: %s.\n", typed->text, ignored->reason);
    return TRITIUM_OK;
}

static tritium_status refuse_flag(const parser *p, const flag *typed) {
    const char *name = typed->text + strspn(typed->text, "-");
    for (size_t i = 0; i < p->entry_count; i++) {
        const char *known = p->entries[i].option->name;
        if (name[0] && cli_names_are_close(name, strlen(name), known))
            return MISUSE(p->error, "there is no option %s; did you mean --%s?", typed->text,
                          known);
    }
    return MISUSE(p->error, "there is no option %s", typed->text);
}

static tritium_status take_flag(parser *p, const char *word) {
    // Only digits may be attached to a letter, or "-temp" would pass for "-t emp".
    size_t length = word[1] == '-' ? strcspn(word, "=") : strlen(word);
    const char *value = word[length] ? word + length + 1 : NULL;
    if (isalpha((unsigned char)word[1]) && isdigit((unsigned char)word[2])) {
        length = 2;
        value = word + length;
    }
    const flag typed = make_flag("", word, length);
    for (size_t i = 0; i < p->entry_count; i++)
        if (spells(&typed, p->entries[i].option)) return take_option(p, i, &typed, value);

    if (!takes_model(p->command)) return refuse_flag(p, &typed);
    if (cli_is_synonym(typed.text, "model")) return take_model(p, &typed, value);
    const cli_ignored_flag *ignored = cli_find_ignored_flag(typed.text);
    return ignored ? ignore(p, ignored, &typed, value) : refuse_flag(p, &typed);
}

// ---- The whole line ----

static tritium_status take_operand(parser *p, const char *word) {
    if (p->operands.count == CLI_MAX_LIST)
        return MISUSE(p->error, "'%s' is one argument too many; put a text in quotes", word);
    p->operands.values[p->operands.count++] = word;
    return TRITIUM_OK;
}

static tritium_status store_operands(parser *p) {
    const cli_command *command = p->command;
    size_t used = 0;
    if (command->operand) {
        const char *first = p->model;
        if (!first && p->operands.count) first = p->operands.values[used++];
        if (!first && !command->operand_optional)
            return MISUSE(p->error, "%s is missing%s", command->operand,
                          takes_model(command) ? "; `tritium list --available` names some" : "");
        if (first && !first[0]) return MISUSE(p->error, "%s is empty", command->operand);
        *(const char **)(void *)(p->arguments + command->operand_offset) = first;
    }
    cli_texts *more = (cli_texts *)(void *)(p->arguments + command->more_operands_offset);
    for (; used < p->operands.count; used++) {
        const char *word = p->operands.values[used];
        if (!command->more_operands_offset)
            return MISUSE(p->error, "'%s' is one argument too many", word);
        if (!word[0]) return MISUSE(p->error, "an argument is empty");
        more->values[more->count++] = word;
    }
    return TRITIUM_OK;
}

static tritium_status check_options(const parser *p) {
    const cli_entry *exclusive = NULL;
    for (size_t i = 0; i < p->entry_count; i++) {
        const cli_entry *entry = &p->entries[i];
        if (entry->option->required && !p->given[i])
            return MISUSE(p->error, "--%s %s is missing", entry->option->name,
                          entry->option->value);
        if (!entry->option->exclusive || !p->given[i]) continue;
        if (exclusive && exclusive->group == entry->group)
            return MISUSE(p->error, "give --%s or --%s, not both", exclusive->option->name,
                          entry->option->name);
        exclusive = entry;
    }
    return TRITIUM_OK;
}

tritium_status cli_parse(const cli_command *command, char *const *words, size_t count,
                         void *arguments, cli_parsed *parsed, tritium_error *error) {
    parser p = {.command = command,
                .words = words,
                .end = words + count,
                .arguments = arguments,
                .remarks = &parsed->remarks,
                .error = error};
    p.entry_count = cli_list_all_options(command, p.entries);
    bool options_ended = false;
    while (p.words < p.end) {
        const char *word = *p.words++;
        if (options_ended || word[0] != '-' || word[1] == '\0') {
            TRI_TRY(take_operand(&p, word));
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (cli_is_one_of(word, "-h|--help")) {
            parsed->wants_help = true;
            return TRITIUM_OK;
        } else {
            TRI_TRY(take_flag(&p, word));
        }
    }
    TRI_TRY(store_operands(&p));
    TRI_TRY(check_options(&p));
    parsed->delegate = command->delegate ? command->delegate(arguments) : NULL;
    const char *misuse = command->misuse && !parsed->delegate ? command->misuse(arguments) : NULL;
    return misuse ? MISUSE(error, "%s", misuse) : TRITIUM_OK;
}
