// The cache of converted models. Any number of processes may use it at once.
#pragma once

#include "tritium.h"

typedef enum tri_freshness {
    TRI_KEEP_CACHED,           // a hub model that is in the cache needs no network
    TRI_ASK_THE_HUB,           // whether it has changed
    TRI_ASK_AND_KEEP_DOWNLOADS // and keep the hub's files beside the model, from now on
} tri_freshness;

// The .trit file for a path, a short name, a hub name or a hub address; one that is a .trit file
// already is left where it is. `options` gives the threads and callbacks. Release `*path` with
// free.
tritium_status tri_cache_resolve(const char *model, tri_freshness freshness,
                                 const tritium_convert_options *options, char **path,
                                 tritium_error *error);

typedef struct tri_cached_model {
    const char *name; // the hub name, or the path that it was converted from
    const char *path; // NULL while its first download or conversion is unfinished
    uint64_t bytes;   // on disk, downloads included
} tri_cached_model;

tritium_status tri_cache_list(void (*visit)(void *context, const tri_cached_model *model),
                              void *context, tritium_error *error);

// Removes what the cache holds for `model`, and never the source. `*bytes` is the space set free.
tritium_status tri_cache_remove(const char *model, const tritium_convert_options *options,
                                uint64_t *bytes, tritium_error *error);
