#include <limits.h>

#include "os/system.h"
#include "os/windows/win32.h"

tritium_status tri_system_utf16_to_utf8(char *utf16, size_t size, tri_buffer *utf8) {
    if (utf8->size > INT_MAX) return TRITIUM_UNSUPPORTED;
    const int written =
        WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, (const wchar_t *)utf16, (int)(size / 2),
                            utf8->data, (int)utf8->size, NULL, NULL);
    tri_buffer_truncate(utf8, (size_t)written);
    return written > 0 || size == 0 ? TRITIUM_OK : TRITIUM_BAD_FILE;
}
