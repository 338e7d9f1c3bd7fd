#include "hub/remote/client.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/size.h"
#include "base/string.h"
#include "hub/settings.h"
#include "os/clock.h"

enum { MAX_REDIRECTS = 10, MAX_ATTEMPTS = 5, MAX_WAIT_SECONDS = 300 };
enum { TIMEOUT_SECONDS = 30, MAX_TIMEOUT_SECONDS = 3600 };
static const double FIRST_WAIT_SECONDS = 0.25;

struct tri_hub_client {
    CURL *curl;
    const tri_job *job;
    char *endpoint, *origin;
    struct curl_slist *for_others, *for_hub; // request headers; only the second may hold the token
    char *token_source;
    bool has_token, token_was_rejected, has_answered;
    char curl_message[CURL_ERROR_SIZE];
};

// One request and its redirects.
typedef struct transfer {
    tri_hub_client *client;
    tri_receiver *receiver;
    tri_response *response;
    bool body_begun;
    bool sent_token;        // with the last request
    tritium_status failure; // of a callback
    tritium_error *error;
} transfer;

// "scheme://host:port", or NULL for anything but an http or https URL. Release with free.
static char *origin_of(const char *address) {
    CURLU *url = curl_url();
    char *scheme = NULL, *host = NULL, *port = NULL, *origin = NULL;
    if (url && curl_url_set(url, CURLUPART_URL, address, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK &&
        (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0))
        origin = tri_format("%s://%s:%s", scheme, host, port);
    curl_free(port);
    curl_free(host);
    curl_free(scheme);
    curl_url_cleanup(url);
    return origin;
}

// ---- libcurl's callbacks ----

static size_t on_header(char *line, size_t one, size_t size, void *context) {
#define HEADER(name, field) \
    { name ":", offsetof(tri_response, field) }
    static const struct {
        const char *prefix;
        size_t offset;
    } HEADERS[] = {HEADER("x-repo-commit", commit),          HEADER("x-linked-etag", linked_etag),
                   HEADER("x-linked-size", linked_size),     HEADER("etag", etag),
                   HEADER("content-length", content_length), HEADER("content-range", content_range),
                   HEADER("x-error-code", error_code),       HEADER("retry-after", retry_after),
                   HEADER("ratelimit", rate_limit)};
#undef HEADER
    (void)one;
    tri_response *response = ((transfer *)context)->response;
    if (size >= 5 && memcmp(line, "HTTP/", 5) == 0) { // the next response begins
        const size_t kept = offsetof(tri_response, etag);
        memset((char *)response + kept, 0, sizeof *response - kept);
    }
    for (size_t i = 0; i < TRI_COUNT(HEADERS); i++) {
        size_t begin = strlen(HEADERS[i].prefix), end = size;
        if (size < begin || strncasecmp(line, HEADERS[i].prefix, begin) != 0) continue;
        while (begin < end && (unsigned char)line[begin] <= ' ') begin++;
        while (begin < end && (unsigned char)line[end - 1] <= ' ') end--;
        snprintf((char *)response + HEADERS[i].offset, TRI_HEADER_VALUE, "%.*s", (int)(end - begin),
                 line + begin);
    }
    return size;
}

static tritium_status begin_body(transfer *t) {
    t->body_begun = true;
    if (t->response->status == 200) // also the answer of a server that ignores ranges
        return t->receiver->offset ? t->receiver->restart(t->receiver, t->error) : TRITIUM_OK;
    char expected[40];
    snprintf(expected, sizeof expected, "bytes %llu-", (unsigned long long)t->receiver->offset);
    if (tri_starts_with(t->response->content_range, expected)) return TRITIUM_OK;
    TRI_TRY(t->receiver->restart(t->receiver, t->error));
    return TRI_FAIL(t->error, TRITIUM_IO_ERROR,
                    "the server sent another range than was asked for; try again");
}

static size_t on_body(char *bytes, size_t one, size_t size, void *context) {
    (void)one;
    transfer *t = context;
    curl_easy_getinfo(t->client->curl, CURLINFO_RESPONSE_CODE, &t->response->status);
    if (!t->receiver || (t->response->status != 200 && t->response->status != 206)) return size;
    if (!t->body_begun) t->failure = begin_body(t);
    if (t->failure == TRITIUM_OK)
        t->failure = t->receiver->write(t->receiver, bytes, size, t->error);
    return t->failure == TRITIUM_OK ? size : 0;
}

static tritium_status report(const transfer *t) {
    const tri_receiver *r = t->receiver;
    if (!r || !r->stage) return tri_job_progress(t->client->job, "asking the hub", 0, 0, t->error);
    return tri_job_progress(t->client->job, r->stage, r->offset, r->total, t->error);
}

static int on_progress(void *context, curl_off_t down_total, curl_off_t down, curl_off_t up_total,
                       curl_off_t up) {
    (void)down_total, (void)down, (void)up_total, (void)up;
    transfer *t = context;
    if (t->failure == TRITIUM_OK) t->failure = report(t);
    return t->failure != TRITIUM_OK;
}

// ---- One attempt ----

static long timeout_setting(const char *name) {
    const char *text = tri_setting(name, NULL);
    const long seconds = text ? strtol(text, NULL, 10) : 0;
    if (seconds <= 0) return TIMEOUT_SECONDS;
    return seconds < MAX_TIMEOUT_SECONDS ? seconds : MAX_TIMEOUT_SECONDS;
}

static CURLcode perform(transfer *t, const char *url, bool to_hub) {
    CURL *curl = t->client->curl;
    char range[24];
    const uint64_t offset = t->receiver ? t->receiver->offset : 0;
    snprintf(range, sizeof range, "%llu-", (unsigned long long)offset);
    const long timeout =
        timeout_setting(t->receiver ? "HF_HUB_DOWNLOAD_TIMEOUT" : "HF_HUB_ETAG_TIMEOUT");
    const char *certificates = tri_setting("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE");
    if (!certificates) certificates = tri_setting("SSL_CERT_FILE", NULL);
    t->sent_token = to_hub && t->client->has_token && !t->client->token_was_rejected;

    curl_easy_reset(curl); // keeps the connections
    if (certificates) curl_easy_setopt(curl, CURLOPT_CAINFO, certificates);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER,
                     t->sent_token ? t->client->for_hub : t->client->for_others);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "tritium/" TRITIUM_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOBODY, t->receiver ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_RANGE, offset ? range : NULL);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, timeout);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, timeout);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 256L << 10);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, t->client->curl_message);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, t);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, t);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, t);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    t->client->curl_message[0] = '\0';
    const CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &t->response->status);
    return code;
}

// Takes over `url`. `*broke` is set by a network failure, which is worth retrying.
static tritium_status follow(transfer *t, char *url, bool *broke) {
    tri_hub_client *client = t->client;
    for (unsigned hops = 0; url && hops <= MAX_REDIRECTS; hops++) {
        char *origin = origin_of(url);
        const bool is_http = origin != NULL, to_hub = origin && strcmp(origin, client->origin) == 0;
        free(origin);
        // A HEAD has its answer once the hub has described the file and points elsewhere for it.
        const tri_response *r = t->response;
        const bool described = !t->receiver && (r->linked_etag[0] || (!to_hub && r->commit[0]));
        const CURLcode code = is_http && !described ? perform(t, url, to_hub) : CURLE_OK;
        free(url);
        if (described) return TRITIUM_OK;
        if (!is_http)
            return TRI_FAIL(t->error, TRITIUM_IO_ERROR,
                            "the hub redirected to an address that is not http or https");
        if (t->failure != TRITIUM_OK) return t->failure;
        *broke = code != CURLE_OK;
        if (*broke)
            return TRI_FAIL(t->error, TRITIUM_IO_ERROR, "%s %s: %s",
                            t->response->status ? "the transfer broke off from" : "cannot reach",
                            to_hub ? client->origin : "the hub's file server",
                            client->curl_message[0] ? client->curl_message
                                                    : curl_easy_strerror(code));
        const char *next = NULL;
        curl_easy_getinfo(client->curl, CURLINFO_REDIRECT_URL, &next);
        if (!next) return TRITIUM_OK;
        url = tri_format("%s", next);
    }
    if (!url) return TRI_NO_MEMORY(t->error, "an address");
    free(url);
    return TRI_FAIL(t->error, TRITIUM_IO_ERROR, "the hub redirected more than %d times",
                    MAX_REDIRECTS);
}

// ---- Attempts ----

static bool is_transient_failure(long status) {
    return status == 408 || status == 429 || status >= 500;
}

static double seconds_to_wait(const tri_response *response, unsigned failures) {
    const char *reset = response->status == 429 ? strstr(response->rate_limit, ";t=") : NULL;
    const long asked =
        strtol(response->retry_after[0] || !reset ? response->retry_after : reset + 3, NULL, 10);
    return asked > 0 ? (double)asked : FIRST_WAIT_SECONDS * (1U << (failures - 1));
}

static tritium_status wait_to_retry(const transfer *t, unsigned failures) {
    const double seconds = seconds_to_wait(t->response, failures);
    if (seconds > (double)MAX_WAIT_SECONDS)
        return TRI_FAIL(t->error, TRITIUM_IO_ERROR,
                        "the hub is busy (HTTP %ld); try again in %.0f seconds",
                        t->response->status, seconds);
    tri_job_notice(t->client->job, "Trying again in %.3g s: %s", seconds, t->error->message);
    for (const double until = tri_now() + seconds; tri_now() < until; tri_sleep(0.05))
        TRI_TRY(report(t));
    return TRITIUM_OK;
}

static tritium_status attempt_until_answered(tri_hub_client *client, const char *path,
                                             tri_receiver *receiver, tri_response *response,
                                             tritium_error *error) {
    uint64_t furthest = receiver ? receiver->offset : 0;
    for (unsigned failures = 1;; failures++) {
        *response = (tri_response){0};
        transfer t = {.client = client, .receiver = receiver, .response = response, .error = error};
        bool broke = false;
        tritium_status status = follow(&t, tri_format("%s%s", client->endpoint, path), &broke);
        if (status == TRITIUM_OK && response->status == 416 && receiver && receiver->offset) {
            TRI_TRY(receiver->restart(receiver, error));
            continue;
        }
        if (status == TRITIUM_OK && is_transient_failure(response->status))
            status =
                TRI_FAIL(error, TRITIUM_IO_ERROR, "the hub answered HTTP %ld", response->status);
        else if (!broke || !client->has_answered) { // with no network at all, say so at once
            client->has_answered = client->has_answered || !broke;
            if (status == TRITIUM_OK && response->status == 401 && t.sent_token)
                client->token_was_rejected = true;
            return status;
        }
        if (receiver && receiver->offset > furthest) {
            furthest = receiver->offset;
            failures = 1;
        }
        if (failures >= MAX_ATTEMPTS) return status;
        TRI_TRY(wait_to_retry(&t, failures));
    }
}

tritium_status tri_hub_client_request(tri_hub_client *client, const char *path,
                                      tri_receiver *receiver, tri_response *response,
                                      tritium_error *error) {
    const bool rejected_before = client->token_was_rejected;
    TRI_TRY(attempt_until_answered(client, path, receiver, response, error));
    if (client->token_was_rejected == rejected_before) return TRITIUM_OK;
    TRI_TRY(attempt_until_answered(client, path, receiver, response, error));
    if (response->status != 401)
        tri_job_notice(client->job,
                       "The hub rejected the token in %s, which may have expired; going on without "
                       "it",
                       client->token_source);
    return TRITIUM_OK;
}

// ---- The client ----

static tritium_status make_headers(tri_hub_client *client, tritium_error *error) {
    static const char PLAIN[] = "Accept-Encoding: identity"; // sizes must be those of the file
    char *token;
    TRI_TRY(tri_hub_token(&token, &client->token_source, error));
    client->has_token = token != NULL;
    char *authorisation = token ? tri_format("Authorization: Bearer %s", token) : NULL;
    client->for_others = curl_slist_append(NULL, PLAIN);
    client->for_hub = curl_slist_append(NULL, PLAIN);
    const bool made =
        client->for_others && client->for_hub &&
        (!token || (authorisation && curl_slist_append(client->for_hub, authorisation)));
    free(authorisation);
    free(token);
    return made ? TRITIUM_OK : TRI_NO_MEMORY(error, "the request's headers");
}

static tritium_status set_up(tri_hub_client *client, tritium_error *error) {
    size_t length;
    const char *endpoint = tri_hub_endpoint(&length);
    client->endpoint = tri_copy_string(endpoint, length);
    client->curl = curl_easy_init();
    if (!client->endpoint || !client->curl) return TRI_NO_MEMORY(error, "the hub's client");
    client->origin = origin_of(client->endpoint);
    if (!client->origin)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "HF_ENDPOINT must be an http:// or https:// address, not '%s'", endpoint);
    return make_headers(client, error);
}

tritium_status tri_hub_client_create(const tri_job *job, tri_hub_client **client,
                                     tritium_error *error) {
    *client = tri_alloc(1, sizeof **client);
    if (!*client) return TRI_NO_MEMORY(error, "the hub's client");
    (*client)->job = job;
    const tritium_status status = set_up(*client, error);
    if (status == TRITIUM_OK) return TRITIUM_OK;
    tri_hub_client_destroy(*client);
    *client = NULL;
    return status;
}

void tri_hub_client_destroy(tri_hub_client *client) {
    if (!client) return;
    curl_easy_cleanup(client->curl);
    curl_slist_free_all(client->for_hub);
    curl_slist_free_all(client->for_others);
    free(client->token_source);
    free(client->origin);
    free(client->endpoint);
    free(client);
}

bool tri_hub_client_has_answered(const tri_hub_client *client) {
    return client->has_answered;
}

const char *tri_hub_client_token_source(const tri_hub_client *client) {
    return client->has_token ? client->token_source : NULL;
}

bool tri_hub_client_token_was_rejected(const tri_hub_client *client) {
    return client->token_was_rejected;
}
