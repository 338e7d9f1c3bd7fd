#include "base/json_write.h"

static int append(const char *bytes, size_t size, void *context) {
    tri_buffer *text = context;
    tri_buffer_append(text, bytes, size);
    return text->failed ? -1 : 0;
}

bool tri_json_append(const json_t *root, size_t flags, tri_buffer *text) {
    return root && json_dump_callback(root, append, text, flags) == 0 && !text->failed;
}
