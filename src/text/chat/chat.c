#include "text/chat/chat.h"

#include <stdlib.h>

#include "base/memory.h"
#include "text/chat/templates.h"
#include "text/tokenizer/encode.h"
#include "text/utf8.h"

static const tri_template *find_by_name(const char *name) {
    const tri_template *known;
    for (size_t i = 0; (known = tri_template_at(i)); i++)
        if (strcmp(known->name, name) == 0) break;
    return known;
}

static const tri_template *find_by_jinja(tri_span jinja) {
    const uint64_t fingerprint = tri_jinja_fingerprint(jinja);
    const tri_template *known;
    for (size_t i = 0; (known = tri_template_at(i)); i++) {
        if (fingerprint == tri_jinja_fingerprint(tri_span_of(known->jinja))) return known;
        for (size_t j = 0; j < TRI_MAX_FINGERPRINTS && known->fingerprints[j]; j++)
            if (fingerprint == known->fingerprints[j]) return known;
    }
    return NULL;
}

const char *tri_chat_template_name(size_t index) {
    const tri_template *known = tri_template_at(index);
    return known ? known->name : NULL;
}

const char *tri_chat_template_recognise(tri_span jinja) {
    const tri_template *known = find_by_jinja(jinja);
    return known ? known->name : NULL;
}

tri_span tri_chat_template_jinja(const char *name) {
    const tri_template *known = find_by_name(name);
    return tri_span_of(known ? known->jinja : "");
}

// Only a hint: a template that looks like a known one may still add a system message or a date.
static void describe_unknown(tri_span jinja, tritium_error *error) {
    const tri_template *known;
    for (size_t i = 0; (known = tri_template_at(i)); i++)
        if (known->mark && tri_span_contains(jinja, known->mark)) break;
    if (known)
        tri_error_prefix(error,
                         "the model's chat template is not a known one, though it resembles %s",
                         known->name);
    else
        tri_error_prefix(error, "the model's chat template is not a known one (it begins \"%.*s\")",
                         TRI_SPAN_SHOWN(jinja));
}

static tritium_status refuse(const char *name, tri_span jinja, tritium_error *error) {
    const tritium_status status = name ? TRITIUM_BAD_ARGUMENT : TRITIUM_UNSUPPORTED;
    tri_buffer names = {0};
    for (size_t i = 0; tri_chat_template_name(i); i++)
        tri_buffer_printf(&names, "%s%s", i ? ", " : "", tri_chat_template_name(i));
    if (names.failed) {
        tri_buffer_free(&names);
        return TRI_NO_MEMORY(error, "the names of the chat templates");
    }
    tri_error_set(error, status, "pick one with --template NAME (%s)", names.data);
    tri_buffer_free(&names);
    if (name)
        tri_error_prefix(error, "there is no chat template named \"%.80s\"", name);
    else if (jinja.size == 0)
        tri_error_prefix(error, "the model has no chat template");
    else
        describe_unknown(jinja, error);
    return status;
}

static tritium_status choose(const tritium_tokenizer *tokenizer, const char *name,
                             const tri_template **chosen, tritium_error *error) {
    const tri_span jinja = tri_tokenizer_template(tokenizer);
    *chosen = name ? find_by_name(name) : find_by_jinja(jinja);
    if (!*chosen) return refuse(name, jinja, error);
    if (tri_token_named(tokenizer, (*chosen)->end_of_turn) == TRI_NO_TOKEN)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the chat template \"%s\" ends a turn with %s, which this model has no "
                        "token for; pick another with --template NAME",
                        (*chosen)->name, (*chosen)->end_of_turn);
    return TRITIUM_OK;
}

tritium_status tri_chat_template_check(const tritium_tokenizer *tokenizer, const char *name,
                                       tritium_error *error) {
    const tri_template *chosen;
    return choose(tokenizer, name, &chosen, error);
}

// Jinja trims as Python does, which takes the four separator controls for whitespace too.
static bool is_trimmed(uint32_t code) {
    return tri_is_white_space(code) || (code >= 0x1C && code <= 0x1F);
}

// Returns where the content went.
static tri_range append_turn(tri_buffer *text, const tri_template *chosen, tri_chat_role role,
                             tri_span content, bool last) {
    if (chosen->trims && content.size > 0) {
        content = tri_span_from(content, tri_utf8_leading(content, is_trimmed));
        content.size -= tri_utf8_trailing(content, is_trimmed);
    }
    tri_buffer_append_string(text, chosen->before[role]);
    const tri_range range = {text->size, text->size + content.size};
    tri_buffer_append(text, content.data, content.size);
    const bool differs = last && role == TRI_ASSISTANT && chosen->after_last_reply;
    tri_buffer_append_string(text, differs ? chosen->after_last_reply : chosen->after[role]);
    return range;
}

static tritium_status read_role(const char *name, tri_chat_role *role, tritium_error *error) {
    static const char *const NAMES[TRI_CHAT_ROLES] = {"system", "user", "assistant"};
    for (*role = TRI_SYSTEM; name && *role < TRI_CHAT_ROLES; ++*role)
        if (strcmp(name, NAMES[*role]) == 0) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "a message has the role \"%.80s\"; use system, user or assistant",
                    name ? name : "");
}

static tritium_status render(const tri_template *chosen, const tritium_message *messages,
                             size_t count, tri_buffer *text, tri_range *contents,
                             tritium_error *error) {
    for (size_t i = 0; i < count; i++) {
        const tri_span content = {messages[i].content, messages[i].content_length};
        if (!content.data && content.size > 0)
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "a message's content is NULL");
        tri_chat_role role;
        TRI_TRY(read_role(messages[i].role, &role, error));
        contents[i] = append_turn(text, chosen, role, content, i + 1 == count);
    }
    tri_buffer_append_string(text, chosen->before[TRI_ASSISTANT]);
    return text->failed ? TRI_NO_MEMORY(error, "the conversation") : TRITIUM_OK;
}

tritium_status tritium_tokenize_chat(const tritium_tokenizer *tokenizer, const char *template_name,
                                     const tritium_message *messages, size_t message_count,
                                     tritium_token **tokens, size_t *count, tritium_error *error) {
    if (!tokenizer || (!messages && message_count) || !tokens || !count)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "tritium_tokenize_chat was given NULL");
    *tokens = NULL;
    *count = 0;
    if (message_count == 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "a conversation needs at least one message");
    const tri_template *chosen;
    TRI_TRY(choose(tokenizer, template_name, &chosen, error));
    tri_range *contents = tri_alloc(message_count, sizeof *contents);
    if (!contents) return TRI_NO_MEMORY(error, "the conversation");

    // The whole text is encoded at once, so that a label and the content after it share tokens.
    tri_buffer text = {0};
    tritium_status status = render(chosen, messages, message_count, &text, contents, error);
    const bool bos = tri_tokenizer_adds_bos(tokenizer) ||
                     (chosen->writes_bos && tri_tokenizer_bos(tokenizer) != TRI_NO_TOKEN);
    const tri_encoding encoding = {tri_buffer_span(&text), bos, true, contents, message_count};
    if (status == TRITIUM_OK) status = tri_encode(tokenizer, &encoding, tokens, count, error);
    tri_buffer_free(&text);
    free(contents);
    return status;
}
