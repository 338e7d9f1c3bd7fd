#include "server/routes.h"

#include <string.h>

#include "base/size.h"
#include "base/string.h"
#include "server/anthropic/anthropic.h"
#include "server/ollama/ollama.h"
#include "server/openai/openai.h"
#include "server/page/page.h"
#include "server/responses/responses.h"

// By now the origin is known to be allowed.
static bool serve_preflight(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    (void)service, (void)fault;
    const char *headers = tri_exchange_header(exchange, "Access-Control-Request-Headers");
    if (headers && headers[0])
        tri_exchange_add_header(exchange, "Access-Control-Allow-Headers", headers);
    tri_exchange_add_header(exchange, "Access-Control-Allow-Methods", "GET, POST");
    tri_exchange_add_header(exchange, "Access-Control-Max-Age", "600");
    exchange->status = 204;
    return true;
}

static bool serve_health(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    tri_buffer_append_string(&exchange->output, "{\"status\":\"ok\"}\n");
    return tri_queue_is_open(service->queue, fault);
}

static bool serve_metrics(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    (void)fault;
    exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
    tri_metrics_write(&service->metrics, &exchange->output);
    return true;
}

static const tri_route PAGE = {"GET", NULL, tri_page_serve_file, tri_fault_write, true};
static const tri_route PREFLIGHT = {"OPTIONS", NULL, serve_preflight, tri_fault_write, true};
static const tri_route ROUTES[] = {
    {"POST", "/v1/chat/completions", tri_openai_chat, tri_fault_write, false},
    {"POST", "/v1/completions", tri_openai_completion, tri_fault_write, false},
    {"POST", "/v1/embeddings", tri_openai_embeddings, tri_fault_write, false},
    {"GET", "/v1/models", tri_openai_models, tri_fault_write, false},
    {"GET", "/v1/models/*", tri_openai_model, tri_fault_write, false},
    {"POST", "/v1/responses", tri_responses_create, tri_fault_write, false},

    {"POST", "/v1/messages", tri_anthropic_messages, tri_anthropic_write_fault, false},
    {"POST", "/v1/messages/count_tokens", tri_anthropic_count_tokens, tri_anthropic_write_fault,
     false},

    {"POST", "/api/chat", tri_ollama_chat, tri_ollama_write_fault, false},
    {"POST", "/api/generate", tri_ollama_generate, tri_ollama_write_fault, false},
    {"POST", "/api/embed", tri_ollama_embed, tri_ollama_write_fault, false},
    {"POST", "/api/embeddings", tri_ollama_embeddings, tri_ollama_write_fault, false},
    {"POST", "/api/show", tri_ollama_show, tri_ollama_write_fault, false},
    {"GET", "/api/tags", tri_ollama_tags, tri_ollama_write_fault, false},
    {"GET", "/api/ps", tri_ollama_ps, tri_ollama_write_fault, false},
    {"GET", "/api/version", tri_ollama_version, tri_ollama_write_fault, false},

    {"POST", "/tokenize", tri_route_tokenize, tri_fault_write, false},
    {"POST", "/detokenize", tri_route_detokenize, tri_fault_write, false},
    {"GET", "/tokenizer_info", tri_route_tokenizer_info, tri_fault_write, false},
    {"POST", "/markdown", tri_page_render_markdown, tri_fault_write, false},
    {"GET", "/health", serve_health, tri_fault_write, true},
    {"GET", "/metrics", serve_metrics, tri_fault_write, false},
};

// Clients disagree on whether /v1 belongs to the base URL, so it may come twice or not at all.
static const char *without_version(const char *path) {
    while (tri_starts_with(path, "/v1/")) path += strlen("/v1");
    return path;
}

const tri_route *tri_route_at(const char *path) {
    const char *rest = without_version(path);
    for (size_t i = 0; i < TRI_COUNT(ROUTES); i++) {
        const char *pattern = without_version(ROUTES[i].path);
        const size_t fixed = strcspn(pattern, "*");
        if (strncmp(rest, pattern, fixed) == 0 && (pattern[fixed] || !rest[fixed]))
            return &ROUTES[i];
    }
    return tri_page_find(path) ? &PAGE : NULL;
}

const tri_route *tri_route_find(tri_exchange *exchange, tri_fault *fault) {
    const tri_route *route = tri_route_at(exchange->path);
    if (!route) {
        (void)TRI_DENY(fault, 404, "unknown_url",
                       "there is no route %.200s; text is generated at /v1/chat/completions and "
                       "/v1/completions",
                       exchange->path);
        return NULL;
    }
    exchange->write_fault = route->write_fault;
    const char *method = strcmp(exchange->method, "HEAD") == 0 ? "GET" : exchange->method;
    if (strcmp(method, route->method) == 0) return route;
    if (strcmp(method, PREFLIGHT.method) == 0) return &PREFLIGHT;
    tri_exchange_add_header(exchange, "Allow", route->method);
    (void)TRI_DENY(fault, 405, "method_not_allowed", "%.200s takes %s", exchange->path,
                   route->method);
    return NULL;
}
