// What Ollama's clients ask about the models.
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/size.h"
#include "server/ollama/ollama.h"
#include "server/quote.h"

static tritium_model_info info_of(const tri_served_model *model) {
    tritium_model_info info = TRITIUM_INIT(tritium_model_info);
    tritium_model_describe(model->weights, &info);
    return info;
}

// The family is known only once the model is loaded.
static void write_details(const tri_served_model *loaded, tri_buffer *out) {
    const char *family = loaded ? info_of(loaded).family : "";
    tri_buffer_printf(
        out,
        "\"details\":{\"parent_model\":\"\",\"format\":\"trit\",\"family\":\"%s\","
        "\"families\":[\"%s\"],\"parameter_size\":\"\",\"quantization_level\":\"ternary\"}",
        family, family);
}

static const char *capabilities(const tri_served_model *model) {
    if (model->embeds) return "\"embedding\"";
    return model->reasons ? "\"completion\",\"tools\",\"thinking\"" : "\"completion\",\"tools\"";
}

// Clients use the digest as a key, so it need only tell this server's models apart.
static void write_listing(const tri_service *service, tri_model_listing model, tri_buffer *out) {
    tri_append_comma(out);
    tri_buffer_append_string(out, "{\"name\":");
    tri_quote_string(out, model.name);
    tri_buffer_append_string(out, ",\"model\":");
    tri_quote_string(out, model.name);
    tri_buffer_append_string(out, ",\"modified_at\":");
    tri_ollama_write_time(service->started, out);
    tri_buffer_printf(out,
                      ",\"size\":%" PRIu64
                      ",\"size_vram\":0,\"context_length\":%u,\"digest\":\"%016" PRIx64 "\",",
                      model.file_bytes, model.context_length,
                      (uint64_t)XXH64(model.name, strlen(model.name), model.file_bytes));
    if (model.loaded) // and it stays so: hence a date that never comes
        tri_buffer_printf(out, "\"capabilities\":[%s],\"expires_at\":\"2999-01-01T00:00:00Z\",",
                          capabilities(model.loaded));
    write_details(model.loaded, out);
    tri_buffer_append_string(out, "}");
}

static bool list_models(tri_service *service, bool only_loaded, tri_buffer *out) {
    tri_buffer_append_string(out, "{\"models\":[");
    for (size_t i = 0; i < tri_models_count(service->models); i++) {
        const tri_model_listing model = tri_models_list(service->models, i);
        if (model.loaded || !only_loaded) write_listing(service, model, out);
    }
    tri_buffer_append_string(out, "]}\n");
    return true;
}

bool tri_ollama_tags(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    (void)fault;
    return list_models(service, false, &exchange->output);
}

bool tri_ollama_ps(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    (void)fault;
    return list_models(service, true, &exchange->output);
}

static bool find_model(void *found, const tri_served_model *model, tri_fields *fields) {
    // Ollama's own client always sends these, and none changes what is shown here.
    static const char *const WITHOUT_EFFECT[] = {"name", "system", "template", "verbose"};
    for (size_t i = 0; i < TRI_COUNT(WITHOUT_EFFECT); i++)
        tri_fields_take(fields, WITHOUT_EFFECT[i]);
    *(const tri_served_model **)found = model;
    return true;
}

bool tri_ollama_show(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    const tri_served_model *model;
    if (!tri_service_read_body(service, exchange, find_model, (void *)&model, fault)) return false;
    const tritium_model_info info = info_of(model);
    tri_buffer *out = &exchange->output;
    tri_buffer_append_string(out, "{\"modified_at\":");
    tri_ollama_write_time(service->started, out);
    tri_buffer_printf(out,
                      ",\"capabilities\":[%s],\"model_info\":{"
                      "\"general.architecture\":\"%s\",\"%s.context_length\":%u,"
                      "\"%s.embedding_length\":%u,\"%s.block_count\":%u},",
                      capabilities(model), info.family, info.family, model->context_length,
                      info.family, info.hidden_size, info.family, info.layers);
    write_details(model, out);
    tri_buffer_append_string(out, "}\n");
    return true;
}

bool tri_ollama_version(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    (void)service, (void)fault;
    tri_buffer_append_string(&exchange->output, "{\"version\":\"" TRITIUM_VERSION "\"}\n");
    return true;
}
