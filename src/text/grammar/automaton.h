// A deterministic automaton over code points, which knows how far each state is from a match.
#pragma once

#include "text/grammar/intern.h"
#include "text/grammar/regex.h"

// Takes the codes from `first` to before the next edge's. A state's last edge begins past Unicode.
typedef struct tri_edge {
    uint32_t first;
    uint32_t target; // or TRI_NONE
} tri_edge;

// Start from {0}. State 0 is the start.
typedef struct tri_automaton {
    tri_buffer edges;
    tri_buffer first_edges; // u32 for each state, and one more
    uint32_t *distances;
    bool takes_any_character; // in every state
} tri_automaton;

// Accepts the texts of at least `min` characters that satisfy all of the program's expressions.
// Takes the steps that it spends from `*budget`. Free it after a failure too.
tritium_status tri_automaton_build(tri_automaton *automaton, const tri_program *program,
                                   uint32_t min, int64_t *budget, tritium_error *error);
void tri_automaton_free(tri_automaton *automaton);

const tri_edge *tri_automaton_edge(const tri_automaton *automaton, uint32_t state, uint32_t code);

// The fewest characters that lead from `state` to a match; TRI_NONE when none do.
static inline uint32_t tri_automaton_distance(const tri_automaton *automaton, uint32_t state) {
    return state == TRI_NONE ? TRI_NONE : automaton->distances[state];
}
