#include "os/link.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

tritium_status tri_link_make(const char *target, const char *path, tritium_error *error) {
    if (symlink(target, path) == 0) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot make the link %s: %s", path, strerror(errno));
}
