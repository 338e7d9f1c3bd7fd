#include "hub/gguf_files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/string.h"

// In order of preference: Bonsai's from the smallest, then BitNet's. Q1_0 is last because it has no
// zero, and so is exact only for a 1-bit model.
static const struct {
    const char *name;
    double bytes; // of 128 weights
} PACKINGS[] = {{"PTQ1_0", 28}, {"PQ2_0", 34}, {"Q2_0", 36},  {"Q2_0_g64", 36}, {"Q2_g64", 36},
                {"I2_S", 32},   {"TQ2_0", 33}, {"TQ1_0", 27}, {"Q1_0", 18}};

// Of 128 weights: in a .trit file with their scale, and in F16.
static const double TRIT_BYTES = 34, F16_BYTES = 256;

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

const char *tri_gguf_packing(size_t index) {
    return index < TRI_COUNT(PACKINGS) ? PACKINGS[index].name : NULL;
}

static bool is_language_model(const char *file) {
    return tri_is_gguf_name(file) && !tri_gguf_is_companion(file) &&
           tri_gguf_part_number(file) == 1;
}

static size_t packing_of(const char *file) {
    for (size_t i = 0; i < TRI_COUNT(PACKINGS); i++)
        if (tri_gguf_has_tag(file, PACKINGS[i].name)) return i;
    for (size_t i = 0; i < TRI_COUNT(PACKINGS); i++) // as in model_i2_s_v2.gguf
        if (PACKINGS[i].name[0] != 'Q' && contains(file, PACKINGS[i].name)) return i;
    return TRI_COUNT(PACKINGS);
}

double tri_gguf_converted_ratio(const char *file) {
    const size_t packing = packing_of(file);
    return TRIT_BYTES / (packing < TRI_COUNT(PACKINGS) ? PACKINGS[packing].bytes : F16_BYTES);
}

// The lowest rank is preferred: by packing, then without a draft block, then in one piece.
static size_t rank_of(const char *file) {
    return (packing_of(file) * 2 + tri_gguf_has_tag(file, DRAFT_BLOCK)) * 2 +
           (tri_gguf_part_count(file) > 1);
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
    const char *end = file + tri_gguf_stem_length(file), *start;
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
