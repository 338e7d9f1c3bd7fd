#include "hub/remote/repository.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/string.h"
#include "hub/entry.h"
#include "hub/remote/download.h"
#include "os/path.h"

// From the files' ids and not the commit, so that an edit of the model card causes no download.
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

static tritium_status fetch_planned(tri_fetch *fetch, tri_repository *repository,
                                    const tri_plan *plan, tritium_error *error) {
    TRI_TRY(stamp_plan(plan, &fetch->stamp, error));
    if (strcmp(fetch->stamp.text, fetch->known_stamp) == 0) return TRITIUM_OK;
    TRI_TRY(tri_source_assemble(repository, plan, fetch->folder, error));
    char *folder = tri_path_join(fetch->folder, TRI_ENTRY_SOURCE);
    if (folder)
        fetch->source =
            plan->is_gguf ? tri_path_join(folder, plan->files[0].name) : tri_format("%s", folder);
    free(folder);
    return fetch->source ? TRITIUM_OK : TRI_NO_MEMORY(error, "a path");
}

tritium_status tri_repository_fetch(tri_fetch *fetch, tritium_error *error) {
    fetch->unavailable = false;
    tri_repository repository = {.job = fetch->job, .name = fetch->name};
    snprintf(repository.revision, sizeof repository.revision, "%s", fetch->name->revision);
    TRI_TRY(tri_hub_client_create(fetch->job, &repository.client, error));

    char *blobs = tri_path_join(fetch->folder, TRI_ENTRY_BLOBS);
    tri_plan plan = {0};
    tritium_status status = blobs ? tri_folder_make(blobs, error) : TRI_NO_MEMORY(error, "a path");
    if (status == TRITIUM_OK) {
        status = tri_plan_make(&repository, blobs, &plan, error);
        fetch->unavailable = status == TRITIUM_IO_ERROR &&
                             (repository.denied || !tri_hub_client_has_answered(repository.client));
    }
    if (status == TRITIUM_OK) status = fetch_planned(fetch, &repository, &plan, error);
    free(plan.files);
    free(blobs);
    tri_hub_client_destroy(repository.client);
    return status;
}
