#include "text/grammar/trie.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"
#include "text/tokenizer/blob.h"
#include "text/utf8.h"

enum { NOT_PLAIN = 0 };

// With NULL for `nodes`, it only counts them.
typedef struct builder {
    tri_trie_node *nodes;
    uint32_t count;
    tri_span last;                      // the latest token's text
    uint32_t path[TRI_MAX_TOKEN_BYTES]; // its nodes
} builder;

static size_t plain_length(tri_span text) {
    size_t characters = 0;
    bool ascii = true;
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = (uint8_t)text.data[i];
        if (byte < ' ' || byte == '"' || byte == '\\') return NOT_PLAIN;
        characters += (byte & 0xC0) != 0x80;
        ascii = ascii && byte < 0x80;
    }
    return ascii || tri_utf8_run(text, true) == text.size ? characters : NOT_PLAIN;
}

static void close_path(builder *b, size_t from) {
    for (size_t depth = from; b->nodes && depth < b->last.size; depth++)
        b->nodes[b->path[depth]].skip = b->count - b->path[depth];
}

// Tokens come in the order of their text. One that repeats a text gets a last node of its own.
static void add_token(builder *b, uint32_t token, tri_span text, uint32_t no_token) {
    size_t depth = 0;
    while (depth + 1 < text.size && depth < b->last.size && text.data[depth] == b->last.data[depth])
        depth++;
    close_path(b, depth);
    for (; depth < text.size; depth++, b->count++) {
        b->path[depth] = b->count;
        if (b->nodes)
            b->nodes[b->count] =
                (tri_trie_node){depth + 1 == text.size ? token : no_token, .depth = (uint16_t)depth,
                                .byte = (uint8_t)text.data[depth]};
    }
    b->last = text;
}

static void add_tokens(const tritium_tokenizer *tokenizer, const uint16_t *lengths, builder *plain,
                       builder *others) {
    const uint32_t *order = TRI_SECTION(tokenizer, TRI_BLOB_ORDER, uint32_t);
    const uint32_t no_token = (uint32_t)tri_round_up(tokenizer->token_count, 64);
    for (size_t rank = 0; rank < tokenizer->token_count; rank++) {
        const tri_span text = tri_token_text(tokenizer, (tritium_token)order[rank]);
        if (text.size)
            add_token(lengths[order[rank]] ? plain : others, order[rank], text, no_token);
    }
    close_path(plain, 0);
    close_path(others, 0);
}

// A counting sort. `counts` and `mask` are zeros on entry.
static size_t sort_plain(const uint16_t *lengths, size_t token_count, uint32_t *tokens,
                         uint32_t *counts, uint64_t *mask) {
    size_t longest = 0;
    for (size_t token = 0; token < token_count; token++) {
        if (lengths[token] != NOT_PLAIN) counts[lengths[token] + 1]++;
        longest = tri_max(longest, lengths[token]);
    }
    for (size_t length = 1; length <= longest; length++) counts[length] += counts[length - 1];
    for (uint32_t token = 0; token < token_count; token++) {
        if (lengths[token] == NOT_PLAIN) continue;
        tokens[counts[lengths[token]]++] = token;
        mask[token / 64] |= (uint64_t)1 << token % 64;
    }
    return longest;
}

// One block, so that the tokenizer can free it without knowing what it is.
static tri_token_index *build(const tritium_tokenizer *tokenizer, uint16_t *lengths) {
    const size_t count = tokenizer->token_count, words = tri_ceil_div(count, 64);
    for (size_t token = 0; token < count; token++)
        lengths[token] = (uint16_t)plain_length(tri_token_text(tokenizer, (tritium_token)token));
    builder plain = {0}, others = {0};
    add_tokens(tokenizer, lengths, &plain, &others);

    const size_t numbers = count + TRI_MAX_TOKEN_BYTES + 2;
    tri_token_index *index =
        tri_alloc(1, sizeof *index + words * sizeof(uint64_t) + numbers * sizeof(uint32_t) +
                         ((size_t)plain.count + others.count) * sizeof(tri_trie_node));
    if (!index) return NULL;
    uint64_t *mask = (void *)(index + 1);
    uint32_t *tokens = (void *)(mask + words), *counts = tokens + count;
    tri_trie_node *nodes = (void *)(tokens + numbers);
    *index = (tri_token_index){words,
                               {nodes, plain.count},
                               {nodes + plain.count, others.count},
                               mask,
                               tokens,
                               counts,
                               sort_plain(lengths, count, tokens, counts, mask)};
    others = (builder){.nodes = nodes + plain.count};
    plain = (builder){.nodes = nodes};
    add_tokens(tokenizer, lengths, &plain, &others);
    return index;
}

const tri_token_index *tri_token_index_of(const tritium_tokenizer *tokenizer) {
    _Atomic(void *) *home = (_Atomic(void *) *)&tokenizer->token_index;
    void *known = atomic_load_explicit(home, memory_order_acquire);
    if (known) return known;
    uint16_t *lengths = tri_alloc(tokenizer->token_count, sizeof *lengths);
    tri_token_index *made = lengths ? build(tokenizer, lengths) : NULL;
    free(lengths);
    if (!made || atomic_compare_exchange_strong(home, &known, made)) return made;
    free(made); // another thread was first
    return known;
}
