#include "text/chat/chat.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/version.h"
#include "text/chat/messages.h"
#include "text/chat/templates.h"
#include "text/jinja/jinja.h"
#include "text/tokenizer/encode.h"
#include "text/utf8.h"

// What a template wrote, and for each byte whether it came from the request.
typedef struct rendering {
    tri_buffer text, marks;
} rendering;

static void release(rendering *r) {
    tri_buffer_free(&r->text);
    tri_buffer_free(&r->marks);
}

// For continue_final_message, this and a space are appended to the last message, and the prompt is
// cut there. If the space is gone, the template trims messages, so the kept text is trimmed too.
#define CUT_MARK "TRITIUM_GOES_ON_HERE"

static tritium_status add_cut_mark(json_t *variables, tritium_error *error) {
    const json_t *messages = json_object_get(variables, "messages");
    json_t *last = json_array_get(messages, json_array_size(messages) - 1);
    const json_t *content = json_object_get(last, "content");
    if (!json_is_string(content))
        return TRI_FAIL(
            error, TRITIUM_BAD_ARGUMENT,
            "`continue_final_message` needs a last message whose `content` is a string");
    tri_buffer text = {0};
    tri_buffer_append(&text, json_string_value(content), json_string_length(content));
    tri_buffer_append_string(&text, CUT_MARK " ");
    const bool failed =
        text.failed ||
        json_object_set_new(last, "content", json_stringn_nocheck(text.data, text.size));
    tri_buffer_free(&text);
    return failed ? TRI_NO_MEMORY(error, "the conversation") : TRITIUM_OK;
}

static tritium_status cut_at_mark(rendering *r, tritium_error *error) {
    const tri_span text = tri_buffer_span(&r->text);
    for (size_t end = text.size; end-- > 0;) {
        const tri_span rest = tri_span_from(text, end);
        if (!tri_span_starts_with(rest, tri_span_of(CUT_MARK))) continue;
        if (!tri_span_starts_with(rest, tri_span_of(CUT_MARK " ")))
            end -= tri_utf8_trailing((tri_span){text.data, end}, tri_is_white_space);
        tri_buffer_truncate(&r->text, end);
        tri_buffer_truncate(&r->marks, end);
        return TRITIUM_OK;
    }
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "the chat template does not write the last message as it is, so "
                    "`continue_final_message` cannot go on with it");
}

static tritium_status render(const tritium_tokenizer *tokenizer, tri_span source, json_t *request,
                             const tri_jinja_limits *limits, rendering *r, tritium_error *error) {
    const tri_jinja_input input = {source, json_object(), json_array(), limits};
    tritium_status status =
        input.variables && input.unmarked
            ? tri_chat_variables(tokenizer, request, input.variables, input.unmarked, error)
            : TRI_NO_MEMORY(error, "the conversation");
    const bool continued = tri_chat_is_continued(request);
    if (status == TRITIUM_OK && continued) status = add_cut_mark(input.variables, error);
    if (status == TRITIUM_OK) status = tri_jinja_render(&input, &r->text, &r->marks, error);
    if (status == TRITIUM_OK && continued) status = cut_at_mark(r, error);
    json_decref(input.variables);
    json_decref(input.unmarked);
    return status;
}

// ---- Encoding ----

// There is always at least one range, perhaps empty: the encoder takes none to mean plain
// tokenizing, and then looks for some special tokens only after normalising.
static tri_buffer marked_ranges(tri_span marks) {
    tri_buffer ranges = {0};
    tri_range range = {0, 0};
    do {
        range.start = range.end;
        while (range.start < marks.size && !marks.data[range.start]) range.start++;
        range.end = range.start;
        while (range.end < marks.size && marks.data[range.end]) range.end++;
        tri_buffer_append(&ranges, &range, sizeof range);
    } while (range.end < marks.size);
    return ranges;
}

// The size of the BOS that the template began with, or 0.
static size_t written_bos(const tritium_tokenizer *tokenizer, const rendering *r) {
    tri_span name;
    name.data = tritium_token_bytes(tokenizer, tri_tokenizer_bos(tokenizer), &name.size);
    const bool written = name.size > 0 && tri_span_starts_with(tri_buffer_span(&r->text), name) &&
                         !memchr(r->marks.data, true, name.size);
    return written ? name.size : 0;
}

// The whole text is encoded at once, so that tokens can span the template's text and a message's.
// As in transformers, it gets no BOS but the one it holds; only the built-in templates get the
// tokenizer's.
static tritium_status encode(const tritium_tokenizer *tokenizer, tri_span source,
                             const rendering *r, tritium_token **tokens, size_t *count,
                             tritium_error *error) {
    const bool built_in = tri_template_like(source) != NULL;
    const size_t skipped = built_in ? written_bos(tokenizer, r) : 0;
    tri_buffer plain = marked_ranges(tri_span_from(tri_buffer_span(&r->marks), skipped));
    const tri_encoding encoding = {.text = tri_span_from(tri_buffer_span(&r->text), skipped),
                                   .bos = skipped > 0 ||
                                          (built_in && tri_tokenizer_adds_bos(tokenizer)),
                                   .special = true,
                                   .plain = (const void *)plain.data,
                                   .plain_count = plain.size / sizeof(tri_range)};
    const tritium_status status = plain.failed
                                      ? TRI_NO_MEMORY(error, "the conversation")
                                      : tri_encode(tokenizer, &encoding, tokens, count, error);
    tri_buffer_free(&plain);
    return status;
}

static tritium_status make_prompt(const tritium_tokenizer *tokenizer, tri_span source, bool strict,
                                  json_t *request, tri_buffer *text, tritium_token **tokens,
                                  size_t *count, tritium_error *error) {
    const char *unused = NULL;
    if (strict) TRI_TRY(tri_chat_check_parts(source, request, error));
    if (strict) TRI_TRY(tri_chat_unused_part(source, request, &unused, error));
    if (unused)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "the chat template never reads `%.80s`, so the model would not see it; "
                        "leave it out, or use another template",
                        unused);
    rendering r = {0};
    tritium_status status = render(tokenizer, source, request, NULL, &r, error);
    if (status == TRITIUM_OK && text) {
        tri_buffer_append(text, r.text.data, r.text.size);
        if (text->failed) status = TRI_NO_MEMORY(error, "the conversation");
    }
    if (status == TRITIUM_OK) status = encode(tokenizer, source, &r, tokens, count, error);
    release(&r);
    return status;
}

tritium_status tri_chat_encode(const tritium_tokenizer *tokenizer,
                               const tritium_chat_options *options, json_t *request,
                               tri_buffer *text, tritium_token **tokens, size_t *count,
                               tritium_error *error) {
    *tokens = NULL;
    *count = 0;
    tri_span source;
    TRI_TRY(tri_chat_template_source(tokenizer, options, &source, error));
    json_t *adapted = NULL;
    tritium_status status = TRITIUM_OK;
    if (options && options->offer_tools)
        status = tri_chat_adapt_tools(source, request, &adapted, error);
    if (status == TRITIUM_OK)
        status = make_prompt(tokenizer, source, options && options->strict,
                             adapted ? adapted : request, text, tokens, count, error);
    json_decref(adapted);
    return status;
}

// ---- The end of a turn ----

static tritium_token special_token_at(const tritium_tokenizer *tokenizer, tri_span text) {
    const tri_added_search search = {tokenizer, TRI_BLOB_ADDED, .normalised = true,
                                     .special_within = SIZE_MAX};
    const tri_added_token *added = tri_added_longest(&search, text);
    const tritium_token token = added ? (tritium_token)added->token : TRI_NO_TOKEN;
    return tri_token_type_of(tokenizer, token) == TRI_TOKEN_SPECIAL ? token : TRI_NO_TOKEN;
}

// Renders a question and its answer. The answer is the last text that came from the request.
tritium_status tri_chat_end_of_turn(const tritium_tokenizer *tokenizer, tri_span source,
                                    tritium_token *token, tritium_error *error) {
    // This runs whenever a model is opened, so the limits are low.
    static const tri_jinja_limits LIMITS = {.steps = 1 << 20, .memory = 16 << 20, .text = 1 << 20};
    *token = TRI_NO_TOKEN;
    json_t *messages = json_array();
    rendering r = {0};
    tritium_status status = TRITIUM_OUT_OF_MEMORY;
    if (tri_chat_add_message(messages, "user", tri_span_of("Hi")) &&
        tri_chat_add_message(messages, "assistant", tri_span_of("Hello")))
        status = render(tokenizer, source, messages, &LIMITS, &r, NULL);
    size_t end = r.marks.size;
    while (end > 0 && !r.marks.data[end - 1]) end--;
    if (status == TRITIUM_OK && end > 0 && r.text.data[end - 1] == 'o') {
        const tri_span after = tri_span_from(tri_buffer_span(&r.text), end);
        *token = special_token_at(
            tokenizer, tri_span_from(after, tri_utf8_leading(after, tri_is_white_space)));
    }
    release(&r);
    json_decref(messages);
    return status == TRITIUM_OUT_OF_MEMORY ? TRI_NO_MEMORY(error, "the chat template") : TRITIUM_OK;
}

// ---- The public functions ----

static tritium_status add_message(json_t *list, const tritium_message *message,
                                  tritium_error *error) {
    const char *role = message->role ? message->role : "";
    if (!message->content && message->content_length > 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "a message's content is NULL");
    if (strcmp(role, "system") != 0 && strcmp(role, "user") != 0 && strcmp(role, "assistant") != 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "a message has the role \"%.80s\"; use system, user or assistant", role);
    return tri_chat_add_message(list, role, (tri_span){message->content, message->content_length})
               ? TRITIUM_OK
               : TRI_NO_MEMORY(error, "the conversation");
}

tritium_status tritium_tokenize_chat(const tritium_tokenizer *tokenizer, const char *template_name,
                                     const tritium_message *messages, size_t message_count,
                                     tritium_token **tokens, size_t *count, tritium_error *error) {
    if (!tokenizer || (!messages && message_count) || !tokens || !count)
        return TRI_GIVEN_NULL(error, "tritium_tokenize_chat");
    *tokens = NULL;
    *count = 0;
    json_t *list = json_array();
    tritium_status status = list ? TRITIUM_OK : TRI_NO_MEMORY(error, "the conversation");
    for (size_t i = 0; status == TRITIUM_OK && i < message_count; i++)
        status = add_message(list, &messages[i], error);
    const tritium_chat_options options = {sizeof options, .template_name = template_name};
    if (status == TRITIUM_OK)
        status = tri_chat_encode(tokenizer, &options, list, NULL, tokens, count, error);
    json_decref(list);
    return status;
}

static tritium_status encode_openai(const tritium_tokenizer *tokenizer,
                                    const tritium_chat_options *options, json_t *request,
                                    tritium_token **tokens, size_t *count, tritium_error *error) {
    json_t *turns = json_array();
    tritium_status status = tri_messages_flatten(json_object_get(request, "messages"),
                                                 TRI_KEEP_OTHER_SHAPES, turns, error);
    if (status == TRITIUM_OK && json_object_set(request, "messages", turns))
        status = TRI_NO_MEMORY(error, "the conversation");
    json_decref(turns);
    if (status != TRITIUM_OK) return status;
    return tri_messages_encode(tokenizer, options, request, tokens, count, error);
}

tritium_status tritium_tokenize_chat_json(const tritium_tokenizer *tokenizer, const char *request,
                                          size_t length, const tritium_chat_options *options,
                                          tritium_token **tokens, size_t *count,
                                          tritium_error *error) {
    if (!tokenizer || !request || !tokens || !count)
        return TRI_GIVEN_NULL(error, "tritium_tokenize_chat_json");
    *tokens = NULL;
    *count = 0;
    tritium_chat_options ours = TRITIUM_INIT(tritium_chat_options);
    TRI_TRY(tri_struct_import(&ours, sizeof ours, options, error));
    json_t *root;
    TRI_TRY(tri_chat_parse((tri_span){request, length}, &root, error));
    const tritium_status status =
        ours.openai_messages && json_is_array(json_object_get(root, "messages"))
            ? encode_openai(tokenizer, &ours, root, tokens, count, error)
            : tri_chat_encode(tokenizer, &ours, root, NULL, tokens, count, error);
    json_decref(root);
    return status;
}
