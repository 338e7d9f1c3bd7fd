#include "cli/frame/prompt.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/frame/input.h"
#include "cli/frame/parse.h"
#include "model/model.h"
#include "os/terminal.h"
#include "text/chat/conversation.h"

#define FIELD(name) offsetof(cli_prompt_flags, name)
#define ID_SEPARATORS " ,\t\r\n"

const cli_option cli_prompt_options[] = {
    {"prompt", 'p', CLI_TEXT, FIELD(text), "TEXT",
     .help = "the text (default: all of standard input)", .exclusive = true},
    {"file", 'f', CLI_PATH, FIELD(file), "FILE", .help = "a file that holds the text",
     .exclusive = true},
    {"ids", 0, CLI_TEXT, FIELD(ids), "\"1 2 3\"", .help = "token ids, taken as they are",
     .exclusive = true},
    {"no-bos", 0, CLI_FLAG, FIELD(no_bos), .help = "do not put BOS before the text"},
    {"special", 0, CLI_FLAG, FIELD(special),
     .help = "read special tokens' names as those tokens, not as plain text"},
    {0}};

const char *cli_prompt_misuse(const cli_prompt_flags *flags) {
    if (flags->ids && flags->ids[strspn(flags->ids, "0123456789" ID_SEPARATORS)] != '\0')
        return "--ids takes token ids: whole numbers from 0 up, separated by spaces";
    if (!flags->text && !flags->file && !flags->ids && tri_is_terminal(stdin))
        return "there is no prompt; give -p TEXT or -f FILE, or pipe a text in";
    return NULL;
}

static tritium_status parse_ids(const char *text, cli_prompt *prompt, tritium_error *error) {
    prompt->tokens = tri_alloc(strlen(text) / 2 + 1, sizeof *prompt->tokens);
    if (!prompt->tokens) return TRI_NO_MEMORY(error, "the token ids");
    for (text += strspn(text, ID_SEPARATORS); *text; text += strspn(text, ID_SEPARATORS)) {
        const size_t length = strcspn(text, ID_SEPARATORS);
        uint64_t id;
        if (!cli_parse_digits(text, length, &id) || id > INT32_MAX)
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "token id %.*s is outside the vocabulary",
                            (int)tri_min(length, 40), text);
        prompt->tokens[prompt->count++] = (tritium_token)id;
        text += length;
    }
    return TRITIUM_OK;
}

static tritium_status add_message(tri_conversation *conversation, const char *role, tri_span text,
                                  tritium_error *error) {
    tri_buffer content = {0};
    tri_buffer_append(&content, text.data, text.size);
    return tri_conversation_add(conversation, role, &content, error);
}

static tritium_status encode_chat(const tritium_tokenizer *tokenizer, const cli_prompt_chat *chat,
                                  tri_span text, cli_prompt *prompt, tritium_error *error) {
    const char *system = chat->flags->system;
    tri_conversation conversation = {0};
    tritium_status status =
        cli_think(&conversation, chat->flags->think, tokenizer, chat->template, error);
    if (status == TRITIUM_OK && system)
        status = add_message(&conversation, "system", tri_span_of(system), error);
    if (status == TRITIUM_OK) status = add_message(&conversation, "user", text, error);
    if (status == TRITIUM_OK)
        status = tri_conversation_encode(&conversation, tokenizer, chat->template, &prompt->tokens,
                                         &prompt->count, error);
    tri_conversation_free(&conversation);
    return status;
}

typedef tritium_status read_fn(const char *path, char **text, size_t *length, tritium_error *error);

static tritium_status encode(const cli_prompt_flags *flags, const tritium_tokenizer *tokenizer,
                             const cli_prompt_chat *chat, read_fn *read, cli_prompt *prompt,
                             tritium_error *error) {
    char *loaded = NULL;
    size_t length = flags->text ? strlen(flags->text) : 0;
    if (!flags->text) TRI_TRY(read(flags->file ? flags->file : "-", &loaded, &length, error));
    const char *text = flags->text ? flags->text : loaded;

    tritium_status status;
    if (chat) {
        status = encode_chat(tokenizer, chat, (tri_span){text, length}, prompt, error);
    } else {
        const unsigned how =
            (flags->no_bos ? 0U : TRITIUM_ADD_BOS) | (flags->special ? TRITIUM_SPECIAL : 0U);
        status =
            tritium_tokenize(tokenizer, text, length, how, &prompt->tokens, &prompt->count, error);
    }
    free(loaded);
    return status;
}

tritium_status cli_prompt_read_exactly(const cli_prompt_flags *flags,
                                       const tritium_tokenizer *tokenizer, cli_prompt *prompt,
                                       tritium_error *error) {
    *prompt = (cli_prompt){0};
    if (flags->ids) return parse_ids(flags->ids, prompt, error);
    return encode(flags, tokenizer, NULL, cli_read_bytes, prompt, error);
}

tritium_status cli_prompt_read(const cli_prompt_flags *flags, const cli_session *session,
                               const cli_prompt_chat *chat, cli_prompt *prompt,
                               tritium_error *error) {
    *prompt = (cli_prompt){0};
    if (flags->ids) {
        TRI_TRY(parse_ids(flags->ids, prompt, error));
    } else {
        TRI_TRY(cli_require_tokenizer(session, error));
        if (flags->text) cli_note_invalid_text("the prompt", flags->text, strlen(flags->text));
        TRI_TRY(encode(flags, session->tokenizer, chat, cli_read_text, prompt, error));
    }
    if (prompt->count == 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "the prompt is empty; a model needs at least one token");
    return tri_vocabulary_check(session->model, prompt->tokens, prompt->count, error);
}
