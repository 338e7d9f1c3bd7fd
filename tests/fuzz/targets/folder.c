// A Hugging Face folder. The input is its safetensors file, whose metadata holds the other files.
#include <stdlib.h>

#include "convert/convert.h"
#include "convert/safetensors.h"
#include "fuzz/exercise.h"
#include "os/file.h"

#define INDEX "model.safetensors.index.json"

static void place_file(const char *name, const void *bytes, size_t size) {
    char *path = fuzz_scratch_path(name);
    REQUIRE(ACCEPTS(size ? tri_file_write(path, bytes, size, &fuzz_error)
                         : tri_file_remove(path, &fuzz_error)));
    free(path);
}

static void lay_out(const json_t *files, const uint8_t *weights, size_t size) {
    static const char *const NAMES[] = {"config.json", "generation_config.json", "tokenizer.json",
                                        "tokenizer_config.json", INDEX};
    for (size_t i = 0; i < TRI_COUNT(NAMES); i++) {
        tri_buffer text = fuzz_member_text(files, NAMES[i]);
        place_file(NAMES[i], text.data, text.size);
        tri_buffer_free(&text);
    }
    const bool sharded = json_object_get(files, INDEX);
    place_file("model.safetensors", weights, sharded ? 0 : size);
    place_file("shard", weights, sharded ? size : 0);
}

bool fuzz_target(const uint8_t *data, size_t size) {
    tri_safetensors file;
    bool accepted = ACCEPTS(tri_safetensors_parse(data, size, "input", &file, &fuzz_error));
    if (accepted) lay_out(file.metadata, data, size);
    tri_safetensors_free(&file);

    char *folder = fuzz_scratch_path(".");
    tri_checkpoint checkpoint = tri_checkpoint_empty();
    accepted = accepted && ACCEPTS(tri_hf_import(folder, &PLAIN_JOB, &checkpoint, &fuzz_error)) &&
               exercise_checkpoint(&checkpoint, size);
    tri_checkpoint_free(&checkpoint);
    free(folder);
    return accepted;
}
