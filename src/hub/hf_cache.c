#include "hub/hf_cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/string.h"
#include "hub/gguf_files.h"
#include "hub/settings.h"
#include "os/file.h"
#include "os/path.h"

enum { COMMIT_DIGITS = 40 };

char *tri_hf_cache_path(const char *repo, const char *folder, const char *name) {
    char *cache = tri_hf_cache_folder();
    const int owner = (int)strcspn(repo, "/");
    char *path = cache ? tri_format("%s/models--%.*s--%s/%s/%s", cache, owner, repo,
                                    repo + owner + 1, folder, name)
                       : NULL;
    free(cache);
    return path;
}

static char *snapshot_folder(const tri_hub_name *name) {
    if (tri_is_hex(name->revision, COMMIT_DIGITS))
        return tri_hf_cache_path(name->repo, "snapshots", name->revision);
    char *ref = tri_hf_cache_path(name->repo, "refs", name->revision), *folder = NULL;
    tri_buffer commit = {0};
    if (ref && tri_file_read(ref, TRI_HUB_PART, &commit, NULL) == TRITIUM_OK && commit.data) {
        tri_buffer_truncate(&commit, strcspn(commit.data, "\r\n"));
        if (tri_path_is_contained(commit.data))
            folder = tri_hf_cache_path(name->repo, "snapshots", commit.data);
    }
    tri_buffer_free(&commit);
    free(ref);
    return folder;
}

static char *choose_source(const char *folder, const tri_listing *files, const char *tag) {
    tri_gguf_choice choice = {.tag = tag};
    for (size_t i = 0; i < files->count; i++) {
        const char *file = files->names[i];
        if (!tag[0] && tri_ends_with(file, ".safetensors")) return tri_format("%s", folder);
        tri_gguf_consider(&choice, file);
    }
    return choice.best ? tri_path_join(folder, choice.best) : NULL;
}

char *tri_hf_cache_snapshot(const tri_hub_name *name) {
    char *folder = snapshot_folder(name), *source = NULL;
    tri_listing files = {0};
    if (folder && name->file[0])
        source = tri_path_join(folder, name->file);
    else if (folder && tri_folder_list(folder, &files, NULL) == TRITIUM_OK)
        source = choose_source(folder, &files, name->tag);
    tri_listing_free(&files);
    free(folder);
    if (source && tri_file_stat(source).kind != TRI_MISSING) return source;
    free(source);
    return NULL;
}
