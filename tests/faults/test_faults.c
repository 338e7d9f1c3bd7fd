// Every allocation, thread and mapping that the library asks for is refused in turn.
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "faults/sweep.h"
#include "model/engine.h"
#include "oracle/compare.h"
#include "os/file.h"
#include "os/mapping.h"
#include "text/grammar/grammar.h"
#include "text/tokenizer/tokenizer.h"

#define BYTE_LEVEL TEST_DATA "/shapes/bitnet-odd"
#define SENTENCEPIECE TEST_DATA "/shapes/1bitllm"
#define WHOLE_TILES TEST_DATA "/shapes/llama3" // its widths suit GGUF and W2A8
#define EMBEDDER TEST_DATA "/embedder"
#define UNPACKED TEST_DATA "/grouped/unpacked"
#define SPLIT TEST_DATA "/grouped/split" // rotated, in every type with group scales

static char folder[] = "/tmp/tritium-faults-XXXXXX";
static tritium_model *model;

typedef struct path {
    char text[sizeof folder + 32];
} path;

static path in_folder(const char *name) {
    path p;
    snprintf(p.text, sizeof p.text, "%s/%s", folder, name);
    return p;
}

static void make_file(const char *source, const char *format) {
    const tritium_convert_options options = {.size = sizeof options, .format = format};
    assert_ok(tritium_convert(source, in_folder(format).text, &options, &test_error));
}

static int make_files(void **state) {
    (void)state;
    assert_non_null(mkdtemp(folder));
    make_file(WHOLE_TILES, "trit");
    make_file(WHOLE_TILES, "gguf");
    make_file(WHOLE_TILES, "w2a8");
    assert_ok(tritium_model_open(in_folder("trit").text, NULL, &model, &test_error));
    return 0;
}

static int remove_files(void **state) {
    (void)state;
    tritium_model_close(model);
    return tri_file_remove(folder, NULL) == TRITIUM_OK ? 0 : 1;
}

// ---- The sweep can fail ----

typedef enum flaw { NO_FLAW, LEAKS_BLOCK, LEAKS_DESCRIPTOR, CARRIES_ON, BLAMES_THE_FILE } flaw;

static void *leaked;

// The second request is Jansson's own.
static tritium_status flawed_job(const void *context, uint64_t *digest, tritium_error *error) {
    const flaw how = *(const flaw *)context;
    leaked = malloc(1);
    if (!leaked) return TRI_NO_MEMORY(error, "a byte");
    json_t *number = json_integer(7);
    *digest = (uint64_t)json_integer_value(number);
    json_decref(number);
    if (number || how != LEAKS_BLOCK) free(leaked);
    if (number || how == CARRIES_ON) return TRITIUM_OK;
    if (how == LEAKS_DESCRIPTOR) open(folder, O_RDONLY);
    if (how == BLAMES_THE_FILE) return TRI_FAIL(error, TRITIUM_BAD_FILE, "it is corrupt");
    return TRI_NO_MEMORY(error, "a number");
}

static void assert_found(flaw how, const char *phrase) {
    const char *report = sweep("a flawed job", flawed_job, &how);
    if (!report || !strstr(report, phrase)) fail_msg("\"%s\" was not reported", phrase);
}

static void the_sweep_finds_seeded_flaws(void **state) {
    (void)state;
    assert_survives("a sound job", flawed_job, &(flaw){NO_FLAW});
    assert_found(LEAKS_BLOCK, "a leak, refusing request 2:");
    free(leaked);
    assert_found(LEAKS_DESCRIPTOR, "a leak, refusing request 2:");
    assert_found(CARRIES_ON, "another result, refusing request 2:");
    assert_found(BLAMES_THE_FILE, "the wrong cause, refusing request 2:");
}

// ---- Text ----

static tritium_status parse_json(const void *text, uint64_t *digest, tritium_error *error) {
    json_t *root;
    TRI_TRY(tri_json_parse(text, strlen(text), "the text", &root, error));
    const json_t *value = json_array_get(root, 0);
    const double number = json_number_value(value);
    digest_add(digest, &number, sizeof number);
    digest_add(digest, json_string_value(value), json_string_length(value));
    json_decref(root);
    return TRITIUM_OK;
}

// Jansson's buffer for a token grows at 16, 32 and 64 bytes: inside these, and at their very ends.
static void json_tokens_at_the_edges_of_a_buffer(void **state) {
    (void)state;
    assert_survives("a JSON number", parse_json, "[0.1234567890123]");
    assert_survives("a JSON string", parse_json, "[\"fourteen bytes\"]");
    assert_survives("JSON escapes", parse_json,
                    "[\"\\\"quoted\\\", \\u00e9, and then long enough for the buffer to grow a "
                    "third time\\\\\"]");
}

static const char TEXT[] =
    "It's the sum of 12345 rows,\n\n  d\xC3\xA9j\xC3\xA0 \xFF <|eot_id|></s>";

static tritium_status round_trip(const tritium_tokenizer *tokenizer, uint64_t *digest,
                                 tritium_error *error) {
    tritium_token *tokens;
    size_t count, length;
    char *text;
    TRI_TRY(tritium_tokenize(tokenizer, TEXT, strlen(TEXT), TRITIUM_ADD_BOS | TRITIUM_SPECIAL,
                             &tokens, &count, error));
    digest_add(digest, tokens, count * sizeof *tokens);
    const tritium_status status =
        tritium_detokenize(tokenizer, tokens, count, TRITIUM_SPECIAL, &text, &length, error);
    tritium_free(tokens);
    TRI_TRY(status);
    digest_add(digest, text, length);
    tritium_free(text);
    return TRITIUM_OK;
}

static tritium_status use_tokenizer(const void *file, uint64_t *digest, tritium_error *error) {
    tritium_tokenizer *tokenizer;
    TRI_TRY(tritium_tokenizer_open(file, &tokenizer, error));
    const tritium_status status = round_trip(tokenizer, digest, error);
    tritium_tokenizer_close(tokenizer);
    return status;
}

static tritium_status use_files(const void *files, uint64_t *digest, tritium_error *error) {
    tri_buffer blob = {0};
    tritium_tokenizer *tokenizer = NULL;
    tritium_token *tokens = NULL;
    size_t count = 0;
    static const char MARKS[] = "a\xCC\x81\xCC\xA3<pad><new>aa";
    tritium_status status = tri_tokenizer_compile_json(files, &blob, error);
    if (status == TRITIUM_OK) digest_add(digest, blob.data, blob.size);
    if (status == TRITIUM_OK) status = tri_tokenizer_adopt(&blob, &tokenizer, error);
    if (status == TRITIUM_OK)
        status = tritium_tokenize(tokenizer, MARKS, strlen(MARKS), TRITIUM_SPECIAL, &tokens, &count,
                                  error);
    if (status == TRITIUM_OK) digest_add(digest, tokens, count * sizeof *tokens);
    tritium_free(tokens);
    tritium_tokenizer_close(tokenizer);
    tri_buffer_free(&blob);
    return status;
}

static void tokenizers_from_several_files(void **state) {
    (void)state;
    tri_tokenizer_files files = {
        // The bytes of U+1EA1 and U+0301.
        .vocab_json = tri_span_of("{\"a\": 0, \"aa\": 1, \"\\u00E1\": 2, \"\\u00BA\": 3, "
                                  "\"\\u00A1\": 4, \"\\u00CC\": 5, \"\\u0123\": 6}"),
        .merges_txt = tri_span_of("a a\n"),
        .config_json = tri_span_of("{\"tokenizer_class\": \"Qwen2Tokenizer\", \"chat_template\": "
                                   "{\"default\": \"a\", \"tool_use\": \"b\"}}"),
        .added_tokens = tri_span_of("{\"<new>\": 7}"),
        .special_tokens_map = tri_span_of("{\"pad_token\": \"<pad>\"}"),
        .bos = TRI_NO_TOKEN,
        .eos = TRI_NO_TOKEN};
    assert_survives("vocab.json, with NFC", use_files, &files);
    // Four pieces, and the model's type.
    files.tokenizer_model = tri_span_of("\n\3\n\1a"
                                        "\n\5\n\3\xE2\x96\x81"
                                        "\n\4\n\2\xCC\x81"
                                        "\n\4\n\2\xCC\xA3"
                                        "\x12\2\x18\2");
    assert_survives("tokenizer.model", use_files, &files);
}

static void tokenizers(void **state) {
    (void)state;
    assert_survives("byte-level tokenizer", use_tokenizer, BYTE_LEVEL "/tokenizer.json");
    assert_survives("SentencePiece tokenizer", use_tokenizer, SENTENCEPIECE "/tokenizer.json");
}

static tritium_status render_request(const void *tokenizer, uint64_t *digest,
                                     tritium_error *error) {
    static const char REQUEST[] =
        "{\"messages\": [{\"role\": \"user\", \"content\": \"Hi\", \"name\": null}], "
        "\"tools\": [{\"name\": \"add\"}], \"chat_template_kwargs\": {\"times\": 9000}}";
    const tritium_chat_options options = {
        sizeof options,
        .template_source =
            "{{ bos_token }}{% macro show(m) %}{{ m.role }}: {{ m.content }}{% endmacro %}"
            "{% for m in messages %}{{ show(m) }}{% endfor %}{{ tools | tojson }}"
            "{{ ('ab' * times) | length }}{{ eos_token }}",
        .strict = true};
    tritium_token *tokens;
    size_t count;
    TRI_TRY(tritium_tokenize_chat_json(tokenizer, REQUEST, sizeof REQUEST - 1, &options, &tokens,
                                       &count, error));
    digest_add(digest, tokens, count * sizeof *tokens);
    tritium_free(tokens);
    return TRITIUM_OK;
}

static void chat_templates(void **state) {
    (void)state;
    tritium_tokenizer *tokenizer;
    assert_int_equal(tritium_tokenizer_open(BYTE_LEVEL "/tokenizer.json", &tokenizer, NULL),
                     TRITIUM_OK);
    assert_survives("chat template", render_request, tokenizer);
    tritium_tokenizer_close(tokenizer);
}

// A tokenizer's first grammar builds its tries.
static tritium_status first_mask(const void *file, uint64_t *digest, tritium_error *error) {
    tritium_tokenizer *tokenizer;
    TRI_TRY(tritium_tokenizer_open(file, &tokenizer, error));
    tri_grammar *grammar;
    uint64_t mask[4] = {0};
    tritium_status status = tri_grammar_create("{}", 2, false, tokenizer, &grammar, error);
    if (status == TRITIUM_OK) status = tri_grammar_mask(grammar, mask, 64 * TRI_COUNT(mask), error);
    digest_add(digest, mask, sizeof mask);
    tri_grammar_destroy(grammar);
    tritium_tokenizer_close(tokenizer);
    return status;
}

static void a_first_grammar(void **state) {
    (void)state;
    assert_survives("first grammar", first_mask, BYTE_LEVEL "/tokenizer.json");
}

// ---- Models and engines ----

static tritium_status encode_chat(const tritium_tokenizer *tokenizer, uint64_t *digest,
                                  tritium_error *error) {
    const tritium_message messages[] = {{"system", "Be brief.", 9}, {"user", TEXT, strlen(TEXT)}};
    tritium_token *tokens;
    size_t count;
    TRI_TRY(tritium_tokenize_chat(tokenizer, NULL, messages, 2, &tokens, &count, error));
    digest_add(digest, tokens, count * sizeof *tokens);
    tritium_free(tokens);
    return TRITIUM_OK;
}

static tritium_status open_model(const void *file, uint64_t *digest, tritium_error *error) {
    tritium_model *opened;
    TRI_TRY(tritium_model_open(file, NULL, &opened, error));
    const tritium_status status = encode_chat(tritium_model_tokenizer(opened), digest, error);
    tritium_model_close(opened);
    return status;
}

static void opening_a_model(void **state) {
    (void)state;
    assert_survives("model and chat", open_model, in_folder("trit").text);
}

// An engine with two sequences, around a job that uses them.
typedef struct rig {
    uint32_t threads;
    tritium_status (*use)(const struct rig *r, uint64_t *digest, tritium_error *error);
    const tritium_generation_options *options;
    tritium_engine *engine;
    tritium_sequence *sequences[2];
} rig;

static tritium_status with_engine(const void *context, uint64_t *digest, tritium_error *error) {
    rig r = *(const rig *)context;
    const tritium_engine_options options = {.size = sizeof options, .threads = r.threads};
    TRI_TRY(tritium_engine_create(model, &options, &r.engine, error));
    tritium_status status = TRITIUM_OK;
    for (size_t i = 0; i < 2 && status == TRITIUM_OK; i++)
        status = tritium_sequence_create(r.engine, &r.sequences[i], error);
    if (status == TRITIUM_OK) status = r.use(&r, digest, error);
    for (size_t i = 0; i < 2; i++) tritium_sequence_destroy(r.sequences[i]);
    tritium_engine_destroy(r.engine);
    return status;
}

// Long enough to need a second page of keys and values, and repetitive enough for drafts.
enum { PROMPT_LENGTH = 130, VOCABULARY = 320 };
static const tritium_token PROMPT[PROMPT_LENGTH] = {317, 51, 71, 68, 51, 71, 68, 51, 71};

static tritium_status read_and_copy(const rig *r, uint64_t *digest, tritium_error *error) {
    float logits[VOCABULARY];
    TRI_TRY(tritium_sequence_append(r->sequences[0], PROMPT, PROMPT_LENGTH, NULL, 0, error));
    TRI_TRY(tritium_sequence_copy(r->sequences[1], r->sequences[0], PROMPT_LENGTH, error));
    TRI_TRY(tritium_sequence_append(r->sequences[1], PROMPT, 1, logits, 1, error));
    digest_add(digest, logits, sizeof logits);
    return TRITIUM_OK;
}

static tritium_status compare_with_oracle(const rig *r, uint64_t *digest, tritium_error *error) {
    tri_comparison comparison;
    TRI_TRY(tri_oracle_compare(r->engine, PROMPT, 2, &comparison, error));
    *digest = comparison.equal;
    return TRITIUM_OK;
}

static void engines_and_their_threads(void **state) {
    (void)state;
    assert_survives("engine of 4 threads", with_engine, &(rig){.threads = 4, .use = read_and_copy});
    assert_survives("oracle", with_engine, &(rig){.threads = 1, .use = compare_with_oracle});
}

// ---- Generation ----

static tritium_status reply_to(const rig *r, const tritium_token *prompt, size_t count,
                               uint64_t *digest, tritium_error *error) {
    tritium_generation *generation;
    TRI_TRY(
        tritium_generation_start(r->sequences[0], prompt, count, r->options, &generation, error));
    const tritium_piece *piece;
    tritium_status status;
    while ((status = tritium_generation_next(generation, &piece, error)) == TRITIUM_OK && piece) {
        digest_add(digest, &piece->token, sizeof piece->token);
        digest_add(digest, piece->text, piece->text_length);
        digest_add(digest, piece->arguments, piece->arguments_length);
        digest_add(digest, piece->top, piece->top_count * sizeof *piece->top);
    }
    tritium_generation_destroy(generation);
    return status;
}

static tritium_status generate(const rig *r, uint64_t *digest, tritium_error *error) {
    return reply_to(r, PROMPT, 9, digest, error);
}

static tritium_generation_options reply_of(uint32_t tokens) {
    tritium_generation_options options = TRITIUM_INIT(tritium_generation_options);
    tritium_generation_defaults(model, &options);
    options.max_tokens = tokens;
    return options;
}

static void assert_reply_survives(const char *name, const tritium_generation_options *options) {
    assert_survives(name, with_engine, &(rig){.threads = 1, .use = generate, .options = options});
}

static void generation_with_every_option(void **state) {
    (void)state;
    tritium_generation_options options = reply_of(12);
    options.logit_bias = &(tritium_token_value){68, 3};
    options.logit_bias_count = 1;
    options.repeat_penalty = 1.1F;
    options.frequency_penalty = 0.1F;
    options.top_p = 0.9F;
    options.stop = (const char *const[]){"never said", "nor this"};
    options.stop_count = 2;
    options.draft = 4;
    assert_reply_survives("sampling", &options);
    options.logprobs = options.prompt_logprobs = true;
    options.top_logprobs = 3;
    assert_reply_survives("scoring", &options);
}

static void generation_with_a_schema(void **state) {
    (void)state;
    tritium_generation_options options = reply_of(30);
    options.json_schema =
        "{\"type\": \"object\", \"required\": [\"a\", \"b\", \"c\"], \"properties\": {"
        "\"a\": {\"enum\": [\"yes\", 1.5, null]}, "
        "\"b\": {\"type\": \"array\", \"maxItems\": 2, \"items\": {\"$ref\": \"#/$defs/n\"}}, "
        "\"c\": {\"anyOf\": [{\"type\": \"string\", \"maxLength\": 3}, {\"type\": \"object\"}]}}, "
        "\"$defs\": {\"n\": {\"type\": \"integer\", \"minimum\": 3, \"maximum\": 40}}}";
    assert_reply_survives("schema", &options);
    options.json_schema = "{\"type\": \"array\", \"minItems\": 3, \"prefixItems\": ["
                          "{\"type\": \"string\", \"pattern\": \"^[a-c]{2}(x|y+)$\"}, "
                          "{\"type\": \"string\", \"format\": \"date\"}, "
                          "{\"type\": \"number\", \"minimum\": 0.5}]}";
    assert_reply_survives("schema with patterns", &options);
    options.json_schema =
        "{\"$id\": \"root\", \"required\": [\"a\", \"b\"], \"properties\": {"
        "\"a\": {\"items\": {\"enum\": [1, 2, 3]}, \"uniqueItems\": true, \"minItems\": 3}, "
        "\"b\": {\"oneOf\": [{\"const\": {\"k\": [1]}}, {\"$ref\": \"root#/$defs/m\"}]}, "
        "\"c\": {\"maximum\": 18446744073709551615}}, \"dependentRequired\": {\"c\": [\"a\"]}, "
        "\"$defs\": {\"m\": {\"patternProperties\": {\"^k\": {\"type\": \"null\"}}, "
        "\"not\": {\"required\": [\"kk\"]}}}}";
    assert_reply_survives("schema with exclusions", &options);
    options.lenient_schema = true;
    options.json_schema = "{\"pattern\": \"a(?=b)\", \"oneOf\": [{}, {}]}";
    assert_reply_survives("lenient schema", &options);
}

// ---- Tools ----

static const char TOOLS[] =
    "{\"tools\": [{\"type\": \"function\", \"function\": {\"name\": \"g\"}},"
    "{\"type\": \"function\", \"function\": {\"name\": \"f\", \"parameters\": {"
    "\"properties\": {\"a\": {}, \"b\": {\"items\": {}, \"contains\": {\"const\": 1}},"
    "\"c\": {\"type\": \"integer\"}}, \"required\": [\"a\", \"c\"]}}}],"
    "\"messages\": [{\"role\": \"user\", \"content\": \"Hi\"},"
    "{\"role\": \"assistant\", \"tool_calls\": ["
    "{\"id\": \"1\", \"function\": {\"name\": \"f\", \"arguments\": \"{\\\"a\\\": 1}\"}},"
    "{\"id\": \"2\", \"function\": {\"name\": \"g\", \"arguments\": \"{\"}}]},"
    "{\"role\": \"tool\", \"tool_call_id\": \"2\", \"content\": \"b\"},"
    "{\"role\": \"tool\", \"tool_call_id\": \"1\", \"content\": \"a\"}]}";

// The model calls a tool after the first prompt, and answers in words after the second.
static tritium_status use_tools(const rig *r, uint64_t *digest, tritium_error *error) {
    const tritium_tokenizer *tokenizer = tritium_model_tokenizer(model);
    tritium_token *tokens;
    size_t count;
    TRI_TRY(tritium_tokenize_chat_json(tokenizer, TOOLS, sizeof TOOLS - 1, r->options->chat,
                                       &tokens, &count, error));
    digest_add(digest, tokens, count * sizeof *tokens);
    tritium_free(tokens);
    static const char *const PROMPTS[] = {"<tool_call>\n\n", "\n\n"};
    for (size_t i = 0; i < 2; i++) {
        TRI_TRY(
            tritium_tokenize(tokenizer, PROMPTS[i], strlen(PROMPTS[i]), 0, &tokens, &count, error));
        const tritium_status status = reply_to(r, tokens, count, digest, error);
        tritium_free(tokens);
        TRI_TRY(status);
    }
    return TRITIUM_OK;
}

static void generation_with_tools(void **state) {
    (void)state;
    tritium_model *usual = model;
    const path file = in_folder("caller");
    assert_ok(tritium_convert(TEST_DATA "/tools/caller.gguf", file.text, NULL, &test_error));
    assert_ok(tritium_model_open(file.text, NULL, &model, &test_error));
    tritium_chat_options chat = {.size = sizeof chat, .offer_tools = true};
    tritium_generation_options options = reply_of(80);
    options.tools = TOOLS;
    options.chat = &chat;
    const rig job = {.threads = 1, .use = use_tools, .options = &options};
    assert_survives("calls in tags", with_engine, &job);
    chat.template_name = "chatml";
    assert_survives("calls in our form", with_engine, &job);
    tritium_model_close(model);
    model = usual;
}

// ---- Conversion ----

typedef struct conversion {
    const char *source, *format;
} conversion;

static tritium_status digest_file(const char *file, uint64_t *digest, tritium_error *error) {
    tri_mapping mapping;
    TRI_TRY(tri_mapping_open(file, &mapping, error));
    digest_add(digest, mapping.data, mapping.size);
    tri_mapping_close(&mapping);
    return TRITIUM_OK;
}

static tritium_status convert(const void *context, uint64_t *digest, tritium_error *error) {
    const conversion *c = context;
    const path out = in_folder("out"), partial = in_folder("out.partial");
    const tritium_convert_options options = {
        .size = sizeof options, .format = c->format, .threads = 2};
    tritium_status status = tritium_convert(c->source, out.text, &options, error);
    if (remove(partial.text) == 0 || (status != TRITIUM_OK && remove(out.text) == 0))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "a file was left behind");
    if (status == TRITIUM_OK) status = digest_file(out.text, digest, error);
    remove(out.text);
    return status;
}

static void conversion_from_hugging_face(void **state) {
    (void)state;
    assert_survives("packed weights", convert, &(conversion){BYTE_LEVEL, "trit"});
    assert_survives("master weights", convert, &(conversion){SENTENCEPIECE, "trit"});
}

static void conversion_between_files(void **state) {
    (void)state;
    assert_survives(".trit to GGUF", convert, &(conversion){in_folder("trit").text, "gguf"});
    assert_survives("GGUF to .trit", convert, &(conversion){in_folder("gguf").text, "trit"});
    assert_survives(".trit to W2A8", convert, &(conversion){in_folder("trit").text, "w2a8"});
    assert_survives("W2A8 to .trit", convert, &(conversion){in_folder("w2a8").text, "trit"});
}

static void conversion_with_group_scales(void **state) {
    (void)state;
    assert_survives("unpacked weights", convert, &(conversion){UNPACKED, "trit"});
    assert_survives("split GGUF to .trit", convert, &(conversion){SPLIT, "trit"});
    assert_survives("split GGUF to Q2_0", convert, &(conversion){SPLIT, "gguf"});
}

// ---- Embeddings ----

// The batch is so small that one pass holds two texts, and the second goes on into the next.
static tritium_status embed(const void *embedder, uint64_t *digest, tritium_error *error) {
    static const tritium_token IDS[] = {5, 6, 7, 8, 9, 10, 11};
    const tritium_embedding_input inputs[] = {
        {.text = "a row", .length = 5}, {.tokens = IDS, .length = 7}, {.text = ""}};
    const tritium_engine_options options = {.size = sizeof options, .threads = 1, .batch = 8};
    const tritium_embedding_options few = {.size = sizeof few, .dimensions = 4};
    float vectors[3 * 4];
    tritium_engine *engine;
    TRI_TRY(tritium_engine_create(embedder, &options, &engine, error));
    const tritium_status status = tritium_embed(engine, inputs, 3, &few, vectors, error);
    tritium_engine_destroy(engine);
    if (status == TRITIUM_OK) digest_add(digest, vectors, sizeof vectors);
    return status;
}

static void embedding(void **state) {
    (void)state;
    tritium_model *embedder;
    assert_ok(tritium_convert(EMBEDDER, in_folder("embedder").text, NULL, &test_error));
    assert_ok(tritium_model_open(in_folder("embedder").text, NULL, &embedder, &test_error));
    assert_survives("embedding", embed, embedder);
    tritium_model_close(embedder);
}

static void conversion_of_an_embedding_model(void **state) {
    (void)state;
    assert_survives("an embedding model", convert, &(conversion){EMBEDDER, "trit"});
}

// ---- Prompt caches ----

// Reads the kept file, goes on from it, and writes another.
static tritium_status extend_prompt_cache(const void *hybrid, uint64_t *digest,
                                          tritium_error *error) {
    const tritium_engine_options options = {
        .size = sizeof options, .threads = 1, .context_length = 32, .batch = 4, .kv = "q8"};
    const path out = in_folder("out");
    const tritium_token next = 1;
    tritium_engine *engine;
    tritium_sequence *sequence;
    TRI_TRY(tritium_engine_create(hybrid, &options, &engine, error));
    tritium_status status = tritium_sequence_create(engine, &sequence, error);
    if (status == TRITIUM_OK)
        status = tritium_prompt_cache_load(sequence, TEST_DATA "/prompt_cache/version-1.cache",
                                           NULL, 0, error);
    if (status == TRITIUM_OK) status = tritium_sequence_append(sequence, &next, 1, NULL, 0, error);
    // Without a snapshot, which memory may not allow, the file would have fewer states.
    if (status == TRITIUM_OK) tri_snapshots_trim(&engine->snapshots, 0);
    if (status == TRITIUM_OK) status = tritium_prompt_cache_save(sequence, out.text, 21, error);
    if (status == TRITIUM_OK) status = digest_file(out.text, digest, error);
    remove(out.text);
    tritium_sequence_destroy(sequence);
    tritium_engine_destroy(engine);
    return status;
}

static void prompt_caches(void **state) {
    (void)state;
    tritium_model *hybrid;
    assert_ok(tritium_model_open(TEST_DATA "/prompt_cache/model.trit", NULL, &hybrid, &test_error));
    assert_survives("a prompt cache", extend_prompt_cache, hybrid);
    tritium_model_close(hybrid);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sweep_finds_seeded_flaws),
        cmocka_unit_test(json_tokens_at_the_edges_of_a_buffer),
        cmocka_unit_test(tokenizers),
        cmocka_unit_test(tokenizers_from_several_files),
        cmocka_unit_test(chat_templates),
        cmocka_unit_test(a_first_grammar),
        cmocka_unit_test(opening_a_model),
        cmocka_unit_test(engines_and_their_threads),
        cmocka_unit_test(generation_with_every_option),
        cmocka_unit_test(generation_with_a_schema),
        cmocka_unit_test(generation_with_tools),
        cmocka_unit_test(conversion_from_hugging_face),
        cmocka_unit_test(conversion_between_files),
        cmocka_unit_test(conversion_with_group_scales),
        cmocka_unit_test(prompt_caches),
        cmocka_unit_test(embedding),
        cmocka_unit_test(conversion_of_an_embedding_model),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, make_files, remove_files);
}
