#include "hub/name.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/string.h"
#include "hub/gguf_files.h"
#include "hub/settings.h"
#include "os/path.h"

// ---- Short names

// A name must keep its repository, or a script would get another model after an upgrade.
static const tri_published_model MODELS[] = {
    {"bitnet", "microsoft/bitnet-b1.58-2B-4T", 1178623988},
    {"bonsai-2b", "prism-ml/Ternary-Bonsai-2-2B-gguf", 429183456},
    {"bonsai-4b", "prism-ml/Ternary-Bonsai-2-4B-gguf", 949549920},
    {"bonsai-9b", "prism-ml/Ternary-Bonsai-2-9B-gguf", 1997486976},
    {"bonsai-27b", "prism-ml/Ternary-Bonsai-2.5-27B-GGUF", 5993834848},
};

const tri_published_model *tri_published_at(size_t index) {
    return index < TRI_COUNT(MODELS) ? &MODELS[index] : NULL;
}

const tri_published_model *tri_published_named(const char *text) {
    const size_t length = strcspn(text, ":@");
    for (const tri_published_model *model = MODELS; model < MODELS + TRI_COUNT(MODELS); model++) {
        size_t same = 0;
        while (same < length && tolower((unsigned char)text[same]) == model->name[same]) same++;
        if (same == length && !model->name[same]) return model;
    }
    return NULL;
}

// ---- Parsing

static const char *const HUB_ADDRESSES[] = {"huggingface.co/", "www.huggingface.co/", "hf.co/"};
static const char *const FILE_ENDINGS[] = {".trit", ".gguf", ".safetensors", ".json", ".bin"};

// Moves `*text` up to the first of `ends`. False when the part is too long.
static bool take(const char **text, const char *ends, bool percent_encoded,
                 char part[TRI_HUB_PART]) {
    size_t length = 0;
    for (const char *c = *text; *c && !strchr(ends, *c); *text = ++c) {
        if (length + 1 == TRI_HUB_PART) return false;
        part[length++] = *c;
        if (percent_encoded && c[0] == '%' && isxdigit((unsigned char)c[1]) &&
            isxdigit((unsigned char)c[2])) {
            const char digits[] = {c[1], c[2], '\0'};
            part[length - 1] = (char)strtol(digits, NULL, 16);
            c += 2;
        }
    }
    part[length] = '\0';
    return strlen(part) == length;
}

static bool skip(const char **text, const char *prefix) {
    if (!tri_starts_with(*text, prefix)) return false;
    *text += strlen(prefix);
    return true;
}

static size_t repo_part_length(const char *text) {
    if (!isalnum((unsigned char)text[0]) && text[0] != '_') return 0;
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_-.", text[length])))
        length++;
    return length;
}

static bool take_repo(const char **text, char repo[TRI_HUB_PART]) {
    const size_t owner = repo_part_length(*text);
    const size_t name = owner && (*text)[owner] == '/' ? repo_part_length(*text + owner + 1) : 0;
    if (name == 0 || owner + 1 + name >= TRI_HUB_PART) return false;
    memcpy(repo, *text, owner + 1 + name);
    *text += owner + 1 + name;
    return true;
}

static bool ends_like_a_file(const char *text) {
    for (size_t i = 0; i < TRI_COUNT(FILE_ENDINGS); i++)
        if (tri_ends_with(text, FILE_ENDINGS[i])) return true;
    return false;
}

static bool take_file_or_tag(const char **text, tri_hub_name *name) {
    char part[TRI_HUB_PART] = "";
    if (!take(text, "@", false, part)) return false;
    const size_t length = strlen(part);
    if (tri_is_gguf_name(part)) {
        memcpy(name->file, part, length);
        return true;
    }
    if (strcmp(part, "latest") == 0) return true; // Ollama's word for no tag
    for (size_t i = 0; i < length; i++) name->tag[i] = (char)toupper((unsigned char)part[i]);
    return length > 0 && repo_part_length(part) == length && !ends_like_a_file(part);
}

static bool parse_short(const char *text, tri_hub_name *name) {
    const tri_published_model *published = tri_published_named(text);
    if (published) {
        snprintf(name->repo, sizeof name->repo, "%s", published->repo);
        text += strlen(published->name);
    } else if (!take_repo(&text, name->repo)) {
        return false;
    }
    if (ends_like_a_file(name->repo)) return false; // a mistyped path
    if (skip(&text, ":") && !take_file_or_tag(&text, name)) return false;
    if (skip(&text, "@") && !take(&text, "", false, name->revision)) return false;
    return *text == '\0';
}

// What follows the host: OWNER/NAME, then a tag or any of the repository's pages.
static bool parse_page(const char *text, tri_hub_name *name) {
    if (!take_repo(&text, name->repo)) return false;
    if (skip(&text, ":")) return take_file_or_tag(&text, name) && *text == '\0';
    if (!strchr("/?#", *text)) return false;
    if (tri_ends_with(name->repo, ".git")) name->repo[strlen(name->repo) - 4] = '\0';
    if (!skip(&text, "/tree/") && !skip(&text, "/blob/") && !skip(&text, "/resolve/")) return true;
    if (!take(&text, "/?#", true, name->revision)) return false;
    if (skip(&text, "/") && !take(&text, "?#", true, name->file)) return false;
    if (!tri_is_gguf_name(name->file)) name->file[0] = '\0'; // the other files only work together
    return true;
}

static const char *after_hub_address(const char *text) {
    size_t length;
    const char *endpoint = tri_hub_endpoint(&length);
    if (strncmp(text, endpoint, length) == 0 && text[length] == '/' && length > 0)
        return text + length + 1;
    if (skip(&text, "hf://")) return text;
    if (!skip(&text, "https://")) skip(&text, "http://");
    for (size_t i = 0; i < TRI_COUNT(HUB_ADDRESSES); i++)
        if (skip(&text, HUB_ADDRESSES[i])) return text;
    return NULL;
}

// A text that is no hub name was meant as a path, so the error says why that cannot be opened.
static tritium_status refuse_path(const char *text, tritium_error *error) {
    char *path;
    tritium_error cause;
    if (tri_path_resolve(text, &path, &cause) != TRITIUM_OK)
        return TRI_FAIL(error, cause.status,
                        "%s, and it is not a hub name such as owner/name, nor a short name from "
                        "`tritium list --available`",
                        cause.message);
    free(path);
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "%s is not a hub name such as owner/name", text);
}

tritium_status tri_hub_name_parse(const char *text, tri_hub_name *name, tritium_error *error) {
    *name = (tri_hub_name){.revision = "main"};
    const char *page = after_hub_address(text);
    if (!page && strstr(text, "://"))
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "%s is not an address on the hub; download the model and give its path, or "
                        "set HF_ENDPOINT to a mirror",
                        text);
    const bool valid = (page ? parse_page(page, name) : parse_short(text, name)) &&
                       tri_path_is_contained(name->revision) &&
                       (!name->file[0] || tri_path_is_contained(name->file));
    if (!valid && page)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "%s is not the address of a model's page",
                        text);
    if (!valid) return refuse_path(text, error);
    const bool on_main = strcmp(name->revision, "main") == 0;
    const char *choice = name->file[0] ? name->file : name->tag;
    snprintf(name->text, sizeof name->text, "%s%s%s%s%s", name->repo, choice[0] ? ":" : "", choice,
             on_main ? "" : "@", on_main ? "" : name->revision);
    return TRITIUM_OK;
}
