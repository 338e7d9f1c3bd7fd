// GGUF does not store a pre-tokeniser, only a name for it. These are the names that are known.
#include "text/tokenizer/compile/stages.h"

#define CONTRACTIONS "(?i:'s|'t|'re|'ve|'m|'ll|'d)|"
#define LEADER "[^\\r\\n\\p{L}\\p{N}]?"
#define SYMBOLS " ?[^\\s\\p{L}\\p{N}]+"
#define BLANKS "|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"

#define LLAMA3 CONTRACTIONS LEADER "\\p{L}+|\\p{N}{1,3}|" SYMBOLS "[\\r\\n]*" BLANKS
#define QWEN2 CONTRACTIONS LEADER "\\p{L}+|\\p{N}|" SYMBOLS "[\\r\\n]*" BLANKS
#define QWEN35 \
    CONTRACTIONS LEADER "[\\p{L}\\p{M}]+|\\p{N}| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*" BLANKS
#define TEKKEN \
    LEADER UPPER "*" LOWER "+|" LEADER UPPER "+" LOWER "*|\\p{N}|" SYMBOLS "[\\r\\n/]*" BLANKS

enum { MAX_NAMES = 3, MAX_PRESET_STAGES = 5 };

typedef struct preset_stage {
    const char *pattern; // empty for the byte-level spelling; NULL ends the list
    tri_split_rule rule;
} preset_stage;

typedef struct preset {
    const char *names[MAX_NAMES];
    uint32_t flags; // TRI_IGNORE_MERGES; TRI_NORMALISES for NFC, which GGUF has no key for
    preset_stage stages[MAX_PRESET_STAGES];
} preset;

#define SPELL \
    { "", TRI_SPLIT_ISOLATED }
#define ISOLATED(pattern) \
    { pattern, TRI_SPLIT_ISOLATED }
#define CONTIGUOUS(pattern) \
    { pattern, TRI_SPLIT_CONTIGUOUS }

static const preset PRESETS[] = {
    {{"llama-bpe", "llama3", "llama-v3"}, TRI_IGNORE_MERGES, {ISOLATED(LLAMA3), SPELL}},
    // The stages of Falcon3's tokenizer.json. llama.cpp gives this name Llama 3's split.
    {{"falcon3"},
     0,
     {CONTIGUOUS(TRI_PUNCTUATION_PATTERN), ISOLATED(TRI_GPT2_PATTERN), SPELL,
      ISOLATED(TRI_DIGIT_PATTERN)}},
    {{"falcon_e"},
     0,
     {CONTIGUOUS(TRI_PUNCTUATION_PATTERN), ISOLATED(TEKKEN), SPELL, ISOLATED("[0-9]")}},
    {{"gpt-2"}, 0, {ISOLATED(TRI_GPT2_PATTERN), SPELL}},
    {{"smollm"}, 0, {ISOLATED(TRI_DIGIT_PATTERN), ISOLATED(TRI_GPT2_PATTERN), SPELL}},
    {{"tekken"}, TRI_IGNORE_MERGES, {ISOLATED(TEKKEN), SPELL}},
    {{"qwen2"}, TRI_NORMALISES, {ISOLATED(QWEN2), SPELL}},
    {{"qwen35"}, TRI_NORMALISES, {ISOLATED(QWEN35), SPELL}},
    // GPT-NeoX's, which TriLM has.
    {{"olmo", "mpt"}, TRI_NORMALISES, {ISOLATED(TRI_GPT2_PATTERN), SPELL}},
};

static tritium_status expand(const preset *known, tri_text_stages *stages, tritium_error *error) {
    if (known->flags & TRI_NORMALISES)
        TRI_TRY(
            tri_text_stages_add(stages, TRI_TEXT_STAGE_NORMALISE, TRI_NFC, tri_span_of(""), error));
    TRI_TRY(tri_text_stages_add(stages, TRI_TEXT_STAGE_CUT, 0, tri_span_of(""), error));
    for (const preset_stage *next = known->stages;
         next < known->stages + MAX_PRESET_STAGES && next->pattern; next++)
        TRI_TRY(tri_text_stages_add(stages,
                                    next->pattern[0] ? TRI_TEXT_STAGE_SPLIT : TRI_TEXT_STAGE_SPELL,
                                    next->rule, tri_span_of(next->pattern), error));
    return TRITIUM_OK;
}

tritium_status tri_text_stages_from_name(tri_tokenizer_spec *spec, const char *name,
                                         tritium_error *error) {
    if (!name) return TRI_FAIL(error, TRITIUM_BAD_FILE, "the tokenizer names no pre-tokeniser");
    for (const preset *known = PRESETS; known < PRESETS + TRI_COUNT(PRESETS); known++) {
        for (size_t i = 0; i < MAX_NAMES && known->names[i]; i++) {
            if (strcmp(known->names[i], name) != 0) continue;
            spec->pre_name = known->names[i];
            spec->flags |= known->flags & TRI_IGNORE_MERGES;
            return expand(known, &spec->stages, error);
        }
    }
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "the pre-tokeniser \"%.80s\" is not supported; convert the Hugging Face "
                    "checkpoint, whose tokenizer.json describes it",
                    name);
}

const char *tri_text_stages_name(const tri_tokenizer_spec *spec) {
    if (spec->flags & TRI_SENTENCEPIECE) return NULL;
    for (const preset *known = PRESETS; known < PRESETS + TRI_COUNT(PRESETS); known++) {
        tri_text_stages stages = {0};
        if ((known->flags & TRI_IGNORE_MERGES) == (spec->flags & TRI_IGNORE_MERGES) &&
            expand(known, &stages, NULL) == TRITIUM_OK && stages.count == spec->stages.count &&
            memcmp(stages.list, spec->stages.list, stages.count * sizeof(tri_text_stage)) == 0)
            return known->names[0];
    }
    return NULL;
}
