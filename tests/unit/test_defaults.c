// A model's sampling defaults: those published for its family, under what its checkpoint says.
#include "model/model.h"
#include "support/check.h"

static tri_defaults published(const char *family, bool rotated, const char *name) {
    tri_defaults defaults = tri_defaults_standard();
    tri_defaults_use_published(&defaults, family, rotated, tri_span_of(name));
    return defaults;
}

static tri_defaults overlaid(tri_defaults defaults, const char *json) {
    assert_ok(tri_defaults_read(&defaults, json, strlen(json), "a test", &test_error));
    return defaults;
}

// "temperature top-p top-k presence window", as a chat gets them once they have been in a file.
static void assert_sampling(tri_defaults defaults, bool thinking, const char *expected) {
    tri_buffer text = {0};
    tri_defaults_write(&defaults, &text);
    const tritium_model model = {.defaults = overlaid(tri_defaults_standard(), text.data)};
    tritium_generation_options o = TRITIUM_INIT(tritium_generation_options);
    tritium_generation_chat_defaults(&model, thinking, &o);
    tri_buffer_truncate(&text, 0);
    tri_buffer_printf(&text, "%g %g %u %g %u", (double)o.temperature, (double)o.top_p, o.top_k,
                      (double)o.presence_penalty, o.presence_window);
    assert_string_equal(text.data, expected);
    tri_buffer_free(&text);
}

static void each_family_gets_its_published_values(void **unused) {
    (void)unused;
    static const struct {
        const char *family;
        bool rotated;
        const char *name, *thinking, *otherwise;
    } CASES[] = {
        {"qwen35", true, "Ternary-Bonsai-2-2B", "1 0.95 20 1 64", "0.7 0.8 20 1.5 64"},
        {"qwen35", true, "Bonsai-2-2.5B", "1 0.95 20 1 64", "0.7 0.8 20 1.5 64"},
        {"qwen35", true, "Ternary-Bonsai-2.5-27B", "1 0.95 20 0 64", "0.7 0.8 20 1.5 64"},
        {"qwen35", true, "Ternary Bonsai 2.5 27B", "1 0.95 20 0 64", "0.7 0.8 20 1.5 64"},
        {"qwen35", false, "", "0.7 0.95 20 0 0", "0.7 0.95 20 0 0"},
        {"qwen3", false, "", "0.5 0.85 20 0 0", "0.5 0.85 20 0 0"},
        {"llama", false, "", "1 1 50 0 0", "1 1 50 0 0"},
    };
    for (size_t i = 0; i < TRI_COUNT(CASES); i++) {
        const tri_defaults defaults = published(CASES[i].family, CASES[i].rotated, CASES[i].name);
        assert_sampling(defaults, true, CASES[i].thinking);
        assert_sampling(defaults, false, CASES[i].otherwise);
    }
}

static void the_checkpoints_own_values_win(void **unused) {
    (void)unused;
    const tri_defaults stock = published("qwen35", true, "");
    const tri_defaults repeated = overlaid(stock, "{\"temperature\": 1.0, \"top_p\": 0.95}");
    assert_sampling(repeated, false, "0.7 0.8 20 1.5 64");
    const tri_defaults tuned = overlaid(stock, "{\"temperature\": 0.3, \"top_k\": 7}");
    assert_sampling(tuned, true, "0.3 0.95 7 1 64");
    assert_sampling(tuned, false, "0.3 0.8 7 1.5 64");
    assert_sampling(overlaid(stock, "{\"do_sample\": false}"), false, "0 0.8 20 1.5 64");
}

static void a_second_mode_must_be_an_object(void **unused) {
    (void)unused;
    static const char JSON[] = "{\"without_thinking\": 1}";
    tri_defaults defaults = tri_defaults_standard();
    assert_fails(tri_defaults_read(&defaults, JSON, sizeof JSON - 1, "a test", &test_error),
                 TRITIUM_BAD_FILE, "without_thinking must be an object");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_family_gets_its_published_values),
        cmocka_unit_test(the_checkpoints_own_values_win),
        cmocka_unit_test(a_second_mode_must_be_an_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
