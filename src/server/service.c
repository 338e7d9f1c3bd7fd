#include "server/service.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "os/memory.h"

enum { LARGE_BODY = 64 << 10, HUGE_BODY = 512 << 10, MAX_NOTICED_BYTES = 16 << 10 };

tritium_status tri_service_init(tri_service *service, const tri_server_options *options,
                                tritium_error *error) {
    service->started = time(NULL);
    service->notice = options->notice;
    service->replies.limit = options->reply_bytes;
    service->queue = tri_queue_create((size_t)options->slots + options->queue, &service->replies,
                                      &service->metrics);
    service->large_body = tri_mutex_create();
    service->huge_body = tri_mutex_create();
    service->noticed_mutex = tri_mutex_create();
    if (!service->queue || !service->large_body || !service->huge_body || !service->noticed_mutex)
        return TRI_NO_MEMORY(error, "the server");
    return tri_models_create(options->models, options->model_count, options->notice,
                             &service->models, error);
}

void tri_service_free(tri_service *service) {
    tri_models_destroy(service->models);
    tri_queue_destroy(service->queue);
    tri_mutex_destroy(service->large_body);
    tri_mutex_destroy(service->huge_body);
    tri_mutex_destroy(service->noticed_mutex);
    tri_buffer_free(&service->noticed);
}

// True the first time for each name, until so many have come that they would flood the log.
static bool is_first_notice(tri_service *service, const char *name) {
    tri_buffer *noticed = &service->noticed;
    tri_mutex_lock(service->noticed_mutex);
    bool first = noticed->size < MAX_NOTICED_BYTES && !noticed->failed;
    for (size_t at = 0; first && at < noticed->size; at += strlen(noticed->data + at) + 1)
        first = strcmp(noticed->data + at, name) != 0;
    if (first) tri_buffer_append(noticed, name, strlen(name) + 1);
    tri_mutex_unlock(service->noticed_mutex);
    return first;
}

static bool report_ignored(tri_service *service, tri_exchange *exchange,
                           const tri_ignored_fields *ignored, tri_fault *fault) {
    if (!ignored->count) return true;
    tri_buffer *list = &exchange->ignored_fields;
    for (size_t i = 0; i < ignored->count; i++) {
        const char *name = ignored->names[i];
        tri_buffer_printf(list, i ? ", %s" : "%s", name);
        if (!service->notice || !is_first_notice(service, name)) continue;
        char message[128];
        snprintf(message, sizeof message, "Ignoring the unknown field `%s` in requests.", name);
        service->notice(message);
    }
    if (ignored->more) tri_buffer_append_string(list, ", ...");
    if (list->failed) return TRI_DENY_NO_MEMORY(fault);
    tri_exchange_add_header(exchange, "Tritium-Ignored-Fields", list->data);
    return true;
}

tri_mutex *tri_service_parse_lock(const tri_service *service, size_t size) {
    if (size <= LARGE_BODY) return NULL;
    return size > HUGE_BODY ? service->huge_body : service->large_body;
}

typedef struct reading {
    tri_service *service;
    tri_exchange *exchange;
    tri_body_reader *read;
    void *context;
    size_t model_index;
    const tri_served_model *model; // NULL until it is loaded
} reading;

// Succeeds without reading when the model has yet to be loaded.
static bool read_fields(reading *at, tri_fields *fields) {
    tri_models *models = at->service->models;
    const json_t *name = tri_fields_take(fields, "model");
    // Ollama's older clients say `name`.
    if ((!name || tri_json_equals(name, "")) && strstr(at->exchange->path, "/api/show"))
        name = tri_fields_take(fields, "name");
    if (name && !json_is_string(name) && tri_models_count(models) > 1)
        return TRI_REFUSE(fields->fault, "model", "`model` must be a string");
    if (!tri_models_find(models, json_string_value(name), &at->model_index, fields->fault))
        return false;
    at->model = tri_models_list(models, at->model_index).loaded;
    return !at->model ||
           (at->read(at->context, at->model, fields) && tri_fields_finish(fields) &&
            report_ignored(at->service, at->exchange, fields->ignored, fields->fault));
}

static bool parse_body(reading *at, tri_fault *fault) {
    const tri_buffer *body = &at->exchange->body;
    tri_mutex *lock = tri_service_parse_lock(at->service, body->size);
    if (lock) tri_mutex_lock(lock);
    // During the wait for the lock, the client may have left or the server begun to stop.
    bool good = !lock || (!tri_exchange_abandoned(at->exchange) &&
                          tri_queue_is_open(at->service->queue, fault));
    if (good) {
        tri_metrics_add(&at->service->metrics, TRI_PARSED_BYTES, (int64_t)body->size);
        tri_ignored_fields ignored = {0};
        tri_fields fields;
        good = tri_fields_open(&fields, body->data, body->size, &ignored, fault) &&
               read_fields(at, &fields);
        tri_fields_close(&fields);
    }
    if (lock) {
        tri_heap_trim();
        tri_mutex_unlock(lock);
    }
    return good;
}

bool tri_service_read_body(tri_service *service, tri_exchange *exchange, tri_body_reader *read,
                           void *context, tri_fault *fault) {
    reading at = {.service = service, .exchange = exchange, .read = read, .context = context};
    bool good = parse_body(&at, fault);
    // Parsing twice is better than holding the lock, or the parsed JSON, while a model loads.
    if (good && !at.model)
        good = tri_models_load(service->models, at.model_index, &at.model, fault) &&
               parse_body(&at, fault);
    tri_buffer_free(&exchange->body); // the request may have long to wait
    return good;
}
