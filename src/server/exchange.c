#include "server/exchange.h"

tri_exchange tri_exchange_start(const tri_client *client, const char *method, const char *path,
                                tri_budget *replies) {
    return (tri_exchange){.client = client,
                          .method = method,
                          .path = path,
                          .status = 200,
                          .content_type = "application/json",
                          .write_fault = tri_fault_write,
                          .reservation.budget = replies};
}

void tri_exchange_free(tri_exchange *exchange) {
    if (exchange->source.release) exchange->source.release(exchange->source.context);
    tri_buffer_free(&exchange->body);
    tri_buffer_free(&exchange->output);
    tri_buffer_free(&exchange->ignored_fields);
    tri_budget_release(&exchange->reservation);
}

const char *tri_exchange_header(const tri_exchange *exchange, const char *name) {
    return exchange->client ? exchange->client->header(exchange, name) : NULL;
}

void tri_exchange_add_header(tri_exchange *exchange, const char *name, const char *value) {
    if (exchange->header_count == TRI_MAX_RESPONSE_HEADERS) return;
    exchange->headers[exchange->header_count][0] = name;
    exchange->headers[exchange->header_count++][1] = value;
}

bool tri_exchange_abandoned(const tri_exchange *exchange) {
    return exchange->client && exchange->client->has_left(exchange);
}
