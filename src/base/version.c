#include "base/version.h"

#include <string.h>

#include "base/error.h"
#include "base/size.h"

const char *tritium_version(void) {
    return TRITIUM_VERSION;
}

static void copy_fields(void *to, const void *from, size_t size) {
    if (size > sizeof size)
        memcpy((char *)to + sizeof size, (const char *)from + sizeof size, size - sizeof size);
}

tritium_status tri_struct_import(void *ours, size_t our_size, const void *theirs,
                                 tritium_error *error) {
    if (!theirs) return TRITIUM_OK;
    const size_t their_size = *(const size_t *)theirs;
    if (their_size <= sizeof their_size || their_size % sizeof their_size != 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "the options have no valid size; start them with TRITIUM_INIT");
    if (their_size > our_size)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the options come from a release newer than this library (%s); upgrade it",
                        TRITIUM_VERSION);
    copy_fields(ours, theirs, their_size);
    return TRITIUM_OK;
}

void tri_struct_export(void *theirs, const void *ours, size_t our_size) {
    copy_fields(theirs, ours, tri_min(*(const size_t *)theirs, our_size));
}
