#include "model/defaults.h"

#include <math.h>

#include "base/json.h"
#include "model/config_fields.h"

tri_defaults tri_defaults_standard(void) {
    return (tri_defaults){.temperature = 1,
                          .top_k = 50,
                          .top_p = 1,
                          .repeat_penalty = 1,
                          .bos = TRI_NO_TOKEN,
                          .eos = TRI_NO_TOKEN};
}

// From the makers' instructions for running the Bonsai models. Bonsai 2 and 2.5 are the rotated
// ones.
void tri_defaults_use_published(tri_defaults *defaults, const char *family, bool rotated,
                                tri_span name) {
    const bool first_generation = strcmp(family, "qwen3") == 0;
    if (!first_generation && strcmp(family, "qwen35") != 0) return;
    defaults->top_k = 20;
    defaults->temperature = first_generation ? 0.5F : 0.7F;
    defaults->top_p = first_generation ? 0.85F : 0.95F;
    if (first_generation || !rotated) return;

    const bool is_2_5 =
        tri_span_contains(name, "onsai-2.5") || tri_span_contains(name, "onsai 2.5");
    defaults->temperature = 1;
    defaults->presence_penalty = is_2_5 ? 0 : 1;
    defaults->presence_window = 64;
    defaults->has_two_modes = true;
    defaults->without_thinking.temperature = 0.7F;
    defaults->without_thinking.top_p = 0.8F;
    defaults->without_thinking.presence_penalty = 1.5F;
}

void tri_defaults_share_changes(tri_defaults *defaults, const tri_defaults *before) {
    if (defaults->temperature != before->temperature)
        defaults->without_thinking.temperature = defaults->temperature;
    if (defaults->top_p != before->top_p) defaults->without_thinking.top_p = defaults->top_p;
    if (defaults->presence_penalty != before->presence_penalty)
        defaults->without_thinking.presence_penalty = defaults->presence_penalty;
}

bool tri_defaults_is_stop(const tri_defaults *defaults, tritium_token token) {
    for (size_t i = 0; i < defaults->stop_count; i++)
        if (defaults->stop_tokens[i] == token) return true;
    return false;
}

tritium_status tri_defaults_add_stop(tri_defaults *defaults, tritium_token token,
                                     tritium_error *error) {
    if (token < 0 || tri_defaults_is_stop(defaults, token)) return TRITIUM_OK;
    if (defaults->stop_count == TRI_MAX_STOP_TOKENS)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "a model may have at most %d stop tokens",
                        TRI_MAX_STOP_TOKENS);
    defaults->stop_tokens[defaults->stop_count++] = token;
    if (defaults->eos == TRI_NO_TOKEN) defaults->eos = token;
    return TRITIUM_OK;
}

// Configs write a negative id for none.
static tritium_status read_token(const json_t *value, const char *key, tritium_token *token,
                                 tritium_error *error) {
    const double id = json_number_value(value);
    if (!json_is_number(value) || id != floor(id) || id >= (double)TRI_MAX_TOKENS)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s must be a token's id", key);
    *token = id < 0 ? TRI_NO_TOKEN : (tritium_token)id;
    return TRITIUM_OK;
}

static tritium_status read_tokens(tri_defaults *defaults, const json_t *root,
                                  tritium_error *error) {
    const json_t *bos = tri_json_member(root, "bos_token_id");
    if (bos) TRI_TRY(read_token(bos, "bos_token_id", &defaults->bos, error));
    const json_t *eos = tri_json_member(root, "eos_token_id");
    if (!eos) return TRITIUM_OK;
    const bool listed = json_is_array(eos);
    for (size_t i = 0; i < (listed ? json_array_size(eos) : 1); i++) {
        tritium_token token;
        TRI_TRY(read_token(listed ? json_array_get(eos, i) : eos, "eos_token_id", &token, error));
        TRI_TRY(tri_defaults_add_stop(defaults, token, error));
    }
    return TRITIUM_OK;
}

static tritium_status read_sampling(tri_defaults *defaults, const json_t *root,
                                    tritium_error *error) {
    const tri_defaults before = *defaults;
    bool sample = true;
    size_t window = defaults->presence_window;
    size_t top_k = defaults->top_k;
    if (json_is_true(tri_json_member(root, "do_sample")) && defaults->temperature == 0)
        defaults->temperature = 1;
    TRI_TRY(tri_field_flag(root, "do_sample", &sample, error));
    TRI_TRY(tri_field_float(root, "temperature", 0, 1000, &defaults->temperature, error));
    TRI_TRY(tri_field_count(root, "top_k", 0, UINT32_MAX, &top_k, error));
    TRI_TRY(tri_field_float(root, "top_p", 0, 1, &defaults->top_p, error));
    TRI_TRY(tri_field_float(root, "min_p", 0, 1, &defaults->min_p, error));
    TRI_TRY(
        tri_field_float(root, "repetition_penalty", 1e-3, 1000, &defaults->repeat_penalty, error));
    TRI_TRY(
        tri_field_float(root, "presence_penalty", -100, 100, &defaults->presence_penalty, error));
    TRI_TRY(tri_field_count(root, "presence_window", 0, UINT32_MAX, &window, error));
    defaults->top_k = (uint32_t)top_k;
    defaults->presence_window = (uint32_t)window;
    if (!sample) defaults->temperature = 0;
    tri_defaults_share_changes(defaults, &before);
    return TRITIUM_OK;
}

static tritium_status read_second_mode(tri_defaults *defaults, const json_t *root,
                                       tritium_error *error) {
    const json_t *mode = tri_json_member(root, "without_thinking");
    if (!mode) return TRITIUM_OK;
    if (!json_is_object(mode))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "without_thinking must be an object");
    tri_defaults overlaid = *defaults;
    TRI_TRY(read_sampling(&overlaid, mode, error));
    defaults->has_two_modes = true;
    defaults->without_thinking.temperature = overlaid.temperature;
    defaults->without_thinking.top_p = overlaid.top_p;
    defaults->without_thinking.presence_penalty = overlaid.presence_penalty;
    return TRITIUM_OK;
}

tritium_status tri_defaults_read(tri_defaults *defaults, const char *json, size_t size,
                                 const char *what, tritium_error *error) {
    json_t *root;
    TRI_TRY(tri_json_parse_allowing(TRI_JSON_HUGE_INTEGERS, json, size, what, &root, error));
    tritium_status status = read_tokens(defaults, root, error);
    if (status == TRITIUM_OK) status = read_sampling(defaults, root, error);
    if (status == TRITIUM_OK) status = read_second_mode(defaults, root, error);
    json_decref(root);
    if (status != TRITIUM_OK) tri_error_prefix(error, "%s", what);
    return status;
}

// Through Jansson, since printf's decimal point follows the locale.
static void write_float(tri_buffer *json, const char *key, float value, const char *after) {
    tri_buffer_printf(json, "\"%s\": ", key);
    json_t *number = json_real(value);
    if (!tri_json_append(number, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9), json))
        json->failed = true;
    json_decref(number);
    tri_buffer_append_string(json, after);
}

void tri_defaults_write(const tri_defaults *defaults, tri_buffer *json) {
    tri_buffer_printf(json, "{\"top_k\": %lu, ", (unsigned long)defaults->top_k);
    write_float(json, "temperature", defaults->temperature, ", ");
    write_float(json, "top_p", defaults->top_p, ", ");
    write_float(json, "min_p", defaults->min_p, ", ");
    write_float(json, "repetition_penalty", defaults->repeat_penalty, ", ");
    if (defaults->presence_penalty != 0)
        write_float(json, "presence_penalty", defaults->presence_penalty, ", ");
    if (defaults->presence_window != 0)
        tri_buffer_printf(json, "\"presence_window\": %lu, ",
                          (unsigned long)defaults->presence_window);
    if (defaults->has_two_modes) {
        tri_buffer_append_string(json, "\"without_thinking\": {");
        write_float(json, "temperature", defaults->without_thinking.temperature, ", ");
        write_float(json, "top_p", defaults->without_thinking.top_p, ", ");
        write_float(json, "presence_penalty", defaults->without_thinking.presence_penalty, "}, ");
    }
    if (defaults->bos >= 0) tri_buffer_printf(json, "\"bos_token_id\": %d, ", defaults->bos);
    tri_buffer_append_string(json, "\"eos_token_id\": [");
    for (size_t i = 0; i < defaults->stop_count; i++)
        tri_buffer_printf(json, "%s%d", i ? ", " : "", defaults->stop_tokens[i]);
    tri_buffer_append_string(json, "]}");
}
