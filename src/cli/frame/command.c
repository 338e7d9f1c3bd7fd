#include "cli/frame/command.h"

#include <string.h>

static bool is_listed(const cli_entry *entries, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(entries[i].option->name, name) == 0) return true;
    return false;
}

size_t cli_list_all_options(const cli_command *command, cli_entry entries[CLI_MAX_OPTIONS]) {
    size_t count = 0;
    for (size_t g = 0; g < CLI_MAX_GROUPS && command->groups[g].options; g++) {
        const cli_group *group = &command->groups[g];
        for (const cli_option *option = group->options; option->name; option++)
            if (count < CLI_MAX_OPTIONS && !is_listed(entries, count, option->name))
                entries[count++] = (cli_entry){option, group};
    }
    return count;
}

size_t cli_list_options(const cli_command *command, cli_entry entries[CLI_MAX_OPTIONS]) {
    const size_t all = cli_list_all_options(command, entries);
    size_t count = 0;
    for (size_t i = 0; i < all; i++)
        if (!cli_is_one_of(entries[i].option->name, command->hidden_options))
            entries[count++] = entries[i];
    return count;
}

bool cli_is_one_of(const char *word, const char *list) {
    while (list) {
        const size_t length = strcspn(list, "|");
        if (length == strlen(word) && memcmp(list, word, length) == 0) return true;
        list = list[length] ? list + length + 1 : NULL;
    }
    return false;
}
