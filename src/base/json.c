#include "base/json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/size.h"
#include "base/sniff.h"

// ---- Calling Jansson's parser safely when memory is short ----

// Jansson 2.14 gathers each token in a buffer that doubles, and does not notice when doubling
// fails: it then drops bytes, aborts or reads past the end. So it is given ["xxx...", TEXT]. The
// padding grows the buffer to its final size at a point where a failure can be caught.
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

// As json_loadb, for an object or an array. Jansson reports most failed allocations as errors of
// syntax, so errno tells them apart; `cause` is valid only if memory sufficed.
static json_t *load(const char *text, size_t size, size_t flags, json_error_t *cause,
                    bool *out_of_memory) {
    errno = 0;
    json_t *root = load_padded(text, size, flags);
    // Read as it stands, a faulty text gets its own line, column and cause.
    if (!root && errno != ENOMEM) root = json_loadb(text, size, flags, cause);
    *out_of_memory = !root && errno == ENOMEM;
    return root;
}

// ---- Parsing ----

// Every value follows a comma or an opening bracket.
static bool has_too_many_values(const char *text, size_t size) {
    if (size <= TRI_MAX_JSON_VALUES) return false;
    size_t values = 0;
    bool in_string = false;
    for (size_t i = 0; i < size && values <= TRI_MAX_JSON_VALUES; i++) {
        if (text[i] == '\\')
            i++;
        else if (text[i] == '"')
            in_string = !in_string;
        else
            values += !in_string && (text[i] == ',' || text[i] == '[' || text[i] == '{');
    }
    return values > TRI_MAX_JSON_VALUES;
}

static tritium_status parse(const void *text, size_t size, size_t flags, const char *what,
                            json_t **root, tritium_error *error) {
    // JSON is UTF-8 by its standard, so UTF-16 is left to be refused by name.
    const tri_encoding encoding = tri_encoding_of(text, size);
    const size_t skip = tri_is_utf16(encoding) ? 0 : tri_byte_order_mark_size(encoding);
    *root = NULL;
    if (has_too_many_values(text, size))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is over the limit of %d JSON values", what,
                        TRI_MAX_JSON_VALUES);
    json_error_t cause = {0};
    bool out_of_memory;
    *root = load(size ? (const char *)text + skip : "", size - skip, flags | JSON_ALLOW_NUL, &cause,
                 &out_of_memory);
    if (*root) return TRITIUM_OK;
    if (out_of_memory) return TRI_NO_MEMORY(error, what);
    const char *wrong_file = tri_describe_wrong_file(text, size);
    if (wrong_file) return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is %s", what, wrong_file);
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is not valid JSON: %s (line %d, column %d)", what,
                    cause.text, cause.line, cause.column);
}

tritium_status tri_json_parse(const void *text, size_t size, const char *what, json_t **root,
                              tritium_error *error) {
    return parse(text, size, JSON_REJECT_DUPLICATES, what, root, error);
}

// Appends the text with null in place of each NaN, Infinity and -Infinity outside a string.
static void append_finite(tri_buffer *out, const char *text, size_t size) {
    static const char *const WORDS[] = {"NaN", "Infinity", "-Infinity"};
    bool in_string = false;
    for (size_t at = 0, step; at < size; at += step) {
        size_t word = 0;
        for (size_t i = 0; i < TRI_COUNT(WORDS) && !in_string; i++) {
            const size_t length = strlen(WORDS[i]);
            if (size - at >= length && memcmp(text + at, WORDS[i], length) == 0) word = length;
        }
        step = word ? word : tri_min(text[at] == '\\' ? 2 : 1, size - at);
        if (text[at] == '"') in_string = !in_string;
        tri_buffer_append(out, word ? "null" : text + at, word ? strlen("null") : step);
    }
}

static tritium_status parse_as_python(const void *text, size_t size, const char *what,
                                      json_t **root, tritium_error *error) {
    tri_buffer finite = {0};
    append_finite(&finite, text, size);
    *root = NULL;
    const tritium_status status = finite.failed ? TRI_NO_MEMORY(error, what)
                                                : parse(finite.data ? finite.data : "", finite.size,
                                                        JSON_DECODE_INT_AS_REAL, what, root, error);
    tri_buffer_free(&finite);
    return status;
}

tritium_status tri_json_parse_allowing(tri_json_leniency allowed, const void *text, size_t size,
                                       const char *what, json_t **root, tritium_error *error) {
    if (allowed == TRI_JSON_AS_PYTHON) return parse_as_python(text, size, what, root, error);
    const size_t flags =
        allowed == TRI_JSON_HUGE_INTEGERS ? JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES : 0;
    return parse(text, size, flags, what, root, error);
}

// ---- Members, and writing ----

json_t *tri_json_member(const json_t *object, const char *key) {
    json_t *member = json_object_get(object, key);
    return json_is_null(member) ? NULL : member;
}

bool tri_json_equals(const json_t *value, const char *string) {
    return json_is_string(value) && json_string_length(value) == strlen(string) &&
           strcmp(json_string_value(value), string) == 0;
}

static int append(const char *bytes, size_t size, void *context) {
    tri_buffer *text = context;
    tri_buffer_append(text, bytes, size);
    return text->failed ? -1 : 0;
}

bool tri_json_append(const json_t *root, size_t flags, tri_buffer *text) {
    return root && json_dump_callback(root, append, text, flags) == 0 && !text->failed;
}
