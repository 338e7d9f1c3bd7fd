// Lists and removes what the cache holds.
#include <stdlib.h>

#include "hub/cache.h"
#include "hub/entry.h"
#include "hub/name.h"
#include "os/path.h"

tritium_status tri_cache_list(void (*visit)(void *context, const tri_cached_model *model),
                              void *context, tritium_error *error) {
    char *folder;
    TRI_TRY(tri_entries_folder(&folder, error));
    tri_listing entries = {0};
    tritium_status status = tri_folder_list(folder, &entries, error);
    for (size_t i = 0; i < entries.count && status == TRITIUM_OK; i++) {
        tri_entry entry;
        status = tri_entry_open_folder(&entry, entries.names[i], error);
        if (status == TRITIUM_OK && *tri_entry_field(&entry, "name"))
            visit(context,
                  &(tri_cached_model){.name = tri_entry_field(&entry, "name"),
                                      .path = tri_entry_is_intact(&entry) ? entry.model_path : NULL,
                                      .bytes = tri_entry_bytes(&entry)});
        tri_entry_close(&entry);
    }
    tri_listing_free(&entries);
    free(folder);
    return status;
}

// Leaves `entry` closed when the cache has nothing of that name.
static tritium_status open_if_cached(tri_entry *entry, const char *name, tritium_error *error) {
    TRI_TRY(tri_entry_open(entry, name, error));
    if (tri_file_stat(entry->folder).kind != TRI_FOLDER) tri_entry_close(entry);
    return TRITIUM_OK;
}

// By the name that is listed, whose source may be gone; or by any other spelling of it.
static tritium_status find_entry(tri_entry *entry, const char *model, tritium_error *error) {
    TRI_TRY(open_if_cached(entry, model, error));
    char *path;
    if (!entry->folder && tri_path_resolve(model, &path, NULL) == TRITIUM_OK) {
        const tritium_status status = open_if_cached(entry, path, error);
        free(path);
        TRI_TRY(status);
    }
    tri_hub_name name;
    if (!entry->folder && tri_hub_name_parse(model, &name, NULL) == TRITIUM_OK)
        TRI_TRY(open_if_cached(entry, name.text, error));
    if (entry->folder) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "%s is not in the cache; `tritium list` shows what is", model);
}

tritium_status tri_cache_remove(const char *model, const tritium_convert_options *options,
                                uint64_t *bytes, tritium_error *error) {
    const tri_job job = {.options = *options};
    tri_entry entry;
    tritium_status status = find_entry(&entry, model, error);
    if (status == TRITIUM_OK) status = tri_entry_lock(&entry, &job, error);
    if (status == TRITIUM_OK) {
        *bytes = tri_entry_bytes(&entry);
        status = tri_file_remove(entry.folder, error);
    }
    tri_entry_close(&entry);
    return status;
}
