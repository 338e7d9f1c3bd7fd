// /v1/embeddings
#include "server/embedding.h"
#include "server/openai/openai.h"
#include "server/quote.h"

static bool read_request(void *context, const tri_served_model *model, tri_fields *fields) {
    tri_embedding *embedding = context;
    tri_fields_take(fields, "user");
    const json_t *format = tri_fields_take(fields, "encoding_format");
    embedding->base64 = tri_json_equals(format, "base64");
    if (format && !embedding->base64 && !tri_json_equals(format, "float"))
        return TRI_REFUSE(fields->fault, "encoding_format",
                          "`encoding_format` must be \"float\" or \"base64\"");
    bool truncate = false;
    if (!tri_fields_flag(fields, "truncate", &truncate) ||
        !tri_embedding_read(embedding, model, fields, tri_fields_take(fields, "input"), "input",
                            truncate))
        return false;
    return embedding->embedder.count > 0 ||
           TRI_REFUSE(fields->fault, "input", "send one text or more as `input`");
}

static void write_reply(const tri_embedding *embedding, tri_buffer *out) {
    const tri_embedder *embedder = &embedding->embedder;
    tri_buffer_append_string(out, "{\"object\":\"list\",\"data\":[");
    for (size_t i = 0; i < embedder->count; i++) {
        tri_append_comma(out);
        tri_buffer_printf(out, "{\"object\":\"embedding\",\"index\":%zu,\"embedding\":", i);
        tri_embedding_write_vector(embedding, i, out);
        tri_buffer_append_string(out, "}");
    }
    tri_buffer_append_string(out, "],\"model\":");
    tri_quote_string(out, embedding->model->name);
    tri_buffer_printf(out, ",\"usage\":{\"prompt_tokens\":%zu,\"total_tokens\":%zu}}\n",
                      embedder->tokens, embedder->tokens);
}

bool tri_openai_embeddings(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    return tri_embedding_serve(read_request, write_reply, service, exchange, fault);
}
