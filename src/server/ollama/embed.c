// /api/embed, and the older /api/embeddings, which takes one text.
#include "server/embedding.h"
#include "server/ollama/ollama.h"
#include "server/quote.h"

// A request with no text asks for the model to be loaded.
static bool read_texts(tri_embedding *embedding, const tri_served_model *model, tri_fields *fields,
                       const json_t *input, const char *param) {
    tri_fields_take(fields, "keep_alive"); // a model stays loaded
    if (json_is_string(input) && json_string_length(input) == 0) input = NULL;
    bool truncate = true;
    return tri_fields_flag(fields, "truncate", &truncate) &&
           tri_embedding_read(embedding, model, fields, input, param, truncate);
}

static bool read_input(void *embedding, const tri_served_model *model, tri_fields *fields) {
    return read_texts(embedding, model, fields, tri_fields_take(fields, "input"), "input");
}

static bool read_prompt(void *embedding, const tri_served_model *model, tri_fields *fields) {
    const json_t *prompt = tri_fields_take(fields, "prompt");
    if (tri_fields_take(fields, "input") || (prompt && !json_is_string(prompt)))
        return TRI_REFUSE(fields->fault, "prompt",
                          "send one string as `prompt`, or `input` to /api/embed");
    return read_texts(embedding, model, fields, prompt, "prompt");
}

static void write_many(const tri_embedding *embedding, tri_buffer *out) {
    tri_buffer_append_string(out, "{\"model\":");
    tri_quote_string(out, embedding->model->name);
    tri_buffer_append_string(out, ",\"embeddings\":[");
    for (size_t i = 0; i < embedding->embedder.count; i++) {
        tri_append_comma(out);
        tri_embedding_write_vector(embedding, i, out);
    }
    tri_buffer_printf(out, "],\"prompt_eval_count\":%zu}\n", embedding->embedder.tokens);
}

static void write_one(const tri_embedding *embedding, tri_buffer *out) {
    tri_buffer_append_string(out, "{\"embedding\":");
    if (embedding->embedder.count)
        tri_embedding_write_vector(embedding, 0, out);
    else
        tri_buffer_append_string(out, "[]");
    tri_buffer_append_string(out, "}\n");
}

bool tri_ollama_embed(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    return tri_embedding_serve(read_input, write_many, service, exchange, fault);
}

bool tri_ollama_embeddings(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    return tri_embedding_serve(read_prompt, write_one, service, exchange, fault);
}
