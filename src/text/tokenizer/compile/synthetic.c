// A made-up vocabulary of any size: the 256 bytes, then lower-case words with and without a space
// before them, shortest first, each merged from an earlier token and one letter.
#include <stdlib.h>

#include "base/memory.h"
#include "text/chat/templates.h"
#include "text/tokenizer/compile/stages.h"

enum { BYTES = 256, LETTERS = 26, LONGEST_SPELLING = 8, SPECIALS = 3 };

typedef struct tokenizer_style {
    const char *specials[SPECIALS];
    const char *split, *chat_template;
    bool has_bos;
} tokenizer_style;

static const tokenizer_style STYLES[] = {
    [TRI_LIKE_BITNET] = {{"<|begin_of_text|>", "<|end_of_text|>", "<|eot_id|>"},
                         "llama-bpe",
                         "bitnet",
                         true},
    [TRI_LIKE_QWEN] = {{"<|im_start|>", "<|endoftext|>", "<|im_end|>"}, "qwen35", "chatml", false},
};

typedef char spelling[LONGEST_SPELLING];

static void make_bytes(tri_tokenizer_spec *spec, spelling *spellings, tri_buffer *scratch) {
    for (size_t byte = 0; byte < BYTES; byte++) {
        tri_buffer_truncate(scratch, 0);
        tri_spell(scratch, (tri_span){&(char){(char)byte}, 1}, false);
        const tri_span text = tri_buffer_span(scratch);
        memcpy(spellings[byte], text.data, text.size);
        spec->tokens[byte] = (tri_spec_token){{spellings[byte], text.size}, TRI_TOKEN_NORMAL};
    }
}

static void make_words(tri_tokenizer_spec *spec, spelling *spellings, size_t end) {
    for (size_t id = BYTES; id < end; id++) {
        const size_t stem = (id - BYTES) / LETTERS, letter = 'a' + (id - BYTES) % LETTERS;
        const size_t left = stem == 0         ? ' '
                            : stem <= LETTERS ? 'a' + stem - 1
                                              : BYTES + stem - LETTERS - 1;
        const tri_spec_merge merge = {spec->tokens[left].spelling, spec->tokens[letter].spelling};
        memcpy(spellings[id], spellings[left], sizeof(spelling));
        spellings[id][merge.left.size] = (char)letter;
        spec->tokens[id] = (tri_spec_token){{spellings[id], merge.left.size + 1}, TRI_TOKEN_NORMAL};
        tri_buffer_append(&spec->merges, &merge, sizeof merge);
    }
}

static tritium_status make_spec(tri_tokenizer_spec *spec, const tokenizer_style *style,
                                size_t token_count, spelling *spellings, tri_buffer *scratch,
                                tritium_error *error) {
    if (!spellings) return TRI_NO_MEMORY(error, "the vocabulary");
    TRI_TRY(tri_spec_reserve(spec, token_count, error));
    const size_t first_special = token_count - SPECIALS;
    make_bytes(spec, spellings, scratch);
    if (scratch->failed) return TRI_NO_MEMORY(error, "the vocabulary");
    make_words(spec, spellings, first_special);
    for (size_t i = 0; i < SPECIALS; i++) {
        const tri_spec_added added = {tri_span_of(style->specials[i]),
                                      (uint32_t)(first_special + i), 0};
        spec->tokens[added.token] = (tri_spec_token){added.name, TRI_TOKEN_SPECIAL};
        tri_buffer_append(&spec->added, &added, sizeof added);
    }
    spec->bos = style->has_bos ? (tritium_token)first_special : TRI_NO_TOKEN;
    spec->eos = (tritium_token)first_special + 1;
    return tri_text_stages_from_name(spec, style->split, error);
}

tritium_status tri_tokenizer_synthesise(size_t token_count, tri_synthetic_style style,
                                        tri_buffer *blob, tritium_error *error) {
    if (token_count < BYTES + SPECIALS || token_count > TRI_MAX_TOKENS)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "a synthetic vocabulary has %d to %d tokens, not %zu", BYTES + SPECIALS,
                        TRI_MAX_TOKENS, token_count);
    tri_tokenizer_spec spec = {
        .flags = STYLES[style].has_bos ? TRI_ADDS_BOS : 0,
        .chat_template = tri_span_of(tri_template_named(STYLES[style].chat_template)->jinja)};
    spelling *spellings = tri_alloc(token_count, sizeof *spellings);
    tri_buffer scratch = {0};
    tritium_status status =
        make_spec(&spec, &STYLES[style], token_count, spellings, &scratch, error);
    if (status == TRITIUM_OK) status = tri_spec_compile(&spec, blob, error);
    tri_buffer_free(&scratch);
    free(spellings);
    tri_spec_free(&spec);
    return status;
}
