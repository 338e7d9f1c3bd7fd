// Requests to the hub, through libcurl. Redirects are followed here and not by libcurl, because
// the hub describes a file in the redirect itself, and because only the hub may see the token.
#pragma once

#include "convert/job.h"

enum { TRI_HEADER_VALUE = 160 };

typedef struct tri_hub_client tri_hub_client;

typedef struct tri_response {
    long status;
    // Empty when absent. The first three come from whichever response on the way gave them.
    char commit[TRI_HEADER_VALUE], linked_etag[TRI_HEADER_VALUE], linked_size[TRI_HEADER_VALUE];
    char etag[TRI_HEADER_VALUE], content_length[TRI_HEADER_VALUE], content_range[TRI_HEADER_VALUE];
    char error_code[TRI_HEADER_VALUE], retry_after[TRI_HEADER_VALUE], rate_limit[TRI_HEADER_VALUE];
} tri_response;

// Takes the body of a successful response, in pieces. After a broken transfer the request is made
// again, from `offset` as it then stands; if `offset` has grown, the count of attempts starts
// again.
typedef struct tri_receiver tri_receiver;
struct tri_receiver {
    uint64_t offset;
    // Drops what has been received, because the body is about to come from its start.
    tritium_status (*restart)(tri_receiver *receiver, tritium_error *error);
    tritium_status (*write)(tri_receiver *receiver, const void *bytes, size_t size,
                            tritium_error *error);
    const char *stage; // for the progress report
    uint64_t total;    // likewise; 0 when unknown
};

// `job` must outlive the client.
tritium_status tri_hub_client_create(const tri_job *job, tri_hub_client **client,
                                     tritium_error *error);
void tri_hub_client_destroy(tri_hub_client *client);

// `path` follows the endpoint, and is percent-encoded already. A NULL `receiver` makes it a HEAD,
// which stops at a redirect that describes the file. Transient failures are retried. Any other
// status, such as 404, is left to the caller.
tritium_status tri_hub_client_request(tri_hub_client *client, const char *path,
                                      tri_receiver *receiver, tri_response *response,
                                      tritium_error *error);

// Whether any request has had an answer that was not a fault of the server.
bool tri_hub_client_has_answered(const tri_hub_client *client);

// The variable or the file that the token came from; NULL when there is no token.
const char *tri_hub_client_token_source(const tri_hub_client *client);

// Whether the hub has answered the token with 401. It is then sent no more, since the hub gives
// that answer to an expired token even for a public model.
bool tri_hub_client_token_was_rejected(const tri_hub_client *client);
