#include "cli/frame/template.h"

#include <stdlib.h>

#include "cli/frame/input.h"
#include "cli/frame/output.h"
#include "os/file.h"
#include "text/chat/templates.h"

// A bare word that is no file is taken for a name, so that its refusal lists the names.
static bool is_file(const char *given) {
    return !tri_template_named(given) &&
           (strpbrk(given, "./\\") || tri_file_stat(given).kind != TRI_MISSING);
}

tritium_status cli_template_check_name(const char *given, tritium_error *error) {
    if (tri_template_named(given) || is_file(given)) return TRITIUM_OK;
    tri_buffer names = {0};
    for (size_t i = 0; tri_template_at(i); i++)
        tri_buffer_printf(&names, "%s%s", i ? ", " : "", tri_template_at(i)->name);
    const tritium_status status =
        names.failed
            ? TRI_NO_MEMORY(error, "a list of templates")
            : TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                       "--template takes a Jinja file or one of %s, not '%s'", names.data, given);
    tri_buffer_free(&names);
    return status;
}

tritium_status cli_template_open(cli_template *template, const char *given, tritium_error *error) {
    *template = (cli_template){.options = TRITIUM_INIT(tritium_chat_options)};
    if (!given || !is_file(given)) {
        template->options.template_name = given;
        return TRITIUM_OK;
    }
    size_t length;
    TRI_TRY(cli_read_text(given, &template->source, &length, error));
    if (strlen(template->source) < length)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s holds a NUL byte, so it is no template",
                        given);
    template->options.template_source = template->source;
    return TRITIUM_OK;
}

void cli_template_close(cli_template *template) {
    free(template->source);
    *template = (cli_template){0};
}

// Only the template knows which efforts are valid, so a trial rendering finds a bad one early.
static tritium_status try_template(tri_conversation *conversation,
                                   const tritium_tokenizer *tokenizer,
                                   const tritium_chat_options *template, tritium_error *error) {
    tritium_token *tokens;
    size_t count;
    TRI_TRY(tri_conversation_anticipate(conversation, tokenizer, template, &tokens, &count, error));
    free(tokens);
    return TRITIUM_OK;
}

tritium_status cli_think(tri_conversation *conversation, const char *think,
                         const tritium_tokenizer *tokenizer, const tritium_chat_options *template,
                         tritium_error *error) {
    if (!think) return TRITIUM_OK;
    bool has_switch;
    TRI_TRY(tri_chat_template_mentions(tokenizer, template, "enable_thinking", &has_switch, error));
    TRI_TRY(tri_thinking_set(conversation, think, error));
    if (tri_think_means_off(think) && !has_switch)
        cli_note(
            "[The chat template has no enable_thinking, so --think %s leaves the prompt as it is.]",
            think);
    tritium_status status = tri_thinking_check(conversation, tokenizer, template, error);
    if (status == TRITIUM_OK) status = try_template(conversation, tokenizer, template, error);
    if (status != TRITIUM_OK) tri_error_prefix(error, "--think %.40s", think);
    return status;
}
