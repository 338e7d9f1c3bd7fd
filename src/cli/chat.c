// tritium chat
#include "cli/chat/chat.h"
#include "cli/commands.h"
#include "cli/frame/output.h"
#include "cli/frame/reply.h"
#include "os/interrupt.h"

typedef struct chat_arguments {
    cli_engine_flags engine;
    cli_template_flags template;
    cli_sampling_flags sampling;
    cli_prompt_cache prompt_cache;
    const char *history;
    bool quiet, no_wrap;
} chat_arguments;

static tritium_status converse(chat_state *chat, chat_settings *settings, chat_input *input,
                               tritium_error *error) {
    // In a terminal Ctrl-C stops only the reply. With piped input it ends the program, as usual.
    const bool interactive = chat_input_is_interactive(input);
    if (interactive) {
        tri_interrupts_catch(TRI_INTERRUPT_KEY);
        cli_note("Type a message, or /help. Ctrl-C stops a reply; Ctrl-D leaves.");
    }
    tritium_status status = TRITIUM_OK;
    for (bool leave = false; status == TRITIUM_OK && !leave;) {
        if (interactive) {
            fputc('\n', stderr);
            chat_start_background_prefill(chat);
        }
        tri_buffer message = {0};
        const chat_entry entry = chat_input_read(input, &message, error);
        chat_stop_background_prefill(chat);

        leave = entry == CHAT_ENDED;
        if (message.failed)
            status = TRI_NO_MEMORY(error, "the message");
        else if (entry == CHAT_FAILED)
            status = error->status;
        else if (entry == CHAT_MESSAGE)
            status = chat_handle_line(chat, settings, &message, &leave, error);
        else if (interactive)
            cli_note(leave ? " " : "\n[Ctrl-D or /exit leaves.]");
        tri_buffer_free(&message);
    }
    return status;
}

static tritium_status run_chat(const chat_arguments *arguments, const cli_session *session,
                               const cli_template *template, tritium_error *error) {
    chat_state chat = {.tokenizer = session->tokenizer,
                       .prompt_cache = arguments->prompt_cache,
                       .template = &template->options,
                       .context_length = cli_engine_in_force(session->engine).context_length,
                       .quiet = arguments->quiet,
                       .no_wrap = arguments->no_wrap};
    TRI_TRY(tri_chat_template_check(chat.tokenizer, chat.template, error));
    TRI_TRY(tritium_sequence_create(session->engine, &chat.sequence, error));

    chat_settings settings;
    chat_input *input = NULL;
    tritium_status status =
        chat_settings_start(&settings, &chat, session, template, &arguments->sampling,
                            arguments->template.think, error);
    if (status == TRITIUM_OK)
        status = chat_set_system_message(&chat, arguments->template.system, error);
    if (status == TRITIUM_OK)
        status = cli_prompt_cache_load(&chat.prompt_cache, chat.sequence, NULL, 0, error);
    if (status == TRITIUM_OK) status = chat_input_open(arguments->history, &input, error);
    if (status == TRITIUM_OK && chat.options->temperature > 0 && !arguments->sampling.seed.given &&
        !chat.quiet)
        cli_note("[seed %llu]", (unsigned long long)chat.options->seed);
    if (status == TRITIUM_OK) status = converse(&chat, &settings, input, error);
    chat_input_close(input);
    chat_settings_free(&settings);
    chat_clear(&chat);
    tri_conversation_free(&chat.conversation);
    tritium_sequence_destroy(chat.sequence);
    return status;
}

static tritium_status chat(const void *data, tritium_error *error) {
    const chat_arguments *arguments = data;
    cli_session session;
    cli_template template = {0};
    tritium_status status = cli_session_open(&session, &arguments->engine, error);
    if (status == TRITIUM_OK) status = tritium_model_check_generates(session.model, error);
    if (status == TRITIUM_OK) status = cli_require_tokenizer(&session, error);
    if (status == TRITIUM_OK)
        status = cli_template_open(&template, arguments->template.template_name, error);
    if (status == TRITIUM_OK) status = run_chat(arguments, &session, &template, error);
    cli_template_close(&template);
    cli_session_close(&session);
    return status;
}

static const char *misuse(const void *data) {
    return cli_prompt_cache_misuse(&((const chat_arguments *)data)->prompt_cache);
}

#define FIELD(name) offsetof(chat_arguments, name)

static const cli_option OPTIONS[] = {
    {"history", 0, CLI_PATH, FIELD(history), "FILE",
     .help = "keep what you type for the arrow keys and Ctrl-R of later runs (default: no file)"},
    CLI_PROMPT_CACHE_OPTIONS(FIELD(prompt_cache)),
    {"quiet", 'q', CLI_FLAG, FIELD(quiet), .help = "leave out the timings after each reply"},
    CLI_NO_WRAP_OPTION(FIELD(no_wrap)),
    {0}};

const cli_command cli_chat_command = {
    .name = "chat",
    .summary = "talk with a model in the terminal",
    .description =
        "Holds a conversation. Each turn prefills only its new tokens; when the context "
        "fills, the oldest turns are forgotten, with a notice. A paste is one message; from a "
        "pipe, each line is one. Ctrl-C stops a reply.\n"
        "/help lists the commands, among them /retry, /read FILE, /save FILE, /load FILE, "
        "/set NAME VALUE, /think on|off, /system TEXT, /clear and /bye.\n" CLI_ABOUT_MODEL,
    .examples = {"tritium chat bitnet",
                 "tritium chat model.trit --system \"Answer in one sentence.\" --temp 0.7"},
    .operand = "MODEL",
    .operand_offset = FIELD(engine.model),
    .groups = {{"Options", OPTIONS, 0},
               {"Chat", cli_template_options, FIELD(template)},
               {"Sampling", cli_sampling_options, FIELD(sampling)},
               {"Engine", cli_engine_options, FIELD(engine)}},
    .arguments_size = sizeof(chat_arguments),
    .misuse = misuse,
    .run = chat};
