// tritium chat
#include <string.h>

#include "cli/chat/input.h"
#include "cli/chat/turn.h"
#include "cli/commands.h"
#include "cli/frame/output.h"
#include "cli/frame/sampling.h"
#include "model/model.h"
#include "os/interrupt.h"
#include "text/chat/chat.h"

#define COMMANDS                                                                                  \
    "/clear starts again, /system TEXT replaces the system message, and /exit or Ctrl-D leaves. " \
    "Ctrl-C stops a reply. Put a message of several lines between two lines of \"\"\"."

typedef struct chat_arguments {
    cli_engine_flags engine;
    cli_template_flags template;
    cli_sampling_flags sampling;
    const char *history;
} chat_arguments;

// Empty text leaves the conversation without one.
static tritium_status set_system_message(chat_state *chat, const char *text, tritium_error *error) {
    tri_conversation_remove(&chat->conversation, 0, chat_first_turn(chat));
    if (!text || !text[0]) return TRITIUM_OK;
    tri_buffer content = {0};
    tri_buffer_append_string(&content, text);
    return tri_conversation_insert(&chat->conversation, 0, "system", &content, error);
}

// What follows the command `name` in `line`, or NULL when the line is something else.
static const char *after_command(const char *line, const char *name) {
    const size_t length = strlen(name);
    if (strncmp(line, name, length) != 0 || (line[length] && line[length] != ' ')) return NULL;
    return line + length + strspn(line + length, " ");
}

static tritium_status obey(chat_state *chat, tri_buffer *message, bool *leave,
                           tritium_error *error) {
    const char *line = message->data;
    const char *system = after_command(line, "/system");
    if (system) {
        cli_note(system[0] ? "[The system message is set.]" : "[There is no system message now.]");
        return set_system_message(chat, system, error);
    }
    if (after_command(line, "/exit") || after_command(line, "/quit")) {
        *leave = true;
    } else if (after_command(line, "/clear")) {
        const size_t kept = chat_first_turn(chat);
        tri_conversation_remove(&chat->conversation, kept, chat->conversation.count - kept);
        cli_note("[A new conversation.]");
    } else if (line[0] == '/' && !strpbrk(line + 1, " \n/")) { // /help, or a slip
        cli_note("[" COMMANDS "]");
    } else if (line[strspn(line, " \t\n")]) {
        return chat_answer(chat, message, error);
    }
    return TRITIUM_OK;
}

static tritium_status converse(chat_state *chat, chat_input *input, tritium_error *error) {
    // With input from a pipe nobody is there to go on, so Ctrl-C keeps its usual meaning.
    const bool interactive = chat_input_is_interactive(input);
    if (interactive) {
        tri_interrupts_catch(TRI_INTERRUPT_KEY);
        cli_note("Type a message, or /help. Ctrl-C stops a reply; Ctrl-D leaves.");
    }
    tritium_status status = TRITIUM_OK;
    for (bool leave = false; status == TRITIUM_OK && !leave;) {
        if (interactive) {
            fputc('\n', stderr);
            chat_start_reading_ahead(chat);
        }
        tri_buffer message = {0};
        const chat_entry entry = chat_input_read(input, &message, error);
        chat_stop_reading_ahead(chat);

        leave = entry == CHAT_ENDED;
        if (message.failed)
            status = TRI_NO_MEMORY(error, "the message");
        else if (entry == CHAT_FAILED)
            status = error->status;
        else if (entry == CHAT_MESSAGE)
            status = obey(chat, &message, &leave, error);
        else if (interactive)
            cli_note(leave ? " " : "\n[Ctrl-D or /exit leaves.]");
        tri_buffer_free(&message);
    }
    return status;
}

// Or a bad schema would end the program only once a message had been typed.
static tritium_status check_options(const chat_state *chat, tritium_error *error) {
    const tritium_token any = 0;
    tritium_generation *generation;
    TRI_TRY(tritium_generation_start(chat->sequence, &any, 1, chat->options, &generation, error));
    tritium_generation_destroy(generation);
    return TRITIUM_OK;
}

static tritium_status run_chat(const chat_arguments *arguments, const cli_session *session,
                               const tritium_chat_options *template,
                               const tritium_generation_options *options, tritium_error *error) {
    tritium_engine_options in_force = TRITIUM_INIT(tritium_engine_options);
    tritium_engine_describe(session->engine, &in_force);
    chat_state chat = {.tokenizer = session->tokenizer,
                       .template = template,
                       .options = options,
                       .context_length = in_force.context_length};
    TRI_TRY(tri_chat_template_check(chat.tokenizer, chat.template, error));
    TRI_TRY(tritium_sequence_create(session->engine, &chat.sequence, error));

    chat_input *input = NULL;
    tritium_status status = check_options(&chat, error);
    if (status == TRITIUM_OK)
        status = cli_think(&chat.conversation, arguments->template.think, chat.tokenizer, template,
                           error);
    if (status == TRITIUM_OK) status = set_system_message(&chat, arguments->template.system, error);
    if (status == TRITIUM_OK) status = chat_input_open(arguments->history, &input, error);
    if (status == TRITIUM_OK && options->temperature > 0 && !arguments->sampling.seed.given)
        cli_note("[seed %llu]", (unsigned long long)options->seed);
    if (status == TRITIUM_OK) status = converse(&chat, input, error);
    chat_input_close(input);
    tri_conversation_free(&chat.conversation);
    tritium_sequence_destroy(chat.sequence);
    return status;
}

static tritium_status chat(const void *data, tritium_error *error) {
    const chat_arguments *arguments = data;
    cli_session session;
    cli_sampling sampling = {0};
    cli_template template = {0};
    tritium_status status = cli_session_open(&session, &arguments->engine, error);
    if (status == TRITIUM_OK) status = tri_model_require_head(session.model, error);
    if (status == TRITIUM_OK) status = cli_require_tokenizer(&session, error);
    if (status == TRITIUM_OK)
        status = cli_sampling_make(&sampling, &session, &arguments->sampling, error);
    if (status == TRITIUM_OK)
        status = cli_template_open(&template, arguments->template.template_name, error);
    cli_sampling_use_template(&sampling, &template);
    if (status == TRITIUM_OK)
        status = run_chat(arguments, &session, &template.options,
                          tri_chat_reply_options(&sampling.options,
                                                 tri_think_means_off(arguments->template.think)),
                          error);
    cli_template_close(&template);
    cli_sampling_free(&sampling);
    cli_session_close(&session);
    return status;
}

#define FIELD(name) offsetof(chat_arguments, name)

static const cli_option OPTIONS[] = {
    {"history", 0, CLI_PATH, FIELD(history), "FILE",
     .help = "keep what you type for the arrow keys and Ctrl-R of later runs (default: no file)"},
    {0}};

const cli_command cli_chat_command = {
    .name = "chat",
    .summary = "talk with a model in the terminal",
    .description =
        "Holds a conversation. Only what is new in each turn is read; when the context "
        "fills, the oldest turns are forgotten, with a notice. From a pipe, each line is "
        "a message.\n" COMMANDS "\n" CLI_ABOUT_MODEL,
    .examples = {"tritium chat microsoft/bitnet-b1.58-2B-4T",
                 "tritium chat model.trit --system \"Answer in one sentence.\" --temp 0.7"},
    .operand = "MODEL",
    .operand_offset = FIELD(engine.model),
    .groups = {{"Options", OPTIONS, 0},
               {"Chat", cli_template_options, FIELD(template)},
               {"Sampling", cli_sampling_options, FIELD(sampling)},
               {"Engine", cli_engine_options, FIELD(engine)}},
    .arguments_size = sizeof(chat_arguments),
    .run = chat};
