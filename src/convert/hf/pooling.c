#include "convert/hf/pooling.h"

#include "base/json.h"
#include "base/string.h"
#include "convert/hf/folder.h"
#include "format/trit.h"

typedef tritium_status check_fn(json_t *root, tritium_error *error);

static tritium_status check_modules(json_t *root, tritium_error *error) {
    for (size_t i = 0; i < json_array_size(root); i++) {
        const char *type = json_string_value(tri_json_member(json_array_get(root, i), "type"));
        if (type && !tri_ends_with(type, "Transformer") && !tri_ends_with(type, "Pooling") &&
            !tri_ends_with(type, "Normalize"))
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            TRI_HF_MODULES " has the step %s, and only pooling and the L2 norm "
                                           "are supported",
                            type);
    }
    return TRITIUM_OK;
}

// The mode is one flag among several, or one name.
static tritium_status check_mode(json_t *root, tritium_error *error) {
    const char *key;
    json_t *value;
    json_object_foreach (root, key, value) {
        const char *mode = json_is_true(value) ? key : json_string_value(value);
        if (tri_starts_with(key, "pooling_mode") && mode && !tri_ends_with(mode, "lasttoken"))
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            TRI_HF_POOLING " asks for %s, and only last-token pooling is supported",
                            mode);
    }
    return TRITIUM_OK;
}

static tritium_status check_file(const char *folder, const char *name, check_fn *check,
                                 tritium_error *error) {
    tri_buffer text = {0};
    json_t *root = NULL;
    tritium_status status = tri_hf_read_file(folder, name, TRI_MAX_CONFIG, &text, error);
    if (status == TRITIUM_OK && text.data)
        status = tri_json_parse(text.data, text.size, name, &root, error);
    if (status == TRITIUM_OK) status = check(root, error);
    json_decref(root);
    tri_buffer_free(&text);
    return status;
}

tritium_status tri_hf_check_pooling(const char *folder, tritium_error *error) {
    TRI_TRY(check_file(folder, TRI_HF_MODULES, check_modules, error));
    return check_file(folder, TRI_HF_POOLING, check_mode, error);
}
