// Short names for the published models.
#pragma once

#include "tritium.h"

typedef struct tri_published_model {
    const char *name, *repo;
    uint64_t bytes; // of the weights that a pull downloads
} tri_published_model;

// NULL past the last.
const tri_published_model *tri_published_at(size_t index);

// The model whose short name, in any case, is `text` up to any :TAG or @REVISION; or NULL.
const tri_published_model *tri_published_named(const char *text);
