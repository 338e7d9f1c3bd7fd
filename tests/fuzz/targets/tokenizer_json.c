// A tokenizer.json, with the other files as members under their names. An input that is not JSON
// is a tokenizer.model.
#include "fuzz/exercise.h"

bool fuzz_target(const uint8_t *data, size_t size) {
    tri_tokenizer_files files = {.bos = TRI_NO_TOKEN, .eos = TRI_NO_TOKEN};
    const struct {
        const char *name;
        tri_span *text;
    } members[] = {{"tokenizer_config.json", &files.config_json},
                   {"added_tokens.json", &files.added_tokens},
                   {"special_tokens_map.json", &files.special_tokens_map},
                   {"vocab.json", &files.vocab_json},
                   {"merges.txt", &files.merges_txt}};
    tri_buffer texts[TRI_COUNT(members)], blob = {0};
    json_t *root = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);
    for (size_t i = 0; i < TRI_COUNT(members); i++) {
        texts[i] = fuzz_member_text(root, members[i].name);
        *members[i].text = (tri_span){texts[i].data, texts[i].size};
    }
    const tri_span input = {(const char *)data, size};
    if (!root) files.tokenizer_model = input;
    if (root && !files.vocab_json.data) files.tokenizer_json = input;
    json_decref(root);

    tritium_tokenizer *tokenizer = NULL;
    const bool accepted = ACCEPTS(tri_tokenizer_compile_json(&files, &blob, &fuzz_error)) &&
                          ACCEPTS(tri_tokenizer_adopt(&blob, &tokenizer, &fuzz_error));
    if (accepted) exercise_tokenizer(tokenizer);
    tritium_tokenizer_close(tokenizer);
    tri_buffer_free(&blob);
    for (size_t i = 0; i < TRI_COUNT(members); i++) tri_buffer_free(&texts[i]);
    return accepted;
}
