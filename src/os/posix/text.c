#include <errno.h>
#include <iconv.h>

#include "os/system.h"

tritium_status tri_system_utf16_to_utf8(char *utf16, size_t size, tri_buffer *utf8) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16LE");
    if ((intptr_t)converter == -1)
        return errno == ENOMEM ? TRITIUM_OUT_OF_MEMORY : TRITIUM_UNSUPPORTED;
    char *end = utf8->data;
    size_t room = utf8->size;
    const bool valid = iconv(converter, &utf16, &size, &end, &room) != (size_t)-1;
    iconv_close(converter);
    tri_buffer_truncate(utf8, utf8->size - room);
    return valid ? TRITIUM_OK : TRITIUM_BAD_FILE;
}
