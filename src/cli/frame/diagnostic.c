#include "cli/frame/diagnostic.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"
#include "model/sequence.h"

tritium_status cli_container_open(const cli_engine_flags *flags, cli_container *container,
                                  tritium_error *error) {
    char *path;
    TRI_TRY(cli_resolve_model(flags->model, TRI_KEEP_CACHED, (uint32_t)flags->threads.value, &path,
                              error));
    *container = (cli_container){0};
    tritium_status status = tri_trit_open(path, true, &container->file, error);
    free(path);
    if (status == TRITIUM_OK) status = tri_watch_create(&container->file, &container->watch, error);
    if (status != TRITIUM_OK) cli_container_close(container);
    return status;
}

void cli_container_close(cli_container *container) {
    free(container->watch);
    tri_trit_close(&container->file);
}

bool cli_container_is_model(const tri_trit *file) {
    json_t *config;
    // A config that cannot be read is left for the model's loader to refuse.
    if (tri_json_parse(file->config, file->config_size, "config", &config, NULL) != TRITIUM_OK)
        return true;
    const bool is_model = tri_json_member(config, "architectures") ||
                          tri_json_member(config, "model_type") ||
                          tri_json_member(config, "num_hidden_layers");
    json_decref(config);
    return is_model;
}

tritium_status cli_scan_logits(tritium_engine *engine, const tritium_token *tokens, size_t count,
                               cli_logits_fn *visit, void *context, tritium_error *error) {
    tritium_sequence *sequence;
    TRI_TRY(tritium_sequence_create(engine, &sequence, error));
    const size_t batch = tri_min(engine->batch, count);
    float *logits = tri_alloc(batch, engine->config->vocab * sizeof *logits);
    tritium_status status = logits ? tri_sequence_check_tokens(sequence, 0, tokens, count, error)
                                   : TRI_NO_MEMORY(error, "the logits; try a smaller --batch");
    for (size_t first = 0; first < count && status == TRITIUM_OK; first += batch) {
        const size_t part = tri_min(batch, count - first);
        status = tritium_sequence_append(sequence, tokens + first, part, logits, part, error);
        if (status == TRITIUM_OK) status = visit(context, first, part, logits, error);
    }
    free(logits);
    tritium_sequence_destroy(sequence);
    return status;
}
