// Finds special and added tokens by name in a text.
#include <utf8proc.h>

#include "text/tokenizer/encode.h"
#include "text/utf8.h"

// The name's byte at `depth`, or -1 past its end, which is how the table sorts.
static int byte_at(const tritium_tokenizer *tokenizer, const tri_added_token *added, size_t depth) {
    const uint8_t *names = TRI_SECTION(tokenizer, TRI_BLOB_NAMES, uint8_t);
    return depth < added->name_size ? names[added->name_start + depth] : -1;
}

static const tri_added_token *first_from(const tritium_tokenizer *tokenizer,
                                         const tri_added_token *low, const tri_added_token *high,
                                         size_t depth, int byte) {
    while (low < high) {
        const tri_added_token *middle = low + (high - low) / 2;
        if (byte_at(tokenizer, middle, depth) < byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_sought(const tri_added_search *search, const tri_added_token *added) {
    const bool special =
        tri_token_type_of(search->tokenizer, (tritium_token)added->token) != TRI_TOKEN_ADDED;
    if (special && added->name_size > search->special_within) return false;
    return !(added->flags & TRI_NORMALISED) || search->normalised ||
           (special && search->normalised_special);
}

const tri_added_token *tri_added_longest(const tri_added_search *search, tri_span text) {
    const tritium_tokenizer *tokenizer = search->tokenizer;
    const tri_added_token *low = TRI_SECTION(tokenizer, search->section, tri_added_token);
    const tri_added_token *high = low + TRI_SECTION_COUNT(tokenizer, search->section, *low);
    const tri_added_token *longest = NULL;
    // [low, high) are the names that agree with the text so far; the shortest is first.
    for (size_t depth = 0; depth < text.size && low < high; depth++) {
        const int byte = (uint8_t)text.data[depth];
        low = first_from(tokenizer, low, high, depth, byte);
        high = first_from(tokenizer, low, high, depth, byte + 1);
        if (low < high && low->name_size == depth + 1 && is_sought(search, low)) longest = low;
    }
    return longest;
}

// A regular expression's \w: letters, marks, digits, connectors such as _, and the two joiners.
static bool is_word_character(tri_character character) {
    enum { NON_JOINER = 0x200C, JOINER = 0x200D };
    if (character.form != TRI_UTF8_VALID) return false;
    const utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)character.code);
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
           category == UTF8PROC_CATEGORY_PC || character.code == NON_JOINER ||
           character.code == JOINER;
}

bool tri_added_is_inside_word(tri_span text, size_t start, size_t end) {
    if (end < text.size && is_word_character(tri_utf8_read(tri_span_from(text, end)))) return true;
    for (size_t size = 1; size <= tri_min(start, TRI_UTF8_MAX); size++) {
        const tri_character before = tri_utf8_read((tri_span){text.data + start - size, size});
        if (before.form == TRI_UTF8_VALID) return before.size == size && is_word_character(before);
    }
    return false;
}
