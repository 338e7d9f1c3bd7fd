#include <string.h>

#include "server/openai/openai.h"
#include "server/quote.h"

static void write_model(tri_service *service, size_t index, tri_buffer *out) {
    const tri_model_listing model = tri_models_list(service->models, index);
    tri_append_comma(out);
    tri_buffer_append_string(out, "{\"id\":");
    tri_quote_string(out, model.name);
    tri_buffer_printf(out,
                      ",\"object\":\"model\",\"created\":%lld,\"owned_by\":\"tritium\","
                      "\"max_model_len\":",
                      service->started);
    tri_buffer_printf(out, model.loaded ? "%u}" : "null}", model.context_length);
}

bool tri_openai_models(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    (void)fault;
    tri_buffer_append_string(&exchange->output, "{\"object\":\"list\",\"data\":[");
    for (size_t i = 0; i < tri_models_count(service->models); i++)
        write_model(service, i, &exchange->output);
    tri_buffer_append_string(&exchange->output, "]}\n");
    return true;
}

bool tri_openai_model(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    const char *name = strstr(exchange->path, "/models/") + strlen("/models/");
    size_t index;
    if (!tri_models_find(service->models, name, &index, fault)) return false;
    const char *found = tri_models_list(service->models, index).name;
    if (tri_models_count(service->models) == 1 && strcmp(name, found) != 0)
        return TRI_DENY(fault, 404, "model_not_found", "the only model here is \"%s\"", found);
    write_model(service, index, &exchange->output);
    return true;
}
