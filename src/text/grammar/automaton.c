// The subset construction. A state is a list of u32: the characters read so far, counted only as
// far as it matters, and then the instructions that wait for the next one, ascending.
#include "text/grammar/automaton.h"

#include <stdlib.h>

#include "base/memory.h"
#include "text/utf8.h"

enum { MAX_STATES = 20000 };

typedef struct builder {
    tri_automaton *automaton;
    const tri_program *program;
    const tri_instruction *code;
    uint32_t min;
    int64_t *budget;
    tri_interner states;
    tri_buffer accepting;    // a bool for each state
    uint32_t *visits, visit; // by instruction: the last closure that reached it
    uint32_t *pending, pending_count;
    uint32_t *subset, subset_size;
} builder;

static void reach(builder *b, uint32_t at) {
    if (b->visits[at] == b->visit) return;
    b->visits[at] = b->visit;
    b->pending[b->pending_count++] = at;
}

// Follows what was reached as far as it goes without a character, into `subset`.
static void close_over(builder *b, uint32_t count, bool at_end) {
    b->subset[0] = count;
    b->subset_size = 1;
    for (; b->pending_count > 0; --*b->budget) {
        const uint32_t at = b->pending[--b->pending_count];
        const tri_operation operation = b->code[at].operation;
        const bool jumps = operation == TRI_OP_JUMP || operation == TRI_OP_FORK;
        if (jumps) reach(b, at + (uint32_t)b->code[at].jump);
        if (operation == TRI_OP_FORK || (operation == TRI_OP_AT_START && count == 0) ||
            (operation == TRI_OP_AT_END && at_end))
            reach(b, at + 1);
        else if (!jumps && operation != TRI_OP_AT_START)
            b->subset[b->subset_size++] = at;
    }
    b->visit++;
}

static uint32_t add_state(builder *b, uint32_t count) {
    close_over(b, count, false);
    qsort(b->subset + 1, b->subset_size - 1, sizeof *b->subset, tri_compare_u32);
    return tri_intern(&b->states,
                      (tri_span){(const char *)b->subset, b->subset_size * sizeof(uint32_t)});
}

static const uint32_t *list_of(const builder *b, uint32_t state, size_t *size) {
    const tri_span list = tri_interned(&b->states, state);
    *size = list.size / sizeof(uint32_t);
    return (const void *)list.data;
}

static bool accepts(builder *b, uint32_t state) {
    size_t size, matched = 0;
    bool rejected = false;
    const uint32_t *list = list_of(b, state, &size);
    for (size_t i = 1; i < size; i++) reach(b, list[i]);
    close_over(b, list[0], true);
    for (size_t i = 1; i < b->subset_size; i++) {
        matched += b->code[b->subset[i]].operation == TRI_OP_MATCHED;
        rejected |= b->code[b->subset[i]].operation == TRI_OP_REJECTED;
    }
    return list[0] >= b->min && matched == b->program->wanted && !rejected;
}

// Also lowers `*change` to the next code for which the answer may differ.
static bool reads(builder *b, const tri_instruction *set, uint32_t code, uint32_t *change) {
    bool inside = false;
    for (uint32_t i = 0; i < set->range_count; i++) {
        const tri_code_range range =
            TRI_ITEMS(b->program->ranges, tri_code_range)[set->first_range + i];
        if (code > range.last) continue;
        inside = inside || code >= range.first;
        *change = (uint32_t)tri_min(*change, code < range.first ? range.first : range.last + 1);
    }
    *b->budget -= 1 + set->range_count;
    return set->operation == (inside ? TRI_OP_IN : TRI_OP_NOT_IN);
}

static uint32_t follow(builder *b, uint32_t state, uint32_t code, uint32_t *change) {
    size_t size;
    const uint32_t *list = list_of(b, state, &size);
    for (size_t i = 1; i < size; i++) {
        const tri_operation operation = b->code[list[i]].operation;
        if (operation == TRI_OP_MATCHED || operation == TRI_OP_REJECTED)
            reach(b, list[i]);
        else if (reads(b, &b->code[list[i]], code, change))
            reach(b, list[i] + 1);
    }
    return add_state(b, (uint32_t)tri_min(list[0] + 1, tri_max(b->min, 1)));
}

static void add_edge(builder *b, uint32_t first, uint32_t target) {
    tri_buffer_append(&b->automaton->edges, &(tri_edge){first, target}, sizeof(tri_edge));
    *b->budget -= 8; // so that the budget bounds memory too
}

static void mark_first_edge(tri_automaton *automaton) {
    const uint32_t first = TRI_ITEM_COUNT(automaton->edges, tri_edge);
    tri_buffer_append(&automaton->first_edges, &first, sizeof first);
}

static tritium_status add_edges(builder *b, uint32_t state, tritium_error *error) {
    uint32_t previous = TRI_NONE;
    for (uint32_t code = 0, change; code <= TRI_MAX_CODE_POINT; code = change) {
        if (*b->budget < 0 || b->states.count > MAX_STATES)
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "the schema's patterns and `minLength` are too intricate; anchor the "
                            "patterns, or lower their counts");
        uint32_t target = TRI_NONE;
        if (tri_is_surrogate(code)) {
            change = TRI_SURROGATES_END;
        } else {
            change = code < TRI_HIGH_SURROGATES ? TRI_HIGH_SURROGATES : TRI_MAX_CODE_POINT + 1;
            target = follow(b, state, code, &change);
            if (target == TRI_NONE) return TRI_NO_MEMORY(error, "a pattern");
        }
        if (target != previous) add_edge(b, code, target);
        previous = target;
    }
    add_edge(b, TRI_MAX_CODE_POINT + 1, TRI_NONE);
    mark_first_edge(b->automaton);
    return TRITIUM_OK;
}

// Breadth first, against the edges, from the accepting states.
static bool measure_distances(tri_automaton *automaton, const bool *accepting, uint32_t count) {
    const tri_edge *edges = TRI_ITEMS(automaton->edges, tri_edge);
    const uint32_t *first_edges = TRI_ITEMS(automaton->first_edges, uint32_t);
    // The edges into each state are a linked list, numbered from 1.
    struct arrival {
        uint32_t source, next;
    } *arrivals = tri_alloc(first_edges[count] + 1, sizeof *arrivals);
    uint32_t *heads = tri_alloc(count, sizeof *heads), *queue = tri_alloc(count, sizeof *queue);
    uint32_t *distances = automaton->distances = tri_alloc(count, sizeof *distances);
    const bool allocated = arrivals && heads && queue && distances;
    size_t queued = 0;
    for (uint32_t state = 0; allocated && state < count; state++) {
        distances[state] = accepting[state] ? 0 : TRI_NONE;
        if (accepting[state]) queue[queued++] = state;
        for (uint32_t i = first_edges[state]; i < first_edges[state + 1]; i++) {
            if (edges[i].target == TRI_NONE) continue;
            arrivals[i + 1] = (struct arrival){state, heads[edges[i].target]};
            heads[edges[i].target] = i + 1;
        }
    }
    for (size_t done = 0; done < queued; done++) {
        for (uint32_t i = heads[queue[done]]; i; i = arrivals[i].next) {
            if (distances[arrivals[i].source] != TRI_NONE) continue;
            distances[arrivals[i].source] = distances[queue[done]] + 1;
            queue[queued++] = arrivals[i].source;
        }
    }
    free(arrivals);
    free(heads);
    free(queue);
    return allocated;
}

static tritium_status build(builder *b, tritium_error *error) {
    if (!b->visits || !b->pending || !b->subset) return TRI_NO_MEMORY(error, "a pattern");
    for (uint32_t i = 0; i < TRI_ITEM_COUNT(b->program->entries, uint32_t); i++)
        reach(b, TRI_ITEMS(b->program->entries, uint32_t)[i]);
    if (add_state(b, 0) == TRI_NONE) return TRI_NO_MEMORY(error, "a pattern");
    mark_first_edge(b->automaton);
    for (uint32_t state = 0; state < b->states.count; state++) {
        tri_buffer_append(&b->accepting, &(bool){accepts(b, state)}, sizeof(bool));
        TRI_TRY(add_edges(b, state, error));
    }
    if (b->accepting.failed || b->automaton->edges.failed || b->automaton->first_edges.failed ||
        !measure_distances(b->automaton, TRI_ITEMS(b->accepting, bool), b->states.count))
        return TRI_NO_MEMORY(error, "a pattern");
    return TRITIUM_OK;
}

tritium_status tri_automaton_build(tri_automaton *automaton, const tri_program *program,
                                   uint32_t min, int64_t *budget, tritium_error *error) {
    const size_t size = TRI_ITEM_COUNT(program->instructions, tri_instruction);
    automaton->takes_any_character = size == 0;
    builder b = {.automaton = automaton,
                 .program = program,
                 .code = TRI_ITEMS(program->instructions, tri_instruction),
                 .min = min,
                 .budget = budget,
                 .visits = tri_alloc(size, sizeof(uint32_t)),
                 .visit = 1,
                 .pending = tri_alloc(size, sizeof(uint32_t)),
                 .subset = tri_alloc(size + 1, sizeof(uint32_t))};
    const tritium_status status = build(&b, error);
    tri_interner_free(&b.states);
    tri_buffer_free(&b.accepting);
    free(b.visits);
    free(b.pending);
    free(b.subset);
    return status;
}

void tri_automaton_free(tri_automaton *automaton) {
    tri_buffer_free(&automaton->edges);
    tri_buffer_free(&automaton->first_edges);
    free(automaton->distances);
}

const tri_edge *tri_automaton_edge(const tri_automaton *automaton, uint32_t state, uint32_t code) {
    const tri_edge *edges = TRI_ITEMS(automaton->edges, tri_edge);
    const uint32_t *first_edges = TRI_ITEMS(automaton->first_edges, uint32_t);
    uint32_t low = first_edges[state], high = first_edges[state + 1];
    while (high - low > 1) {
        const uint32_t middle = low + (high - low) / 2;
        if (edges[middle].first <= code)
            low = middle;
        else
            high = middle;
    }
    return &edges[low];
}
