// Small seeded models, made in memory, with shapes and options that no checkpoint has.
#pragma once

#include "model/model.h"

// Two tokens whose embeddings meet the floor of the quantiser.
enum { ZERO_TOKEN = 0, FAINT_TOKEN = 1 };

typedef struct recipe {
    const char *name;
    tri_config config;
    tri_float_type table_type; // of the embedding and the head
    bool sub_norms;
    bool no_layer_norms;
    bool head_norms;
    bool ternary_tables;
    bool transposed; // `down` is there transposed too
    float outlier;   // unless 0, the first element of every embedding; the rest reach 1/20 of it
    float mlp_scale; // unless 0, that of gate and up
    float key_scale; // unless 0, that of k
    size_t group;
} recipe;

// "narrow" and "hybrid" are cheap enough for long contexts. NULL past the last.
const recipe *recipe_at(size_t index);
const recipe *recipe_named(const char *name);

tritium_model *make_model(const recipe *r);
void free_made_model(tritium_model *model);
