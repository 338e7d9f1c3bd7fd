// Between GGUF's keys and a checkpoint's tokenizer, chat template, stop tokens and sampling.
#include "convert/gguf/metadata.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "text/chat/templates.h"

#define KEY(name) "tokenizer.ggml." name
#define TEMPLATE_KEY "tokenizer.chat_template"
#define TOP_K_KEY "general.sampling.top_k"
#define BEGIN_OF_TEXT "<|begin_of_text|>"
#define PRESENCE_KEY "general.sampling.penalty_present"
#define WINDOW_KEY "general.sampling.penalty_last_n"
#define END_OF_TEXT "<|end_of_text|>"
#define END_OF_TURN "<|eot_id|>"

enum { MAX_MERGES = 4 * TRI_MAX_TOKENS, MAX_TOP_K = INT32_MAX };

static const char *const EXTRA_STOP_KEYS[] = {KEY("eot_token_id"), KEY("eom_token_id")};

// Other converters keep only the end-of-turn token. Without the end-of-text token too, a plain
// completion would run on into the next document.
static const struct {
    const char *turn, *text;
} ENDS[] = {{END_OF_TURN, END_OF_TEXT}, {"<|im_end|>", "<|endoftext|>"}};

static const struct {
    const char *key;
    size_t field; // a float in tri_defaults
    double lowest, highest;
} SAMPLING[] = {
    {"general.sampling.temp", offsetof(tri_defaults, temperature), 0, 100},
    {"general.sampling.top_p", offsetof(tri_defaults, top_p), 1e-6, 1},
    {"general.sampling.min_p", offsetof(tri_defaults, min_p), 0, 1},
    {"general.sampling.penalty_repeat", offsetof(tri_defaults, repeat_penalty), 1e-3, 100},
};

// ---- Reading ----

// A vocabulary, and the memory behind it.
typedef struct lists {
    tri_vocabulary vocabulary;
    tri_span *tokens, *merges;
    int32_t *types;
    float *scores;
    char pre_tokenizer[64];
} lists;

static tritium_status read_texts(const tri_gguf *file, const char *key, size_t limit,
                                 tri_span **texts, size_t *count, tritium_error *error) {
    const tri_gguf_entry *entry = tri_gguf_find(file, key);
    if (!entry || !entry->is_array || entry->kind != TRI_GGUF_STRING || entry->count > limit)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "%s is missing, or is not a list of at most %zu strings", key, limit);
    *count = entry->count;
    *texts = tri_alloc(entry->count, sizeof **texts);
    if (!*texts) return TRI_NO_MEMORY(error, "the vocabulary");
    tri_reader items = entry->items;
    for (size_t i = 0; i < entry->count; i++) (*texts)[i] = tri_gguf_read_text(&items);
    return TRITIUM_OK;
}

// An aligned copy of a list with four bytes for each token. NULL with TRITIUM_OK when it is absent.
static void *read_words(const tri_gguf *file, const char *key, tri_gguf_kind kind, size_t count,
                        tritium_status *status, tritium_error *error) {
    const tri_gguf_entry *entry = tri_gguf_find(file, key);
    if (!entry || *status != TRITIUM_OK) return NULL;
    if (!entry->is_array || entry->kind != kind || entry->count != count) {
        *status = TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is not one %s for each token", key,
                           kind == TRI_GGUF_F32 ? "f32" : "i32");
        return NULL;
    }
    void *words = tri_alloc(count, sizeof(uint32_t));
    if (words) return memcpy(words, entry->items.data, entry->items.size);
    *status = TRI_NO_MEMORY(error, "the vocabulary");
    return NULL;
}

static tritium_status read_lists(const tri_gguf *file, size_t rows, lists *own,
                                 tritium_error *error) {
    tri_vocabulary *vocabulary = &own->vocabulary;
    TRI_TRY(read_texts(file, KEY("tokens"), tri_min(rows, TRI_MAX_TOKENS), &own->tokens,
                       &vocabulary->token_count, error));
    const size_t count = vocabulary->token_count;
    tritium_status status = TRITIUM_OK;
    if (vocabulary->sentencepiece && !tri_gguf_find(file, KEY("scores")))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, KEY("scores") " is missing");
    if (vocabulary->sentencepiece)
        own->scores = read_words(file, KEY("scores"), TRI_GGUF_F32, count, &status, error);
    else
        status = read_texts(file, KEY("merges"), MAX_MERGES, &own->merges, &vocabulary->merge_count,
                            error);
    own->types = read_words(file, KEY("token_type"), TRI_GGUF_I32, count, &status, error);
    vocabulary->tokens = own->tokens;
    vocabulary->merges = own->merges;
    vocabulary->scores = own->scores;
    vocabulary->types = own->types;
    return status;
}

static tritium_token find_token(const tri_vocabulary *vocabulary, const char *name) {
    for (size_t i = vocabulary->token_count; i-- > 0;)
        if (tri_span_is(vocabulary->tokens[i], name)) return (tritium_token)i;
    return TRI_NO_TOKEN;
}

// bitnet.cpp's converter long wrote each added token's name as the tokenizer encodes it, BOS first.
static void correct_names(const tri_job *job, lists *own) {
    if (find_token(&own->vocabulary, BEGIN_OF_TEXT BEGIN_OF_TEXT) == TRI_NO_TOKEN ||
        find_token(&own->vocabulary, BEGIN_OF_TEXT) != TRI_NO_TOKEN)
        return;
    const tri_span prefix = tri_span_of(BEGIN_OF_TEXT);
    for (size_t i = 0; i < own->vocabulary.token_count; i++)
        if (tri_span_starts_with(own->tokens[i], prefix))
            own->tokens[i] = tri_span_from(own->tokens[i], prefix.size);
    tri_job_notice(job, "the file has " BEGIN_OF_TEXT
                        " before the name of each added token; removed it");
}

static tritium_status read_token(const tri_gguf *file, const char *key, size_t count,
                                 tritium_token *token, tritium_error *error) {
    double id = TRI_NO_TOKEN;
    TRI_TRY(tri_gguf_get_number(file, key, &id, error));
    if (id == UINT32_MAX) id = TRI_NO_TOKEN;
    if (id < (double)TRI_NO_TOKEN || id >= (double)count)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is %.0f, but there are %zu tokens", key, id,
                        count);
    *token = (tritium_token)id;
    return TRITIUM_OK;
}

// For a special token that only templates use. An invalid id there is no reason to refuse the
// model.
static tritium_token optional_token(const tri_gguf *file, const char *key, size_t count) {
    tritium_token token = TRI_NO_TOKEN;
    (void)read_token(file, key, count, &token, NULL);
    return token;
}

static tritium_status read_flag(const tri_gguf *file, const char *key, bool usual, bool *flag,
                                tritium_error *error) {
    int64_t value = usual;
    TRI_TRY(tri_gguf_get_integer(file, key, &value, error));
    *flag = value != 0;
    return TRITIUM_OK;
}

static tritium_status read_pre_tokenizer(const tri_gguf *file, const tri_job *job, lists *own,
                                         tritium_error *error) {
    tri_span name = {0};
    TRI_TRY(tri_gguf_get_text(file, KEY("pre"), &name, error));
    if (name.size > 0 && !tri_span_is(name, "default")) {
        snprintf(own->pre_tokenizer, sizeof own->pre_tokenizer, "%.*s", TRI_SPAN_SHOWN(name));
        own->vocabulary.pre_tokenizer = own->pre_tokenizer;
        return TRITIUM_OK;
    }
    if (find_token(&own->vocabulary, BEGIN_OF_TEXT) == TRI_NO_TOKEN ||
        find_token(&own->vocabulary, END_OF_TURN) == TRI_NO_TOKEN)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        KEY("pre") " names no pre-tokeniser, and the vocabulary is not Llama 3's; "
                                   "convert the model's Hugging Face folder instead");
    own->vocabulary.pre_tokenizer = "llama-bpe";
    tri_job_notice(job, "the file names no pre-tokeniser; using llama-bpe, as its Llama 3 "
                        "vocabulary requires");
    return TRITIUM_OK;
}

static tritium_status read_options(const tri_gguf *file, bool embeds, const tri_job *job,
                                   tri_vocabulary *vocabulary, tritium_error *error) {
    const size_t count = vocabulary->token_count;
    TRI_TRY(read_token(file, KEY("bos_token_id"), count, &vocabulary->bos, error));
    TRI_TRY(read_token(file, KEY("eos_token_id"), count, &vocabulary->eos, error));
    vocabulary->pad = optional_token(file, KEY("padding_token_id"), count);
    vocabulary->unknown = optional_token(file, KEY("unknown_token_id"), count);
    const bool usually_adds_bos =
        vocabulary->bos != TRI_NO_TOKEN &&
        (vocabulary->sentencepiece || strcmp(vocabulary->pre_tokenizer, "llama-bpe") == 0);
    bool adds_eos;
    TRI_TRY(read_flag(file, KEY("add_bos_token"), usually_adds_bos, &vocabulary->add_bos, error));
    TRI_TRY(read_flag(file, KEY("add_eos_token"), false, &adds_eos, error));
    TRI_TRY(read_flag(file, KEY("add_space_prefix"), vocabulary->sentencepiece,
                      &vocabulary->add_space_prefix, error));
    if (adds_eos && !embeds)
        tri_job_notice(job, KEY("add_eos_token") " is ignored: prompts get no EOS");

    return tri_gguf_get_text(file, TEMPLATE_KEY, &vocabulary->chat_template, error);
}

static tritium_status read_stop_tokens(const tri_gguf *file, const tri_vocabulary *vocabulary,
                                       tri_defaults *defaults, tritium_error *error) {
    defaults->bos = vocabulary->bos;
    defaults->eos = vocabulary->eos;
    if (vocabulary->eos != TRI_NO_TOKEN)
        TRI_TRY(tri_defaults_add_stop(defaults, vocabulary->eos, error));
    for (size_t i = 0; i < TRI_COUNT(EXTRA_STOP_KEYS); i++) {
        tritium_token token;
        TRI_TRY(read_token(file, EXTRA_STOP_KEYS[i], vocabulary->token_count, &token, error));
        if (token != TRI_NO_TOKEN) TRI_TRY(tri_defaults_add_stop(defaults, token, error));
    }
    return TRITIUM_OK;
}

static tritium_status add_missing_stop(const tri_job *job, const tri_vocabulary *vocabulary,
                                       const char *name, tri_defaults *defaults,
                                       tritium_error *error) {
    const tritium_token token = find_token(vocabulary, name);
    if (token == TRI_NO_TOKEN || tri_defaults_is_stop(defaults, token)) return TRITIUM_OK;
    tri_job_notice(job, "the file lacks the stop token %s (%" PRId32 "); added it", name, token);
    return tri_defaults_add_stop(defaults, token, error);
}

// Microsoft's converter writes a constant template that 2B4T was not trained with, and only one of
// its two stop tokens, so that a chat never ends.
static tritium_status correct_2b4t(const tri_gguf *file, const tri_job *job,
                                   tri_vocabulary *vocabulary, tri_defaults *defaults,
                                   tritium_error *error) {
    if (find_token(vocabulary, END_OF_TURN) == TRI_NO_TOKEN) return TRITIUM_OK;

    const bool wrong = tri_span_contains(vocabulary->chat_template, "BITNETAssistant:");
    if (wrong || vocabulary->chat_template.size == 0) {
        vocabulary->chat_template = tri_span_of(tri_template_named("bitnet")->jinja);
        tri_job_notice(job, "the file %s; using 2B4T's own",
                       wrong ? "has a chat template that the model was not trained with"
                             : "has no chat template");
    }
    if (wrong && !tri_gguf_find(file, SAMPLING[0].key)) {
        defaults->temperature = 0.6F;
        defaults->top_p = 0.9F;
        tri_job_notice(job, "the file has no sampling defaults; using 2B4T's own, temperature 0.6 "
                            "and top-p 0.9");
    }
    return add_missing_stop(job, vocabulary, END_OF_TURN, defaults, error);
}

static tritium_status read_tokenizer(const tri_gguf *file, const tri_config *config,
                                     const tri_job *job, lists *own, tri_checkpoint *checkpoint,
                                     tritium_error *error) {
    tri_vocabulary *vocabulary = &own->vocabulary;
    tri_span model = {0};
    TRI_TRY(tri_gguf_get_text(file, KEY("model"), &model, error));
    if (!model.data || tri_span_is(model, "no_vocab") || tri_span_is(model, "none"))
        return TRITIUM_OK;
    vocabulary->sentencepiece = tri_span_is(model, "llama");
    if (!vocabulary->sentencepiece && !tri_span_is(model, "gpt2"))
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the tokenizer model \"%.*s\" is not supported; gpt2 and llama are",
                        TRI_SPAN_SHOWN(model));

    TRI_TRY(read_lists(file, config->vocab, own, error));
    correct_names(job, own);
    if (!vocabulary->sentencepiece) TRI_TRY(read_pre_tokenizer(file, job, own, error));
    TRI_TRY(read_options(file, checkpoint->embeds, job, vocabulary, error));
    TRI_TRY(read_stop_tokens(file, vocabulary, &checkpoint->defaults, error));
    if (config->activation == TRI_RELU2)
        TRI_TRY(correct_2b4t(file, job, vocabulary, &checkpoint->defaults, error));
    for (size_t i = 0; vocabulary->eos != TRI_NO_TOKEN && i < TRI_COUNT(ENDS); i++)
        if (tri_span_is(vocabulary->tokens[vocabulary->eos], ENDS[i].turn))
            TRI_TRY(add_missing_stop(job, vocabulary, ENDS[i].text, &checkpoint->defaults, error));
    return tri_tokenizer_compile(vocabulary, &checkpoint->tokenizer, error);
}

static tritium_status read_presence(const tri_gguf *file, tri_defaults *defaults,
                                    tritium_error *error) {
    double penalty = defaults->presence_penalty;
    double window = defaults->presence_window;
    TRI_TRY(tri_gguf_get_number(file, PRESENCE_KEY, &penalty, error));
    TRI_TRY(tri_gguf_get_number(file, WINDOW_KEY, &window, error));
    if (!(penalty >= -100 && penalty <= 100))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, PRESENCE_KEY " is %g, outside -100 to 100",
                        penalty);
    defaults->presence_penalty = (float)penalty;
    if ((penalty != 0 || defaults->has_two_modes) && window >= 1 && window <= UINT32_MAX)
        defaults->presence_window = (uint32_t)window;
    return TRITIUM_OK;
}

static tritium_status read_sampling(const tri_gguf *file, const tri_config *config,
                                    tri_defaults *defaults, tritium_error *error) {
    tri_span name = {0};
    // A name that is not a string is ignored.
    (void)tri_gguf_get_text(file, "general.name", &name, NULL);
    tri_defaults_use_published(defaults, config->family, config->hadamard_block > 0, name);
    const tri_defaults published = *defaults;
    for (size_t i = 0; i < TRI_COUNT(SAMPLING); i++) {
        float *field = (float *)((char *)defaults + SAMPLING[i].field);
        double value = *field;
        TRI_TRY(tri_gguf_get_number(file, SAMPLING[i].key, &value, error));
        if (value < SAMPLING[i].lowest || value > SAMPLING[i].highest)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is %g, outside %g to %g", SAMPLING[i].key,
                            value, SAMPLING[i].lowest, SAMPLING[i].highest);
        *field = (float)value;
    }
    double top_k = defaults->top_k;
    TRI_TRY(tri_gguf_get_number(file, TOP_K_KEY, &top_k, error));
    // Any other value means no limit.
    defaults->top_k = top_k > 0 && top_k <= (double)MAX_TOP_K ? (uint32_t)top_k : 0;
    tri_defaults_share_changes(defaults, &published);
    // Read last, so that it applies only with thinking on. Bonsai 2.5 differs from Bonsai 2 in this
    // penalty, and a file that we exported has no name to tell them apart.
    return read_presence(file, defaults, error);
}

tritium_status tri_gguf_read_vocabulary(const tri_gguf *file, const tri_config *config,
                                        const tri_job *job, tri_checkpoint *checkpoint,
                                        tritium_error *error) {
    lists own = {0};
    const tritium_status status = read_tokenizer(file, config, job, &own, checkpoint, error);
    free(own.tokens);
    free(own.merges);
    free(own.types);
    free(own.scores);
    return status == TRITIUM_OK ? read_sampling(file, config, &checkpoint->defaults, error)
                                : status;
}

// ---- Writing ----

// Other readers want a token for every row of the embedding.
static void put_lists(tri_gguf_header *header, const tri_vocabulary *vocabulary, size_t rows) {
    const size_t count = vocabulary->token_count;
    tri_gguf_put_array(header, KEY("tokens"), TRI_GGUF_STRING, rows);
    for (size_t i = 0; i < rows; i++) {
        char filler[32];
        const tri_span token =
            i < count ? vocabulary->tokens[i]
                      : (tri_span){filler, (size_t)snprintf(filler, sizeof filler, "[PAD%zu]", i)};
        tri_gguf_put_text_item(header, token.data, token.size);
    }

    tri_gguf_put_array(header, KEY("token_type"), TRI_GGUF_I32, rows);
    for (size_t i = 0; i < rows; i++) {
        int32_t type = i < count ? TRI_TOKEN_NORMAL : TRI_TOKEN_UNUSED;
        if (i < count && vocabulary->types) type = vocabulary->types[i];
        tri_gguf_put_word_item(header, (uint32_t)type);
    }

    if (vocabulary->sentencepiece) {
        tri_gguf_put_array(header, KEY("scores"), TRI_GGUF_F32, rows);
        for (size_t i = 0; i < rows; i++)
            tri_gguf_put_word_item(header, tri_f32_bits(i < count ? vocabulary->scores[i] : 0));
    } else {
        tri_gguf_put_array(header, KEY("merges"), TRI_GGUF_STRING, vocabulary->merge_count);
        for (size_t i = 0; i < vocabulary->merge_count; i++)
            tri_gguf_put_text_item(header, vocabulary->merges[i].data, vocabulary->merges[i].size);
    }
}

static void put_options(tri_gguf_header *header, const tri_vocabulary *vocabulary) {
    tri_gguf_put_string(header, KEY("model"), vocabulary->sentencepiece ? "llama" : "gpt2");
    if (vocabulary->sentencepiece)
        tri_gguf_put_bool(header, KEY("add_space_prefix"), vocabulary->add_space_prefix);
    else
        tri_gguf_put_string(header, KEY("pre"), vocabulary->pre_tokenizer);
    tri_gguf_put_bool(header, KEY("add_bos_token"), vocabulary->add_bos);
    if (vocabulary->bos != TRI_NO_TOKEN)
        tri_gguf_put_u32(header, KEY("bos_token_id"), (size_t)vocabulary->bos);
    if (vocabulary->eos != TRI_NO_TOKEN)
        tri_gguf_put_u32(header, KEY("eos_token_id"), (size_t)vocabulary->eos);
    if ((size_t)vocabulary->pad < vocabulary->token_count)
        tri_gguf_put_u32(header, KEY("padding_token_id"), (size_t)vocabulary->pad);
    if ((size_t)vocabulary->unknown < vocabulary->token_count)
        tri_gguf_put_u32(header, KEY("unknown_token_id"), (size_t)vocabulary->unknown);
    if (vocabulary->chat_template.size > 0)
        tri_gguf_put_text(header, TEMPLATE_KEY, vocabulary->chat_template.data,
                          vocabulary->chat_template.size);
}

static void put_stop_tokens(tri_gguf_header *header, const tri_defaults *defaults,
                            tritium_token eos, const tri_job *job) {
    size_t used = 0;
    for (size_t i = 0; i < defaults->stop_count; i++) {
        const tritium_token token = defaults->stop_tokens[i];
        if (token == eos) continue;
        if (used < TRI_COUNT(EXTRA_STOP_KEYS))
            tri_gguf_put_u32(header, EXTRA_STOP_KEYS[used++], (size_t)token);
        else
            tri_job_notice(job, "GGUF has room for three stop tokens; %" PRId32 " was left out",
                           token);
    }
}

// Other readers also refuse a token that has no row.
static void keep_tokens_with_rows(tri_vocabulary *vocabulary, size_t rows, const tri_job *job) {
    if (vocabulary->token_count <= rows) return;
    tri_job_notice(
        job, "left out the added tokens from %zu on, which the embedding has no rows for", rows);
    vocabulary->token_count = rows;
    if ((size_t)vocabulary->eos >= rows) vocabulary->eos = TRI_NO_TOKEN;
    if ((size_t)vocabulary->bos >= rows) vocabulary->bos = TRI_NO_TOKEN;
    if (vocabulary->bos == TRI_NO_TOKEN) vocabulary->add_bos = false;
}

tritium_status tri_gguf_put_vocabulary(tri_gguf_header *header, const tri_checkpoint *checkpoint,
                                       const tri_job *job, tritium_error *error) {
    const tri_defaults *defaults = &checkpoint->defaults;
    for (size_t i = 0; i < TRI_COUNT(SAMPLING); i++)
        tri_gguf_put_f32(header, SAMPLING[i].key,
                         *(const float *)((const char *)defaults + SAMPLING[i].field));
    tri_gguf_put_i32(header, TOP_K_KEY, (int32_t)tri_min(defaults->top_k, MAX_TOP_K));
    if (defaults->presence_penalty != 0 || defaults->has_two_modes)
        tri_gguf_put_f32(header, PRESENCE_KEY, defaults->presence_penalty);
    if (defaults->presence_window != 0)
        tri_gguf_put_i32(header, WINDOW_KEY,
                         (int32_t)tri_min(defaults->presence_window, INT32_MAX));
    if (checkpoint->tokenizer.size == 0) {
        tri_gguf_put_string(header, KEY("model"), "no_vocab");
        return TRITIUM_OK;
    }

    tritium_tokenizer *tokenizer = NULL;
    tri_vocabulary *vocabulary = NULL;
    TRI_TRY(tri_tokenizer_view(checkpoint->tokenizer.data, checkpoint->tokenizer.size, &tokenizer,
                               error));
    const tritium_status status = tri_tokenizer_describe(tokenizer, &vocabulary, error);
    if (status == TRITIUM_OK) {
        keep_tokens_with_rows(vocabulary, checkpoint->config.vocab, job);
        put_options(header, vocabulary);
        put_lists(header, vocabulary, checkpoint->config.vocab);
        put_stop_tokens(header, defaults, vocabulary->eos, job);
    }
    free(vocabulary);
    tritium_tokenizer_close(tokenizer);
    return status;
}
