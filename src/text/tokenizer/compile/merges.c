// Compiles the one table that BPE runs on, from a list of merges or from SentencePiece's scores.
#include <math.h>
#include <stdlib.h>

#include "base/float.h"
#include "text/tokenizer/compile/spec.h"
#include "text/utf8.h"

enum { MAX_MERGES = 1 << 24 };

typedef struct pair {
    uint32_t left;
    tri_merge merge;
} pair;

// Adds the merge that makes `text` from its first `cut` bytes and the rest, if plain text can ever
// reach it. False when one of the three is no token at all.
static bool add_pair(tri_buffer *pairs, const tritium_tokenizer *tokens, tri_span text, size_t cut,
                     uint32_t rank) {
    const tri_span texts[] = {{text.data, cut}, tri_span_from(text, cut), text};
    uint32_t ids[TRI_COUNT(texts)];
    bool reachable = true;
    for (size_t i = 0; i < TRI_COUNT(texts); i++) {
        const tritium_token token = tri_find_token(tokens, texts[i]);
        if (token == TRI_NO_TOKEN) return false;
        ids[i] = (uint32_t)token;
        reachable = reachable && tri_is_mergeable(tri_stored_type(tokens, ids[i]));
    }
    if (reachable) tri_buffer_append(pairs, &(pair){ids[0], {ids[1], rank, ids[2]}}, sizeof(pair));
    return true;
}

static tritium_status too_many(tritium_error *error) {
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "the tokenizer has more than %d merges",
                    MAX_MERGES);
}

static tritium_status pairs_from_list(const tri_tokenizer_spec *spec,
                                      const tritium_tokenizer *tokens, tri_buffer *text,
                                      tri_buffer *pairs, tritium_error *error) {
    const tri_spec_merge *merges = (const void *)spec->merges.data;
    const size_t count = spec->merges.size / sizeof *merges;
    if (count > MAX_MERGES) return too_many(error);
    for (uint32_t rank = 0; rank < count; rank++) {
        const tri_spec_merge merge = merges[rank];
        tri_buffer_truncate(text, 0);
        const bool left = tri_unspell(text, merge.left, spec->flags & TRI_SENTENCEPIECE);
        const size_t cut = text->size;
        const bool right = tri_unspell(text, merge.right, spec->flags & TRI_SENTENCEPIECE);
        if (text->failed) return TRI_NO_MEMORY(error, "the merges");
        if (left && right && !add_pair(pairs, tokens, tri_buffer_span(text), cut, rank))
            return TRI_FAIL(error, TRITIUM_BAD_FILE,
                            "the merge of \"%.*s\" and \"%.*s\" needs a token that is not in the "
                            "vocabulary",
                            TRI_SPAN_SHOWN(merge.left), TRI_SPAN_SHOWN(merge.right));
    }
    return TRITIUM_OK;
}

// Orders as the scores do, the highest first. Equal scores share a rank, so the leftmost wins.
static uint32_t rank_of(float score) {
    const uint32_t bits = tri_f32_bits(score + 0.0F); // no negative zero
    return bits >> 31 ? bits : INT32_MAX - bits;
}

// SentencePiece joins any two neighbours that together are a token.
static tritium_status pairs_from_scores(const tri_tokenizer_spec *spec,
                                        const tritium_tokenizer *tokens, tri_buffer *pairs,
                                        tritium_error *error) {
    for (size_t i = 0; i < spec->token_count; i++) {
        if (isnan(spec->scores[i]))
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "the score of token %zu is not a number", i);
        const tri_span text = tri_stored_text(tokens, i);
        if (text.size == 0 || tri_find_mergeable(tokens, text) != (tritium_token)i) continue;
        for (size_t cut = tri_utf8_read(text).size; cut < text.size;
             cut += tri_utf8_read(tri_span_from(text, cut)).size)
            add_pair(pairs, tokens, text, cut, rank_of(spec->scores[i]));
        if (pairs->size / sizeof(pair) > MAX_MERGES) return too_many(error);
    }
    return TRITIUM_OK;
}

static int compare_pairs(const void *left, const void *right) {
    const pair *a = left, *b = right;
    if (a->left != b->left) return a->left < b->left ? -1 : 1;
    if (a->merge.right != b->merge.right) return a->merge.right < b->merge.right ? -1 : 1;
    return (a->merge.rank > b->merge.rank) - (a->merge.rank < b->merge.rank);
}

// A pair that is listed twice keeps its later rank, as it does in `tokenizers`.
static void write_table(const pair *pairs, size_t count, size_t token_count, tri_buffer *sections) {
    tri_buffer *merges = &sections[TRI_BLOB_MERGES];
    size_t i = 0;
    for (size_t token = 0; token <= token_count; token++) {
        const uint32_t start = (uint32_t)(merges->size / sizeof(tri_merge));
        tri_buffer_append(&sections[TRI_BLOB_MERGE_STARTS], &start, sizeof start);
        for (; i < count && pairs[i].left == token; i++)
            if (i + 1 == count || pairs[i + 1].left != token ||
                pairs[i + 1].merge.right != pairs[i].merge.right)
                tri_buffer_append(merges, &pairs[i].merge, sizeof(tri_merge));
    }
}

// Scores are kept for export. A source that lists merges gets each token's best rank, negated.
static void write_scores(const tri_tokenizer_spec *spec, const pair *pairs, size_t count,
                         tri_buffer *section) {
    float *scores = tri_buffer_extend(section, spec->token_count * sizeof *scores);
    if (!scores) return;
    if (spec->scores) {
        memcpy(scores, spec->scores, spec->token_count * sizeof *scores);
        return;
    }
    for (size_t i = 0; i < spec->token_count; i++) scores[i] = -(float)MAX_MERGES;
    for (size_t i = 0; i < count; i++) {
        float *best = &scores[pairs[i].merge.result];
        *best = fmaxf(*best, -(float)pairs[i].merge.rank);
    }
}

tritium_status tri_compile_merges(const tri_tokenizer_spec *spec, const tritium_tokenizer *tokens,
                                  tri_buffer sections[TRI_BLOB_SECTIONS], tritium_error *error) {
    tri_buffer found = {0}, text = {0};
    tritium_status status = spec->scores ? pairs_from_scores(spec, tokens, &found, error)
                                         : pairs_from_list(spec, tokens, &text, &found, error);
    const size_t count = found.size / sizeof(pair);
    pair *pairs = tri_buffer_take(&found);
    if (status == TRITIUM_OK && !pairs) status = TRI_NO_MEMORY(error, "the merges");
    if (status == TRITIUM_OK) {
        qsort(pairs, count, sizeof *pairs, compare_pairs);
        write_table(pairs, count, spec->token_count, sections);
        if (spec->flags & TRI_SENTENCEPIECE)
            write_scores(spec, pairs, count, &sections[TRI_BLOB_SCORES]);
    }
    free(pairs);
    tri_buffer_free(&text);
    return status;
}
