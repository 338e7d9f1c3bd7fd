#include "hub/remote/api.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/string.h"
#include "hub/stamp.h"
#include "os/entropy.h"
#include "os/path.h"

enum { MAX_LISTING = 16 << 20 };

static void append_encoded(tri_buffer *path, const char *text, bool keep_slashes) {
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        const bool plain = isalnum(*c) || strchr("-._~", *c) || (keep_slashes && *c == '/');
        tri_buffer_printf(path, plain ? "%c" : "%%%02X", *c);
    }
}

// PREFIX/OWNER/NAME/ROUTE/REVISION[/FILE]
static tritium_status request(tri_repository *repository, const char *prefix, const char *route,
                              const char *file, tri_receiver *receiver, tri_response *response,
                              tritium_error *error) {
    tri_buffer path = {0};
    tri_buffer_printf(&path, "%s/%s/%s/", prefix, repository->name->repo, route);
    append_encoded(&path, repository->revision, false);
    if (file) tri_buffer_append_string(&path, "/");
    if (file) append_encoded(&path, file, true);
    const tritium_status status =
        path.failed
            ? TRI_NO_MEMORY(error, "an address")
            : tri_hub_client_request(repository->client, path.data, receiver, response, error);
    tri_buffer_free(&path);
    return status;
}

static tritium_status explain_refusal(const tri_repository *repository, const char *file,
                                      const tri_response *response, tritium_error *error) {
    const char *source = tri_hub_client_token_source(repository->client);
    char token[512] = "set HF_TOKEN";
    if (tri_hub_client_token_was_rejected(repository->client))
        snprintf(token, sizeof token, "renew the token in %.400s, which the hub rejected", source);
    else if (source)
        snprintf(token, sizeof token, "check that the token in %.400s may read it", source);
    if (strcmp(response->error_code, "GatedRepo") == 0)
        return TRI_FAIL(error, TRITIUM_IO_ERROR,
                        "the model is gated; accept its terms on its hub page, and %s", token);
    if (strcmp(response->error_code, "RevisionNotFound") == 0)
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "the revision '%s' was not found on the hub",
                        repository->revision);
    if (strcmp(response->error_code, "RepoNotFound") == 0 || response->status == 401)
        return TRI_FAIL(error, TRITIUM_IO_ERROR,
                        "not found on the hub (HTTP %ld); check the name, and "
                        "if the model is private, %s",
                        response->status, token);
    return TRI_FAIL(
        error, TRITIUM_IO_ERROR, "the hub refused %s (HTTP %ld)%s", file, response->status,
        response->status == 403 ? "; a proxy or a mirror may not allow this model" : "");
}

static uint64_t parse_size(const char *text) {
    const size_t digits = strspn(text, "0123456789");
    return digits > 0 && digits < 19 && !text[digits] ? strtoull(text, NULL, 10) : TRI_UNKNOWN_SIZE;
}

static void identify(const tri_repository *repository, const tri_response *response,
                     tri_remote_file *file) {
    const char *quoted = response->linked_etag[0] ? response->linked_etag : response->etag;
    if (tri_starts_with(quoted, "W/")) quoted += 2;
    quoted += *quoted == '"';
    char etag[TRI_HEADER_VALUE] = "";
    for (size_t i = 0; quoted[i] && quoted[i] != '"'; i++)
        etag[i] = (char)tolower((unsigned char)quoted[i]);
    if (tri_is_hex(etag, 64) || tri_is_hex(etag, 40)) {
        memcpy(file->id, etag, sizeof file->id);
        return;
    }
    char known[4 * TRI_HUB_PART];
    snprintf(known, sizeof known, "%s %s %s %llu", repository->revision, file->name, etag,
             (unsigned long long)(etag[0] || response->commit[0] ? file->size : tri_entropy()));
    snprintf(file->id, sizeof file->id, "%s", tri_stamp_bytes(known, strlen(known)).text);
}

tritium_status tri_api_describe(tri_repository *repository, const char *name, tri_remote_file *file,
                                bool *exists, tritium_error *error) {
    if (!tri_path_is_contained(name) || strlen(name) >= sizeof file->name)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "the repository names a file '%.200s', which is too long or would lie "
                        "outside its folder",
                        name);
    tri_response response;
    TRI_TRY(request(repository, "", "resolve", name, NULL, &response, error));
    if (tri_is_hex(response.commit, 40))
        snprintf(repository->revision, sizeof repository->revision, "%s", response.commit);
    repository->denied = response.status == 401 || response.status == 403;
    *exists = response.status < 400;
    if (response.status == 404 &&
        (!response.error_code[0] || strcmp(response.error_code, "EntryNotFound") == 0))
        return TRITIUM_OK;
    if (!*exists) return explain_refusal(repository, name, &response, error);

    const char *length = response.status == 200 ? response.content_length : "";
    *file = (tri_remote_file){
        .size = parse_size(response.linked_size[0] ? response.linked_size : length)};
    snprintf(file->name, sizeof file->name, "%s", name);
    identify(repository, &response, file);
    return TRITIUM_OK;
}

tritium_status tri_api_download(tri_repository *repository, const char *name,
                                tri_receiver *receiver, tritium_error *error) {
    tri_response response;
    TRI_TRY(request(repository, "", "resolve", name, receiver, &response, error));
    if (response.status == 200 || response.status == 206) return TRITIUM_OK;
    return explain_refusal(repository, name, &response, error);
}

// ---- The listing ----

typedef struct memory_receiver {
    tri_receiver receiver;
    tri_buffer body;
} memory_receiver;

static tritium_status forget_body(tri_receiver *receiver, tritium_error *error) {
    (void)error;
    tri_buffer_truncate(&((memory_receiver *)receiver)->body, 0);
    receiver->offset = 0;
    return TRITIUM_OK;
}

static tritium_status keep_body(tri_receiver *receiver, const void *bytes, size_t size,
                                tritium_error *error) {
    tri_buffer *body = &((memory_receiver *)receiver)->body;
    if (body->size + size > MAX_LISTING)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "the hub's listing is over the limit of %d MiB",
                        MAX_LISTING >> 20);
    tri_buffer_append(body, bytes, size);
    receiver->offset = body->size;
    return body->failed ? TRI_NO_MEMORY(error, "the hub's listing") : TRITIUM_OK;
}

static tritium_status collect_names(const json_t *entries, const char *key, json_t **names,
                                    tritium_error *error) {
    if (!json_is_array(entries)) return TRITIUM_OK;
    *names = json_array();
    for (size_t i = 0; *names && i < json_array_size(entries); i++) {
        json_t *name = tri_json_member(json_array_get(entries, i), key);
        if (!json_is_string(name) || json_array_append(*names, name) == 0) continue;
        json_decref(*names);
        *names = NULL;
    }
    return *names ? TRITIUM_OK : TRI_NO_MEMORY(error, "the hub's listing");
}

// The two routes answer {"siblings": [{"rfilename"}]} and [{"path"}].
static tritium_status list_by(tri_repository *repository, const char *route, json_t **names,
                              tritium_error *error) {
    memory_receiver memory = {.receiver = {.restart = forget_body, .write = keep_body}};
    tri_response response;
    json_t *root = NULL;
    tritium_status status =
        request(repository, "/api/models", route, NULL, &memory.receiver, &response, error);
    if (status == TRITIUM_OK && memory.body.size > 0)
        status =
            tri_json_parse(memory.body.data, memory.body.size, "the hub's listing", &root, error);
    if (status == TRITIUM_OK)
        status = json_is_array(root)
                     ? collect_names(root, "path", names, error)
                     : collect_names(tri_json_member(root, "siblings"), "rfilename", names, error);
    json_decref(root);
    tri_buffer_free(&memory.body);
    return status;
}

tritium_status tri_api_list(tri_repository *repository, json_t **names, tritium_error *error) {
    *names = NULL;
    TRI_TRY(list_by(repository, "revision", names, error));
    return *names ? TRITIUM_OK : list_by(repository, "tree", names, error);
}
