// The text of a schema as JSON, and where its references lead.
#pragma once

#include "text/grammar/compile/keywords.h"
#include "text/grammar/intern.h"

// Start from {0}.
typedef struct tri_schema_document {
    json_t *root;
    tri_draft draft;
    bool rounded;           // it had integers beyond 64 bits, which were read as doubles
    json_t *named;          // schemas, by their `$id`, or by "#" and their `$anchor`
    tri_interner referrers; // the addresses of the schemas that have a `$ref`
    tri_buffer resources;   // by referrer: the nearest schema around it that has an `$id`
} tri_schema_document;

// Free it after a failure too.
tritium_status tri_schema_document_read(tri_schema_document *document, tri_span text,
                                        tritium_error *error);
void tri_schema_document_free(tri_schema_document *document);

// What the `$ref` of `referrer` points to. `*target` is NULL when that is in another document.
tritium_status tri_schema_document_follow(tri_schema_document *document, json_t *referrer,
                                          json_t **target, tritium_error *error);
