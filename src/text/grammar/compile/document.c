#include "text/grammar/compile/document.h"

#include <errno.h>
#include <stdlib.h>

#include "text/utf8.h"

enum { MAX_SCHEMA_BYTES = 1 << 20 };

// ---- Parsing ----

// Jansson refuses an integer beyond 64 bits, so ".0" is appended to each. True if there was one.
static bool widen_integers(tri_span text, tri_buffer *out) {
    bool in_string = false, widened = false;
    size_t word = 0; // where the number in progress began in `out`
    for (size_t i = 0; i < text.size; i++) {
        const char byte = text.data[i];
        const bool in_number = !in_string && byte && strchr("+-.0123456789eE", byte);
        if (!in_number && word < out->size) {
            char *end;
            errno = 0;
            (void)strtoll(out->data + word, &end, 10);
            if (errno == ERANGE && !*end) {
                tri_buffer_append_string(out, ".0");
                widened = true;
            }
        }
        tri_buffer_append(out, &byte, 1);
        if (byte == '\\' && i + 1 < text.size) tri_buffer_append(out, &text.data[++i], 1);
        if (byte == '"') in_string = !in_string;
        if (!in_number) word = out->size;
    }
    return widened;
}

static tritium_status parse(tri_schema_document *document, tri_span text, tritium_error *error) {
    if (text.size > MAX_SCHEMA_BYTES)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "the schema has %zu bytes, and the limit is %d",
                        text.size, MAX_SCHEMA_BYTES);
    if (tri_span_is(text, "true")) text = tri_span_of("{}"); // the parser takes only containers
    tri_buffer wide = {0};
    document->rounded = widen_integers(text, &wide);
    const tritium_status status =
        wide.failed ? TRI_NO_MEMORY(error, "the schema")
                    : tri_json_parse(wide.data, wide.size, "the schema", &document->root, error);
    tri_buffer_free(&wide);
    if (status != TRITIUM_BAD_FILE) return status;
    if (error) error->status = TRITIUM_BAD_ARGUMENT;
    return TRITIUM_BAD_ARGUMENT;
}

// ---- Names ----

static uint32_t number_referrer(tri_schema_document *document, const json_t *referrer) {
    const uintptr_t address = (uintptr_t)referrer;
    return tri_intern(&document->referrers, (tri_span){(const char *)&address, sizeof address});
}

// Of two schemas with one name, the first has it.
static bool add_name(tri_schema_document *document, const char *prefix, tri_span name,
                     json_t *schema) {
    if (name.size && name.data[name.size - 1] == '#') name.size--;
    if (!name.size) return true;
    tri_buffer key = {0};
    tri_buffer_printf(&key, "%s%.*s", prefix, (int)name.size, name.data);
    const bool added = !key.failed && (json_object_get(document->named, key.data) ||
                                       json_object_set(document->named, key.data, schema) == 0);
    tri_buffer_free(&key);
    return added;
}

// False when memory runs out.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the document, which the JSON parser limits
static bool index_names(tri_schema_document *document, json_t *node, json_t *resource) {
    for (size_t i = 0; i < json_array_size(node); i++)
        if (!index_names(document, json_array_get(node, i), resource)) return false;
    const tri_span id =
        tri_json_span(json_object_get(node, document->draft == TRI_DRAFT_4 ? "id" : "$id"));
    if (!add_name(document, "", tri_json_span(json_object_get(node, "$id")), node) ||
        !add_name(document, "", tri_json_span(json_object_get(node, "id")), node) ||
        !add_name(document, "#", tri_json_span(json_object_get(node, "$anchor")), node))
        return false;
    const bool refers = json_is_string(json_object_get(node, "$ref"));
    const bool hidden = refers && document->draft <= TRI_DRAFT_7;
    if (id.size && id.data[0] != '#' && !hidden) resource = node;
    if (refers) {
        tri_buffer_append(&document->resources, &resource, sizeof(json_t *));
        if (number_referrer(document, node) == TRI_NONE || document->resources.failed) return false;
    }
    const char *key;
    json_t *member;
    json_object_foreach (node, key, member)
        if (!index_names(document, member, resource)) return false;
    return true;
}

tritium_status tri_schema_document_read(tri_schema_document *document, tri_span text,
                                        tritium_error *error) {
    TRI_TRY(parse(document, text, error));
    document->draft = tri_draft_of(document->root);
    document->named = json_object();
    if (document->named && index_names(document, document->root, document->root)) return TRITIUM_OK;
    return TRI_NO_MEMORY(error, "the schema");
}

void tri_schema_document_free(tri_schema_document *document) {
    json_decref(document->named);
    json_decref(document->root);
    tri_interner_free(&document->referrers);
    tri_buffer_free(&document->resources);
}

// ---- References ----

// Undoes the escapes of a URI fragment and a JSON pointer, up to the next slash or the end.
static const char *read_segment(const char *at, tri_buffer *name) {
    tri_buffer_truncate(name, 0);
    for (; *at && *at != '/'; at++) {
        char byte = *at;
        if (byte == '~' && (at[1] == '0' || at[1] == '1')) {
            byte = *++at == '0' ? '~' : '/';
        } else if (byte == '%' && tri_hex_value((uint8_t)at[1]) >= 0 &&
                   tri_hex_value((uint8_t)at[2]) >= 0) {
            byte = (char)(16 * tri_hex_value((uint8_t)at[1]) + tri_hex_value((uint8_t)at[2]));
            at += 2;
        }
        tri_buffer_append(name, &byte, 1);
    }
    return at;
}

static json_t *child_of(const json_t *parent, const char *name) {
    if (!json_is_array(parent)) return json_object_get(parent, name);
    const bool is_index = name[0] && !name[strspn(name, "0123456789")];
    return is_index ? json_array_get(parent, strtoul(name, NULL, 10)) : NULL;
}

// `fragment` is empty, or begins with "#".
static json_t *find_fragment(const tri_schema_document *document, json_t *resource,
                             const char *fragment, tri_buffer *scratch) {
    if (!fragment[0] || !fragment[1]) return resource;
    if (fragment[1] != '/') return json_object_get(document->named, fragment);
    for (const char *at = fragment + 1; *at;) {
        at = read_segment(at + 1, scratch);
        resource = child_of(resource, tri_buffer_span(scratch).data);
    }
    return resource;
}

// The schema whose name is `uri`, as it stands or taken from the folder that `base` is in.
static json_t *find_resource(const tri_schema_document *document, const json_t *base, tri_span uri,
                             tri_buffer *scratch) {
    tri_span folder = tri_json_span(json_object_get(base, "$id"));
    if (!folder.size) folder = tri_json_span(json_object_get(base, "id"));
    while (folder.size && folder.data[folder.size - 1] != '/') folder.size--;
    tri_buffer_append(scratch, folder.data, folder.size);
    tri_buffer_append(scratch, uri.data, uri.size);
    if (scratch->failed) return NULL;
    json_t *found = json_object_get(document->named, scratch->data);
    return found ? found : json_object_get(document->named, scratch->data + folder.size);
}

tritium_status tri_schema_document_follow(tri_schema_document *document, json_t *referrer,
                                          json_t **target, tritium_error *error) {
    const char *reference = json_string_value(json_object_get(referrer, "$ref"));
    const tri_span uri = {reference, strcspn(reference, "#")};
    const uint32_t number = number_referrer(document, referrer);
    if (number == TRI_NONE) return TRI_NO_MEMORY(error, "the schema");
    tri_buffer scratch = {0};
    json_t *resource = TRI_ITEMS(document->resources, json_t *)[number];
    if (uri.size) resource = find_resource(document, resource, uri, &scratch);
    *target = resource ? find_fragment(document, resource, reference + uri.size, &scratch) : NULL;
    // Many schemas give an `id` to their parts, and still point from the root.
    if (!*target && !uri.size)
        *target = find_fragment(document, document->root, reference, &scratch);
    const bool failed = scratch.failed;
    tri_buffer_free(&scratch);
    if (failed) return TRI_NO_MEMORY(error, "the schema");
    if (*target || !resource) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "the `$ref` \"%.*s\" points to nothing",
                    TRI_SPAN_SHOWN(tri_span_of(reference)));
}
