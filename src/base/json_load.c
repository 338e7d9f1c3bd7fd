// Jansson 2.14 gathers each token in a buffer that doubles, and does not notice when doubling
// fails: it then drops bytes, aborts or reads past the end. So it is given ["xxx...", TEXT]. The
// padding grows the buffer to its final size at a point where a failure can be caught.
#include "base/json_load.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/size.h"

enum { OPENING, PADDING, SEPARATOR, TEXT, CLOSING, PARTS };

typedef struct feed {
    struct {
        const char *bytes; // NULL for the padding
        size_t size;
    } parts[PARTS];
    size_t part, done;
    size_t buffer_size;
} feed;

static bool ends_a_word(char c) {
    return c == ',' || c == ':' || c == '[' || c == ']' || c == '{' || c == '}' || c == ' ' ||
           c == '\n';
}

// At least as long as any string with its quotes, and any number with the byte after it.
static size_t longest_token(const char *text, size_t size) {
    size_t longest = 0, start = 0;
    bool in_string = false;
    for (size_t i = 0; i < size; i++) {
        if (in_string && text[i] == '\\') {
            i++;
        } else if (text[i] == '"') {
            in_string = !in_string;
        } else if (!in_string && ends_a_word(text[i])) {
            longest = tri_max(longest, i + 1 - start);
            start = i + 1;
        }
    }
    return tri_max(longest, size + 1 - start);
}

static bool memory_suffices(size_t size) {
    void *probe = tri_alloc(size, 1);
    if (!probe) return false;
    free(probe);
    return true;
}

static size_t read_feed(void *out, size_t capacity, void *context) {
    feed *f = context;
    while (f->part < PARTS && f->done == f->parts[f->part].size) {
        // Input that ends inside a string is safe, however little of that was kept.
        if (f->part == PADDING && !memory_suffices(f->buffer_size)) return 0;
        f->part++;
        f->done = 0;
    }
    if (f->part == PARTS) return 0;
    const size_t size = tri_min(capacity, f->parts[f->part].size - f->done);
    if (f->part == PADDING)
        memset(out, 'x', size);
    else
        memcpy(out, f->parts[f->part].bytes + f->done, size);
    f->done += size;
    return size;
}

static json_t *load_padded(const char *text, size_t size, size_t flags) {
    const size_t longest = longest_token(text, size);
    size_t buffer_size = 32;
    while (buffer_size <= longest) buffer_size *= 2;
    feed f = {{{"[\"", 2}, {NULL, buffer_size / 2 + 4}, {"\",", 2}, {text, size}, {"]", 1}},
              .buffer_size = buffer_size};
    json_t *pair = json_load_callback(read_feed, &f, flags, NULL);
    json_t *root = json_array_size(pair) == 2 ? json_array_get(pair, 1) : NULL;
    root = json_is_object(root) || json_is_array(root) ? json_incref(root) : NULL;
    json_decref(pair);
    return root;
}

// Jansson reports most failed allocations as errors of syntax; errno tells them apart.
json_t *tri_json_load(const char *text, size_t size, size_t flags, json_error_t *cause,
                      bool *out_of_memory) {
    errno = 0;
    json_t *root = load_padded(text, size, flags);
    // Read as it stands, a faulty text gets its own line, column and cause.
    if (!root && errno != ENOMEM) root = json_loadb(text, size, flags, cause);
    *out_of_memory = !root && errno == ENOMEM;
    return root;
}
