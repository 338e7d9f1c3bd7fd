// Byte-pair encoding of one piece, in O(n log n).
#include "text/tokenizer/encode.h"
#include "text/utf8.h"

#define NONE UINT32_MAX

// A token in a linked list, with the merge that would join it to the next.
typedef struct symbol {
    uint32_t token;
    uint32_t previous, next;
    uint32_t rank, merged;
} symbol;

typedef struct merger {
    const tritium_tokenizer *tokenizer;
    symbol *symbols;
    uint32_t count;
    uint64_t *queue; // a binary heap of rank << 32 | symbol: the best first, then the leftmost
    size_t queued;
} merger;

static void push(merger *m, uint64_t entry) {
    size_t at = m->queued++;
    for (; at > 0 && m->queue[(at - 1) / 2] > entry; at = (at - 1) / 2)
        m->queue[at] = m->queue[(at - 1) / 2];
    m->queue[at] = entry;
}

static uint64_t pop(merger *m) {
    const uint64_t best = m->queue[0], last = m->queue[--m->queued];
    size_t at = 0;
    for (size_t child = 1; child < m->queued; at = child, child = 2 * at + 1) {
        if (child + 1 < m->queued && m->queue[child + 1] < m->queue[child]) child++;
        if (last <= m->queue[child]) break;
        m->queue[at] = m->queue[child];
    }
    m->queue[at] = last;
    return best;
}

static const tri_merge *find_merge(const tritium_tokenizer *tokenizer, uint32_t left,
                                   uint32_t right) {
    const uint32_t *starts = TRI_SECTION(tokenizer, TRI_BLOB_MERGE_STARTS, uint32_t);
    const tri_merge *merges = TRI_SECTION(tokenizer, TRI_BLOB_MERGES, tri_merge);
    uint32_t low = starts[left], high = starts[left + 1];
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (merges[middle].right == right) return &merges[middle];
        if (merges[middle].right < right)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

// Queues the pair that starts at `index`. Entries for its earlier pairs go stale.
static void queue_pair(merger *m, uint32_t index) {
    if (index == NONE) return;
    symbol *left = &m->symbols[index];
    left->rank = NONE;
    if (left->next == NONE) return;
    const tri_merge *merge = find_merge(m->tokenizer, left->token, m->symbols[left->next].token);
    if (!merge || merge->rank == NONE) return;
    left->rank = merge->rank;
    left->merged = merge->result;
    push(m, (uint64_t)merge->rank << 32 | index);
}

static tritium_status merge_all(merger *m, tritium_error *error) {
    m->symbols[m->count - 1].next = NONE;
    for (uint32_t i = 0; i < m->count; i++) queue_pair(m, i);
    while (m->queued > 0) {
        const uint64_t entry = pop(m);
        const uint32_t index = (uint32_t)entry;
        symbol *left = &m->symbols[index];
        if (left->rank != entry >> 32) continue;
        if (left->merged >= m->tokenizer->token_count) return tri_blob_corrupt("its merges", error);
        symbol *right = &m->symbols[left->next];
        left->token = left->merged;
        left->next = right->next;
        right->rank = NONE;
        if (left->next != NONE) m->symbols[left->next].previous = index;
        queue_pair(m, left->previous);
        queue_pair(m, index);
    }
    return TRITIUM_OK;
}

// Starts from bytes, or for SentencePiece from those characters that have a token.
static tritium_status make_symbols(merger *m, tri_span piece, tritium_error *error) {
    while (piece.size > 0) {
        tri_span unit = {piece.data, tri_utf8_read(piece).size};
        tritium_token token = tri_is_sentencepiece(m->tokenizer)
                                  ? tri_find_mergeable(m->tokenizer, unit)
                                  : TRI_NO_TOKEN;
        if (token == TRI_NO_TOKEN) {
            unit.size = 1;
            token = m->tokenizer->header->byte_tokens[(uint8_t)piece.data[0]];
        }
        if (token == TRI_NO_TOKEN)
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                            "this vocabulary has no token for the byte 0x%02X; take it out of the "
                            "text",
                            (uint8_t)piece.data[0]);
        m->symbols[m->count] = (symbol){(uint32_t)token, m->count - 1, m->count + 1, NONE, NONE};
        m->count++;
        piece = tri_span_from(piece, unit.size);
    }
    return TRITIUM_OK;
}

static void *reserve(tri_buffer *buffer, size_t count, size_t size) {
    if (count > SIZE_MAX / size) return NULL;
    if (buffer->size < count * size) tri_buffer_extend(buffer, count * size - buffer->size);
    return buffer->failed ? NULL : buffer->data;
}

tritium_status tri_bpe_encode(tri_bpe *scratch, const tritium_tokenizer *tokenizer, tri_span piece,
                              tri_buffer *tokens, tritium_error *error) {
    if (piece.size == 0) return TRITIUM_OK;
    if (tokenizer->header->flags & TRI_IGNORE_MERGES) {
        const tritium_token whole = tri_find_mergeable(tokenizer, piece);
        if (whole != TRI_NO_TOKEN) {
            tri_buffer_append(tokens, &whole, sizeof whole);
            return TRITIUM_OK;
        }
    }
    // The queue starts with under n entries, and each of under n merges grows it by at most one.
    merger m = {.tokenizer = tokenizer,
                .symbols = reserve(&scratch->symbols, piece.size, sizeof(symbol)),
                .queue = reserve(&scratch->queue, piece.size, 2 * sizeof(uint64_t))};
    if (!m.symbols || !m.queue) return TRI_NO_MEMORY(error, "encoding the text");
    TRI_TRY(make_symbols(&m, piece, error));
    TRI_TRY(merge_all(&m, error));
    for (uint32_t i = 0; i != NONE; i = m.symbols[i].next)
        tri_buffer_append(tokens, &m.symbols[i].token, sizeof(tritium_token));
    return TRITIUM_OK;
}

void tri_bpe_free(tri_bpe *scratch) {
    tri_buffer_free(&scratch->symbols);
    tri_buffer_free(&scratch->queue);
}
