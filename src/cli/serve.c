// tritium serve
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/frame/output.h"
#include "cli/serve/model.h"
#include "os/clock.h"
#include "os/interrupt.h"
#include "os/memory.h"
#include "server/server.h"

static const double POLL_SECONDS = 0.05;

typedef struct serve_arguments {
    cli_engine_flags engine;
    cli_sampling_flags sampling;
    cli_prompt_cache prompt_cache;
    const char *host, *template, *think, *api_key;
    cli_integer port, parallel, queue, max_body, max_connections, timeout, rate_limit, grace;
    cli_integer cache_bytes, reply_bytes;
    cli_texts more_models, aliases, origins, hosts;
    bool log_requests;
} serve_arguments;

typedef struct served_models {
    cli_served each[1 + CLI_MAX_LIST];
    tri_model_source sources[1 + CLI_MAX_LIST];
    size_t count;
} served_models;

static const char *api_key(const serve_arguments *arguments) {
    return arguments->api_key ? arguments->api_key : getenv("TRITIUM_API_KEY");
}

static void log_request(const char *request_line, unsigned status, double seconds) {
    fprintf(stderr, "%s %u %.3f s\n", request_line, status, seconds);
}

static void log_notice(const char *message) {
    cli_note("%s", message);
}

static tri_server_options choose_options(const serve_arguments *arguments,
                                         const served_models *models) {
    return (tri_server_options){
        .host = arguments->host ? arguments->host : "127.0.0.1",
        .port = (uint16_t)cli_integer_or(arguments->port, 8080),
        .models = models->sources,
        .model_count = models->count,
        .slots = (uint32_t)cli_integer_or(arguments->parallel, 8),
        .queue = (uint32_t)cli_integer_or(arguments->queue, 1024),
        .max_body = (uint32_t)cli_integer_or(arguments->max_body, 4 << 20),
        .reply_bytes = (size_t)cli_integer_or(arguments->reply_bytes, 128 << 20),
        .max_connections = (uint32_t)cli_integer_or(arguments->max_connections, 960),
        .idle_seconds = (uint32_t)cli_integer_or(arguments->timeout, 60),
        .rate_limit = (uint32_t)cli_integer_or(arguments->rate_limit, 10000),
        .api_key = api_key(arguments),
        .origins = {arguments->origins.values, arguments->origins.count},
        .hosts = {arguments->hosts.values, arguments->hosts.count},
        .log = arguments->log_requests ? log_request : NULL,
        .notice = log_notice,
    };
}

static tritium_status announce(const tri_server *server, const tri_server_options *options,
                               tritium_error *error) {
    if (!tri_server_is_loopback(server) && !options->api_key)
        cli_note("Anyone who can reach this address can use the model; consider --api-key.");
    const bool v6 = strchr(options->host, ':') != NULL;
    tri_buffer line = {0};
    for (size_t i = 0; i < options->model_count; i++)
        tri_buffer_printf(&line, i ? ", %.255s" : "Serving %.255s", options->models[i].name);
    tri_buffer_printf(&line, " at http://%s%.255s%s:%u\n", v6 ? "[" : "", options->host,
                      v6 ? "]" : "", (unsigned)tri_server_port(server));
    const tritium_status status =
        line.failed ? TRI_NO_MEMORY(error, "the address") : cli_emit(line.data, line.size, error);
    tri_buffer_free(&line);
    return status;
}

static tritium_status poll_files(tri_server *server, tritium_error *error) {
    tri_sleep(POLL_SECONDS);
    return tri_server_check_files(server, error);
}

static tritium_status serve_until_signal(tri_server *server, uint64_t grace, tritium_error *error) {
    while (!tri_interrupts_take()) TRI_TRY(poll_files(server, error));
    if (tri_server_drain(server)) return TRITIUM_OK;
    cli_note("Stopping; running replies have %u s to finish. Interrupt again to end them now.",
             (unsigned)grace);
    const double deadline = tri_now() + (double)grace;
    while (!tri_server_drain(server) && tri_now() < deadline && !tri_interrupts_take())
        TRI_TRY(poll_files(server, error));
    return TRITIUM_OK;
}

static tritium_status run_server(const serve_arguments *arguments, const served_models *models,
                                 tritium_error *error) {
    const tri_server_options options = choose_options(arguments, models);
    tri_server *server;
    TRI_TRY(tri_server_start(&options, &server, error));
    tri_interrupts_catch(TRI_INTERRUPT_KEY);
    tri_interrupts_catch(TRI_INTERRUPT_TERMINATE);
    tritium_status status = announce(server, &options, error);
    if (status == TRITIUM_OK)
        status = serve_until_signal(server, cli_integer_or(arguments->grace, 8), error);
    tri_server_stop(server);
    return status;
}

static tritium_status find_models(const serve_arguments *arguments,
                                  const cli_served_choices *choices, served_models *models,
                                  tritium_error *error) {
    while (models->count <= arguments->more_models.count) {
        const size_t i = models->count++;
        const char *model = i ? arguments->more_models.values[i - 1] : arguments->engine.model;
        const char *alias = i < arguments->aliases.count ? arguments->aliases.values[i] : NULL;
        TRI_TRY(
            cli_served_find(&models->each[i], choices, model, alias, &models->sources[i], error));
        models->sources[i].takes_lease = true;
        for (size_t k = 0; k < i; k++)
            if (strcmp(models->sources[k].name, models->sources[i].name) == 0)
                return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                                "two models are named %s; give each its own --alias",
                                models->sources[i].name);
    }
    return TRITIUM_OK;
}

static tritium_status serve(const void *data, tritium_error *error) {
    const serve_arguments *arguments = data;
    tri_heap_share();
    served_models *models = tri_alloc(1, sizeof *models);
    if (!models) return TRI_NO_MEMORY(error, "the list of models");
    cli_template template = {0};
    const cli_served_choices choices = {.engine = &arguments->engine,
                                        .sampling = &arguments->sampling,
                                        .template = &template,
                                        .think = arguments->think,
                                        .prompt_cache = arguments->prompt_cache,
                                        .cache_bytes = arguments->cache_bytes.value,
                                        .several = arguments->more_models.count > 0};
    tritium_status status = cli_template_open(&template, arguments->template, error);
    if (status == TRITIUM_OK) status = find_models(arguments, &choices, models, error);
    if (status == TRITIUM_OK) status = run_server(arguments, models, error);
    for (size_t i = 0; i < models->count; i++) cli_served_close(&models->each[i]);
    cli_template_close(&template);
    free(models);
    return status;
}

// As a browser sends it: with a scheme, and without a path.
static bool is_origin(const char *text) {
    const char *scheme_end = strstr(text, "://");
    if (scheme_end) return !strchr(scheme_end + 3, '/');
    return strcmp(text, "*") == 0 || strcmp(text, "null") == 0;
}

// One colon comes before a port or follows a scheme; an IPv6 address has more.
static bool is_host_name(const char *text) {
    const char *colon = strchr(text, ':');
    return !strchr(text, '/') && (!colon || strchr(colon + 1, ':'));
}

static const char *misuse(const void *data) {
    const serve_arguments *arguments = data;
    if (arguments->aliases.count > 1 + arguments->more_models.count)
        return "there are more of --alias than models";
    if (arguments->more_models.count &&
        (arguments->template || arguments->engine.tokenizer || arguments->engine.draft_model))
        return "--template, --tokenizer and --draft-model belong to one model; serve it by itself";
    if (arguments->more_models.count && arguments->prompt_cache.path)
        return "--prompt-cache belongs to one model; serve it by itself";
    const char *key = api_key(arguments);
    // An unset shell variable must not leave the server open.
    if (key && !key[0]) return "the API key (--api-key or TRITIUM_API_KEY) is empty";
    if (key && strpbrk(key, "\r\n"))
        return "the API key (--api-key or TRITIUM_API_KEY) holds a line break, which no client "
               "can send";
    for (size_t i = 0; i < arguments->origins.count; i++)
        if (!is_origin(arguments->origins.values[i]))
            return "--cors takes a scheme and a host with no slash after it, such as "
                   "http://localhost:3000";
    for (size_t i = 0; i < arguments->hosts.count; i++)
        if (!is_host_name(arguments->hosts.values[i]))
            return "--allow-host takes a name with no scheme or port, such as llm.example.com";
    return cli_prompt_cache_misuse(&arguments->prompt_cache);
}

#define FIELD(name) offsetof(serve_arguments, name)

static const cli_option OPTIONS[] = {
    {"host", 0, CLI_TEXT, FIELD(host), "ADDRESS",
     .help = "where to listen; 0.0.0.0 is everywhere (default: 127.0.0.1, this machine only)"},
    {"port", 0, CLI_INTEGER, FIELD(port), "N", .help = "0 picks a free one (default: 8080)",
     .max = 65535},
    {"alias", 0, CLI_TEXTS, FIELD(aliases), "NAME",
     .help = "the model's name in the API; repeat it for several, in their order"},
    CLI_TEMPLATE_OPTION(FIELD(template)),
    CLI_THINK_OPTION(FIELD(think)),
    CLI_PROMPT_CACHE_OPTIONS(FIELD(prompt_cache)),
    {"api-key", 0, CLI_TEXT, FIELD(api_key), "KEY",
     .help = "require this bearer token; TRITIUM_API_KEY keeps it out of the process list"},
    {"cors", 0, CLI_TEXTS, FIELD(origins), "ORIGIN",
     .help = "let pages from this site call the API; * is any; may be repeated"},
    {"allow-host", 0, CLI_TEXTS, FIELD(hosts), "NAME",
     .help = "answer to this host name, besides addresses and localhost; may be repeated"},
    {"log-requests", 0, CLI_FLAG, FIELD(log_requests),
     .help = "print each request's path, status and time on standard error"},
    {0}};

static const cli_option LIMITS[] = {
    {"parallel", 0, CLI_INTEGER, FIELD(parallel), "N",
     .help = "replies that a model generates at once (default: 8)", .min = 1, .max = 256},
    {"queue", 0, CLI_INTEGER, FIELD(queue), "N",
     .help = "further requests that may wait; more get 503 (default: 1024)", .max = 4096},
    CLI_CACHE_BYTES_OPTION(FIELD(cache_bytes)),
    {"reply-bytes", 0, CLI_INTEGER, FIELD(reply_bytes), "BYTES",
     .help = "memory for large replies that have not been read (default: 134217728)", .min = 1,
     .max = 0x1p62},
    {"rate-limit", 0, CLI_INTEGER, FIELD(rate_limit), "N",
     .help = "requests a second; more get 429; 0 is no limit (default: 10000)"},
    {"max-body", 0, CLI_INTEGER, FIELD(max_body), "BYTES",
     .help = "the largest request; more get 413 (default: 4194304)", .min = 1, .max = 1 << 30},
    {"max-connections", 0, CLI_INTEGER, FIELD(max_connections), "N",
     .help = "open connections; more are closed (default: 960)", .min = 1, .max = 65536},
    {"timeout", 0, CLI_INTEGER, FIELD(timeout), "SECONDS",
     .help = "close a connection whose client is idle for this long (default: 60)", .min = 1,
     .max = 86400},
    {"grace", 0, CLI_INTEGER, FIELD(grace), "SECONDS",
     .help = "time for running replies to finish after SIGTERM, SIGHUP or Ctrl-C (default: 8)"},
    {0}};

const cli_command cli_serve_command = {
    .name = "serve",
    .summary = "serve OpenAI, Anthropic and Ollama APIs, and a chat page",
    .description =
        "Serves the APIs of OpenAI, Anthropic and Ollama, and a chat page at /. Requests "
        "share each pass over the weights, and reuse what earlier ones have read. The "
        "sampling options are defaults, which a request's own fields replace. With several models, "
        "a request names one, and each is loaded on its first use.\n" CLI_ABOUT_MODEL,
    .examples = {"tritium serve bitnet",
                 "TRITIUM_API_KEY=secret tritium serve model.trit --host 0.0.0.0 --port 8000"},
    .operand = "MODEL",
    .operand_offset = FIELD(engine.model),
    .more_operands_offset = FIELD(more_models),
    .groups = {{"Options", OPTIONS, 0},
               {"Limits", LIMITS, 0},
               {"Sampling", cli_sampling_options, FIELD(sampling)},
               {"Engine", cli_engine_options, FIELD(engine)}},
    .arguments_size = sizeof(serve_arguments),
    .misuse = misuse,
    .run = serve};
