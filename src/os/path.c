#include "os/path.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/string.h"
#include "os/system.h"

static bool is_separator(char c) {
    return strchr(tri_path_separators, c) != NULL;
}

char *tri_path_join(const char *folder, const char *name) {
    const size_t length = strlen(folder);
    return tri_format("%s%s%s", folder, length && !is_separator(folder[length - 1]) ? "/" : "",
                      name);
}

const char *tri_path_name(const char *path) {
    const char *name = path + strlen(path);
    while (name > path && !is_separator(name[-1])) name--;
    return name;
}

char *tri_path_parent(const char *path) {
    size_t length = (size_t)(tri_path_name(path) - path);
    // A root, such as / or C:/, keeps its separator.
    while (length > 1 && is_separator(path[length - 1]) && path[length - 2] != ':') length--;
    return length ? tri_copy_string(path, length) : tri_copy_string(".", 1);
}

bool tri_path_is_contained(const char *name) {
    for (const char *c = name; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\\' || *c == ':') return false;
    for (const char *part = name;;) {
        const size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") == length) return false;
        if (!part[length]) return true;
        part += length + 1;
    }
}

tritium_status tri_path_resolve(const char *path, char **resolved, tritium_error *error) {
    const int cause = tri_system_resolve(path, resolved);
    if (cause == 0) return TRITIUM_OK;
    if (cause == ENOMEM) return TRI_NO_MEMORY(error, "a path");
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot open %s: %s", path, strerror(cause));
}
