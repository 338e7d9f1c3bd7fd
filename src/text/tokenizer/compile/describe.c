// Turns a compiled tokenizer back into the plain description that GGUF stores.
#include <stdlib.h>

#include "base/memory.h"
#include "text/tokenizer/blob.h"

typedef struct ranked_pair {
    uint32_t rank, left, right;
} ranked_pair;

// The result is one block: the tri_vocabulary, the spans of its tokens and merges, their types, and
// their text. The block moves as it grows, so spans get their addresses last.
static tri_span *spans_in(void *block) {
    return (tri_span *)((tri_vocabulary *)block + 1);
}

static void end_span(tri_buffer *block, size_t index, size_t start) {
    if (!block->failed) spans_in(block->data)[index].size = block->size - start;
}

static void append_spelling(tri_buffer *block, const tritium_tokenizer *tokenizer, size_t token,
                            bool spelled) {
    const tri_span text = tri_stored_text(tokenizer, token);
    if (tri_stored_type(tokenizer, token) == TRI_TOKEN_BYTE && text.size == 1)
        tri_buffer_printf(block, "<0x%02X>", (uint8_t)text.data[0]);
    else if (spelled)
        tri_spell(block, text, tri_is_sentencepiece(tokenizer));
    else
        tri_buffer_append(block, text.data, text.size);
}

static int compare_ranks(const void *left, const void *right) {
    const ranked_pair *a = left, *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static tritium_status append_merges(tri_buffer *block, const tritium_tokenizer *tokenizer,
                                    size_t count, tritium_error *error) {
    const uint32_t *starts = TRI_SECTION(tokenizer, TRI_BLOB_MERGE_STARTS, uint32_t);
    const tri_merge *merges = TRI_SECTION(tokenizer, TRI_BLOB_MERGES, tri_merge);
    for (size_t i = 0; i < count; i++)
        if (merges[i].right >= tokenizer->token_count) return tri_blob_corrupt("its merges", error);
    ranked_pair *pairs = tri_alloc(count, sizeof *pairs);
    if (!pairs) return TRI_NO_MEMORY(error, "the merges");
    for (uint32_t i = 0, left = 0; i < count; i++) {
        while (starts[left + 1] <= i) left++;
        pairs[i] = (ranked_pair){merges[i].rank, left, merges[i].right};
    }
    qsort(pairs, count, sizeof *pairs, compare_ranks);
    for (size_t i = 0; i < count; i++) {
        const size_t start = block->size;
        append_spelling(block, tokenizer, pairs[i].left, true);
        tri_buffer_append_string(block, " ");
        append_spelling(block, tokenizer, pairs[i].right, true);
        end_span(block, tokenizer->token_count + i, start);
    }
    free(pairs);
    return TRITIUM_OK;
}

static void finish(tri_vocabulary *vocabulary, const tritium_tokenizer *tokenizer,
                   size_t merge_count) {
    const size_t token_count = tokenizer->token_count;
    const bool sentencepiece = tri_is_sentencepiece(tokenizer);
    tri_span *spans = spans_in(vocabulary);
    int32_t *types = (int32_t *)(spans + token_count + merge_count);
    const char *text = (const char *)(types + token_count);
    for (size_t i = 0; i < token_count; i++)
        types[i] = (int32_t)tri_token_type_of(tokenizer, (tritium_token)i);
    for (size_t i = 0; i < token_count + merge_count; text += spans[i++].size) spans[i].data = text;
    *vocabulary = (tri_vocabulary){
        .sentencepiece = sentencepiece,
        .token_count = token_count,
        .tokens = spans,
        .types = types,
        .scores = sentencepiece ? TRI_SECTION(tokenizer, TRI_BLOB_SCORES, float) : NULL,
        .merge_count = merge_count,
        .merges = spans + token_count,
        .pre_tokenizer = sentencepiece ? NULL : tokenizer->sections[TRI_BLOB_PRE_NAME].data,
        .add_space_prefix = sentencepiece && tri_has_stage(tokenizer, TRI_TEXT_STAGE_PREPEND),
        .add_bos = tri_tokenizer_adds_bos(tokenizer),
        .bos = tri_tokenizer_bos(tokenizer),
        .eos = tri_tokenizer_eos(tokenizer),
        .pad = tri_tokenizer_pad(tokenizer),
        .unknown = tri_tokenizer_unknown(tokenizer),
        .chat_template = tri_tokenizer_template(tokenizer)};
}

static tritium_status check_describable(const tritium_tokenizer *tokenizer, tritium_error *error) {
    const bool named = tri_is_sentencepiece(tokenizer)
                           ? !tri_has_stage(tokenizer, TRI_TEXT_STAGE_SPLIT) &&
                                 !tri_has_stage(tokenizer, TRI_TEXT_STAGE_NORMALISE)
                           : tokenizer->sections[TRI_BLOB_PRE_NAME].size > 0;
    if (!named)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "GGUF has no name for this model's pre-tokeniser; keep it as a .trit file");
    const tri_added_token *added = TRI_SECTION(tokenizer, TRI_BLOB_ADDED, tri_added_token);
    for (size_t i = 0; i < TRI_SECTION_COUNT(tokenizer, TRI_BLOB_ADDED, *added); i++)
        if (added[i].flags & (TRI_LSTRIP | TRI_RSTRIP | TRI_SINGLE_WORD))
            return TRI_FAIL(
                error, TRITIUM_UNSUPPORTED,
                "GGUF cannot say that token %u has lstrip or rstrip, or single_word; keep "
                "the model as a .trit file",
                added[i].token);
    return TRITIUM_OK;
}

tritium_status tri_tokenizer_describe(const tritium_tokenizer *tokenizer,
                                      tri_vocabulary **vocabulary, tritium_error *error) {
    *vocabulary = NULL;
    TRI_TRY(check_describable(tokenizer, error));
    const size_t token_count = tokenizer->token_count;
    const size_t merge_count = tri_is_sentencepiece(tokenizer)
                                   ? 0
                                   : TRI_SECTION_COUNT(tokenizer, TRI_BLOB_MERGES, tri_merge);
    tri_buffer block = {0};
    tri_buffer_extend(&block, sizeof **vocabulary + (token_count + merge_count) * sizeof(tri_span) +
                                  token_count * sizeof(int32_t));
    for (size_t i = 0; i < token_count; i++) {
        const size_t start = block.size;
        append_spelling(&block, tokenizer, i, tri_stored_type(tokenizer, i) == TRI_TOKEN_NORMAL);
        end_span(&block, i, start);
    }
    const tritium_status status = append_merges(&block, tokenizer, merge_count, error);
    if (status != TRITIUM_OK) {
        tri_buffer_free(&block);
        return status;
    }
    *vocabulary = tri_buffer_take(&block);
    if (!*vocabulary) return TRI_NO_MEMORY(error, "the vocabulary");
    finish(*vocabulary, tokenizer, merge_count);
    return TRITIUM_OK;
}
