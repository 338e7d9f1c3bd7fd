// Typed members of a JSON object. Each function leaves `*value` alone when the member is absent or
// null, and names the member when it is of the wrong type or out of range.
#pragma once

#include "base/json.h"

tritium_status tri_field_count(const json_t *object, const char *key, size_t least, size_t most,
                               size_t *value, tritium_error *error);
tritium_status tri_field_number(const json_t *object, const char *key, double least, double most,
                                double *value, tritium_error *error);
tritium_status tri_field_float(const json_t *object, const char *key, double least, double most,
                               float *value, tritium_error *error);
tritium_status tri_field_flag(const json_t *object, const char *key, bool *value,
                              tritium_error *error);
tritium_status tri_field_string(const json_t *object, const char *key, const char **value,
                                tritium_error *error);
tritium_status tri_field_object(const json_t *object, const char *key, const json_t **value,
                                tritium_error *error);

// The same for a member that must be there.
tritium_status tri_field_required_count(const json_t *object, const char *key, size_t most,
                                        size_t *value, tritium_error *error);
tritium_status tri_field_required_number(const json_t *object, const char *key, double least,
                                         double *value, tritium_error *error);
