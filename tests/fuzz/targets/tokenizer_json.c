// A tokenizer.json, with its tokenizer_config.json as the member of that name.
#include "fuzz/exercise.h"

bool fuzz_target(const uint8_t *data, size_t size) {
    json_t *root = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);
    tri_buffer config = fuzz_member_text(root, "tokenizer_config.json"), blob = {0};
    json_decref(root);
    const tri_tokenizer_files files = {.tokenizer_json = {(const char *)data, size},
                                       .config_json = {config.data, config.size},
                                       .bos = TRI_NO_TOKEN,
                                       .eos = TRI_NO_TOKEN};
    tritium_tokenizer *tokenizer = NULL;
    const bool accepted = ACCEPTS(tri_tokenizer_compile_json(&files, &blob, &fuzz_error)) &&
                          ACCEPTS(tri_tokenizer_adopt(&blob, &tokenizer, &fuzz_error));
    if (accepted) exercise_tokenizer(tokenizer);
    tritium_tokenizer_close(tokenizer);
    tri_buffer_free(&blob);
    tri_buffer_free(&config);
    return accepted;
}
