#include "model/config_fields.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

tritium_status tri_field_count(const json_t *object, const char *key, size_t least, size_t most,
                               size_t *value, tritium_error *error) {
    const json_t *member = tri_json_member(object, key);
    if (!member) return TRITIUM_OK;
    const double number = json_number_value(member);
    if (!json_is_number(member) || number != floor(number) || number < (double)least ||
        number > (double)most)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s must be a whole number from %zu to %zu", key,
                        least, most);
    *value = (size_t)number;
    return TRITIUM_OK;
}

tritium_status tri_field_number(const json_t *object, const char *key, double least, double most,
                                double *value, tritium_error *error) {
    const json_t *member = tri_json_member(object, key);
    if (!member) return TRITIUM_OK;
    const double number = json_number_value(member);
    if (!json_is_number(member) || number < least || number > most)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s must be a number from %g to %g", key, least,
                        most);
    *value = number;
    return TRITIUM_OK;
}

tritium_status tri_field_float(const json_t *object, const char *key, double least, double most,
                               float *value, tritium_error *error) {
    double wide = *value;
    TRI_TRY(tri_field_number(object, key, least, most, &wide, error));
    *value = (float)wide;
    return TRITIUM_OK;
}

tritium_status tri_field_flag(const json_t *object, const char *key, bool *value,
                              tritium_error *error) {
    const json_t *member = tri_json_member(object, key);
    if (!member) return TRITIUM_OK;
    if (!json_is_boolean(member))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s must be true or false", key);
    *value = json_is_true(member);
    return TRITIUM_OK;
}

tritium_status tri_field_string(const json_t *object, const char *key, const char **value,
                                tritium_error *error) {
    const json_t *member = tri_json_member(object, key);
    if (!member) return TRITIUM_OK;
    const char *text = json_string_value(member);
    if (!text || strlen(text) != json_string_length(member))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s must be a string", key);
    *value = text;
    return TRITIUM_OK;
}

tritium_status tri_field_object(const json_t *object, const char *key, const json_t **value,
                                tritium_error *error) {
    const json_t *member = tri_json_member(object, key);
    if (!member) return TRITIUM_OK;
    if (!json_is_object(member))
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s must be an object", key);
    *value = member;
    return TRITIUM_OK;
}

static tritium_status require(const json_t *object, const char *key, tritium_error *error) {
    if (tri_json_member(object, key)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is missing", key);
}

tritium_status tri_field_required_count(const json_t *object, const char *key, size_t most,
                                        size_t *value, tritium_error *error) {
    TRI_TRY(require(object, key, error));
    return tri_field_count(object, key, 1, most, value, error);
}

tritium_status tri_field_required_number(const json_t *object, const char *key, double least,
                                         double *value, tritium_error *error) {
    TRI_TRY(require(object, key, error));
    return tri_field_number(object, key, least, 1e9, value, error);
}
