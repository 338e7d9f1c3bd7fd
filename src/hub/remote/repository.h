// Fetches the files of a model from the hub, all at one commit.
#pragma once

#include "convert/job.h"
#include "hub/name.h"
#include "hub/stamp.h"

typedef struct tri_fetch {
    const tri_hub_name *name;
    const char *folder;      // the cache entry's, locked
    const char *known_stamp; // if the hub's files still have this stamp, they are not fetched
    const tri_job *job;

    tri_stamp stamp;
    char *source; // the folder or file to convert, or NULL if nothing changed; release with free
    bool unavailable; // after a failure: the hub never answered, or denied access
} tri_fetch;

tritium_status tri_repository_fetch(tri_fetch *fetch, tritium_error *error);
