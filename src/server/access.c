#include "server/access.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "os/clock.h"
#include "os/socket.h"

static bool is_listed(const tri_names *list, const char *name) {
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->names[i], "*") == 0 || strcasecmp(list->names[i], name) == 0) return true;
    return false;
}

static bool is_our_host(const tri_server_options *options, const char *host) {
    const bool bracketed = host[0] == '[';
    const char *start = host + bracketed;
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, bracketed ? "]" : ":"), start);
    // DNS rebinding needs a name that another site controls, which an address or localhost is not.
    const char *last_dot = strrchr(name, '.');
    return tri_is_numeric_address(name) ||
           strcasecmp(last_dot ? last_dot + 1 : name, "localhost") == 0 ||
           strcasecmp(name, options->host) == 0 || is_listed(&options->hosts, name);
}

static bool is_same_origin(const char *origin, const char *host) {
    const char *scheme_end = strstr(origin, "://");
    return scheme_end && host && strcasecmp(scheme_end + 3, host) == 0;
}

bool tri_access_check_site(const tri_server_options *options, bool loopback, tri_exchange *exchange,
                           tri_fault *fault) {
    const char *host = tri_exchange_header(exchange, "Host");
    if (host && (loopback || options->hosts.count) && !is_our_host(options, host))
        return TRI_DENY(
            fault, 403, "host_not_allowed",
            "this server does not answer to \"%.200s\"; start it with --allow-host NAME", host);
    const char *origin = tri_exchange_header(exchange, "Origin");
    if (!origin || is_same_origin(origin, host)) return true;
    if (!origin[0] || !is_listed(&options->origins, origin))
        return TRI_DENY(
            fault, 403, "origin_not_allowed",
            "pages from \"%.200s\" may not use this server; start it with --cors ORIGIN", origin);
    tri_exchange_add_header(exchange, "Access-Control-Allow-Origin", origin);
    tri_exchange_add_header(exchange, "Vary", "Origin");
    return true;
}

// In constant time: how long it takes tells nothing about the key.
static bool is_key(const char *guess, const char *key) {
    const size_t length = strlen(key);
    const size_t guess_length = strlen(guess);
    unsigned difference = guess_length != length;
    for (size_t i = 0; i < guess_length; i++)
        difference |= (unsigned char)(guess[i] ^ key[i % (length + 1)]);
    return !difference;
}

bool tri_access_check_key(const char *key, tri_exchange *exchange, tri_fault *fault) {
    static const char SCHEME[] = "Bearer ";
    if (!key) return true;
    const char *sent = tri_exchange_header(exchange, "Authorization");
    if (sent && strncasecmp(sent, SCHEME, strlen(SCHEME)) == 0 &&
        is_key(sent + strlen(SCHEME), key))
        return true;
    const char *bare = tri_exchange_header(exchange, "x-api-key");
    if (bare && is_key(bare, key)) return true;
    tri_exchange_add_header(exchange, "WWW-Authenticate", "Bearer");
    return TRI_DENY(fault, 401, "invalid_api_key",
                    "%s; send it as `Authorization: Bearer KEY` or `x-api-key: KEY`",
                    sent || bare ? "that is not this server's API key"
                                 : "this server needs an API key");
}

bool tri_access_check_rate(tri_rate_limit *limit, tri_fault *fault) {
    if (!limit->per_second) return true;
    tri_mutex_lock(limit->mutex);
    const double now = tri_now();
    limit->level = fmax(0, limit->level - (now - limit->checked) * limit->per_second);
    limit->checked = now;
    const bool allowed = limit->level + 1 <= limit->per_second;
    limit->level += allowed;
    tri_mutex_unlock(limit->mutex);
    return allowed ||
           TRI_DENY(fault, 429, "rate_limit_exceeded",
                    "over the limit of %u requests a second; try again shortly", limit->per_second);
}
