#include "cli/frame/prompt.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/frame/input.h"
#include "cli/frame/parse.h"
#include "os/terminal.h"
#include "text/chat/conversation.h"

#define FIELD(name) offsetof(cli_prompt_flags, name)
#define ID_SEPARATORS " ,\t\r\n"

const cli_option cli_prompt_options[] = {
    {"prompt", 'p', CLI_TEXT, FIELD(text), "TEXT",
     .help = "the text (default: all of standard input)", .exclusive = true},
    {"file", 'f', CLI_PATHS, FIELD(files), "FILE",
     .help = "a file that holds the text; several are joined by blank lines", .exclusive = true},
    {"ids", 0, CLI_TEXT, FIELD(ids), "\"1 2 3\"", .help = "token ids, taken as they are",
     .exclusive = true},
    {"escape", 'e', CLI_FLAG, FIELD(escape),
     .help = "in -p, read \\n, \\r, \\t, \\\\ and escaped quotes as C does"},
    {"no-bos", 0, CLI_FLAG, FIELD(no_bos), .help = "do not put BOS before the text"},
    {"special", 0, CLI_FLAG, FIELD(special),
     .help = "read special tokens' names as those tokens, not as plain text"},
    {0}};

bool cli_prompt_is_given(const cli_prompt_flags *flags) {
    return flags->text || flags->ids || flags->files.count || flags->question.count;
}

const char *cli_prompt_misuse(const cli_prompt_flags *flags) {
    if (flags->ids && flags->ids[strspn(flags->ids, "0123456789" ID_SEPARATORS)] != '\0')
        return "--ids takes token ids: whole numbers from 0 up, separated by spaces";
    if (flags->question.count && (flags->text || flags->ids))
        return "give a QUESTION or -p or --ids, not both; a text of several words needs quotes";
    if (flags->escape && !flags->text) return "--escape is for the text of -p";
    if (!cli_prompt_is_given(flags) && tri_is_terminal(stdin))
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

static tritium_status join_file(const char *path, read_fn *read, tri_buffer *text,
                                tritium_error *error) {
    char *part;
    size_t length;
    TRI_TRY(read(path, &part, &length, error));
    cli_join_text(text, part, length);
    free(part);
    return TRITIUM_OK;
}

// The question comes last, so that prompts about one document share their beginning.
static tritium_status join_question(const cli_texts *words, tri_buffer *text,
                                    tritium_error *error) {
    if (!tri_is_terminal(stdin) && !feof(stdin)) {
        char *piped;
        size_t length;
        TRI_TRY(cli_read_piped_text(&piped, &length, error));
        cli_join_text(text, piped, length);
        free(piped);
    }
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->values[i];
        cli_note_invalid_text("the question", word, strlen(word));
        if (i == 0)
            cli_join_text(text, word, strlen(word));
        else
            tri_buffer_printf(text, " %s", word);
    }
    return TRITIUM_OK;
}

// Any other backslash stays, as in llama.cpp.
static void append_unescaped(tri_buffer *text, const char *typed) {
    static const char NAMES[] = "nrt\\'\"", MEANINGS[] = "\n\r\t\\'\"";
    for (; *typed; typed++) {
        const char *name = typed[0] == '\\' && typed[1] ? strchr(NAMES, typed[1]) : NULL;
        tri_buffer_append(text, name ? &MEANINGS[name - NAMES] : typed, 1);
        if (name) typed++;
    }
}

static tritium_status gather(const cli_prompt_flags *flags, read_fn *read, tri_buffer *text,
                             tritium_error *error) {
    tri_buffer_append_string(text, flags->text && !flags->escape ? flags->text : "");
    if (flags->text && flags->escape) append_unescaped(text, flags->text);
    if (!cli_prompt_is_given(flags)) TRI_TRY(join_file("-", read, text, error));
    for (size_t i = 0; i < flags->files.count; i++)
        TRI_TRY(join_file(flags->files.values[i], read, text, error));
    if (flags->question.count) TRI_TRY(join_question(&flags->question, text, error));
    return text->failed ? TRI_NO_MEMORY(error, "the prompt") : TRITIUM_OK;
}

static tritium_status encode(const cli_prompt_flags *flags, const tritium_tokenizer *tokenizer,
                             const cli_prompt_chat *chat, read_fn *read, cli_prompt *prompt,
                             tritium_error *error) {
    tri_buffer text = {0};
    tritium_status status = gather(flags, read, &text, error);
    if (status == TRITIUM_OK && chat) {
        status = encode_chat(tokenizer, chat, (tri_span){text.data, text.size}, prompt, error);
    } else if (status == TRITIUM_OK) {
        const unsigned how =
            (flags->no_bos ? 0U : TRITIUM_ADD_BOS) | (flags->special ? TRITIUM_SPECIAL : 0U);
        status = tritium_tokenize(tokenizer, text.data, text.size, how, &prompt->tokens,
                                  &prompt->count, error);
    }
    tri_buffer_free(&text);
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
    return tritium_model_check_tokens(session->model, prompt->tokens, prompt->count, error);
}
