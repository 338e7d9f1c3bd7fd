// Assembles the folder that a conversion reads.
#include "hub/remote/download.h"

#include <stdlib.h>
#include <string.h>

#include "base/string.h"
#include "hub/entry.h"
#include "os/mapping.h"
#include "os/memory.h"
#include "os/path.h"

typedef struct folders {
    char *blobs, *source;
    char *staging; // the next `source`, until it is complete
    bool has_links;
} folders;

// ---- Without links ----

// Moves back into blobs/ the files that an earlier fetch moved out. Each is checked before it is
// used, so one that the hub gives no checksum for has to be downloaded again.
static void reclaim_staged(const tri_plan *plan, const folders *in) {
    for (size_t i = 0; i < plan->count; i++) {
        const tri_remote_file *file = &plan->files[i];
        char *staged = tri_path_join(in->staging, file->name);
        char *blob = tri_path_join(in->blobs, file->id);
        if (staged && blob && tri_blob_has_checksum(file) && !tri_file_is_link(staged) &&
            tri_file_stat(staged).size == file->size && tri_file_stat(blob).kind == TRI_MISSING)
            tri_file_rename(staged, blob, NULL);
        free(blob);
        free(staged);
    }
}

static tritium_status copy_file(const char *from, const char *to, tritium_error *error) {
    tri_mapping content;
    TRI_TRY(tri_mapping_open(from, &content, error));
    const tritium_status status = tri_file_write(to, content.data, content.size, error);
    tri_mapping_close(&content);
    return status;
}

// ---- With links ----

// Our own blob is reached from within the entry's folder, wherever that may be moved to.
static tritium_status link_own_blob(const tri_remote_file *file, const char *link,
                                    tritium_error *error) {
    tri_buffer target = {0};
    for (const char *c = file->name; *c; c++)
        if (*c == '/') tri_buffer_append_string(&target, "../");
    tri_buffer_printf(&target, "../" TRI_ENTRY_BLOBS "/%s", file->id);
    const tritium_status status =
        target.failed ? TRI_NO_MEMORY(error, "a path") : tri_link_make(target.data, link, error);
    tri_buffer_free(&target);
    return status;
}

// ---- The folder ----

// Too little disk for the missing files and the converted one is an error. Too little memory is
// only a notice, since the file may be meant for another machine.
static tritium_status check_space(const tri_repository *repository, const tri_plan *plan,
                                  const char *blobs, tritium_error *error) {
    double download = 0, all = 0;
    for (size_t i = 0; i < plan->count; i++) {
        const tri_remote_file *file = &plan->files[i];
        if (file->size == TRI_UNKNOWN_SIZE) continue;
        all += (double)file->size;
        download += (double)(file->size - tri_blob_bytes_present(repository, file, blobs));
    }
    const double model = all * plan->converted_ratio + plan->converted_extra;
    const double memory = (double)tri_memory_capacity(), disk = (double)tri_disk_free(blobs);
    if (model > memory)
        tri_job_notice(repository->job,
                       "Warning: the model needs about %.2f GB of memory, and there are %.2f GB "
                       "here. It would be read from the disk for every token, which is very slow",
                       model / 1e9, memory / 1e9);
    if (download + model <= disk) return TRITIUM_OK;
    return TRI_FAIL(
        error, TRITIUM_IO_ERROR,
        "it needs about %.2f GB of disk (%.2f to download and %.2f converted), and %.2f "
        "GB are free; free some space, or move the cache with TRITIUM_CACHE",
        (download + model) / 1e9, download / 1e9, model / 1e9, disk / 1e9);
}

// Leaves no staging folder, and every file that can be used again among the blobs.
static tritium_status prepare(const tri_plan *plan, folders *in, tritium_error *error) {
    reclaim_staged(plan, in);
    TRI_TRY(tri_file_remove(in->staging, error));
    in->has_links = tri_link_make("probe", in->staging, NULL) == TRITIUM_OK;
    // Renamed first, so that nothing can convert a `source` that lacks some of its files.
    if (!in->has_links && tri_file_rename(in->source, in->staging, NULL) == TRITIUM_OK)
        reclaim_staged(plan, in);
    return tri_file_remove(in->staging, error);
}

static tritium_status place(const tri_remote_file *file, const char *blob, const char *path,
                            const folders *in, tritium_error *error) {
    char *own = tri_path_join(in->blobs, file->id);
    if (!own) return TRI_NO_MEMORY(error, "a path");
    const bool is_own = tri_file_same(own, blob);
    free(own);
    if (in->has_links)
        return is_own ? link_own_blob(file, path, error) : tri_link_make(blob, path, error);
    return is_own ? tri_file_rename(blob, path, error) : copy_file(blob, path, error);
}

static tritium_status stage_file(tri_repository *repository, const tri_remote_file *file,
                                 const folders *in, tritium_error *error) {
    char *blob;
    TRI_TRY(tri_blob_obtain(repository, file, in->blobs, &blob, error));
    char *path = tri_path_join(in->staging, file->name);
    char *parent = path ? tri_path_parent(path) : NULL;
    tritium_status status =
        parent ? tri_folder_make(parent, error) : TRI_NO_MEMORY(error, "a path");
    if (status == TRITIUM_OK) status = place(file, blob, path, in, error);
    free(parent);
    free(path);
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

static tritium_status assemble(tri_repository *repository, const tri_plan *plan, folders *in,
                               tritium_error *error) {
    TRI_TRY(prepare(plan, in, error));
    TRI_TRY(check_space(repository, plan, in->blobs, error));
    tri_job_notice(repository->job, "Fetching %s at %.12s", repository->name->repo,
                   repository->revision);
    for (size_t i = 0; i < plan->count; i++)
        TRI_TRY(stage_file(repository, &plan->files[i], in, error));
    TRI_TRY(tri_file_remove(in->source, error));
    TRI_TRY(tri_file_rename(in->staging, in->source, error));
    remove_unused_blobs(plan, in->blobs);
    return TRITIUM_OK;
}

tritium_status tri_source_assemble(tri_repository *repository, const tri_plan *plan,
                                   const char *folder, tritium_error *error) {
    folders in = {.blobs = tri_path_join(folder, TRI_ENTRY_BLOBS),
                  .source = tri_path_join(folder, TRI_ENTRY_SOURCE),
                  .staging = tri_path_join(folder, TRI_ENTRY_STAGING)};
    const tritium_status status = in.blobs && in.source && in.staging
                                      ? assemble(repository, plan, &in, error)
                                      : TRI_NO_MEMORY(error, "a path");
    free(in.staging);
    free(in.source);
    free(in.blobs);
    return status;
}
