#include "cli/frame/parse.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MISUSE(parser, ...) TRI_FAIL((parser)->error, TRITIUM_BAD_ARGUMENT, __VA_ARGS__)

typedef struct parser {
    const cli_command *command;
    char *const *words, *const *end;
    char *arguments;
    cli_entry entries[CLI_MAX_OPTIONS];
    bool seen[CLI_MAX_OPTIONS];
    size_t entry_count;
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

static tritium_status read_integer(parser *p, const cli_option *option, const char *text,
                                   size_t length, uint64_t *value) {
    const double max = option->max > 0 ? option->max : UINT32_MAX;
    if (cli_parse_digits(text, length, value) && (double)*value >= option->min &&
        (double)*value <= max)
        return TRITIUM_OK;
    return MISUSE(p, "--%s takes a whole number from %.0f to %llu, not '%.*s'", option->name,
                  option->min, max >= 0x1p64 ? UINT64_MAX : (unsigned long long)max, (int)length,
                  text);
}

static tritium_status read_integers(parser *p, const cli_option *option, const char *text,
                                    cli_integers *list) {
    for (list->count = 0; list->count < CLI_MAX_LIST;) {
        const size_t length = strcspn(text, ",");
        TRI_TRY(read_integer(p, option, text, length, &list->values[list->count++]));
        if (text[length] == '\0') return TRITIUM_OK;
        text += length + 1;
    }
    return MISUSE(p, "--%s takes at most %d numbers", option->name, CLI_MAX_LIST);
}

static tritium_status read_real(parser *p, const cli_option *option, const char *text,
                                cli_real *number) {
    // strtod alone would also take spaces, hexadecimal, "inf" and "nan".
    const bool plain = text[0] != '\0' && text[strspn(text, "0123456789+-.eE")] == '\0';
    char *end;
    const double value = strtod(text, &end);
    if (!plain || *end != '\0' || value < option->min || value > option->max)
        return MISUSE(p, "--%s takes a number from %g to %g, not '%s'", option->name, option->min,
                      option->max, text);
    *number = (cli_real){(float)value, true};
    return TRITIUM_OK;
}

static bool is_choice(const char *choices, const char *text) {
    for (;;) {
        const size_t length = strcspn(choices, "|");
        if (length == strlen(text) && memcmp(choices, text, length) == 0) return true;
        if (choices[length] == '\0') return false;
        choices += length + 1;
    }
}

static tritium_status store(parser *p, const cli_entry *entry, const char *text) {
    const cli_option *option = entry->option;
    void *field = p->arguments + entry->group->offset + option->offset;
    switch (option->kind) {
    case CLI_FLAG: *(bool *)field = true; return TRITIUM_OK;
    case CLI_TEXT: break;
    case CLI_PATH:
    case CLI_OUTPUT:
        if (option->kind == CLI_OUTPUT && strcmp(text, "-") == 0)
            return MISUSE(p, "--%s cannot be standard output; name a file", option->name);
        if (text[0] == '\0') return MISUSE(p, "--%s needs a path, not nothing", option->name);
        break;
    case CLI_CHOICE:
        if (!is_choice(option->value, text))
            return MISUSE(p, "--%s takes one of %s, not '%s'", option->name, option->value, text);
        break;
    case CLI_TEXTS: {
        cli_texts *list = field;
        if (text[0] == '\0') return MISUSE(p, "--%s needs a text, not nothing", option->name);
        if (list->count == CLI_MAX_LIST)
            return MISUSE(p, "--%s may be given at most %d times", option->name, CLI_MAX_LIST);
        list->values[list->count++] = text;
        return TRITIUM_OK;
    }
    case CLI_INTEGER: {
        cli_integer *number = field;
        number->given = true;
        return read_integer(p, option, text, strlen(text), &number->value);
    }
    case CLI_INTEGERS: return read_integers(p, option, text, field);
    case CLI_REAL: return read_real(p, option, text, field);
    }
    *(const char **)field = text;
    return TRITIUM_OK;
}

// `attached` is the value that came in the same word, or NULL.
static tritium_status take_option(parser *p, size_t index, const char *attached) {
    const cli_option *option = p->entries[index].option;
    p->seen[index] = true;
    if (option->kind == CLI_FLAG && attached) return MISUSE(p, "--%s takes no value", option->name);
    if (option->kind == CLI_FLAG) return store(p, &p->entries[index], "");
    if (!attached && p->words == p->end)
        return MISUSE(p, "--%s needs a value: %s", option->name, option->value);
    return store(p, &p->entries[index], attached ? attached : *p->words++);
}

static bool spells(const char *typed, size_t length, const char *name) {
    return strlen(name) == length && memcmp(name, typed, length) == 0;
}

// llama.cpp's long names, where ours are shorter.
static bool is_synonym(const char *typed, size_t length, const char *name) {
    static const char *const SYNONYMS[][2] = {
        {"ctx", "ctx-size"}, {"batch", "batch-size"}, {"predict", "n-predict"}};
    for (size_t i = 0; i < TRI_COUNT(SYNONYMS); i++)
        if (strcmp(name, SYNONYMS[i][0]) == 0) return spells(typed, length, SYNONYMS[i][1]);
    return false;
}

static tritium_status take_long(parser *p, const char *name) {
    const size_t length = strcspn(name, "=");
    const char *close = NULL;
    for (size_t i = 0; i < p->entry_count; i++) {
        const char *known = p->entries[i].option->name;
        if (spells(name, length, known) || is_synonym(name, length, known))
            return take_option(p, i, name[length] ? name + length + 1 : NULL);
        if (!close && cli_names_are_close(name, length, known)) close = known;
    }
    if (close)
        return MISUSE(p, "there is no option --%.*s; did you mean --%s?", (int)length, name, close);
    return MISUSE(p, "there is no option --%.*s", (int)length, name);
}

static tritium_status take_short(parser *p, const char *letters) {
    for (size_t i = 0; i < p->entry_count; i++) {
        // Only digits may be attached, or "-temp" would pass for "-t emp" and "-prompt" for a text.
        const bool alone = letters[1] == '\0';
        if (p->entries[i].option->letter == letters[0] &&
            (alone || isdigit((unsigned char)letters[1])))
            return take_option(p, i, alone ? NULL : letters + 1);
    }
    return MISUSE(p, "there is no option -%s", letters);
}

static const char **operand_field(const parser *p) {
    return (const char **)(void *)(p->arguments + p->command->operand_offset);
}

static tritium_status take_further_operand(parser *p, const char *word) {
    cli_texts *more = (cli_texts *)(void *)(p->arguments + p->command->more_operands_offset);
    if (more->count == CLI_MAX_LIST) return MISUSE(p, "'%s' is one argument too many", word);
    more->values[more->count++] = word;
    return TRITIUM_OK;
}

static tritium_status take_operand(parser *p, const char *word) {
    if (p->command->more_operands_offset && *operand_field(p) && word[0])
        return take_further_operand(p, word);
    if (!p->command->operand || *operand_field(p))
        return MISUSE(p, "'%s' is one argument too many", word);
    if (word[0] == '\0') return MISUSE(p, "%s is empty", p->command->operand);
    *operand_field(p) = word;
    return TRITIUM_OK;
}

static tritium_status check_whole(parser *p) {
    const cli_command *command = p->command;
    if (command->operand && !command->operand_optional && !*operand_field(p))
        return MISUSE(p, "%s is missing", command->operand);
    const cli_entry *exclusive = NULL;
    for (size_t i = 0; i < p->entry_count; i++) {
        const cli_entry *entry = &p->entries[i];
        if (entry->option->required && !p->seen[i])
            return MISUSE(p, "--%s %s is missing", entry->option->name, entry->option->value);
        if (!entry->option->exclusive || !p->seen[i]) continue;
        if (exclusive && exclusive->group == entry->group)
            return MISUSE(p, "give --%s or --%s, not both", exclusive->option->name,
                          entry->option->name);
        exclusive = entry;
    }
    const char *misuse = command->misuse ? command->misuse(p->arguments) : NULL;
    return misuse ? MISUSE(p, "%s", misuse) : TRITIUM_OK;
}

tritium_status cli_parse(const cli_command *command, char *const *words, size_t count,
                         void *arguments, bool *wants_help, tritium_error *error) {
    parser p = {.command = command,
                .words = words,
                .end = words + count,
                .arguments = arguments,
                .error = error};
    p.entry_count = cli_list_options(command, p.entries);
    *wants_help = false;
    bool options_ended = false;
    while (p.words < p.end) {
        const char *word = *p.words++;
        if (options_ended || word[0] != '-' || word[1] == '\0') {
            TRI_TRY(take_operand(&p, word));
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (strcmp(word, "-h") == 0 || strcmp(word, "--help") == 0) {
            *wants_help = true;
            return TRITIUM_OK;
        } else {
            TRI_TRY(word[1] == '-' ? take_long(&p, word + 2) : take_short(&p, word + 1));
        }
    }
    return check_whole(&p);
}
