#include <string.h>

#include "cli/chat/chat.h"
#include "cli/frame/output.h"
#include "cli/frame/parse.h"
#include "cli/frame/synonyms.h"

#define REFUSE(error, ...) TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, __VA_ARGS__)

// Replaces `*text` with a copy that lasts as long as the settings.
static tritium_status keep(chat_settings *settings, const char **text, tritium_error *error) {
    json_t *copy = json_string_nocheck(*text);
    if (json_array_append_new(settings->texts, copy)) return TRI_NO_MEMORY(error, "a setting");
    *text = json_string_value(copy);
    return TRITIUM_OK;
}

// Finds bad options, such as a bad schema, now and not after a message has been typed.
static tritium_status try_options(tritium_engine *engine, const tritium_generation_options *options,
                                  tritium_error *error) {
    const tritium_token any = 0;
    tritium_sequence *sequence;
    TRI_TRY(tritium_sequence_create(engine, &sequence, error));
    tritium_generation *generation = NULL;
    const tritium_status status =
        tritium_generation_start(sequence, &any, 1, options, &generation, error);
    tritium_generation_destroy(generation);
    tritium_sequence_destroy(sequence);
    return status;
}

// Makes the options from the flags, and puts them in force if they work.
static tritium_status apply(chat_settings *settings, chat_state *chat, bool thinking_off,
                            tritium_error *error) {
    cli_sampling fresh;
    tritium_status status = cli_sampling_make(&fresh, settings->session, &settings->flags, error);
    cli_sampling_use_template(&fresh, settings->template);
    if (status == TRITIUM_OK)
        status = try_options(settings->session->engine, cli_sampling_for_chat(&fresh, thinking_off),
                             error);
    // Keep the schema's text and the seed, or the next change would read and draw them again.
    if (status == TRITIUM_OK && fresh.schema) {
        settings->flags.json_schema = fresh.schema;
        status = keep(settings, &settings->flags.json_schema, error);
    }
    if (status != TRITIUM_OK) {
        cli_sampling_free(&fresh);
        return status;
    }
    cli_sampling_free(&settings->sampling);
    settings->sampling = fresh;
    chat->options = cli_sampling_for_chat(&settings->sampling, thinking_off);
    settings->flags.seed = (cli_integer){chat->options->seed, true};
    return TRITIUM_OK;
}

tritium_status chat_settings_start(chat_settings *settings, chat_state *chat,
                                   const cli_session *session, const cli_template *template,
                                   const cli_sampling_flags *flags, const char *think,
                                   tritium_error *error) {
    *settings = (chat_settings){session, template, *flags, .texts = json_array()};
    return think ? chat_settings_think(settings, chat, think, error)
                 : apply(settings, chat, false, error);
}

void chat_settings_free(chat_settings *settings) {
    cli_sampling_free(&settings->sampling);
    json_decref(settings->texts);
}

tritium_status chat_settings_think(chat_settings *settings, chat_state *chat, const char *think,
                                   tritium_error *error) {
    think = cli_value_synonym("--think", think);
    tri_conversation trial = {0};
    tritium_status status = cli_think(&trial, think, chat->tokenizer, chat->template, error);
    if (status == TRITIUM_OK) status = apply(settings, chat, tri_think_means_off(think), error);
    if (status == TRITIUM_OK) {
        json_decref(chat->conversation.kwargs);
        chat->conversation.kwargs = json_incref(trial.kwargs);
    }
    tri_conversation_free(&trial);
    return status;
}

static tritium_status refuse_name(const char *name, tritium_error *error) {
    const cli_option *fixed = cli_find_option(cli_engine_options, name);
    if (fixed)
        return REFUSE(error, "%s is fixed for the run; /save, and start again with --%s", name,
                      fixed->name);
    return REFUSE(error, "there is no setting '%.80s'; /show lists them", name);
}

static tritium_status change_flag(chat_settings *settings, const cli_option *option,
                                  const char *name, const char *value, tritium_error *error) {
    if (strcmp(value, "default") == 0 ||
        (option->kind == CLI_FLAG && cli_is_one_of(value, "off|false|0"))) {
        cli_unset_option(option, &settings->flags);
        return TRITIUM_OK;
    }
    if (!value[0] || (option->kind == CLI_FLAG && !cli_is_one_of(value, "on|true|1")))
        return REFUSE(error, "%s needs a value: %s, or default", name,
                      option->value ? option->value : "on, off");
    TRI_TRY(keep(settings, &value, error));
    return cli_set_option(option, name, value, &settings->flags, error);
}

tritium_status chat_settings_set(chat_settings *settings, chat_state *chat, const char *name,
                                 const char *value, tritium_error *error) {
    const cli_option *option = cli_find_option(cli_sampling_options, name);
    if (!option) return refuse_name(name, error);
    const cli_sampling_flags before = settings->flags;
    tritium_status status = change_flag(settings, option, name, value, error);
    if (status == TRITIUM_OK)
        status = apply(settings, chat, tri_thinking_is_off(&chat->conversation), error);
    if (status == TRITIUM_OK)
        cli_note("[%s: %.200s.]", option->name, value);
    else
        settings->flags = before;
    return status;
}

static void show_limit(const char *name, uint32_t limit) {
    if (limit == TRITIUM_UNLIMITED)
        cli_note("%-18s no limit", name);
    else
        cli_note("%-18s %u", name, (unsigned)limit);
}

static void show_real(const char *name, float value) {
    cli_note("%-18s %g", name, (double)value);
}

static void show_text(const char *name, const char *text) {
    cli_note("%-18s %s", name, text ? text : "none");
}

static const char *thinking_of(const chat_state *chat) {
    const json_t *kwargs = chat->conversation.kwargs;
    const char *effort = json_string_value(json_object_get(kwargs, "reasoning_effort"));
    if (!kwargs) return "as the template has it";
    if (tri_thinking_is_off(&chat->conversation)) return "off";
    return effort ? effort : "on";
}

void chat_settings_show(const chat_settings *settings, const chat_state *chat) {
    const tritium_generation_options *o = chat->options;
    show_text("model", settings->session->flags->model);
    cli_note("%-18s %zu tokens", "context", chat->context_length);
    show_text("system", chat_first_turn(chat) ? chat->conversation.messages->content : NULL);
    if (cli_model_info(settings->session->model).reasons) {
        show_text("think", thinking_of(chat));
        show_limit("think-budget", o->think_budget);
    }
    show_limit("predict", o->max_tokens);
    show_real("temp", o->temperature);
    show_limit("top-k", o->top_k);
    show_real("top-p", o->top_p);
    show_real("min-p", o->min_p);
    show_real("repeat-penalty", o->repeat_penalty);
    show_limit("repeat-last-n", o->repeat_window);
    show_real("frequency-penalty", o->frequency_penalty);
    show_real("presence-penalty", o->presence_penalty);
    show_limit("presence-window", o->presence_window);
    cli_note("%-18s %llu", "seed", (unsigned long long)o->seed);
    for (size_t i = 0; i < tri_max(o->stop_count, 1); i++)
        show_text("stop", o->stop_count ? o->stop[i] : NULL);
    show_text("ignore-eos", o->ignore_eos ? "on" : "off");
    show_text("json-schema", o->json_schema);
}
