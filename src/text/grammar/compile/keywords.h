// The keywords of JSON Schema that assert something, read from any draft into the latest's terms.
#pragma once

#include "text/span.h"

enum {
    TRI_TYPE_NULL = 1 << 0,
    TRI_TYPE_BOOLEAN = 1 << 1,
    TRI_TYPE_INTEGER = 1 << 2,
    TRI_TYPE_FRACTION = 1 << 3,
    TRI_TYPE_NUMBER = TRI_TYPE_INTEGER | TRI_TYPE_FRACTION,
    TRI_TYPE_STRING = 1 << 4,
    TRI_TYPE_ARRAY = 1 << 5,
    TRI_TYPE_OBJECT = 1 << 6,
    TRI_ALL_TYPES = (1 << 7) - 1
};

typedef enum tri_draft {
    TRI_DRAFT_4,
    TRI_DRAFT_6,
    TRI_DRAFT_7,
    TRI_DRAFT_2019,
    TRI_DRAFT_2020
} tri_draft;

typedef enum tri_keyword {
    TRI_KW_NONE,
    TRI_KW_TYPE,
    TRI_KW_ENUM,
    TRI_KW_CONST,
    TRI_KW_REF,
    TRI_KW_DYNAMIC_REF,
    TRI_KW_RECURSIVE_REF,
    TRI_KW_ALL_OF,
    TRI_KW_ANY_OF,
    TRI_KW_ONE_OF,
    TRI_KW_NOT,
    TRI_KW_IF,
    TRI_KW_MINIMUM,
    TRI_KW_EXCLUSIVE_MINIMUM,
    TRI_KW_MAXIMUM,
    TRI_KW_EXCLUSIVE_MAXIMUM,
    TRI_KW_MULTIPLE_OF,
    TRI_KW_PATTERN,
    TRI_KW_FORMAT,
    TRI_KW_MIN_LENGTH,
    TRI_KW_MAX_LENGTH,
    TRI_KW_ITEMS,
    TRI_KW_PREFIX_ITEMS,
    TRI_KW_MIN_ITEMS,
    TRI_KW_MAX_ITEMS,
    TRI_KW_UNIQUE_ITEMS,
    TRI_KW_CONTAINS,
    TRI_KW_UNEVALUATED_ITEMS,
    TRI_KW_PROPERTIES,
    TRI_KW_PATTERN_PROPERTIES,
    TRI_KW_ADDITIONAL_PROPERTIES,
    TRI_KW_UNEVALUATED_PROPERTIES,
    TRI_KW_PROPERTY_NAMES,
    TRI_KW_REQUIRED,
    TRI_KW_MIN_PROPERTIES,
    TRI_KW_MAX_PROPERTIES,
    TRI_KW_DEPENDENCIES,
    TRI_KW_DEPENDENT_REQUIRED,
    TRI_KW_DEPENDENT_SCHEMAS,
    TRI_KEYWORD_COUNT
} tri_keyword;

// A keyword's bit in a set of them.
#define TRI_KW_BIT(keyword) ((uint64_t)1 << (keyword))

// What one schema asks, not looking into those that it holds.
typedef struct tri_rules {
    json_t *json;
    json_t *at[TRI_KEYWORD_COUNT]; // NULL where absent; for `$ref`, the schema that it points to
    uint64_t present;              // none for a schema that takes anything
    // Keywords that a validator may pass over: `format`, and those of other drafts. They are
    // enforced, but violating one does not show that a value fails the schema.
    uint64_t optional;
    unsigned types;       // that `type` allows
    unsigned constrained; // the types that have a keyword of their own here
    json_t *required;     // the names in `required`, as the keys of an object that is owned
} tri_rules;

// NULL is `true`. Leaves `$ref` as its text. Release `rules->required` after a failure too.
tritium_status tri_rules_read(json_t *schema, tri_draft draft, tri_rules *rules,
                              tritium_error *error);

// The draft that `$schema` names, or else the latest.
tri_draft tri_draft_of(const json_t *root);

const char *tri_keyword_name(tri_keyword keyword);

// The set of keywords, other than `type`, that can rule out a value of one of the types.
uint64_t tri_keywords_for(unsigned types);

unsigned tri_type_of(const json_t *value);

// A keyword's value, if every validator would hold a document to it.
static inline json_t *tri_mandatory(const tri_rules *rules, tri_keyword keyword) {
    return rules->optional & TRI_KW_BIT(keyword) ? NULL : rules->at[keyword];
}

// A keyword such as `maxItems`, cut to 31 bits.
uint32_t tri_count_of(const tri_rules *rules, tri_keyword keyword, uint32_t otherwise);

// The value of `const`, or else those of `enum`. NULL past the last.
json_t *tri_constant_at(const tri_rules *rules, size_t index);

static inline bool tri_has_constants(const tri_rules *rules) {
    return rules->at[TRI_KW_CONST] || rules->at[TRI_KW_ENUM];
}

// What the item at `index` of an array must fit.
json_t *tri_item_schema(const tri_rules *rules, size_t index);

// ---- The values of `format` (formats.c) ----

typedef struct tri_string_format {
    const char *name;
    const char *pattern;
    uint32_t longest; // in characters; 0 where the pattern says it all
} tri_string_format;

// NULL for a name that is not known.
const tri_string_format *tri_string_format_find(tri_span name);

// The same, or a narrower format where the `maxLength` beside it shows what is meant.
const tri_string_format *tri_string_format_for(tri_span name, uint32_t max_length);
