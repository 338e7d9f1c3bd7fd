#include "cli/frame/container.h"

#include <stdlib.h>

#include "base/json.h"

tritium_status cli_container_open(const cli_engine_flags *flags, tri_trit *file,
                                  tritium_error *error) {
    char *path;
    TRI_TRY(cli_resolve_model(flags->model, TRI_KEEP_CACHED, (uint32_t)flags->threads.value, &path,
                              error));
    const tritium_status status = tri_trit_open(path, file, error);
    free(path);
    return status;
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
