#include "server/request/fields.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"

// Not json_copy, which drops members silently when memory runs out.
static bool list_unread(tri_fields *fields) {
    fields->unread = json_object();
    return json_object_update(fields->unread, fields->root) == 0 ||
           TRI_DENY_NO_MEMORY(fields->fault);
}

bool tri_fields_open(tri_fields *fields, const void *body, size_t size, tri_ignored_fields *ignored,
                     tri_fault *fault) {
    *fields = (tri_fields){.ignored = ignored, .fault = fault};
    if (!size) return TRI_REFUSE(fault, NULL, "the request has no body; send a JSON object");
    tritium_error error;
    if (tri_parse_body((tri_span){body, size}, "the request's body", &fields->root, &error) !=
        TRITIUM_OK)
        return TRI_REFUSE_FOR(fault, NULL, &error);
    if (!json_is_object(fields->root))
        return TRI_REFUSE(fault, NULL, "the request's body must be a JSON object");
    return list_unread(fields);
}

bool tri_fields_open_member(tri_fields *fields, tri_fields *outer, const char *key) {
    *fields = (tri_fields){.root = json_incref(tri_fields_take(outer, key)),
                           .ignored = outer->ignored,
                           .fault = outer->fault};
    if (!fields->root) return true;
    if (!json_is_object(fields->root))
        return TRI_REFUSE(fields->fault, key, "`%s` must be an object", key);
    return list_unread(fields);
}

void tri_fields_close(tri_fields *fields) {
    json_decref(fields->unread);
    json_decref(fields->root);
}

json_t *tri_fields_take(tri_fields *fields, const char *key) {
    json_object_del(fields->unread, key);
    return tri_json_member(fields->root, key);
}

bool tri_fields_flag(tri_fields *fields, const char *key, bool *value) {
    const json_t *member = tri_fields_take(fields, key);
    if (!member) return true;
    if (!json_is_boolean(member))
        return TRI_REFUSE(fields->fault, key, "`%s` must be true or false", key);
    *value = json_is_true(member);
    return true;
}

static bool is_within(const json_t *member, double low, double high) {
    const double number = json_number_value(member);
    return json_is_number(member) && number >= low && number <= high;
}

bool tri_fields_count(tri_fields *fields, const char *key, uint32_t low, uint32_t high,
                      uint32_t *value) {
    const json_t *member = tri_fields_take(fields, key);
    if (!member) return true;
    const double number = json_number_value(member);
    if (!is_within(member, low, high) || number != floor(number))
        return TRI_REFUSE(fields->fault, key, "`%s` must be a whole number from %u to %u", key, low,
                          high);
    *value = (uint32_t)number;
    return true;
}

bool tri_fields_number(tri_fields *fields, const char *key, double low, double high, float *value) {
    const json_t *member = tri_fields_take(fields, key);
    if (!member) return true;
    if (!is_within(member, low, high))
        return TRI_REFUSE(fields->fault, key, "`%s` must be a number from %g to %g", key, low,
                          high);
    *value = (float)json_number_value(member);
    return true;
}

static void note_ignored(tri_ignored_fields *ignored, const char *key) {
    ignored->more = ignored->count == TRI_MAX_IGNORED;
    if (ignored->more) return;
    char *name = ignored->names[ignored->count++];
    snprintf(name, sizeof *ignored->names, "%s", key[0] ? key : "?");
    for (char *c = name; *c; c++)
        if (*c <= ' ' || *c > '~' || *c == ',') *c = '?';
}

bool tri_fields_finish(const tri_fields *fields) {
    const char *key;
    const json_t *member;
    json_object_foreach (fields->unread, key, member) {
        if (json_is_null(member)) continue;
        bool known;
        if (!tri_check_unsupported(key, member, &known, fields->fault)) return false;
        if (!known) note_ignored(fields->ignored, key);
    }
    return true;
}

bool tri_read_tokens(const json_t *array, const char *param, size_t vocab_size,
                     tritium_token **tokens, size_t *count, tri_fault *fault) {
    if (!json_is_array(array))
        return TRI_REFUSE(fault, param, "`%s` must be an array of token ids", param);
    *count = json_array_size(array);
    *tokens = tri_alloc(*count, sizeof **tokens);
    if (!*tokens) return TRI_DENY_NO_MEMORY(fault);
    for (size_t i = 0; i < *count; i++) {
        const json_t *id = json_array_get(array, i);
        if (!json_is_integer(id) || !is_within(id, 0, (double)vocab_size - 1))
            return TRI_REFUSE(fault, param, "item %zu of `%s` is not a token id from 0 to %zu", i,
                              param, vocab_size - 1);
        (*tokens)[i] = (tritium_token)json_integer_value(id);
    }
    return true;
}
