// What the hub says about one revision of a repository.
#pragma once

#include "base/json.h"
#include "hub/name.h"
#include "hub/remote/client.h"

#define TRI_UNKNOWN_SIZE UINT64_MAX

typedef struct tri_repository {
    tri_hub_client *client;
    const tri_job *job;
    const tri_hub_name *name;
    char revision[TRI_HUB_PART]; // the commit, from the first answer that names it
    bool denied;                 // the last file asked about needs rights that we lack
} tri_repository;

typedef struct tri_remote_file {
    char name[TRI_HUB_PART];
    // The SHA-256 of a large file or the git SHA-1 of a small one, in hexadecimal. Where the server
    // gives neither, a shorter number that changes whenever the file may have.
    char id[65];
    uint64_t size;
} tri_remote_file;

// A file that the repository lacks is no error; a repository that cannot be read is.
tritium_status tri_api_describe(tri_repository *repository, const char *name, tri_remote_file *file,
                                bool *exists, tritium_error *error);

tritium_status tri_api_download(tri_repository *repository, const char *name,
                                tri_receiver *receiver, tritium_error *error);

// An array of the names of its files, unchecked; NULL from a mirror that offers no listing.
tritium_status tri_api_list(tri_repository *repository, json_t **names, tritium_error *error);
