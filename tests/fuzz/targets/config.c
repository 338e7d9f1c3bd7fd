// One text, as config.json and as generation_config.json.
#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "model/defaults.h"
#include "model/family.h"
#include "model/rope.h"

static void check_shape(const tri_config *config) {
    REQUIRE(config->heads % config->kv_heads == 0 && config->norm_eps > 0);
    REQUIRE(config->head_dim % 2 == 0 && config->head_dim <= TRI_MAX_HEAD_DIM);
    float frequencies[TRI_MAX_HEAD_DIM / 2];
    tri_rope_frequencies(&config->rope, frequencies);
    for (size_t i = 0; i < config->rope.dim / 2; i++)
        REQUIRE(frequencies[i] >= 0 && frequencies[i] <= 1);

    tri_slot *slots;
    size_t count;
    REQUIRE(ACCEPTS(tri_slots_list(config, &slots, &count, &fuzz_error)));
    for (size_t i = 0; i < count; i++) {
        const size_t cols = tri_shape_cols(&slots[i].shape);
        REQUIRE(tri_shape_rows(&slots[i].shape) > 0 && cols > 0);
        REQUIRE(slots[i].form != TRI_FORM_TERNARY || cols <= TRI_MAX_COLS);
    }
    free(slots);
}

static void check_round_trip(const tri_defaults *defaults) {
    tri_buffer first = {0}, second = {0};
    tri_defaults again = tri_defaults_standard();
    tri_defaults_write(defaults, &first);
    REQUIRE(ACCEPTS(tri_defaults_read(&again, first.data, first.size, "written", &fuzz_error)));
    tri_defaults_write(&again, &second);
    REQUIRE(strcmp(first.data, second.data) == 0);
    tri_buffer_free(&first);
    tri_buffer_free(&second);
}

bool fuzz_target(const uint8_t *data, size_t size) {
    const char *text = (const char *)data;
    tri_defaults defaults = tri_defaults_standard();
    if (ACCEPTS(tri_defaults_read(&defaults, text, size, "input", &fuzz_error)))
        check_round_trip(&defaults);
    tri_config config;
    const bool accepted = ACCEPTS(tri_config_parse(text, size, &config, &fuzz_error));
    if (accepted) check_shape(&config);
    return accepted;
}
