#include "cli/serve/model.h"

#include <stdlib.h>
#include <string.h>

#include "cli/frame/output.h"
#include "os/file.h"
#include "os/path.h"

// A hub name is kept whole. Of a path only the last part is used, since clients see the name.
static void name_model(const char *model, char *name, size_t capacity) {
    char *resolved = NULL;
    const tri_file_kind kind = tri_file_stat(model).kind;
    if (kind == TRI_FOLDER && tri_path_resolve(model, &resolved, NULL) == TRITIUM_OK)
        model = resolved;
    snprintf(name, capacity, "%s", kind == TRI_MISSING ? model : tri_path_name(model));
    char *extension = strrchr(name, '.');
    if (kind == TRI_REGULAR && extension && extension != name) *extension = '\0';
    free(resolved);
}

// A model without a template can still complete text, so this is only a warning, unless the user
// named a template.
static tritium_status check_template(const cli_served *served, tritium_error *error) {
    const tritium_chat_options *template = &served->choices->template->options;
    const tritium_status status =
        tri_chat_template_check(served->session.tokenizer, template, error);
    if (status == TRITIUM_OK || template->template_name || template->template_source) return status;
    cli_note("Chat requests will be refused by %s: %s%s", served->name, error->message,
             cli_flag_for(error));
    return TRITIUM_OK;
}

static tritium_status check_think(const cli_session *session, const tri_served_model *model,
                                  tritium_error *error) {
    tri_conversation trial = {0};
    const tritium_status status =
        cli_think(&trial, model->think, session->tokenizer, model->template, error);
    tri_conversation_free(&trial);
    return status;
}

static tritium_status restore_prompt(const void *cache, tritium_sequence *sequence,
                                     tritium_error *error) {
    return cli_prompt_cache_load(cache, sequence, NULL, 0, error);
}

static void save_prompt(const void *cache, const tritium_sequence *sequence, size_t count) {
    cli_prompt_cache_save(cache, sequence, count);
}

static tritium_status describe(cli_served *served, tri_served_model *model, tritium_error *error) {
    const cli_served_choices *choices = served->choices;
    cli_session *session = &served->session;
    const tritium_model_info info = cli_model_info(session->model);
    const bool ignores_thinking = info.embedding_size || (choices->several && !info.reasons);
    served->sampling_flags = *choices->sampling;
    if (ignores_thinking) served->sampling_flags.think_budget.given = false;
    model->weights = session->model;
    model->template = &choices->template->options;
    model->think = ignores_thinking ? NULL : choices->think;
    model->seeded = choices->sampling->seed.given;
    model->prompt_store = (tri_prompt_store){restore_prompt, save_prompt, &choices->prompt_cache};
    model->engine = cli_engine_choices(&served->flags);
    model->engine.draft_model = session->draft_model;
    model->engine.cache_bytes = choices->cache_bytes;
    if (choices->several && model->engine.context_length > info.context_length)
        model->engine.context_length = 0;

    TRI_TRY(check_think(session, model, error));
    TRI_TRY(cli_sampling_make(&served->sampling, session, &served->sampling_flags, error));
    cli_sampling_use_template(&served->sampling, choices->template);
    const cli_sampling *made = &served->sampling;
    model->defaults = (tri_reply_defaults){made->completion, made->thinking, made->not_thinking};
    return TRITIUM_OK;
}

static tritium_status open_served(void *context, tri_served_model *model, tritium_error *error) {
    cli_served *served = context;
    cli_session *session = &served->session;
    tritium_status status = cli_session_open_found(session, error);
    // An embedding model ignores the flags that shape a reply.
    const bool replies = status == TRITIUM_OK && !cli_model_info(session->model).embedding_size;
    if (replies) status = cli_session_open_draft(session, error);
    if (status == TRITIUM_OK) status = cli_require_tokenizer(session, error);
    if (status == TRITIUM_OK && replies) status = check_template(served, error);
    if (status == TRITIUM_OK) status = describe(served, model, error);
    if (status != TRITIUM_OK) {
        if (served->choices->several) cli_note("Cannot load %s: %s", served->name, error->message);
        cli_sampling_free(&served->sampling);
        tritium_model_close(session->model);
        session->model = NULL;
    }
    return status;
}

tritium_status cli_served_find(cli_served *served, const cli_served_choices *choices,
                               const char *model, const char *alias, tri_model_source *source,
                               tritium_error *error) {
    served->choices = choices;
    served->flags = *choices->engine;
    served->flags.model = model;
    if (alias)
        snprintf(served->name, sizeof served->name, "%s", alias);
    else
        name_model(model, served->name, sizeof served->name);
    TRI_TRY(cli_session_find_model(&served->session, &served->flags, error));
    *source = (tri_model_source){.name = alias ? alias : served->name,
                                 .file_bytes = tri_file_stat(served->session.path).size,
                                 .open = open_served,
                                 .context = served};
    return TRITIUM_OK;
}

void cli_served_close(cli_served *served) {
    cli_sampling_free(&served->sampling);
    cli_session_close(&served->session);
}
