#include "os/mapping.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "os/system.h"

static tritium_status map(const char *path, bool watched, tri_mapping *mapping,
                          tritium_error *error) {
    *mapping = (tri_mapping){0};
    const int cause = tri_system_map(path, watched, mapping);
    if (cause == 0) return TRITIUM_OK;
    if (cause == EISDIR || cause == ENODEV)
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "%s is %s; name a file", path,
                        cause == EISDIR ? "a folder" : "a pipe or a device");
    if (cause == ENOMEM) return TRI_NO_MEMORY(error, path);
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot open %s: %s", path, strerror(cause));
}

tritium_status tri_mapping_open(const char *path, tri_mapping *mapping, tritium_error *error) {
    return map(path, false, mapping, error);
}

tritium_status tri_mapping_open_with(const char *path, tri_mapping_options options,
                                     tri_mapping *mapping, tritium_error *error) {
    TRI_TRY(map(path, options.watched, mapping, error));
    const tritium_status status =
        options.catch_sigbus ? tri_system_catch_sigbus(mapping, error) : TRITIUM_OK;
    if (status != TRITIUM_OK) tri_mapping_close(mapping);
    return status;
}

tritium_status tri_mapping_copy(const tri_mapping *mapping, const char *path, size_t limit,
                                tri_buffer *contents, tritium_error *error) {
    if (mapping->size > limit)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s has %zu bytes, and the limit is %zu", path,
                        mapping->size, limit);
    tri_buffer_append(contents, mapping->data ? (const char *)mapping->data : "", mapping->size);
    return contents->failed ? TRI_NO_MEMORY(error, path) : TRITIUM_OK;
}
