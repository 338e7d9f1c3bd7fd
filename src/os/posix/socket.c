#include "os/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"

typedef union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} address;

// Returns 0 or the cause.
static int listen_on(const struct addrinfo *where, tri_listener *listener) {
    const int handle = socket(where->ai_family, SOCK_STREAM, 0);
    if (handle < 0) return errno;
    const int on = 1; // a restart need not wait for the last run's connections to expire
    address bound = {.v6 = {0}};
    socklen_t size = sizeof bound;
    if (setsockopt(handle, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) ||
        bind(handle, where->ai_addr, where->ai_addrlen) || listen(handle, SOMAXCONN) ||
        getsockname(handle, &bound.any, &size)) {
        const int cause = errno;
        close(handle);
        return cause;
    }
    const bool v6 = where->ai_family == AF_INET6;
    *listener = (tri_listener){
        .socket = handle,
        .port = ntohs(v6 ? bound.v6.sin6_port : bound.v4.sin_port),
        .loopback =
            v6 ? memcmp(&bound.v6.sin6_addr, &in6addr_loopback, sizeof in6addr_loopback) == 0
               : ntohl(bound.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET,
    };
    return 0;
}

tritium_status tri_socket_listen(const char *host, uint16_t port, tri_listener *listener,
                                 tritium_error *error) {
    char service[8];
    snprintf(service, sizeof service, "%u", (unsigned)port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    const int unresolved = getaddrinfo(host, service, &hints, &found);
    if (unresolved == EAI_MEMORY) return TRI_NO_MEMORY(error, "an address");
    if (unresolved)
        return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot listen on \"%s\": %s", host,
                        gai_strerror(unresolved));

    // A port in use is not tried again at the name's other addresses, where clients would meet
    // one server or the other by chance.
    int cause = EADDRNOTAVAIL;
    for (const struct addrinfo *at = found; at && cause && cause != EADDRINUSE; at = at->ai_next)
        cause = listen_on(at, listener);
    freeaddrinfo(found);
    if (!cause) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "cannot listen on %s, port %s: %s; choose another %s",
                    host, service, strerror(cause),
                    cause == EADDRINUSE || cause == EACCES ? "port" : "address");
}

tritium_status tri_socket_reserve(uint32_t count, tritium_error *error) {
    enum { OTHER_FILES = 32 };
    struct rlimit limit;
    const rlim_t needed = (rlim_t)count + OTHER_FILES;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed) return TRITIUM_OK;
    limit.rlim_cur = needed;
    if (setrlimit(RLIMIT_NOFILE, &limit) == 0) return TRITIUM_OK;
    return TRI_FAIL_OPTION(
        error, TRITIUM_IO_ERROR, TRI_OPTION_MAX_CONNECTIONS,
        "%u connections need %llu open files, more than this process may have; raise "
        "`ulimit -n`, or allow fewer connections",
        count, (unsigned long long)needed);
}

bool tri_is_numeric_address(const char *host) {
    struct in6_addr parsed;
    return inet_pton(AF_INET, host, &parsed) == 1 || inet_pton(AF_INET6, host, &parsed) == 1;
}
