// A server starts, answers one request and stops, with each allocation and thread refused in turn.
// The client allocates nothing.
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
#include "server/server.h"
#include "support/checkpoint.h"

enum { PATIENCE_SECONDS = 120 };

typedef struct request {
    const char *path, *body;
} request;

static tritium_model *model;
static const tritium_chat_options *template; // NULL for the model's own
static size_t model_count = 1; // with two, the model and its engine come with the request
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
    const int length =
        snprintf(response, sizeof response, "POST %s HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s",
                 r->path, strlen(r->body), r->body);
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

// Leaves out the values that differ from one reply to the next.
static void digest_body(uint64_t *digest, const char *body) {
    for (const char *c = body; *c; c++) {
        if (tri_starts_with(c, "\"id\":") || tri_starts_with(c, "\"created") ||
            tri_starts_with(c, "\"total_duration") || tri_starts_with(c, "\"prompt_eval_duration"))
            c = strchr(c, ',');
        if (tri_starts_with(c, "\"eval_duration")) return;
        digest_add(digest, c, 1);
    }
}

static tritium_status read_response(uint64_t *digest, tritium_error *error) {
    // Without memory for the connection or for any response, closing it is all that can be done.
    if (!response[0]) return TRI_NO_MEMORY(error, "a connection");
    const bool begun = tri_starts_with(response, "HTTP/1.1 200");
    if (tri_ends_with(response, begun ? "\"out_of_memory\"}}\n\n" : "\"out_of_memory\"}}\n") &&
        (begun || tri_starts_with(response, "HTTP/1.1 503")))
        return TRI_NO_MEMORY(error, "a request");
    if (tri_starts_with(response, "HTTP/1.1 503") && strstr(response, "out of memory"))
        return TRI_NO_MEMORY(error, "a request of another API");
    const char *body = strstr(response, "\r\n\r\n");
    if (!begun || !body) return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "%.800s", response);
    digest_body(digest, body);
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
    (void)context, (void)error;
    served->weights = model;
    served->engine = (tritium_engine_options){.size = sizeof served->engine, .threads = 1};
    served->template = template;
    tritium_generation_options options = TRITIUM_INIT(tritium_generation_options);
    served->defaults = (tri_reply_defaults){options, options, options};
    tritium_generation_defaults(model, &served->defaults.completion);
    tritium_generation_chat_defaults(model, true, &served->defaults.thinking);
    tritium_generation_chat_defaults(model, false, &served->defaults.not_thinking);
    served->seeded = true;
    return TRITIUM_OK;
}

static tritium_status serve_once(const void *context, uint64_t *digest, tritium_error *error) {
    static const tri_model_source SOURCES[] = {{"model", .open = describe},
                                               {"other", .open = describe}};
    const tri_server_options options = {.host = "127.0.0.1",
                                        .models = SOURCES,
                                        .model_count = model_count,
                                        .slots = 1,
                                        .max_body = 4096,
                                        .reply_bytes = 1 << 20,
                                        .max_connections = 1,
                                        .idle_seconds = PATIENCE_SECONDS};
    tri_server *server = NULL;
    tritium_status status = start(&options, &server, error);
    if (status == TRITIUM_OK)
        status = ask(tri_server_port(server), context)
                     ? read_response(digest, error)
                     : TRI_FAIL(error, TRITIUM_CANCELLED, "the response never ended");
    tri_server_stop(server);
    return status;
}

static void completions(void **state) {
    (void)state;
    const request scored = {"/v1/completions",
                            "{\"prompt\": [\"a\", [5, 6]], \"max_tokens\": 2, \"echo\": true,"
                            "\"logprobs\": 1, \"stop\": \"zz\", \"logit_bias\": {\"7\": 1}}"};
    assert_survives("scored completions", serve_once, &scored);
}

static void several_models(void **state) {
    (void)state;
    const request lazy = {"/v1/completions",
                          "{\"model\": \"other\", \"prompt\": \"a\", \"max_tokens\": 1,"
                          "\"seed\": 9223372036854775808, \"options\": {\"colour\": 1}}"};
    model_count = 2;
    assert_survives("a model's first use", serve_once, &lazy);
    model_count = 1;
}

static void streams(void **state) {
    (void)state;
    // The first event is sent before the second choice has read its prompt.
    const request chat = {"/v1/chat/completions",
                          "{\"messages\": [{\"role\": \"user\", \"content\": \"a\"}], \"n\": 2,"
                          "\"max_tokens\": 3, \"logprobs\": true, \"top_logprobs\": 2,"
                          "\"stream\": true, \"stream_options\": {\"include_usage\": true}}"};
    assert_survives("a streamed chat", serve_once, &chat);
}

static void tool_calls(void **state) {
    (void)state;
    const request call = {
        "/v1/chat/completions",
        "{\"messages\": [{\"role\": \"system\", \"content\": \"a\"}], \"max_tokens\": 4,"
        "\"tool_choice\": \"required\", \"tools\": [{\"type\": \"function\", \"function\": {"
        "\"name\": \"f\", \"parameters\": {\"items\": {\"$ref\": \"#\"}}}}]}"};
    assert_survives("a tool call", serve_once, &call);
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
         "{\"type\": \"function_call_output\", \"call_id\": \"c\", \"output\": \"b\"}]}"},
        {"/v1/messages/count_tokens",
         "{\"messages\": [{\"role\": \"assistant\", \"content\": [{\"type\": \"thinking\", "
         "\"thinking\": \"a\"},"
         "{\"type\": \"tool_use\", \"id\": \"c\", \"name\": \"f\", \"input\": {}}]},"
         "{\"role\": \"user\", \"content\": \"b\"}]}"},
        {"/api/generate",
         "{\"prompt\": \"a\", \"stream\": false, \"options\": {\"num_predict\": 2}}"}};
    for (size_t i = 0; i < TRI_COUNT(requests); i++)
        assert_survives(requests[i].path, serve_once, &requests[i]);
}

static void tokens(void **state) {
    (void)state;
    const request requests[] = {
        {"/tokenize", "{\"prompt\": \"a b\"}"},
        {"/tokenize", "{\"messages\": [{\"role\": \"user\", \"content\": \"a\"}]}"},
        {"/detokenize", "{\"tokens\": [5, 200]}"}};
    for (size_t i = 0; i < TRI_COUNT(requests); i++)
        assert_survives(requests[i].path, serve_once, &requests[i]);
}

// The link has no `&` or backslash: if memory runs out in decoding one, md4c up to 0.5.3 frees a
// block twice.
static void markdown(void **state) {
    (void)state;
    const request reply = {"/markdown",
                           "# a\n- *b* [c](http://d)\n\n```g\nh\n```\n|i|\n|---|\n|j|"};
    assert_survives(reply.path, serve_once, &reply);
}

static void reasoning(void **state) {
    (void)state;
    const request chat = {
        "/v1/chat/completions",
        "{\"messages\": [{\"role\": \"assistant\", \"content\": \"a\", \"reasoning_content\": "
        "\"b\"}],"
        "\"chat_template_kwargs\": {\"enable_thinking\": true}, \"think_budget\": 2,"
        "\"response_format\": {\"type\": \"json_object\"}, \"max_tokens\": 5, \"stream\": true}"};
    uint64_t digest = 0;
    assert_ok(serve_once(&chat, &digest, &test_error));
    assert_non_null(strstr(response, "reasoning_content"));
    assert_survives("a chat that thinks", serve_once, &chat);
}

static void embeddings(void **state) {
    (void)state;
    const request requests[] = {
        {"/v1/embeddings", "{\"input\": [\"a\", [5, 6]], \"encoding_format\": \"base64\"}"},
        {"/api/embed", "{\"input\": \"a\", \"dimensions\": 4}"}};
    for (size_t i = 0; i < TRI_COUNT(requests); i++)
        assert_survives(requests[i].path, serve_once, &requests[i]);
}

static int open_embedder(void **state) {
    (void)state;
    model = open_checkpoint(TEST_DATA "/embedder");
    return 0;
}

static int open_model(void **state) {
    (void)state;
    model = open_checkpoint(TEST_DATA "/shapes/bitnet-odd");
    return 0;
}

// With a short template, since each of its allocations costs a run.
static int open_model_that_reasons(void **state) {
    (void)state;
    static const tritium_chat_options SHORT = {
        .size = sizeof SHORT,
        .template_source = "{{ messages[0].reasoning_content }}{{ enable_thinking }}<think>"};
    template = &SHORT;
    model = open_checkpoint(TEST_DATA "/bonsai/qwen3/Q2_0.gguf");
    return 0;
}

static int close_model(void **state) {
    (void)state;
    tritium_model_close(model);
    return 0;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(completions), cmocka_unit_test(several_models), cmocka_unit_test(streams),
        cmocka_unit_test(tool_calls),  cmocka_unit_test(other_apis),     cmocka_unit_test(tokens),
        cmocka_unit_test(markdown)};
    const struct CMUnitTest thinking[] = {cmocka_unit_test(reasoning)};
    const struct CMUnitTest vectors[] = {cmocka_unit_test(embeddings)};
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    int failures = cmocka_run_group_tests(tests, open_model, close_model);
    failures += cmocka_run_group_tests(vectors, open_embedder, close_model);
    return failures + cmocka_run_group_tests(thinking, open_model_that_reasons, close_model);
}
