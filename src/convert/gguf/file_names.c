#include "convert/gguf/file_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/size.h"
#include "base/string.h"

#define EXTENSION ".gguf"
#define PART_SUFFIX "-00000-of-00000" // a 0 stands for any digit

enum { PART_AT = 1, COUNT_AT = 10, PART_DIGITS = 5 };

bool tri_is_gguf_name(const char *file) {
    const size_t length = strlen(file);
    return length >= strlen(EXTENSION) &&
           strcasecmp(file + length - strlen(EXTENSION), EXTENSION) == 0;
}

bool tri_gguf_is_companion(const char *file) {
    static const char *const MARKS[] = {"mmproj", "dflash", "kv-bias"};
    for (; *file; file++)
        for (size_t i = 0; i < TRI_COUNT(MARKS); i++)
            if (strncasecmp(file, MARKS[i], strlen(MARKS[i])) == 0) return true;
    return false;
}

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

unsigned tri_gguf_part_number(const char *file) {
    return part_field(file, PART_AT);
}

unsigned tri_gguf_part_count(const char *file) {
    return part_field(file, COUNT_AT);
}

size_t tri_gguf_stem_length(const char *file) {
    const char *suffix = part_suffix(file);
    return suffix ? (size_t)(suffix - file) : strlen(file) - strlen(EXTENSION);
}

char *tri_gguf_part_name(const char *file, unsigned part) {
    const char *suffix = part_suffix(file);
    if (!suffix) return tri_format("%s", file);
    return tri_format("%.*s-%05u%s", (int)(suffix - file), file, part,
                      suffix + PART_AT + PART_DIGITS);
}

bool tri_gguf_same_model(const char *a, const char *b) {
    const char *a_suffix = part_suffix(a), *b_suffix = part_suffix(b);
    return a_suffix && b_suffix && a_suffix - a == b_suffix - b &&
           memcmp(a, b, (size_t)(a_suffix - a)) == 0 &&
           strcmp(a_suffix + COUNT_AT, b_suffix + COUNT_AT) == 0;
}
