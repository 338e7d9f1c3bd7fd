#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/string.h"
#include "cli/chat/chat.h"
#include "cli/frame/input.h"
#include "cli/frame/output.h"
#include "cli/frame/parse.h"
#include "hub/settings.h"

#define BLANKS " \t\n"
#define REFUSE(error, ...) TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, __VA_ARGS__)

typedef struct request {
    chat_state *chat;
    chat_settings *settings;
    char *argument; // without outer blanks; the command may write to it
    // What the chat does after the command.
    bool leave, retry;
} request;

// Cuts the first word off `*text`. An equals sign may end it too.
static char *take_word(char **text) {
    char *word = *text, *end = word + strcspn(word, BLANKS "=");
    *text = end + strspn(end, BLANKS "=");
    *end = '\0';
    return word;
}

// Removes one pair of the quotes that people put around a text or a path.
static char *unquote(char *text) {
    static const char *const QUOTES[] = {"\"\"\"", "\"", "'"};
    const size_t length = strlen(text);
    for (size_t i = 0; i < TRI_COUNT(QUOTES); i++) {
        const size_t size = strlen(QUOTES[i]);
        if (length < 2 * size || !tri_starts_with(text, QUOTES[i]) ||
            strstr(text + size, QUOTES[i]) != text + length - size)
            continue;
        text[length - size] = '\0';
        return text + size;
    }
    return text;
}

// ---- The conversation ----

static tritium_status leave(request *r, tritium_error *error) {
    (void)error;
    r->leave = true;
    return TRITIUM_OK;
}

static tritium_status clear(request *r, tritium_error *error) {
    (void)error;
    chat_clear(r->chat);
    cli_note("[A new conversation.]");
    return TRITIUM_OK;
}

static tritium_status retry(request *r, tritium_error *error) {
    if (chat_turns(r->chat) == 0) return REFUSE(error, "there is no reply yet");
    if (r->chat->options->temperature == 0)
        cli_note("[At temperature 0 only a new setting changes a reply; /set temp 0.7 varies it.]");
    r->retry = true;
    return TRITIUM_OK;
}

static tritium_status undo(request *r, tritium_error *error) {
    if (chat_turns(r->chat) == 0) return REFUSE(error, "there is no turn to take back");
    tri_conversation_remove(&r->chat->conversation, r->chat->conversation.count - 2, 2);
    cli_note("[The last message and its reply are gone.]");
    return TRITIUM_OK;
}

// ---- Files ----

typedef tritium_status file_fn(chat_state *chat, const char *path, tritium_error *error);

// No shell has seen the path, so its quotes and its tilde are handled here.
static tritium_status with_file(request *r, file_fn *use, tritium_error *error) {
    const char *typed = unquote(r->argument);
    if (!typed[0] || strcmp(typed, "-") == 0) return REFUSE(error, "it needs a file's name");
    char *path = tri_expand_home(typed, "");
    const tritium_status status = path ? use(r->chat, path, error) : TRI_NO_MEMORY(error, "a path");
    free(path);
    return status;
}

static tritium_status attach(chat_state *chat, const char *path, tritium_error *error) {
    char *text;
    size_t length;
    TRI_TRY(cli_read_text(path, &text, &length, error));
    const bool is_text = strlen(text) == length;
    if (is_text) cli_join_text(&chat->attached, text, length);
    free(text);
    if (!is_text) return REFUSE(error, "%s is not a text file", path);
    if (chat->attached.failed) return TRI_NO_MEMORY(error, path);
    cli_note("[%s (%s) will go before your next message.]", path, cli_size(length).text);
    return TRITIUM_OK;
}

static tritium_status read_file(request *r, tritium_error *error) {
    return with_file(r, attach, error);
}

static tritium_status save(request *r, tritium_error *error) {
    return with_file(r, chat_save, error);
}

static tritium_status load(request *r, tritium_error *error) {
    return with_file(r, chat_load, error);
}

// ---- Settings ----

static tritium_status set_system(request *r, tritium_error *error) {
    TRI_TRY(chat_set_system_message(r->chat, r->argument, error));
    cli_note(r->argument[0] ? "[The system message is set.]" : "[There is no system message now.]");
    return TRITIUM_OK;
}

static tritium_status think_as(request *r, const char *how, tritium_error *error) {
    TRI_TRY(chat_settings_think(r->settings, r->chat, how, error));
    cli_note("[Thinking: %s.]", how);
    return TRITIUM_OK;
}

static tritium_status think(request *r, tritium_error *error) {
    return think_as(r, r->argument[0] ? r->argument : "on", error);
}

static tritium_status show(request *r, tritium_error *error) {
    (void)error;
    chat_settings_show(r->settings, r->chat);
    return TRITIUM_OK;
}

// Besides NAME VALUE, it takes the forms that Ollama has.
static tritium_status set(request *r, tritium_error *error) {
    const char *name = take_word(&r->argument);
    if (strcmp(name, "parameter") == 0) name = take_word(&r->argument);
    name += strspn(name, "-");
    r->argument = unquote(r->argument);
    if (!name[0]) return show(r, error);
    if (strcmp(name, "system") == 0) return set_system(r, error);
    if (strcmp(name, "think") == 0) return think(r, error);
    if (strcmp(name, "nothink") == 0) return think_as(r, "off", error);
    if (cli_is_one_of(name, "quiet|verbose")) {
        r->chat->quiet = strcmp(name, "quiet") == 0;
        cli_note(r->chat->quiet ? "[Timings are left out.]" : "[Timings are shown.]");
        return TRITIUM_OK;
    }
    if (cli_is_one_of(name, "wordwrap|nowordwrap")) {
        r->chat->no_wrap = strcmp(name, "nowordwrap") == 0;
        cli_note(r->chat->no_wrap ? "[Lines are left whole.]"
                                  : "[Lines are broken between words.]");
        return TRITIUM_OK;
    }
    if (strcmp(name, "noformat") == 0)
        return chat_settings_set(r->settings, r->chat, "format", "default", error);
    return chat_settings_set(r->settings, r->chat, name, r->argument, error);
}

// ---- The commands ----

static tritium_status help(request *r, tritium_error *error);

typedef struct command {
    const char *name, *synonyms; // the latter separated by '|'
    const char *argument;        // its name; NULL for a command that takes none
    const char *help;
    tritium_status (*run)(request *r, tritium_error *error);
} command;

static const command COMMANDS[] = {
    {"retry", "regen|regenerate", NULL, "write the last reply again", retry},
    {"undo", NULL, NULL, "take back the last message and its reply", undo},
    {"clear", NULL, NULL, "start again, with the same system message", clear},
    {"read", NULL, "FILE", "put a text file before the next message", read_file},
    {"save", NULL, "FILE", "write the conversation as JSON", save},
    {"load", NULL, "FILE", "go on with a saved conversation, in place of this one", load},
    {"system", NULL, "TEXT", "replace the system message", set_system},
    {"think", NULL, "on|off|EFFORT", "whether to reason before answering", think},
    {"set", NULL, "NAME VALUE", "change a setting, as in /set temp 0, or /set temp default", set},
    {"show", NULL, "", "list the settings", show},
    {"help", "?", "", "list the commands", help},
    {"bye", "exit|quit", "", "leave; so does Ctrl-D", leave},
};

static tritium_status help(request *r, tritium_error *error) {
    (void)r, (void)error;
    enum { USAGE_COLUMNS = 19 };
    for (const command *c = COMMANDS; c < COMMANDS + TRI_COUNT(COMMANDS); c++)
        cli_note("/%s %-*s %s", c->name, USAGE_COLUMNS - 1 - (int)strlen(c->name),
                 c->argument ? c->argument : "", c->help);
    cli_note("Ctrl-C stops a reply. For several lines, paste them, press Alt-Enter between\n"
             "them, or put them between two lines of \"\"\".");
    return TRITIUM_OK;
}

typedef struct command_name {
    char text[32]; // in lower case; empty when the text is a message
    size_t length; // as typed, with the slash
} command_name;

// A slash and a word. "/usr/bin" and "/* note" begin messages.
static command_name name_in(const char *text) {
    command_name name = {0};
    if (text[0] != '/') return name;
    const size_t length = strcspn(text + 1, BLANKS);
    if (!isalpha((unsigned char)text[1]) && text[1] != '?' && length > 0) return name;
    if (memchr(text + 1, '/', length)) return name;
    for (size_t i = 0; i < length && i + 1 < sizeof name.text; i++)
        name.text[i] = (char)tolower((unsigned char)text[1 + i]);
    name.length = 1 + length;
    return name;
}

static const command *find(const command_name *name) {
    for (const command *c = COMMANDS; c < COMMANDS + TRI_COUNT(COMMANDS); c++)
        if (strcmp(name->text, c->name) == 0 || cli_is_one_of(name->text, c->synonyms)) return c;
    return NULL;
}

bool chat_is_command(const char *text) {
    const command_name name = name_in(text);
    return find(&name) != NULL;
}

static void note_unknown(const command_name *name) {
    for (const command *c = COMMANDS; c < COMMANDS + TRI_COUNT(COMMANDS); c++) {
        if (!name->text[0] || !cli_names_are_close(name->text, strlen(name->text), c->name))
            continue;
        cli_note("[There is no command /%s; did you mean /%s? Nothing was sent.]", name->text,
                 c->name);
        return;
    }
    cli_note("[There is no command /%s, and nothing was sent. /help lists them; a space before the "
             "slash makes it a message.]",
             name->text);
}

tritium_status chat_handle_line(chat_state *chat, chat_settings *settings, tri_buffer *line,
                                bool *leave, tritium_error *error) {
    if (!line->data[strspn(line->data, BLANKS)]) return TRITIUM_OK;
    const command_name name = name_in(line->data);
    if (name.length == 0) return chat_answer(chat, line, error);
    const command *c = find(&name);
    if (!c) {
        note_unknown(&name);
        return TRITIUM_OK;
    }

    while (strchr(BLANKS, line->data[line->size - 1])) tri_buffer_truncate(line, line->size - 1);
    char *argument = line->data + name.length;
    request r = {chat, settings, .argument = argument + strspn(argument, BLANKS)};
    const tritium_status status =
        r.argument[0] && !c->argument ? REFUSE(error, "it takes no text") : c->run(&r, error);
    if (status == TRITIUM_OUT_OF_MEMORY) return status;
    if (status != TRITIUM_OK) cli_note("[/%s was not done: %s.]", name.text, error->message);
    *leave = r.leave;
    return r.retry ? chat_answer_again(chat, error) : TRITIUM_OK;
}
