// Lets the Python tests put thousands of questions to one tokenizer.
//
//   text_driver TOKENIZER_JSON TOKENIZER_CONFIG_JSON [through-gguf] < requests > answers
//
// Both are JSON arrays. Bytes travel as arrays of numbers, since they need not be UTF-8.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/random.h"
#include "os/mapping.h"
#include "text/chat/chat.h"
#include "text/chat/templates.h"
#include "text/grammar/grammar.h"
#include "text/jinja/jinja.h"
#include "text/span.h"
#include "text/tokenizer/blob.h"
#include "text/tools/calls.h"

static tritium_error error;

static void require(tritium_status status) {
    if (status == TRITIUM_OK) return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static json_t *refusal(void) {
    return json_pack("{ss}", "error", error.message);
}

static json_t *bytes_to_json(const char *bytes, size_t size) {
    json_t *list = json_array();
    for (size_t i = 0; i < size; i++) json_array_append_new(list, json_integer((uint8_t)bytes[i]));
    return list;
}

static tri_buffer bytes_from_json(const json_t *list) {
    tri_buffer bytes = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        tri_buffer_append(&bytes, &(char){(char)json_integer_value(json_array_get(list, i))}, 1);
    return bytes;
}

// Takes the tokens.
static json_t *describe_tokens(const tritium_tokenizer *tokenizer, tritium_token *tokens,
                               size_t count) {
    json_t *ids = json_array();
    for (size_t i = 0; i < count; i++) json_array_append_new(ids, json_integer(tokens[i]));
    char *text;
    size_t size;
    require(tritium_detokenize(tokenizer, tokens, count, TRITIUM_SPECIAL, &text, &size, &error));
    json_t *answer = json_pack("{soso}", "ids", ids, "decoded", bytes_to_json(text, size));
    tritium_free(text);
    tritium_free(tokens);
    return answer;
}

// {"encode": bytes, "flags": n}
static json_t *encode(const tritium_tokenizer *tokenizer, const json_t *request) {
    tri_buffer text = bytes_from_json(json_object_get(request, "encode"));
    const unsigned flags = (unsigned)json_integer_value(json_object_get(request, "flags"));
    tritium_token *tokens;
    size_t count;
    const tritium_status status =
        tritium_tokenize(tokenizer, text.data, text.size, flags, &tokens, &count, &error);
    tri_buffer_free(&text);
    return status == TRITIUM_OK ? describe_tokens(tokenizer, tokens, count) : refusal();
}

// {"chat": [{"role", "content"}], "template": name or null}
static json_t *chat(const tritium_tokenizer *tokenizer, const json_t *request) {
    const json_t *list = json_object_get(request, "chat");
    const char *name = json_string_value(json_object_get(request, "template"));
    tritium_message *messages = tri_alloc(json_array_size(list), sizeof *messages);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *message = json_array_get(list, i);
        const json_t *content = json_object_get(message, "content");
        messages[i] = (tritium_message){json_string_value(json_object_get(message, "role")),
                                        json_string_value(content), json_string_length(content)};
    }
    tritium_token *tokens;
    size_t count;
    const tritium_status status = tritium_tokenize_chat(
        tokenizer, name, messages, json_array_size(list), &tokens, &count, &error);
    free(messages);
    return status == TRITIUM_OK ? describe_tokens(tokenizer, tokens, count) : refusal();
}

// {"jinja": source, "variables": object}: the output, and the part of it that is marked.
static json_t *jinja(const tritium_tokenizer *tokenizer, const json_t *request) {
    (void)tokenizer;
    const tri_jinja_input input = {.source = tri_json_span(json_object_get(request, "jinja")),
                                   .variables = json_object_get(request, "variables")};
    tri_buffer text = {0}, marks = {0}, marked = {0};
    const tritium_status status = tri_jinja_render(&input, &text, &marks, &error);
    for (size_t i = 0; i < marks.size; i++)
        if (marks.data[i]) tri_buffer_append(&marked, &text.data[i], 1);
    json_t *answer = status == TRITIUM_OK
                         ? json_pack("{ss%ss%}", "text", tri_buffer_span(&text).data, text.size,
                                     "marked", tri_buffer_span(&marked).data, marked.size)
                         : refusal();
    tri_buffer_free(&text);
    tri_buffer_free(&marks);
    tri_buffer_free(&marked);
    return answer;
}

// {"request": object, "source": Jinja text or null}: the ids, the text, and the end of a turn.
static json_t *chat_request(const tritium_tokenizer *tokenizer, const json_t *request) {
    const tritium_chat_options options = {
        sizeof options, .template_source = json_string_value(json_object_get(request, "source"))};
    tri_buffer text = {0};
    tritium_token *tokens, end;
    size_t count;
    tri_span source;
    if (tri_chat_encode(tokenizer, &options, json_object_get(request, "request"), &text, &tokens,
                        &count, &error) != TRITIUM_OK)
        return refusal();
    require(tri_chat_template_source(tokenizer, &options, &source, &error));
    require(tri_chat_end_of_turn(tokenizer, source, &end, &error));
    json_t *answer = describe_tokens(tokenizer, tokens, count);
    json_object_set_new(answer, "text", json_stringn(text.data, text.size));
    json_object_set_new(answer, "end_of_turn", json_integer(end));
    tri_buffer_free(&text);
    return answer;
}

// {"prompt": JSON text, "source": Jinja text}: the number of tokens in the prompt for a request
// with tools, by the public function that the Python binding calls.
static json_t *count_prompt(const tritium_tokenizer *tokenizer, const json_t *request) {
    const tritium_chat_options options = {
        sizeof options, .template_source = json_string_value(json_object_get(request, "source")),
        .offer_tools = true, .openai_messages = true};
    const tri_span text = tri_json_span(json_object_get(request, "prompt"));
    tritium_token *tokens;
    size_t count;
    if (tritium_tokenize_chat_json(tokenizer, text.data, text.size, &options, &tokens, &count,
                                   &error) != TRITIUM_OK)
        return refusal();
    tritium_free(tokens);
    return json_pack("{sI}", "tokens", (json_int_t)count);
}

// {"templates": true}: the Jinja text of each known template, by name.
static json_t *templates(const tritium_tokenizer *tokenizer, const json_t *request) {
    (void)tokenizer, (void)request;
    json_t *answer = json_object();
    for (size_t i = 0; tri_template_at(i); i++)
        json_object_set_new(answer, tri_template_at(i)->name,
                            json_string(tri_template_at(i)->jinja));
    return answer;
}

// ---- Grammars ----

static tritium_status make_grammar(const tritium_tokenizer *tokenizer, const json_t *request,
                                   tri_grammar **grammar) {
    const tri_span schema = tri_json_span(json_object_get(request, "schema"));
    const bool lenient = json_is_true(json_object_get(request, "lenient"));
    return tri_grammar_create(schema.data, schema.size, lenient, tokenizer, grammar, &error);
}

// {"schema": text, "read": bytes}: how many of the bytes are allowed, and whether it may end there.
static json_t *read_document(const tritium_tokenizer *tokenizer, const json_t *request) {
    tri_grammar *grammar;
    if (make_grammar(tokenizer, request, &grammar) != TRITIUM_OK) return refusal();
    tri_buffer text = bytes_from_json(json_object_get(request, "read"));
    size_t allowed = 0;
    for (; allowed < text.size; allowed++) {
        const tritium_token token = tokenizer->header->byte_tokens[(uint8_t)text.data[allowed]];
        if (tri_grammar_advance(grammar, token, &error) != TRITIUM_OK) break;
    }
    json_t *answer =
        json_pack("{sIsbss?}", "allowed", (json_int_t)allowed, "may_end",
                  tri_grammar_may_end(grammar), "unenforced", tri_grammar_unenforced(grammar));
    tri_buffer_free(&text);
    tri_grammar_destroy(grammar);
    return answer;
}

// Draws a few bytes, then takes some allowed token that begins with the first byte that has one.
// Closing marks are favoured, the more so as the text grows, so that replies end.
static tritium_token draw_token(const tritium_tokenizer *tokenizer, const uint64_t *mask,
                                size_t length, uint64_t *seed) {
    uint64_t chances[256];
    for (size_t byte = 0; byte < 256; byte++) chances[byte] = tri_random_next(seed) >> 32;
    if (tri_random_next(seed) % 400 < 40 + length)
        for (const char *mark = "\"]},@"; *mark; mark++) chances[(uint8_t)*mark] += 1ULL << 32;
    tritium_token best = TRI_NO_TOKEN;
    uint64_t best_chance = 0;
    for (size_t word = 0; word < tri_ceil_div(tri_tokenizer_size(tokenizer), 64); word++) {
        for (uint64_t bits = mask[word]; bits; bits &= bits - 1) {
            const size_t token = 64 * word + (size_t)__builtin_ctzll(bits);
            const uint64_t chance = chances[(uint8_t)tri_stored_text(tokenizer, token).data[0]]
                                        << 24 |
                                    tri_random_next(seed) >> 40;
            if (chance < best_chance) continue;
            best = (tritium_token)token;
            best_chance = chance;
        }
    }
    return best;
}

// {"schema": text, "sample": seed}: a random reply, cut off if it runs on. A dead end stops the
// driver.
static json_t *sample(const tritium_tokenizer *tokenizer, const json_t *request) {
    enum { LONGEST = 20000 };
    tri_grammar *grammar;
    if (make_grammar(tokenizer, request, &grammar) != TRITIUM_OK) return refusal();
    uint64_t seed = (uint64_t)json_integer_value(json_object_get(request, "sample"));
    const size_t size = tri_tokenizer_size(tokenizer);
    uint64_t *mask = tri_alloc(tri_ceil_div(size, 64), sizeof *mask);
    tri_buffer text = {0};
    while (!tri_grammar_is_complete(grammar) && text.size < LONGEST &&
           !(tri_grammar_may_end(grammar) && tri_random_next(&seed) % 4 == 0)) {
        require(tri_grammar_mask(grammar, mask, size, &error));
        const tritium_token token = draw_token(tokenizer, mask, text.size, &seed);
        require(tri_grammar_advance(grammar, token, &error));
        const tri_span piece = tri_token_text(tokenizer, token);
        tri_buffer_append(&text, piece.data, piece.size);
    }
    json_t *answer =
        json_pack("{sosbss?}", "text", bytes_to_json(text.data, text.size), "may_end",
                  tri_grammar_may_end(grammar), "unenforced", tri_grammar_unenforced(grammar));
    tri_buffer_free(&text);
    free(mask);
    tri_grammar_destroy(grammar);
    return answer;
}

// {"schema": text, "time": text}: the CPU seconds to compile, then for the mask before each token.
static json_t *time_masks(const tritium_tokenizer *tokenizer, const json_t *request) {
    const tri_span text = tri_json_span(json_object_get(request, "time"));
    tritium_token *tokens;
    size_t count;
    require(tritium_tokenize(tokenizer, text.data, text.size, 0, &tokens, &count, &error));
    const size_t size = tri_tokenizer_size(tokenizer);
    uint64_t *mask = tri_alloc(tri_ceil_div(size, 64), sizeof *mask);
    json_t *seconds = json_array();
    tri_grammar *grammar;
    for (size_t i = 0; i <= count; i++) {
        const clock_t start = clock();
        require(i ? tri_grammar_mask(grammar, mask, size, &error)
                  : make_grammar(tokenizer, request, &grammar));
        if (i) require(tri_grammar_advance(grammar, tokens[i - 1], &error));
        json_array_append_new(seconds, json_real((double)(clock() - start) / CLOCKS_PER_SEC));
    }
    tri_grammar_destroy(grammar);
    free(mask);
    tritium_free(tokens);
    return seconds;
}

// {"answer": text, "tools": array, "form": a tri_call_form}: reads an answer as a generation does,
// with a mask before each byte's token. Gives the bytes that are allowed, and the calls completed
// in them.
static json_t *read_answer(const tritium_tokenizer *tokenizer, const json_t *request) {
    const tri_call_form form = (tri_call_form)json_integer_value(json_object_get(request, "form"));
    tri_tool_set set;
    tri_calls *calls;
    if (tri_tool_set_read(&set, request, &error) != TRITIUM_OK ||
        tri_calls_create(&set, form, NULL, false, tokenizer, &calls, &error) != TRITIUM_OK)
        return refusal();
    const tri_span text = tri_json_span(json_object_get(request, "answer"));
    const size_t size = tri_tokenizer_size(tokenizer);
    uint64_t *mask = tri_alloc(tri_ceil_div(size, 64), sizeof *mask);
    tritium_status status = TRITIUM_OK;
    size_t allowed = 0;
    for (; status == TRITIUM_OK && allowed < text.size; allowed++) {
        const tritium_token token = tokenizer->header->byte_tokens[(uint8_t)text.data[allowed]];
        status = tri_calls_mask(calls, mask, size, &error);
        if (status != TRITIUM_OK || !(mask[token / 64] >> token % 64 & 1)) break;
        status = tri_calls_read(calls, tri_token_text(tokenizer, token), false,
                                &(tri_call_delta){0}, &error);
    }
    json_t *answer = status != TRITIUM_OK
                         ? refusal()
                         : json_pack("{sIsIsb}", "allowed", (json_int_t)allowed, "completed",
                                     (json_int_t)tri_calls_completed(calls), "may_end",
                                     tri_calls_may_end(calls));
    free(mask);
    tri_calls_destroy(calls);
    return answer;
}

// ---- The program ----

static const struct {
    const char *key;
    json_t *(*answer)(const tritium_tokenizer *tokenizer, const json_t *request);
} QUESTIONS[] = {{"encode", encode},        {"chat", chat},
                 {"templates", templates},  {"jinja", jinja},
                 {"request", chat_request}, {"read", read_document},
                 {"sample", sample},        {"time", time_masks},
                 {"prompt", count_prompt},  {"answer", read_answer}};

static tritium_tokenizer *open_tokenizer(const char *json_path, const char *config_path) {
    tri_mapping json, config;
    require(tri_mapping_open(json_path, &json, &error));
    require(tri_mapping_open(config_path, &config, &error));
    const tri_tokenizer_files files = {.tokenizer_json = {(const char *)json.data, json.size},
                                       .config_json = {(const char *)config.data, config.size},
                                       .bos = TRI_NO_TOKEN,
                                       .eos = TRI_NO_TOKEN};
    tri_buffer blob = {0};
    tritium_tokenizer *tokenizer;
    require(tri_tokenizer_compile_json(&files, &blob, &error));
    require(tri_tokenizer_adopt(&blob, &tokenizer, &error));
    tri_mapping_close(&json);
    tri_mapping_close(&config);
    return tokenizer;
}

static tritium_tokenizer *through_gguf(tritium_tokenizer *tokenizer) {
    tri_vocabulary *vocabulary;
    tri_buffer blob = {0};
    require(tri_tokenizer_describe(tokenizer, &vocabulary, &error));
    require(tri_tokenizer_compile(vocabulary, &blob, &error));
    free(vocabulary);
    tritium_tokenizer_close(tokenizer);
    require(tri_tokenizer_adopt(&blob, &tokenizer, &error));
    return tokenizer;
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    tritium_tokenizer *tokenizer = open_tokenizer(argv[1], argv[2]);
    if (argc > 3) tokenizer = through_gguf(tokenizer);
    json_t *requests = json_loadf(stdin, JSON_ALLOW_NUL, NULL), *answers = json_array();
    for (size_t i = 0; i < json_array_size(requests); i++) {
        const json_t *request = json_array_get(requests, i);
        for (size_t j = 0; j < TRI_COUNT(QUESTIONS); j++)
            if (json_object_get(request, QUESTIONS[j].key))
                json_array_append_new(answers, QUESTIONS[j].answer(tokenizer, request));
    }
    const int failed = json_dumpf(answers, stdout, JSON_COMPACT);
    json_decref(requests);
    json_decref(answers);
    tritium_tokenizer_close(tokenizer);
    return failed ? 1 : 0;
}
