// tritium serve
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/frame/output.h"
#include "cli/frame/sampling.h"
#include "model/model.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/heap.h"
#include "os/interrupt.h"
#include "os/lease.h"
#include "os/path.h"
#include "server/server.h"
#include "text/chat/chat.h"

enum { NAME_SIZE = 256 };
static const double POLL_SECONDS = 0.05;

typedef struct serve_arguments {
    cli_engine_flags engine;
    cli_sampling_flags sampling;
    const char *host, *alias, *template, *think, *api_key;
    cli_integer port, parallel, queue, max_body, max_connections, timeout, rate_limit, grace;
    cli_texts origins, hosts;
    bool log_requests;
} serve_arguments;

// A hub name as it is; of a path, which is not for clients to see, only the last part.
static void name_model(const char *model, char name[NAME_SIZE]) {
    char *resolved = NULL;
    const tri_file_kind kind = tri_file_stat(model).kind;
    if (kind == TRI_FOLDER && tri_path_resolve(model, &resolved, NULL) == TRITIUM_OK)
        model = resolved;
    snprintf(name, NAME_SIZE, "%s", kind == TRI_MISSING ? model : tri_path_name(model));
    char *extension = strrchr(name, '.');
    if (kind == TRI_REGULAR && extension && extension != name) *extension = '\0';
    free(resolved);
}

static const char *api_key(const serve_arguments *arguments) {
    return arguments->api_key ? arguments->api_key : getenv("TRITIUM_API_KEY");
}

static void log_request(const char *request_line, unsigned status, double seconds) {
    fprintf(stderr, "%s %u %.3f s\n", request_line, status, seconds);
}

static void log_notice(const char *message) {
    cli_note("%s", message);
}

static tri_server_options choose_options(const serve_arguments *arguments, const char *name,
                                         const tritium_chat_options *template,
                                         const tri_reply_defaults *defaults) {
    return (tri_server_options){
        .host = arguments->host ? arguments->host : "127.0.0.1",
        .port = (uint16_t)cli_integer_or(arguments->port, 8080),
        .model_name = arguments->alias ? arguments->alias : name,
        .template = template,
        .think = arguments->think,
        .defaults = *defaults,
        .seeded = arguments->sampling.seed.given,
        .slots = (uint32_t)cli_integer_or(arguments->parallel, 8),
        .queue = (uint32_t)cli_integer_or(arguments->queue, 64),
        .max_body = (uint32_t)cli_integer_or(arguments->max_body, 4 << 20),
        .max_connections = (uint32_t)cli_integer_or(arguments->max_connections, 512),
        .idle_seconds = (uint32_t)cli_integer_or(arguments->timeout, 60),
        .rate_limit = (uint32_t)cli_integer_or(arguments->rate_limit, 10000),
        .api_key = api_key(arguments),
        .origins = {arguments->origins.values, arguments->origins.count},
        .hosts = {arguments->hosts.values, arguments->hosts.count},
        .log = arguments->log_requests ? log_request : NULL,
        .notice = log_notice,
    };
}

// A model without a template can still complete text, unless the user named one in vain.
static tritium_status check_template(const cli_session *session,
                                     const tritium_chat_options *template, tritium_error *error) {
    const tritium_status status = tri_chat_template_check(session->tokenizer, template, error);
    if (status == TRITIUM_OK || template->template_name || template->template_source) return status;
    cli_note("Chat requests will be refused: %s", error->message);
    return TRITIUM_OK;
}

static tritium_status check_think(const cli_session *session, const tritium_chat_options *template,
                                  const char *think, tritium_error *error) {
    tri_conversation trial = {0};
    const tritium_status status = cli_think(&trial, think, session->tokenizer, template, error);
    tri_conversation_free(&trial);
    return status;
}

static tritium_status announce(const tri_server *server, const tri_server_options *options,
                               tritium_error *error) {
    if (!tri_server_is_loopback(server) && !options->api_key)
        cli_note("Anyone who can reach this address can use the model; consider --api-key.");
    const bool v6 = strchr(options->host, ':') != NULL;
    char line[2 * NAME_SIZE + 64];
    snprintf(line, sizeof line, "Serving %.255s at http://%s%.255s%s:%u\n", options->model_name,
             v6 ? "[" : "", options->host, v6 ? "]" : "", (unsigned)tri_server_port(server));
    return cli_emit(line, strlen(line), error);
}

// Sleeps a moment. Should the model's file be about to change, moves the model out of it.
static tritium_status keep_watch(const tritium_model *model, tri_lease **lease,
                                 tritium_error *error) {
    tri_sleep(POLL_SECONDS);
    if (!tri_lease_is_contested(*lease)) return TRITIUM_OK;
    TRI_TRY(tri_lease_detach(&model->file.mapping, error));
    cli_note("%s is being overwritten. The old model is now served from memory; restart to serve "
             "the new one.",
             model->file.path);
    tri_lease_release(*lease);
    *lease = NULL;
    return TRITIUM_OK;
}

static tritium_status wait_for_the_end(tri_server *server, const tritium_model *model,
                                       tri_lease **lease, uint64_t grace, tritium_error *error) {
    while (!tri_interrupts_take()) TRI_TRY(keep_watch(model, lease, error));
    if (tri_server_drain(server)) return TRITIUM_OK;
    cli_note("Stopping; running replies have %u s to finish. Interrupt again to end them now.",
             (unsigned)grace);
    const double deadline = tri_now() + (double)grace;
    while (!tri_server_drain(server) && tri_now() < deadline && !tri_interrupts_take())
        TRI_TRY(keep_watch(model, lease, error));
    return TRITIUM_OK;
}

static tritium_status run_server(const serve_arguments *arguments, const cli_session *session,
                                 const tritium_chat_options *template,
                                 const tri_reply_defaults *defaults, tritium_error *error) {
    char name[NAME_SIZE];
    name_model(arguments->engine.model, name);
    const tri_server_options options = choose_options(arguments, name, template, defaults);
    tri_interrupts_catch(TRI_INTERRUPT_KEY);
    tri_interrupts_catch(TRI_INTERRUPT_TERMINATE);

    tri_server *server;
    TRI_TRY(tri_server_start(session->model, session->engine, &options, &server, error));
    tri_lease *lease = tri_lease_take(session->path);
    tritium_status status = announce(server, &options, error);
    if (status == TRITIUM_OK)
        status = wait_for_the_end(server, session->model, &lease,
                                  cli_integer_or(arguments->grace, 8), error);
    tri_server_stop(server);
    tri_lease_release(lease);
    return status;
}

static tritium_status serve(const void *data, tritium_error *error) {
    const serve_arguments *arguments = data;
    tri_heap_share();
    cli_session session;
    cli_sampling sampling = {0};
    cli_template template = {0};
    tritium_status status = cli_session_open(&session, &arguments->engine, error);
    if (status == TRITIUM_OK) status = cli_require_tokenizer(&session, error);
    if (status == TRITIUM_OK) status = cli_template_open(&template, arguments->template, error);
    if (status == TRITIUM_OK) status = check_template(&session, &template.options, error);
    if (status == TRITIUM_OK)
        status = check_think(&session, &template.options, arguments->think, error);
    if (status == TRITIUM_OK)
        status = cli_sampling_make(&sampling, &session, &arguments->sampling, error);
    cli_sampling_use_template(&sampling, &template);
    if (status == TRITIUM_OK)
        status = run_server(arguments, &session, &template.options, &sampling.options, error);
    cli_template_close(&template);
    cli_sampling_free(&sampling);
    cli_session_close(&session);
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
    return NULL;
}

#define FIELD(name) offsetof(serve_arguments, name)

static const cli_option OPTIONS[] = {
    {"host", 0, CLI_TEXT, FIELD(host), "ADDRESS",
     .help = "where to listen; 0.0.0.0 is everywhere (default: 127.0.0.1, this machine only)"},
    {"port", 0, CLI_INTEGER, FIELD(port), "N", .help = "0 picks a free one (default: 8080)",
     .max = 65535},
    {"alias", 0, CLI_TEXT, FIELD(alias), "NAME", .help = "the model's name in the API"},
    CLI_TEMPLATE_OPTION(FIELD(template)),
    CLI_THINK_OPTION(FIELD(think)),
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
     .help = "replies written at once, each with a whole context (default: 8)", .min = 1,
     .max = 256},
    {"queue", 0, CLI_INTEGER, FIELD(queue), "N",
     .help = "further requests that may wait; more get 503 (default: 64)", .max = 4096},
    {"rate-limit", 0, CLI_INTEGER, FIELD(rate_limit), "N",
     .help = "requests a second; more get 429; 0 is no limit (default: 10000)"},
    {"max-body", 0, CLI_INTEGER, FIELD(max_body), "BYTES",
     .help = "the largest request; more get 413 (default: 4194304)", .min = 1, .max = 1 << 30},
    {"max-connections", 0, CLI_INTEGER, FIELD(max_connections), "N",
     .help = "open connections; more are closed (default: 512)", .min = 1, .max = 65536},
    {"timeout", 0, CLI_INTEGER, FIELD(timeout), "SECONDS",
     .help = "close a connection whose client is idle for this long (default: 60)", .min = 1,
     .max = 86400},
    {"grace", 0, CLI_INTEGER, FIELD(grace), "SECONDS",
     .help = "time for running replies to finish after SIGTERM or Ctrl-C (default: 8)"},
    {0}};

const cli_command cli_serve_command = {
    .name = "serve",
    .summary = "serve the OpenAI API and a chat page",
    .description =
        "Serves /v1/chat/completions, /v1/completions and a chat page at /. Requests "
        "share each pass over the weights, and reuse what earlier ones have read. The "
        "sampling options are defaults, which a request's own fields replace.\n" CLI_ABOUT_MODEL,
    .examples = {"tritium serve microsoft/bitnet-b1.58-2B-4T",
                 "TRITIUM_API_KEY=secret tritium serve model.trit --host 0.0.0.0 --port 8000"},
    .operand = "MODEL",
    .operand_offset = FIELD(engine.model),
    .groups = {{"Options", OPTIONS, 0},
               {"Limits", LIMITS, 0},
               {"Sampling", cli_sampling_options, FIELD(sampling)},
               {"Engine", cli_engine_options, FIELD(engine)}},
    .arguments_size = sizeof(serve_arguments),
    .misuse = misuse,
    .run = serve};
