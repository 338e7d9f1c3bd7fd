// The TCP calls that the server needs beyond its HTTP library.
#pragma once

#include "tritium.h"

typedef struct tri_listener {
    int socket;
    uint16_t port;
    bool loopback; // only this machine can connect
} tri_listener;

// `host` is a name or a numeric address. Port 0 picks a free one.
tritium_status tri_socket_listen(const char *host, uint16_t port, tri_listener *listener,
                                 tritium_error *error);

// Raises the process's limit on open files, if need be, to leave room for `count` connections.
tritium_status tri_socket_reserve(uint32_t count, tritium_error *error);

// True once the peer has closed its side or the connection has broken. Never waits.
bool tri_socket_abandoned(int socket);

// True for an IPv4 or IPv6 address written in numbers.
bool tri_is_numeric_address(const char *host);
