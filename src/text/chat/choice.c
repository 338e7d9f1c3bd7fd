// Which template a chat uses: the model's own, a built-in one, or the caller's text.
#include "text/chat/chat.h"
#include "text/chat/templates.h"
#include "text/jinja/jinja.h"

static tritium_status refuse(const char *name, tritium_error *error) {
    tri_buffer names = {0};
    for (size_t i = 0; tri_template_at(i); i++)
        tri_buffer_printf(&names, "%s%s", i ? ", " : "", tri_template_at(i)->name);
    if (names.failed) {
        tri_buffer_free(&names);
        return TRI_NO_MEMORY(error, "the names of the chat templates");
    }
    const tritium_status status = TRI_FAIL_OPTION(
        error, name ? TRITIUM_BAD_ARGUMENT : TRITIUM_UNSUPPORTED, TRI_OPTION_TEMPLATE,
        "pick a built-in template (%s), or give a Jinja file", names.data);
    tri_buffer_free(&names);
    if (name)
        tri_error_prefix(error, "there is no chat template named \"%.80s\"", name);
    else
        tri_error_prefix(error, "the model has no chat template");
    return status;
}

tritium_status tri_chat_template_source(const tritium_tokenizer *tokenizer,
                                        const tritium_chat_options *options, tri_span *source,
                                        tritium_error *error) {
    const char *name = options ? options->template_name : NULL;
    const char *text = options ? options->template_source : NULL;
    *source = text ? tri_span_of(text) : tri_tokenizer_template(tokenizer);
    if (name && text)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "give a template's name or its text, not both");
    if (text && !*text) return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "the chat template is empty");
    if (!name) return source->size > 0 ? TRITIUM_OK : refuse(NULL, error);

    const tri_template *built_in = tri_template_named(name);
    if (!built_in) return refuse(name, error);
    if (tri_token_named(tokenizer, built_in->end_of_turn) == TRI_NO_TOKEN)
        return TRI_FAIL_OPTION(
            error, TRITIUM_UNSUPPORTED, TRI_OPTION_TEMPLATE,
            "the chat template \"%s\" ends a turn with %s, which this model has no "
            "token for; pick another built-in template",
            name, built_in->end_of_turn);
    *source = tri_span_of(built_in->jinja);
    return TRITIUM_OK;
}

tritium_status tri_chat_template_mentions(const tritium_tokenizer *tokenizer,
                                          const tritium_chat_options *options, const char *variable,
                                          bool *mentioned, tritium_error *error) {
    *mentioned = false;
    tri_span source;
    TRI_TRY(tri_chat_template_source(tokenizer, options, &source, error));
    return tri_jinja_mentions(source, variable, mentioned, error);
}

tritium_status tri_chat_template_check(const tritium_tokenizer *tokenizer,
                                       const tritium_chat_options *options, tritium_error *error) {
    tri_span source;
    TRI_TRY(tri_chat_template_source(tokenizer, options, &source, error));
    return tri_jinja_check(source, error);
}
