// Changing bytes seldom leaves JSON valid, and Jansson gives no coverage to steer by. So where an
// input holds JSON, at its start or as a safetensors header, most mutations change the tree.
#include "base/json.h"
#include "base/random.h"
#include "base/reader.h"
#include "fuzz/fuzz.h"

enum { LOAD_FLAGS = JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL };

static uint64_t state;
static json_t *donor; // an earlier input, from which members are grafted

static size_t below(size_t limit) {
    return (size_t)(tri_random_next(&state) % limit);
}

// A member of an object or an array.
typedef struct place {
    json_t *parent, *value; // `value` is NULL when the parent is empty
    const char *key;
    size_t index;
} place;

static place any_member(json_t *parent) {
    const size_t count = json_array_size(parent) + json_object_size(parent);
    if (count == 0) return (place){.parent = parent};
    const size_t index = below(count);
    if (json_is_array(parent)) return (place){parent, json_array_get(parent, index), NULL, index};
    void *member = json_object_iter(parent);
    for (size_t i = 0; i < index; i++) member = json_object_iter_next(parent, member);
    return (place){parent, json_object_iter_value(member), json_object_iter_key(member), index};
}

static place any_place(json_t *root) {
    // In a safetensors header, one member holds what is not a tensor.
    json_t *metadata = json_object_get(root, "__metadata__");
    place at = any_member(json_is_object(metadata) && below(2) ? metadata : root);
    while ((json_is_array(at.value) || json_is_object(at.value)) && below(5))
        at = any_member(at.value);
    return at;
}

static json_t *edge_value(void) {
    static const char *const EDGES[] = {
        "null",   "true",  "false",   "[]",     "{}",         "\"\"",       "\"\\u0000\"",
        "0",      "1",     "-1",      "2",      "3",          "64",         "65536",
        "65537",  "0.5",   "-0.0",    "1e-45",  "1e39",       "1e308",      "-1e308",
        "[[[]]]", "[0,0]", "4194304", "[\"\"]", "2147483648", "4294967296", "9223372036854775807"};
    return json_loads(EDGES[below(TRI_COUNT(EDGES))], JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

// NULL when the result is not UTF-8.
static json_t *changed_string(const char *text, size_t length) {
    tri_buffer bytes = {0};
    tri_buffer_append(&bytes, text, length);
    REQUIRE(tri_buffer_extend(&bytes, 32));
    json_t *changed =
        json_stringn(bytes.data, LLVMFuzzerMutate((uint8_t *)bytes.data, length, bytes.size));
    tri_buffer_free(&bytes);
    return changed;
}

static json_t *nearby_value(const json_t *value) {
    if (json_is_string(value))
        return changed_string(json_string_value(value), json_string_length(value));
    if (json_is_boolean(value)) return json_boolean(json_is_false(value));
    if (!json_is_integer(value)) return edge_value();
    const uint64_t number = (uint64_t)json_integer_value(value);
    const uint64_t nearby[] = {number + 1, number - 1, number * 2, number / 2, below(300)};
    return json_integer((json_int_t)nearby[below(TRI_COUNT(nearby))]);
}

// Jansson ignores a call for the other kind of parent, and releases the value.
static void replace(place at, json_t *value) {
    json_array_set(at.parent, at.index, value);
    json_object_set_new(at.parent, at.key, value);
}

static void graft(place at, place from) {
    json_t *copy = json_deep_copy(from.value);
    json_array_insert(at.parent, at.index, copy);
    json_object_set_new(at.parent, from.key, copy);
}

static void rename_member(place at) {
    json_t *key = changed_string(at.key, strlen(at.key));
    json_object_set(at.parent, json_string_value(key), at.value);
    json_decref(key);
}

static void change_tree(json_t *root) {
    const place at = any_place(root), from = any_place(donor && below(2) ? donor : root);
    switch (at.value ? below(8) : 0) {
    case 0:
    case 1: graft(at, from); break;
    case 2: replace(at, json_deep_copy(from.value)); break;
    case 3: replace(at, edge_value()); break;
    case 4:
        if (at.key) rename_member(at);
        break;
    case 5:
        json_array_remove(at.parent, at.index);
        json_object_del(at.parent, at.key);
        break;
    default: replace(at, nearby_value(at.value));
    }
}

// The new size, or 0 when there is no JSON or no room.
static size_t mutate_json(uint8_t *data, size_t size, size_t capacity) {
    tri_reader reader = {.data = data, .size = size};
    const uint64_t header_size = tri_read_u64(&reader);
    const size_t start =
        header_size && tri_read_bytes(&reader, header_size) ? sizeof header_size : 0;
    json_error_t stop;
    json_t *root = json_loadb((const char *)data + start, size - start, LOAD_FLAGS, &stop);
    if (!root) return 0;
    const size_t end = start ? reader.offset : (size_t)stop.position;
    change_tree(root);

    tri_buffer changed = {0};
    tri_buffer_extend(&changed, start);
    REQUIRE(tri_json_append(root, JSON_COMPACT, &changed));
    const uint64_t text_size = changed.size - start;
    memcpy(changed.data, &text_size, start);
    tri_buffer_append(&changed, data + end, size - end);
    const size_t new_size = changed.size <= capacity ? changed.size : 0;
    memcpy(data, changed.data, new_size);
    tri_buffer_free(&changed);
    json_decref(donor);
    donor = root;
    return new_size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    enum { HEADER = 4096 };
    state = seed;
    const size_t new_size = below(8) ? mutate_json(data, size, capacity) : 0;
    if (new_size) return new_size;
    if (size <= HEADER || below(4) == 0) return LLVMFuzzerMutate(data, size, capacity);
    // A binary file is mostly weights, and moving any of them spoils every offset.
    const size_t window = below(2) ? HEADER : size;
    LLVMFuzzerMutate(data, window, window);
    return size;
}
