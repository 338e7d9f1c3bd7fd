// What the users of llama.cpp and Ollama type, and what it means here. Flags are given as typed,
// dashes included.
#pragma once

#include <stdbool.h>

// Whether `flag` is another spelling of the option called `name`.
bool cli_is_synonym(const char *flag, const char *name);

// Our word for a value of `flag`, which is usually `value` itself.
const char *cli_value_synonym(const char *flag, const char *value);

// The value of a flag that may stand alone, as Ollama's --think does. NULL if the value is the word
// after it, `next`, which is NULL at the end of the line.
const char *cli_implied_value(const char *flag, const char *next);

// Our name for a command, likewise.
const char *cli_command_synonym(const char *name);

// A flag that asks for what Tritium does anyway, or for what cannot change a reply.
typedef struct cli_ignored_flag {
    const char *spellings; // separated by '|'
    const char *reason;
    bool takes_value;
    const char *optional_values; // the next word is its value if it is one of these; may be NULL
} cli_ignored_flag;

// NULL when `flag` is none of them.
const cli_ignored_flag *cli_find_ignored_flag(const char *flag);
