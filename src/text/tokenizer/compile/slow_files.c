// Folders without a tokenizer.json. They hold only a vocabulary, and transformers takes the stages
// from the tokenizer's class.
#include "base/float.h"
#include "base/reader.h"
#include "text/tokenizer/compile/hugging_face.h"

static bool config_flag(const tri_hf_tokenizer *t, const char *key, bool by_default) {
    const json_t *value = tri_json_member(t->config, key);
    return value ? json_is_true(value) : by_default;
}

static tritium_status set_default_token(tri_hf_tokenizer *t, const char *role, const char *name) {
    if (json_object_get(t->config, role) || !json_object_get(t->vocab, name)) return TRITIUM_OK;
    if (json_object_set_new(t->config, role, json_string(name)) == 0) return TRITIUM_OK;
    return TRI_NO_MEMORY(t->error, "the special tokens");
}

static void read_bos_and_eos_flags(tri_hf_tokenizer *t, bool bos_by_default) {
    if (config_flag(t, "add_bos_token", bos_by_default)) t->spec.flags |= TRI_ADDS_BOS;
    if (config_flag(t, "add_eos_token", false))
        tri_hf_notice(t, "add_eos_token is ignored: prompts get no EOS");
}

// ---- vocab.json and merges.txt ----

static tritium_status read_class(tri_hf_tokenizer *t) {
    static const struct {
        const char *class, *stages;
    } CLASSES[] = {{"Qwen2Tokenizer", "qwen2"},
                   {"Qwen3_5Tokenizer", "qwen35"},
                   {"GPT2Tokenizer", "gpt-2"},
                   {"GPTNeoXTokenizer", "olmo"}};
    const tri_span class = tri_json_span(tri_json_member(t->config, "tokenizer_class"));
    if (config_flag(t, "add_prefix_space", false))
        return TRI_FAIL(t->error, TRITIUM_UNSUPPORTED, "add_prefix_space needs a tokenizer.json");
    for (size_t i = 0; i < TRI_COUNT(CLASSES); i++)
        if (tri_span_starts_with(class, tri_span_of(CLASSES[i].class))) // "Fast" may follow
            return tri_text_stages_from_name(&t->spec, CLASSES[i].stages, t->error);
    return TRI_FAIL(
        t->error, TRITIUM_UNSUPPORTED,
        "vocab.json does not say how to split text, and the tokenizer_class \"%.*s\" is "
        "not a known one",
        TRI_SPAN_SHOWN(class));
}

static tritium_status read_merge_lines(tri_hf_tokenizer *t, tri_span text) {
    while (text.size > 0) {
        const char *end = memchr(text.data, '\n', text.size);
        tri_span line = {text.data, end ? (size_t)(end - text.data) : text.size};
        text = tri_span_from(text, line.size + (end != NULL));
        if (line.size > 0 && line.data[line.size - 1] == '\r') line.size--;
        if (line.size > 0 && !tri_span_starts_with(line, tri_span_of("#version")))
            TRI_TRY(tri_spec_add_merge(&t->spec, line, t->error));
    }
    return TRITIUM_OK;
}

tritium_status tri_hf_read_vocab_and_merges(tri_hf_tokenizer *t) {
    const tri_span vocab = t->files->vocab_json;
    TRI_TRY(read_class(t));
    TRI_TRY(tri_json_parse(vocab.data, vocab.size, "vocab.json", &t->vocab, t->error));
    TRI_TRY(read_merge_lines(t, t->files->merges_txt));
    read_bos_and_eos_flags(t, false);
    return set_default_token(t, "eos_token", "<|endoftext|>");
}

// ---- tokenizer.model ----

// The fields of sentencepiece_model.proto that matter here, by message.
enum { MODEL_PIECE = 1, MODEL_TRAINER = 2, MODEL_NORMALISER = 3 };
enum { PIECE_TEXT = 1, PIECE_SCORE = 2, PIECE_TYPE = 3 }; // the type is a tri_token_type
enum { TRAINER_MODEL_TYPE = 3, MODEL_TYPE_BPE = 2 };
enum { NORMALISER_TABLE = 2, NORMALISER_ADDS_SPACE = 3 };

// One field of a protocol buffer: a number, or else bytes.
typedef struct field {
    uint64_t key, number;
    tri_reader bytes;
} field;

static uint64_t read_varint(tri_reader *reader) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = tri_read_u8(reader);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) break;
    }
    return value;
}

// False at the message's end, or with `overrun` set where it is damaged.
static bool read_field(tri_reader *message, field *next) {
    enum { VARINT = 0, FIXED_64 = 1, BYTES = 2, FIXED_32 = 5 };
    if (message->offset == message->size) return false;
    const uint64_t tag = read_varint(message);
    *next = (field){.key = tag >> 3};
    switch (tag & 7) {
    case VARINT: next->number = read_varint(message); break;
    case FIXED_64: next->number = tri_read_u64(message); break;
    case FIXED_32: next->number = tri_read_u32(message); break;
    case BYTES:
        next->number = read_varint(message);
        next->bytes =
            (tri_reader){tri_read_bytes(message, next->number), (size_t)next->number, 0, false};
        break;
    default: message->overrun = true;
    }
    return !message->overrun;
}

// Of a field that holds bytes, their count.
static uint64_t number_in(tri_reader message, uint64_t key, uint64_t otherwise) {
    for (field next; read_field(&message, &next);)
        if (next.key == key) otherwise = next.number;
    return otherwise;
}

static tritium_status not_sentencepiece(const tri_hf_tokenizer *t) {
    return TRI_FAIL(t->error, TRITIUM_BAD_FILE,
                    "tokenizer.model is not a whole SentencePiece model");
}

static tritium_status read_piece(tri_hf_tokenizer *t, tri_reader piece) {
    const float score = tri_f32_from_bits((uint32_t)number_in(piece, PIECE_SCORE, 0));
    const uint64_t type = number_in(piece, PIECE_TYPE, TRI_TOKEN_NORMAL);
    tri_reader text = {0};
    for (field next; read_field(&piece, &next);)
        if (next.key == PIECE_TEXT) text = next.bytes;
    if (piece.overrun || text.size == 0 || memchr(text.data, '\0', text.size))
        return not_sentencepiece(t);

    json_t *copy = json_stringn_nocheck((const char *)text.data, text.size);
    const tri_span name = tri_json_span(copy);
    const json_int_t id = (json_int_t)(t->scores.size / sizeof score);
    tri_buffer_append(&t->scores, &score, sizeof score);
    if (json_array_append_new(t->documents, copy) != 0 || t->scores.failed ||
        json_object_set_new_nocheck(t->vocab, name.data, json_integer(id)) != 0)
        return TRI_NO_MEMORY(t->error, "the vocabulary");
    if (type == TRI_TOKEN_UNKNOWN) t->unknown = name;
    if (type == TRI_TOKEN_UNKNOWN || type == TRI_TOKEN_SPECIAL || type == TRI_TOKEN_ADDED)
        return tri_hf_add_named(t, name, type != TRI_TOKEN_ADDED);
    return TRITIUM_OK;
}

// Those of LlamaTokenizer. Its `legacy` puts a space after every special token too.
static tritium_status add_sentencepiece_stages(tri_hf_tokenizer *t, bool space_by_default) {
    tri_text_stages *stages = &t->spec.stages;
    t->spec.flags |= TRI_SENTENCEPIECE;
    TRI_TRY(tri_text_stages_add(stages, TRI_TEXT_STAGE_CUT, 0, tri_span_of(""), t->error));
    TRI_TRY(tri_text_stages_add(stages, TRI_TEXT_STAGE_SPELL, 0, tri_span_of(""), t->error));
    if (!config_flag(t, "add_prefix_space", space_by_default)) return TRITIUM_OK;
    const tri_prepend_rule rule =
        config_flag(t, "legacy", false) ? TRI_PREPEND_IF_ABSENT : TRI_PREPEND_FIRST_IF_ABSENT;
    return tri_text_stages_add(stages, TRI_TEXT_STAGE_PREPEND, rule, tri_span_of(TRI_SPACE_MARK),
                               t->error);
}

tritium_status tri_hf_read_sentencepiece(tri_hf_tokenizer *t) {
    const tri_span file = t->files->tokenizer_model;
    tri_reader model = {.data = (const uint8_t *)file.data, .size = file.size};
    tri_reader trainer = {0}, normaliser = {0};
    t->vocab = json_object();
    if (!t->vocab) return TRI_NO_MEMORY(t->error, "the vocabulary");
    for (field next; read_field(&model, &next);) {
        if (next.key == MODEL_PIECE) TRI_TRY(read_piece(t, next.bytes));
        if (next.key == MODEL_TRAINER) trainer = next.bytes;
        if (next.key == MODEL_NORMALISER) normaliser = next.bytes;
        if (t->scores.size / sizeof(float) > TRI_MAX_TOKENS) return not_sentencepiece(t);
    }
    if (model.overrun || !trainer.data) return not_sentencepiece(t);
    if (number_in(trainer, TRAINER_MODEL_TYPE, 0) != MODEL_TYPE_BPE ||
        number_in(normaliser, NORMALISER_TABLE, 0) > 0)
        return TRI_FAIL(t->error, TRITIUM_UNSUPPORTED,
                        "tokenizer.model is not BPE, or has a table of characters to normalise");
    t->byte_fallback = true;
    TRI_TRY(add_sentencepiece_stages(t, number_in(normaliser, NORMALISER_ADDS_SPACE, true)));
    TRI_TRY(set_default_token(t, "bos_token", "<s>"));
    read_bos_and_eos_flags(t, tri_json_member(t->config, "bos_token") != NULL);
    return set_default_token(t, "eos_token", "</s>");
}
