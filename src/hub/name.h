// Names of models on the hub: OWNER/NAME[:TAG|:FILE.gguf][@REVISION], or a hub page's address. A
// short name may stand for OWNER/NAME.
#pragma once

#include "tritium.h"

enum { TRI_HUB_PART = 256 };

// Every part is safe to use below a folder.
typedef struct tri_hub_name {
    char repo[TRI_HUB_PART];
    char file[TRI_HUB_PART];     // empty unless one GGUF file is meant
    char tag[TRI_HUB_PART];      // or a word of its name, such as PQ2_0, in upper case
    char revision[TRI_HUB_PART]; // "main" unless given
    char text[3 * TRI_HUB_PART]; // all of it, in the shortest form
} tri_hub_name;

// For a text that is not an existing path. The error says why it is neither a path nor a name.
tritium_status tri_hub_name_parse(const char *text, tri_hub_name *name, tritium_error *error);

// ---- Short names for the published models

typedef struct tri_published_model {
    const char *name, *repo;
    uint64_t bytes; // of the weights that a pull downloads
} tri_published_model;

// NULL past the last.
const tri_published_model *tri_published_at(size_t index);

// The model whose short name, in any case, is `text` up to any :TAG or @REVISION; or NULL.
const tri_published_model *tri_published_named(const char *text);
