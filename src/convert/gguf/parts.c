#include "convert/gguf/parts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/sniff.h"
#include "base/string.h"
#include "convert/gguf/file_names.h"
#include "os/file.h"
#include "os/path.h"

#define NUMBER_KEY "split.no" // from 0
#define COUNT_KEY "split.count"
#define TENSORS_KEY "split.tensors.count"

static tritium_status read_count(const tri_gguf *file, int64_t *count, tritium_error *error) {
    *count = 1;
    return tri_gguf_get_integer(file, COUNT_KEY, count, error);
}

tritium_status tri_gguf_require_whole(const tri_gguf *file, tritium_error *error) {
    int64_t count;
    TRI_TRY(read_count(file, &count, error));
    if (count <= 1) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE,
                    "this is one of %" PRId64 " parts, and the others are found by their names; "
                    "call them NAME-00001-of-%05" PRId64 ".gguf and so on",
                    count, count);
}

static tritium_status open_file(tri_inputs *inputs, const char *path, tri_gguf *file,
                                tritium_error *error) {
    const tri_mapping *mapping;
    TRI_TRY(tri_inputs_map(inputs, path, &mapping, error));
    const char *wrong_file = tri_describe_wrong_file(mapping->data, mapping->size);
    if (wrong_file) return TRI_FAIL(error, TRITIUM_BAD_FILE, "it is %s", wrong_file);
    return tri_gguf_parse(mapping->data, mapping->size, file, error);
}

static bool same_value(const tri_gguf_entry *a, const tri_gguf_entry *b) {
    return a->kind == b->kind && a->items.size == b->items.size &&
           memcmp(a->items.data, b->items.data, a->items.size) == 0;
}

// The part must agree with its name, and with the first part's keys. `first` is empty while the
// first part itself is checked.
static tritium_status check_part(const tri_gguf *first, const tri_gguf *part, size_t index,
                                 size_t count, tritium_error *error) {
    int64_t own_index = 0, own_count;
    TRI_TRY(tri_gguf_get_integer(part, NUMBER_KEY, &own_index, error));
    TRI_TRY(read_count(part, &own_count, error));
    if ((size_t)own_index != index || (size_t)own_count != count)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "it calls itself part %" PRId64 " of %" PRId64
                        ", which is not what its name says; download it again",
                        own_index + 1, own_count);
    for (size_t i = 0; i < part->entry_count; i++) {
        const tri_gguf_entry *entry = &part->entries[i];
        const tri_gguf_entry *known = tri_gguf_find_span(first, entry->key);
        if (known && !same_value(entry, known) && !tri_span_is(entry->key, NUMBER_KEY))
            return TRI_FAIL(error, TRITIUM_BAD_FILE,
                            "its %.*s differs from the first part's, so the two belong to "
                            "different models; download all the parts again",
                            TRI_SPAN_SHOWN(entry->key));
    }
    return TRITIUM_OK;
}

static tritium_status add_part(tri_inputs *inputs, const char *path, size_t index, size_t count,
                               tri_gguf *whole, tritium_error *error) {
    if (tri_file_stat(path).kind == TRI_MISSING)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "it is missing; put all %zu parts in the same folder", count);
    tri_gguf part = {0};
    tritium_status status = open_file(inputs, path, &part, error);
    if (status == TRITIUM_OK) status = check_part(whole, &part, index, count, error);
    if (status == TRITIUM_OK) status = tri_gguf_join(whole, &part, index + 1, error);
    tri_gguf_free(&part);
    return status;
}

static tritium_status open_split(tri_inputs *inputs, const char *path, size_t count,
                                 tri_gguf *whole, tritium_error *error) {
    if (count > TRI_GGUF_MAX_PARTS)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "it has %zu parts, and the limit is %d; merge them with llama-gguf-split",
                        count, TRI_GGUF_MAX_PARTS);
    for (size_t i = 0; i < count; i++) {
        char *name = tri_gguf_part_name(path, (unsigned)i + 1);
        if (!name) return TRI_NO_MEMORY(error, "a path");
        const tritium_status status = add_part(inputs, name, i, count, whole, error);
        if (status != TRITIUM_OK) tri_error_prefix(error, "the part %s", tri_path_name(name));
        free(name);
        TRI_TRY(status);
    }
    TRI_TRY(tri_gguf_sort_tensors(whole, error));
    int64_t declared = (int64_t)whole->tensor_count;
    TRI_TRY(tri_gguf_get_integer(whole, TENSORS_KEY, &declared, error));
    if ((size_t)declared == whole->tensor_count) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE,
                    "the parts hold %zu tensors, but " TENSORS_KEY " is %" PRId64
                    "; download them all again",
                    whole->tensor_count, declared);
}

tritium_status tri_gguf_open(tri_inputs *inputs, const char *path, tri_gguf *whole,
                             tritium_error *error) {
    TRI_TRY(open_file(inputs, path, whole, error));
    const size_t count_in_name = tri_gguf_part_count(path);
    int64_t count;
    TRI_TRY(read_count(whole, &count, error));
    if (count <= 1 || count_in_name == 1) return tri_gguf_require_whole(whole, error);
    tri_gguf_free(whole);
    return open_split(inputs, path, count_in_name, whole, error);
}

static tritium_status choose_file(const tri_listing *listing, const char **chosen,
                                  tritium_error *error) {
    for (size_t i = 0; i < listing->count; i++)
        if (strstr(listing->names[i], ".safetensors")) return TRITIUM_OK;
    for (size_t i = 0; i < listing->count; i++) {
        const char *name = listing->names[i];
        if (name[0] == '.' || !tri_is_gguf_name(name) || tri_gguf_is_companion(name)) continue;
        if (*chosen && !tri_gguf_same_model(*chosen, name))
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                            "it holds several GGUF models, such as %s and %s; name one", *chosen,
                            name);
        if (!*chosen) *chosen = name;
    }
    return TRITIUM_OK;
}

tritium_status tri_gguf_find_in_folder(const char *folder, char **path, tritium_error *error) {
    *path = NULL;
    tri_listing listing;
    const char *chosen = NULL;
    TRI_TRY(tri_folder_list(folder, &listing, error));
    tritium_status status = choose_file(&listing, &chosen, error);
    if (status != TRITIUM_OK) tri_error_prefix(error, "%s", folder);
    if (status == TRITIUM_OK && chosen) {
        *path = tri_path_join(folder, chosen);
        if (!*path) status = TRI_NO_MEMORY(error, "a path");
    }
    tri_listing_free(&listing);
    return status;
}
