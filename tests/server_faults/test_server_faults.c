// A server starts, answers a few requests and stops, with each allocation and thread refused in
// turn. The client allocates nothing.
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/size.h"
#include "base/string.h"
#include "faults/sweep.h"
#include "model/engine.h"
#include "server/server.h"
#include "support/checkpoint.h"

enum { PATIENCE_SECONDS = 120, MAX_REQUESTS = 8, MAX_MODELS = 3 };

typedef struct request {
    const char *path;
    const char *body;     // NULL for a GET
    const char *evidence; // if not NULL, text of the usual response that shows what it exercised
} request;

typedef struct test_model {
    const char *name, *path;
    const tritium_chat_options *template; // NULL for its own
    tritium_model *weights;
    uint64_t cache_bytes;
} test_model;

typedef struct scenario {
    test_model *models[MAX_MODELS]; // of several, each gets its engine with its first request
    uint32_t slots;                 // 0 for one
    request requests[MAX_REQUESTS];
    const char *counter; // if not NULL, a metric that the usual run makes more than 0
} scenario;

// Short, since each of a template's allocations costs a run.
static const tritium_chat_options SHORT = {
    .size = sizeof SHORT,
    .template_source = "{{ messages[0].reasoning_content }}{{ enable_thinking }}<think>"};

static test_model plain = {.name = "plain", .path = TEST_DATA "/shapes/bitnet-odd"};
static test_model embedder = {.name = "embedder", .path = TEST_DATA "/embedder"};
static test_model thinker = {"thinker", TEST_DATA "/bonsai/qwen3/Q2_0.gguf", .template = &SHORT};
static test_model recurrent = {.name = "recurrent", .path = TEST_DATA "/bonsai/qwen35/Q2_0.gguf"};
static test_model *const MODELS[] = {&plain, &embedder, &thinker, &recurrent};

static uint64_t usual_digests[MAX_REQUESTS];
static char response[64 << 10];

// HTTP/1.0, so that the response is not chunked and ends with the connection. False if it hangs.
static bool ask(uint16_t port, const request *r) {
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    const int client = socket(AF_INET, SOCK_STREAM, 0);
    assert_return_code(client, errno);
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    assert_return_code(connect(client, (const struct sockaddr *)&address, sizeof address), errno);
    const char *body = r->body ? r->body : "";
    const int length =
        snprintf(response, sizeof response, "%s %s HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s",
                 r->body ? "POST" : "GET", r->path, strlen(body), body);
    send(client, response, (size_t)length, MSG_NOSIGNAL);
    size_t size = 0;
    ssize_t count;
    while ((count = recv(client, response + size, sizeof response - 1 - size, 0)) > 0)
        size += (size_t)count;
    const bool hung = count < 0 && errno == EAGAIN;
    response[size] = '\0';
    close(client);
    return !hung;
}

// Leaves out the values that differ from one run to the next. What is in the cache depends on
// whether an earlier request failed.
static uint64_t digest_of(const char *body) {
    static const char *const VARYING[] = {
        "id\":", "created\":", "_at\":", "duration\":", "cached_tokens\":"};
    uint64_t digest = 0;
    for (const char *c = body; *c;) {
        size_t i = 0;
        while (i < TRI_COUNT(VARYING) && !tri_starts_with(c, VARYING[i])) i++;
        if (i < TRI_COUNT(VARYING))
            c += strcspn(c, ",}");
        else
            digest_add(&digest, c++, 1);
    }
    return digest;
}

// In every API's format, an error is the last line, and is whole.
static bool ends_for_lack_of_memory(void) {
    const char *end = response + strlen(response);
    while (end > response && end[-1] == '\n') end--;
    const char *line = end;
    while (line > response && line[-1] != '\n') line--;
    return tri_starts_with(end - 1, "}\n") && strstr(line, "\"error\"") &&
           strstr(line, "out of memory");
}

static tritium_status fetch_digest(uint16_t port, const request *r, uint64_t *digest,
                                   tritium_error *error) {
    if (!ask(port, r)) return TRI_FAIL(error, TRITIUM_CANCELLED, "the response never ended");
    // Without memory for the connection or for any response, closing it is all that can be done.
    if (!response[0]) return TRI_NO_MEMORY(error, "a connection");
    const bool begun = tri_starts_with(response, "HTTP/1.1 200");
    if ((begun || tri_starts_with(response, "HTTP/1.1 503")) && ends_for_lack_of_memory())
        return TRI_NO_MEMORY(error, "a request");
    const char *body = strstr(response, "\r\n\r\n");
    if (!begun || !body) return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "%.800s", response);
    *digest = digest_of(body);
    return TRITIUM_OK;
}

// When libmicrohttpd cannot start, it may leave the socket and a descriptor of its own open. The
// program would end there, so they are closed for it.
static tritium_status start(const tri_server_options *options, tri_server **server,
                            tritium_error *error) {
    int next[2];
    assert_return_code(pipe(next), errno);
    for (size_t i = 0; i < TRI_COUNT(next); i++) close(next[i]);
    const tritium_status status = tri_server_start(options, server, error);
    for (size_t i = 0; status != TRITIUM_OK && i < TRI_COUNT(next); i++) close(next[i]);
    return status;
}

static tritium_status describe(void *context, tri_served_model *served, tritium_error *error) {
    (void)error;
    const test_model *model = context;
    served->weights = model->weights;
    served->engine = (tritium_engine_options){.size = sizeof served->engine,
                                              .threads = 1,
                                              .context_length = 512,
                                              .batch = 32,
                                              .cache_bytes = model->cache_bytes};
    served->template = model->template;
    tritium_generation_options options = TRITIUM_INIT(tritium_generation_options);
    served->defaults = (tri_reply_defaults){options, options, options};
    tritium_generation_defaults(model->weights, &served->defaults.completion);
    tritium_generation_chat_defaults(model->weights, true, &served->defaults.thinking);
    tritium_generation_chat_defaults(model->weights, false, &served->defaults.not_thinking);
    served->seeded = true;
    return TRITIUM_OK;
}

static tritium_status start_scenario(const scenario *s, tri_server **server, tritium_error *error) {
    static tri_model_source sources[MAX_MODELS];
    size_t count = 0;
    for (; count < MAX_MODELS && s->models[count]; count++)
        sources[count] = (tri_model_source){s->models[count]->name, .open = describe,
                                            .context = s->models[count]};
    const tri_server_options options = {.host = "127.0.0.1",
                                        .models = sources,
                                        .model_count = count,
                                        .slots = s->slots ? s->slots : 1,
                                        .max_body = 4096,
                                        .reply_bytes = 1 << 20,
                                        .max_connections = 2 * MAX_REQUESTS,
                                        .idle_seconds = PATIENCE_SECONDS};
    return start(&options, server, error);
}

// Goes on after a request has failed for lack of memory, since the later ones must not be harmed.
static tritium_status play(const void *context, uint64_t *digest, tritium_error *error) {
    const scenario *s = context;
    tri_server *server = NULL;
    TRI_TRY(start_scenario(s, &server, error));
    tritium_status status = TRITIUM_OK;
    for (size_t i = 0; i < MAX_REQUESTS && s->requests[i].path; i++) {
        tritium_status own = fetch_digest(tri_server_port(server), &s->requests[i], digest, error);
        if (own == TRITIUM_OK && *digest != usual_digests[i])
            own = TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "another reply: %.800s", response);
        if (own != TRITIUM_OK) status = own;
        if (own != TRITIUM_OK && own != TRITIUM_OUT_OF_MEMORY) break;
    }
    tri_server_stop(server);
    return status;
}

static void record_usual_run(const scenario *s) {
    tri_server *server = NULL;
    assert_ok(start_scenario(s, &server, &test_error));
    const uint16_t port = tri_server_port(server);
    for (size_t i = 0; i < MAX_REQUESTS && s->requests[i].path; i++) {
        const request *r = &s->requests[i];
        assert_ok(fetch_digest(port, r, &usual_digests[i], &test_error));
        if (r->evidence && !strstr(response, r->evidence))
            fail_msg("no %s in %s", r->evidence, response);
    }
    if (s->counter) {
        assert_true(ask(port, &(request){.path = "/metrics"}));
        const char *line = strstr(response, s->counter);
        assert_true(line && strtol(line + strlen(s->counter), NULL, 10) > 0);
    }
    tri_server_stop(server);
}

static void check(const char *name, const scenario *s) {
    record_usual_run(s);
    assert_survives(name, play, s);
}

// Each on a server of its own, since a sweep's cost grows with the square of its length.
static void check_each(test_model *model, const request *requests, size_t count) {
    for (size_t i = 0; i < count; i++)
        check(requests[i].path, &(scenario){.models = {model}, .requests = {requests[i]}});
}

// ---- The APIs ----

static void openai(void **state) {
    (void)state;
    const request requests[] = {
        {"/v1/completions",
         "{\"prompt\": [\"a\", [5, 6]], \"max_tokens\": 2, \"echo\": true,"
         "\"logprobs\": 1, \"stop\": \"zz\", \"logit_bias\": {\"7\": 1}}",
         NULL},
        // The first event is sent before the second choice has prefilled its prompt.
        {"/v1/chat/completions",
         "{\"messages\": [{\"role\": \"user\", \"content\": \"a\"}], \"n\": 2,"
         "\"max_tokens\": 3, \"logprobs\": true, \"top_logprobs\": 2,"
         "\"stream\": true, \"stream_options\": {\"include_usage\": true}}",
         NULL},
        {"/v1/chat/completions",
         "{\"messages\": [{\"role\": \"system\", \"content\": \"a\"}], \"max_tokens\": 4,"
         "\"tool_choice\": \"required\", \"tools\": [{\"type\": \"function\", \"function\": {"
         "\"name\": \"f\", \"parameters\": {\"items\": {\"$ref\": \"#\"}}}}]}",
         NULL}};
    check_each(&plain, requests, TRI_COUNT(requests));
}

static void reasoning(void **state) {
    (void)state;
    const request chat = {
        "/v1/chat/completions",
        "{\"messages\": [{\"role\": \"assistant\", \"content\": \"a\", \"reasoning_content\": "
        "\"b\"}],"
        "\"chat_template_kwargs\": {\"enable_thinking\": true}, \"think_budget\": 2,"
        "\"response_format\": {\"type\": \"json_object\"}, \"max_tokens\": 5, \"stream\": true}",
        "reasoning_content"};
    check_each(&thinker, &chat, 1);
}

#define SCHEMA "{\"type\": \"object\"}"

static void other_apis(void **state) {
    (void)state;
    const request requests[] = {
        {"/v1/responses",
         "{\"instructions\": \"a\", \"max_output_tokens\": 2, \"tool_choice\": \"none\","
         "\"tools\": [{\"type\": \"function\", \"name\": \"f\", \"parameters\": " SCHEMA "}],"
         "\"input\": [{\"type\": \"function_call\", \"call_id\": \"c\", \"name\": \"f\", "
         "\"arguments\": \"{}\"},"
         "{\"type\": \"function_call_output\", \"call_id\": \"c\", \"output\": \"b\"}]}",
         NULL},
        {"/v1/messages/count_tokens",
         "{\"messages\": [{\"role\": \"assistant\", \"content\": [{\"type\": \"thinking\", "
         "\"thinking\": \"a\"},"
         "{\"type\": \"tool_use\", \"id\": \"c\", \"name\": \"f\", \"input\": {}}]},"
         "{\"role\": \"user\", \"content\": \"b\"}]}",
         NULL},
        {"/api/generate",
         "{\"prompt\": \"a\", \"stream\": false, \"options\": {\"num_predict\": 2}}", NULL}};
    check_each(&plain, requests, TRI_COUNT(requests));
}

static void other_apis_streams(void **state) {
    (void)state;
    const request requests[] = {
        {"/v1/responses",
         "{\"input\": [{\"type\": \"reasoning\", \"summary\": [{\"text\": \"a\"}]}],"
         "\"reasoning\": {\"summary\": \"auto\"}, \"text\": {},"
         "\"max_output_tokens\": 3, \"stream\": true}",
         "response.reasoning_text.delta"},
        {"/v1/messages",
         "{\"messages\": [{\"role\": \"user\", \"content\": \"a\"}], \"max_tokens\": 4,"
         "\"thinking\": {\"type\": \"enabled\", \"budget_tokens\": 1}, \"stream\": true}",
         "text_delta"},
        {"/api/chat",
         "{\"messages\": [{\"role\": \"assistant\", \"tool_calls\": [{\"function\": {\"name\": "
         "\"f\"}}]}, {\"role\": \"tool\", \"content\": \"a\"}], \"options\": {\"num_predict\": 2}}",
         "\"done\":false"}};
    check_each(&thinker, requests, TRI_COUNT(requests));
}

static void a_whole_tool_call(void **state) {
    (void)state;
    const request call = {
        "/v1/messages",
        "{\"messages\": [{\"role\": \"user\", \"content\": \"a\"}], \"temperature\": 0,"
        "\"tools\": [{\"name\": \"f\", \"input_schema\": {\"enum\": [{\"a\": 1}]}}],"
        "\"tool_choice\": {\"type\": \"tool\", \"name\": \"f\"}}",
        "\"stop_reason\":\"tool_use\""};
    check_each(&plain, &call, 1);
}

static void tokens(void **state) {
    (void)state;
    const scenario s = {
        .models = {&plain},
        .requests = {
            {"/tokenize", "{\"prompt\": \"a b\"}", NULL},
            {"/tokenize", "{\"messages\": [{\"role\": \"user\", \"content\": \"a\"}]}", NULL},
            {"/detokenize", "{\"tokens\": [5, 200]}", NULL},
            {"/tokenizer_info", NULL, "eos_token"}}};
    check("the tokenizer's routes", &s);
}

// The link has no `&` or backslash: if memory runs out in decoding one, md4c up to 0.5.3 frees a
// block twice.
static void the_page(void **state) {
    (void)state;
    const scenario s = {
        .models = {&plain},
        .requests = {
            {"/", NULL, "<html"},
            {"/v1/models", NULL, "plain"},
            {"/markdown", "# a\n- *b* [c](http://d)\n\n```g\nh\n```\n|i|\n|---|\n|j|", NULL}}};
    check("the page's routes", &s);
}

static void ollamas_models(void **state) {
    (void)state;
    const scenario s = {.models = {&plain},
                        .requests = {{"/api/tags", NULL, "plain"},
                                     {"/api/show", "{}", "model_info"},
                                     {"/api/chat", "{\"keep_alive\": 0}", "unload"}}};
    check("Ollama's list of models", &s);
}

static void embeddings(void **state) {
    (void)state;
    const scenario s = {
        .models = {&embedder},
        .requests = {{"/v1/embeddings",
                      "{\"input\": [\"a\", [5, 6]], \"encoding_format\": \"base64\"}", NULL},
                     {"/api/embed", "{\"input\": \"a\", \"dimensions\": 4}", NULL},
                     {"/api/embeddings", "{\"prompt\": \"a\"}", NULL}}};
    check("embeddings", &s);
}

// ---- Models and their caches ----

static void several_models(void **state) {
    (void)state;
    const scenario s = {
        .models = {&plain, &embedder, &thinker},
        .requests = {{"/v1/completions",
                      "{\"model\": \"thinker\", \"prompt\": [5], \"max_tokens\": 1,"
                      "\"seed\": 9223372036854775808, \"options\": {\"colour\": 1}}",
                      NULL},
                     {"/v1/embeddings", "{\"model\": \"embedder\", \"input\": [5]}", NULL},
                     {"/v1/completions", "{\"prompt\": [5], \"max_tokens\": 1}", NULL}}};
    check("each model's first use", &s);
}

static uint64_t block_bytes(const test_model *model, tri_block_kind kind) {
    const tritium_engine_options options = {.size = sizeof options, .threads = 1};
    tritium_engine *engine = NULL;
    assert_ok(tritium_engine_create(model->weights, &options, &engine, &test_error));
    const uint64_t bytes = engine->blocks.block_bytes[kind];
    tritium_engine_destroy(engine);
    return bytes;
}

// Three replies have two pages, so one is preempted. The next request evicts what they left.
static void a_tight_budget(void **state) {
    (void)state;
    test_model tight = plain;
    tight.cache_bytes = 2 * block_bytes(&plain, TRI_KV_PAGE);
    const scenario s = {
        .models = {&tight},
        .slots = 3,
        .requests = {{"/v1/completions",
                      "{\"prompt\": [5, 6], \"n\": 3, \"max_tokens\": 4, \"ignore_eos\": true}",
                      NULL},
                     {"/v1/completions", "{\"prompt\": [[7], [8]], \"max_tokens\": 2}", NULL}},
        .counter = "\ntritium_replies_preempted_total "};
    check("a tight budget", &s);
}

// The first reply moves the state past its prompt, so the second can resume only from a snapshot.
static void snapshots(void **state) {
    (void)state;
    const scenario s = {
        .models = {&recurrent},
        .requests = {{"/v1/completions", "{\"prompt\": [5, 6], \"max_tokens\": 4}", NULL},
                     {"/v1/completions",
                      "{\"prompt\": [5, 6, 8], \"max_tokens\": 1, \"logprobs\": 0}",
                      "\"cached_tokens\":2"}}};
    check("snapshots", &s);
}

static int open_models(void **state) {
    (void)state;
    for (size_t i = 0; i < TRI_COUNT(MODELS); i++)
        MODELS[i]->weights = open_checkpoint(MODELS[i]->path);
    return 0;
}

static int close_models(void **state) {
    (void)state;
    for (size_t i = 0; i < TRI_COUNT(MODELS); i++) tritium_model_close(MODELS[i]->weights);
    return 0;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(openai),
                                       cmocka_unit_test(reasoning),
                                       cmocka_unit_test(other_apis),
                                       cmocka_unit_test(other_apis_streams),
                                       cmocka_unit_test(a_whole_tool_call),
                                       cmocka_unit_test(tokens),
                                       cmocka_unit_test(the_page),
                                       cmocka_unit_test(ollamas_models),
                                       cmocka_unit_test(embeddings),
                                       cmocka_unit_test(several_models),
                                       cmocka_unit_test(a_tight_budget),
                                       cmocka_unit_test(snapshots)};
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, open_models, close_models);
}
