#include "hub/gguf_files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/string.h"

#define EXTENSION ".gguf"
#define PART_SUFFIX "-00000-of-00000" // a 0 stands for any digit

enum { PART_AT = 1, COUNT_AT = 10, PART_DIGITS = 5 };

// Bonsai's from the smallest, then BitNet's. Q1_0 has no zero, so it is exact only where it is the
// repository's one packing.
static const char *const PACKINGS[] = {"PTQ1_0", "PQ2_0", "Q2_0",  "Q2_0_g64", "Q2_g64",
                                       "I2_S",   "TQ2_0", "TQ1_0", "Q1_0"};

// Image encoders, draft models and cache calibrations.
static const char *const COMPANIONS[] = {"mmproj", "dflash", "kv-bias"};

// The same model with a draft block, which the converter skips.
static const char DRAFT_BLOCK[] = "mtp";

static bool starts_in_any_case(const char *text, const char *prefix) {
    for (; *prefix; text++, prefix++)
        if (tolower((unsigned char)*text) != tolower((unsigned char)*prefix)) return false;
    return true;
}

bool tri_gguf_has_tag(const char *file, const char *tag) {
    for (const char *at = file; *at; at++) {
        if ((at > file && isalnum((unsigned char)at[-1])) || !starts_in_any_case(at, tag)) continue;
        const unsigned char next = (unsigned char)at[strlen(tag)];
        if (!isalnum(next) && next != '_') return true;
    }
    return false;
}

static bool contains(const char *file, const char *text) {
    for (; *file; file++)
        if (starts_in_any_case(file, text)) return true;
    return false;
}

bool tri_is_gguf_name(const char *file) {
    const size_t length = strlen(file);
    return length >= strlen(EXTENSION) &&
           starts_in_any_case(file + length - strlen(EXTENSION), EXTENSION);
}

const char *tri_gguf_packing(size_t index) {
    return index < TRI_COUNT(PACKINGS) ? PACKINGS[index] : NULL;
}

// ---- Parts ----

// Where PART_SUFFIX begins, or NULL.
static const char *part_suffix(const char *file) {
    const size_t length = strlen(file), tail = strlen(PART_SUFFIX EXTENSION);
    if (length < tail || !tri_is_gguf_name(file)) return NULL;
    const char *suffix = file + length - tail;
    for (size_t i = 0; PART_SUFFIX[i]; i++)
        if (PART_SUFFIX[i] == '0' ? !isdigit((unsigned char)suffix[i])
                                  : suffix[i] != PART_SUFFIX[i])
            return NULL;
    return suffix;
}

static unsigned part_field(const char *file, size_t at) {
    const char *suffix = part_suffix(file);
    return suffix ? (unsigned)tri_max(strtoul(suffix + at, NULL, 10), 1) : 1;
}

unsigned tri_gguf_part_count(const char *file) {
    return part_field(file, COUNT_AT);
}

char *tri_gguf_part_name(const char *file, unsigned part) {
    const char *suffix = part_suffix(file);
    if (!suffix) return tri_format("%s", file);
    return tri_format("%.*s-%05u%s", (int)(suffix - file), file, part,
                      suffix + PART_AT + PART_DIGITS);
}

// ---- Choosing ----

static bool is_language_model(const char *file) {
    for (size_t i = 0; i < TRI_COUNT(COMPANIONS); i++)
        if (contains(file, COMPANIONS[i])) return false;
    return tri_is_gguf_name(file) && part_field(file, PART_AT) == 1;
}

static size_t packing_of(const char *file) {
    for (size_t i = 0; i < TRI_COUNT(PACKINGS); i++)
        if (tri_gguf_has_tag(file, PACKINGS[i])) return i;
    for (size_t i = 0; i < TRI_COUNT(PACKINGS); i++) // as in model_i2_s_v2.gguf
        if (PACKINGS[i][0] != 'Q' && contains(file, PACKINGS[i])) return i;
    return TRI_COUNT(PACKINGS);
}

// The lowest is taken: by packing, then without a draft block, then in one piece.
static size_t rank_of(const char *file) {
    return (packing_of(file) * 2 + tri_gguf_has_tag(file, DRAFT_BLOCK)) * 2 +
           (part_suffix(file) != NULL);
}

void tri_gguf_consider(tri_gguf_choice *choice, const char *file) {
    if (!is_language_model(file) || (choice->tag[0] && !tri_gguf_has_tag(file, choice->tag)))
        return;
    if (!choice->best || rank_of(file) < rank_of(choice->best)) {
        choice->best = file;
        choice->rival = NULL;
    } else if (rank_of(file) == rank_of(choice->best)) {
        choice->rival = file;
    }
}

// A tag is the packing or, where that is not a known one, the last word of the name.
void tri_gguf_append_tag(tri_buffer *tags, const char *file) {
    if (!is_language_model(file)) return;
    const char *packing = tri_gguf_packing(packing_of(file));
    const char *end = part_suffix(file), *start;
    if (!end) end = file + strlen(file) - strlen(EXTENSION);
    for (start = end; start > file && !strchr("-./", start[-1]);) start--;
    char *tag = packing && tri_gguf_has_tag(file, packing)
                    ? tri_format("%s", packing)
                    : tri_format("%.*s", (int)(end - start), start);
    if (!tag)
        tags->failed = true;
    else if (!tags->data || !tri_gguf_has_tag(tags->data, tag))
        tri_buffer_printf(tags, "%s%s", tags->size ? ", " : "", tag);
    free(tag);
}
