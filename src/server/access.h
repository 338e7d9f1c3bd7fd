// Access control. Any page that the user visits can send requests to a server on loopback, so being
// local is not enough: a request must also be meant for this server, and not come from another
// site.
#pragma once

#include "os/thread.h"
#include "server/http.h"
#include "server/server.h"

// Refuses a foreign `Host` (DNS rebinding) and a foreign `Origin` (a cross-site form or fetch). For
// an origin that is allowed, adds the CORS headers.
bool tri_access_check_site(const tri_server_options *options, bool loopback, tri_exchange *exchange,
                           tri_fault *fault);

// `key` may be NULL.
bool tri_access_check_key(const char *key, tri_exchange *exchange, tri_fault *fault);

// A leaky bucket that holds one second's worth of requests.
typedef struct tri_rate_limit {
    tri_mutex *mutex;
    uint32_t per_second; // 0 is no limit
    double level;
    double checked; // when `level` was last updated
} tri_rate_limit;

bool tri_access_check_rate(tri_rate_limit *limit, tri_fault *fault);
