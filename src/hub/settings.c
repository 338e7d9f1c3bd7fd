#include "hub/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/size.h"
#include "base/sniff.h"
#include "base/string.h"
#include "os/file.h"
#include "os/text.h"

enum { MAX_TOKEN_FILE = 4096 };

const char *tri_setting(const char *name, const char *fallback) {
    const char *value = getenv(name);
    if ((!value || !*value) && fallback) value = getenv(fallback);
    return value && *value ? value : NULL;
}

static bool is_on(const char *value) {
    static const char *const YES[] = {"1", "on", "yes", "true"};
    char lower[8] = "";
    for (size_t i = 0; value && value[i] && i + 1 < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)value[i]);
    for (size_t i = 0; i < TRI_COUNT(YES); i++)
        if (strcmp(lower, YES[i]) == 0) return true;
    return false;
}

char *tri_expand_home(const char *path, const char *below) {
    const char *home = tri_setting("HOME", NULL);
    if (home && tri_starts_with(path, "~/")) return tri_format("%s%s%s", home, path + 1, below);
    return tri_format("%s%s", path, below);
}

static char *in_user_cache(const char *program, const char *below) {
    const char *xdg = tri_setting("XDG_CACHE_HOME", NULL), *home = tri_setting("HOME", NULL);
    if (xdg) return tri_format("%s/%s%s", xdg, program, below);
    return home ? tri_format("%s/.cache/%s%s", home, program, below) : NULL;
}

static char *in_hf_home(const char *below) {
    const char *home = tri_setting("HF_HOME", NULL);
    return home ? tri_expand_home(home, below) : in_user_cache("huggingface", below);
}

tritium_status tri_cache_folder(char **folder, tritium_error *error) {
    const char *chosen = tri_setting("TRITIUM_CACHE", NULL);
    if (!chosen && !tri_setting("XDG_CACHE_HOME", "HOME"))
        return TRI_FAIL(error, TRITIUM_IO_ERROR,
                        "HOME is not set, so there is no place for the cache; set TRITIUM_CACHE");
    *folder = chosen ? tri_expand_home(chosen, "") : in_user_cache("tritium", "");
    return *folder ? TRITIUM_OK : TRI_NO_MEMORY(error, "a path");
}

const char *tri_checked_folder(void) {
    static char *folder;
    static bool known;
    if (known) return folder;
    known = true;
    char *cache;
    if (tri_cache_folder(&cache, NULL) == TRITIUM_OK) {
        folder = tri_format("%s/checked", cache);
        free(cache);
    }
    return folder;
}

char *tri_hf_cache_folder(void) {
    const char *chosen = tri_setting("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE");
    return chosen ? tri_expand_home(chosen, "") : in_hf_home("/hub");
}

const char *tri_hub_endpoint(size_t *length) {
    const char *endpoint = tri_setting("HF_ENDPOINT", NULL);
    if (!endpoint) endpoint = "https://huggingface.co";
    for (*length = strlen(endpoint); *length > 0 && endpoint[*length - 1] == '/';) --*length;
    return endpoint;
}

static tritium_status copy_token(const char *text, const char *source, char **token,
                                 tritium_error *error) {
    static const char BLANKS[] = " \t\r\n";
    text += strspn(text, BLANKS);
    size_t length = 0;
    while (isgraph((unsigned char)text[length])) length++;
    if (text[length + strspn(text + length, BLANKS)] != '\0')
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "the Hugging Face token in %s holds a space or an odd character", source);
    if (length == 0) return TRITIUM_OK;
    *token = tri_copy_string(text, length);
    return *token ? TRITIUM_OK : TRI_NO_MEMORY(error, "the token");
}

tritium_status tri_hub_token(char **token, char **source, tritium_error *error) {
    *token = *source = NULL;
    if (is_on(tri_setting("HF_HUB_DISABLE_IMPLICIT_TOKEN", NULL))) return TRITIUM_OK;
    const char *variable = tri_setting("HF_TOKEN", NULL) ? "HF_TOKEN" : "HUGGING_FACE_HUB_TOKEN";
    const char *given = tri_setting(variable, NULL);
    if (given) {
        *source = tri_format("%s", variable);
        // HF_TOKEN=$(cat FILE) keeps the file's byte order mark.
        given += tri_byte_order_mark_size(tri_encoding_of(given, strlen(given)));
        return *source ? copy_token(given, variable, token, error)
                       : TRI_NO_MEMORY(error, "the token");
    }

    const char *chosen = tri_setting("HF_TOKEN_PATH", NULL);
    *source = chosen ? tri_expand_home(chosen, "") : in_hf_home("/token");
    if (!*source || tri_file_stat(*source).kind != TRI_REGULAR) return TRITIUM_OK;
    tri_buffer contents = {0};
    tritium_status status = tri_file_read(*source, MAX_TOKEN_FILE, &contents, error);
    if (status == TRITIUM_OK) status = tri_decode_text(&contents, *source, error);
    if (status == TRITIUM_OK) status = copy_token(contents.data, *source, token, error);
    tri_buffer_free(&contents);
    return status;
}

bool tri_hub_is_offline(void) {
    return is_on(tri_setting("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"));
}
