#include "hub/remote/repository.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/string.h"
#include "hub/remote/blob.h"
#include "hub/remote/plan.h"
#include "os/file.h"
#include "os/link.h"
#include "os/path.h"

typedef struct folders {
    char *blobs;
    char *source;  // links to the blobs, under the files' own names
    char *staging; // the next `source`, until it is complete
} folders;

// Not the commit, so that an edit of the model card costs nothing.
static tritium_status stamp_plan(const tri_plan *plan, tri_stamp *stamp, tritium_error *error) {
    tri_buffer state = {0};
    for (size_t i = 0; i < plan->count; i++)
        tri_buffer_printf(&state, "%s %s\n", plan->files[i].id, plan->files[i].name);
    const tritium_status status =
        state.failed ? TRI_NO_MEMORY(error, "a list of files") : TRITIUM_OK;
    *stamp = tri_stamp_bytes(state.data, state.size);
    tri_buffer_free(&state);
    return status;
}

// Our own blob is reached from within the entry's folder, wherever that may be moved to.
static char *link_target(const tri_remote_file *file, const char *blob, const folders *in) {
    char *own = tri_path_join(in->blobs, file->id);
    if (!own) return NULL;
    const bool is_own = tri_file_same(own, blob);
    free(own);
    if (!is_own) return tri_format("%s", blob);
    tri_buffer target = {0};
    for (const char *c = file->name; *c; c++)
        if (*c == '/') tri_buffer_append_string(&target, "../");
    tri_buffer_printf(&target, "../%s/%s", tri_path_name(in->blobs), file->id);
    return tri_buffer_take(&target);
}

static tritium_status stage_file(tri_repository *repository, const tri_remote_file *file,
                                 const folders *in, tritium_error *error) {
    char *blob;
    TRI_TRY(tri_blob_obtain(repository, file, in->blobs, &blob, error));
    char *link = tri_path_join(in->staging, file->name);
    char *parent = link ? tri_path_parent(link) : NULL;
    char *target = link_target(file, blob, in);
    tritium_status status =
        parent && target ? tri_folder_make(parent, error) : TRI_NO_MEMORY(error, "a path");
    if (status == TRITIUM_OK) status = tri_link_make(target, link, error);
    free(target);
    free(parent);
    free(link);
    free(blob);
    return status;
}

static void remove_unused_blobs(const tri_plan *plan, const char *blobs) {
    tri_listing listing = {0};
    if (tri_folder_list(blobs, &listing, NULL) != TRITIUM_OK) return;
    for (size_t b = 0; b < listing.count; b++) {
        bool used = false;
        for (size_t i = 0; i < plan->count; i++)
            used = used || strcmp(plan->files[i].id, listing.names[b]) == 0;
        char *path = used ? NULL : tri_path_join(blobs, listing.names[b]);
        if (path) tri_file_remove(path, NULL);
        free(path);
    }
    tri_listing_free(&listing);
}

static tritium_status fetch_planned(tri_fetch *fetch, tri_repository *repository,
                                    const tri_plan *plan, const folders *in, tritium_error *error) {
    TRI_TRY(stamp_plan(plan, &fetch->stamp, error));
    if (strcmp(fetch->stamp.text, fetch->known_stamp) == 0) return TRITIUM_OK;
    tri_job_notice(fetch->job, "Fetching %s at %.12s", fetch->name->repo, repository->revision);
    TRI_TRY(tri_file_remove(in->staging, error));
    for (size_t i = 0; i < plan->count; i++)
        TRI_TRY(stage_file(repository, &plan->files[i], in, error));
    TRI_TRY(tri_file_remove(in->source, error));
    TRI_TRY(tri_file_rename(in->staging, in->source, error));
    remove_unused_blobs(plan, in->blobs);
    fetch->source = plan->is_gguf ? tri_path_join(in->source, plan->files[0].name)
                                  : tri_format("%s", in->source);
    return fetch->source ? TRITIUM_OK : TRI_NO_MEMORY(error, "a path");
}

tritium_status tri_repository_fetch(tri_fetch *fetch, tritium_error *error) {
    fetch->unavailable = false;
    tri_repository repository = {.job = fetch->job, .name = fetch->name};
    snprintf(repository.revision, sizeof repository.revision, "%s", fetch->name->revision);
    TRI_TRY(tri_hub_client_create(fetch->job, &repository.client, error));

    const folders in = {.blobs = tri_path_join(fetch->folder, "blobs"),
                        .source = tri_path_join(fetch->folder, "source"),
                        .staging = tri_path_join(fetch->folder, "staging")};
    tri_plan plan = {0};
    tritium_status status = in.blobs && in.source && in.staging ? tri_folder_make(in.blobs, error)
                                                                : TRI_NO_MEMORY(error, "a path");
    if (status == TRITIUM_OK) {
        status = tri_plan_make(&repository, in.blobs, &plan, error);
        fetch->unavailable = status == TRITIUM_IO_ERROR &&
                             (repository.denied || !tri_hub_client_has_answered(repository.client));
    }
    if (status == TRITIUM_OK) status = fetch_planned(fetch, &repository, &plan, &in, error);
    free(plan.files);
    free(in.staging);
    free(in.source);
    free(in.blobs);
    tri_hub_client_destroy(repository.client);
    return status;
}
