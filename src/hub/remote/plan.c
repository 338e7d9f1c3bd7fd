// Decides which files of a repository make up the model.
#include "hub/remote/download.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/size.h"
#include "base/string.h"
#include "convert/hf/folder.h"
#include "hub/gguf_files.h"
#include "os/file.h"

enum { MAX_FILES = 1024, MAX_JSON = 16 << 20 };

static const char CONFIG[] = "config.json", WEIGHTS[] = "model.safetensors",
                  INDEX[] = "model.safetensors.index.json";
static const char OFFICIAL_GGUF[] = "ggml-model-i2_s.gguf";
static const char *const COMPANIONS[] = {"generation_config.json",
                                         "tokenizer_config.json",
                                         "special_tokens_map.json",
                                         "added_tokens.json",
                                         "chat_template.jinja",
                                         "chat_template.json",
                                         "additional_chat_templates/tool_use.jinja",
                                         "tokenizer.json"};
static const char *const SLOW_TOKENIZER[] = {"tokenizer.model", "vocab.json", "merges.txt"};

typedef struct planner {
    tri_repository *repository;
    const char *blobs;
    tri_plan *plan;
    tritium_error *error;
} planner;

static const tri_remote_file *find(const tri_plan *plan, const char *name) {
    for (size_t i = 0; i < plan->count; i++)
        if (strcmp(plan->files[i].name, name) == 0) return &plan->files[i];
    return NULL;
}

static tritium_status add_if_present(planner *p, const char *name) {
    if (find(p->plan, name)) return TRITIUM_OK;
    if (p->plan->count == MAX_FILES)
        return TRI_FAIL(p->error, TRITIUM_BAD_FILE, "the model has over %d files", MAX_FILES);
    bool exists;
    TRI_TRY(
        tri_api_describe(p->repository, name, &p->plan->files[p->plan->count], &exists, p->error));
    p->plan->count += exists;
    return TRITIUM_OK;
}

static tritium_status add(planner *p, const char *name) {
    TRI_TRY(add_if_present(p, name));
    if (find(p->plan, name)) return TRITIUM_OK;
    return TRI_FAIL(p->error, TRITIUM_IO_ERROR, "the file %s was not found on the hub", name);
}

static tritium_status read_json(planner *p, const tri_remote_file *file, tri_buffer *text) {
    if (file->size > MAX_JSON && file->size != TRI_UNKNOWN_SIZE)
        return TRI_FAIL(p->error, TRITIUM_BAD_FILE, "%s is over the limit of %d MiB", file->name,
                        MAX_JSON >> 20);
    char *path;
    TRI_TRY(tri_blob_obtain(p->repository, file, p->blobs, &path, p->error));
    const tritium_status status = tri_file_read(path, MAX_JSON, text, p->error);
    free(path);
    return status;
}

// ---- safetensors ----

// Packed weights keep their size, and unpacked ones shrink from 16 bits to 2. A dense head gains
// its screen, of a byte for each weight.
static void estimate_converted(tri_plan *plan, const tri_config *config, tri_hf_storage storage) {
    const bool packed = storage == TRI_HF_MULTIPLYING || storage == TRI_HF_DIVIDING;
    plan->converted_ratio = packed ? 1 : 1.0 / 8;
    if (storage != TRI_HF_UNDECLARED && !config->embeds)
        plan->converted_extra = (double)config->vocab * (double)config->hidden;
}

static tritium_status check_config(planner *p, const tri_remote_file *file) {
    tri_buffer text = {0};
    tri_config config;
    tri_hf_storage storage;
    tritium_status status = read_json(p, file, &text);
    if (status == TRITIUM_OK)
        status = tri_hf_parse_config(&text, NULL, &config, &storage, p->error);
    if (status == TRITIUM_OK) estimate_converted(p->plan, &config, storage);
    tri_buffer_free(&text);
    return status;
}

static tritium_status add_shards(planner *p, const tri_remote_file *index) {
    tri_buffer text = {0};
    json_t *root = NULL, *shard;
    tritium_status status = read_json(p, index, &text);
    if (status == TRITIUM_OK) status = tri_json_parse(text.data, text.size, INDEX, &root, p->error);
    const char *tensor;
    json_object_foreach (tri_json_member(root, "weight_map"), tensor, shard) {
        if (status == TRITIUM_OK && json_is_string(shard))
            status = add(p, json_string_value(shard));
    }
    json_decref(root);
    tri_buffer_free(&text);
    return status;
}

static tritium_status refuse_adapter(planner *p) {
    static const char *const WEIGHT_FILES[] = {"adapter_model.safetensors", "adapter_model.bin"};
    tri_remote_file file;
    bool has_config, has_weights = false;
    TRI_TRY(tri_api_describe(p->repository, TRI_ADAPTER_CONFIG, &file, &has_config, p->error));
    for (size_t i = 0; i < TRI_COUNT(WEIGHT_FILES) && has_config && !has_weights; i++)
        TRI_TRY(tri_api_describe(p->repository, WEIGHT_FILES[i], &file, &has_weights, p->error));
    return has_weights ? TRI_FAIL(p->error, TRITIUM_UNSUPPORTED, TRI_ADAPTER_REFUSAL) : TRITIUM_OK;
}

static tritium_status plan_safetensors(planner *p, const tri_remote_file *config) {
    TRI_TRY(check_config(p, config));
    TRI_TRY(refuse_adapter(p));
    for (size_t i = 0; i < TRI_COUNT(COMPANIONS); i++) TRI_TRY(add_if_present(p, COMPANIONS[i]));
    for (size_t i = 0; i < TRI_COUNT(SLOW_TOKENIZER) && !find(p->plan, "tokenizer.json"); i++)
        TRI_TRY(add_if_present(p, SLOW_TOKENIZER[i]));
    TRI_TRY(add_if_present(p, TRI_HF_MODULES));
    if (find(p->plan, TRI_HF_MODULES)) TRI_TRY(add_if_present(p, TRI_HF_POOLING));
    const tri_remote_file *index = find(p->plan, INDEX);
    return index ? add_shards(p, index) : TRITIUM_OK;
}

// ---- GGUF ----

static tritium_status add_parts(planner *p, const char *file) {
    for (unsigned i = 1; i <= tri_gguf_part_count(file); i++) {
        char *part = tri_gguf_part_name(file, i);
        const tritium_status status = part ? add(p, part) : TRI_NO_MEMORY(p->error, "a name");
        free(part);
        TRI_TRY(status);
    }
    return TRITIUM_OK;
}

static tritium_status refuse_tag(planner *p, const json_t *names) {
    const char *tag = p->repository->name->tag;
    tri_buffer tags = {0};
    for (size_t i = 0; i < json_array_size(names); i++)
        tri_gguf_append_tag(&tags, json_string_value(json_array_get(names, i)));
    tritium_status status;
    if (tags.failed)
        status = TRI_NO_MEMORY(p->error, "a list of tags");
    else if (tags.size > 0)
        status = TRI_FAIL(p->error, TRITIUM_UNSUPPORTED, "no file has the tag %s; there are %s",
                          tag, tags.data);
    else
        status = TRI_FAIL(p->error, TRITIUM_UNSUPPORTED,
                          "the tag %s picks a GGUF file, and the repository has no language model "
                          "in one; leave the tag out",
                          tag);
    tri_buffer_free(&tags);
    return status;
}

static tritium_status add_best_gguf(planner *p, const json_t *names) {
    tri_gguf_choice choice = {.tag = p->repository->name->tag};
    for (size_t i = 0; i < json_array_size(names); i++)
        tri_gguf_consider(&choice, json_string_value(json_array_get(names, i)));
    if (choice.rival)
        return TRI_FAIL(p->error, TRITIUM_UNSUPPORTED,
                        "there are several GGUF files, such as %s; name a ternary one, as in %s:%s",
                        choice.rival, p->repository->name->repo, choice.best);
    if (choice.best) return add_parts(p, choice.best);
    if (choice.tag[0]) return refuse_tag(p, names);
    TRI_TRY(refuse_adapter(p));
    return TRI_FAIL(p->error, TRITIUM_UNSUPPORTED,
                    "the repository has neither %s with %s, nor a language model in a GGUF file",
                    CONFIG, WEIGHTS);
}

// A repository called NAME-gguf has its files as NAME-TAG.gguf.
static tritium_status add_by_convention(planner *p, const char *packing) {
    const char *name = strchr(p->repository->name->repo, '/') + 1;
    if (!tri_ends_with(name, "-gguf") && !tri_ends_with(name, "-GGUF")) return TRITIUM_OK;
    char *file = tri_format("%.*s-%s.gguf", (int)(strlen(name) - strlen("-gguf")), name, packing);
    const tritium_status status =
        file ? add_if_present(p, file) : TRI_NO_MEMORY(p->error, "a name");
    free(file);
    return status;
}

// From a mirror that offers no listing.
static tritium_status add_unlisted_gguf(planner *p) {
    const tri_hub_name *name = p->repository->name;
    if (!name->tag[0] || tri_gguf_has_tag(OFFICIAL_GGUF, name->tag))
        TRI_TRY(add_if_present(p, OFFICIAL_GGUF));
    for (size_t i = 0; tri_gguf_packing(i) && p->plan->count == 0; i++)
        if (!name->tag[0] || tri_gguf_has_tag(tri_gguf_packing(i), name->tag))
            TRI_TRY(add_by_convention(p, tri_gguf_packing(i)));
    if (p->plan->count > 0) return TRITIUM_OK;
    return TRI_FAIL(p->error, TRITIUM_IO_ERROR,
                    "not found on the hub, or it has no %s with %s; check the name, or name a GGUF "
                    "file as in %s:FILE.gguf",
                    CONFIG, WEIGHTS, name->repo);
}

static tritium_status add_gguf(planner *p) {
    if (p->repository->name->file[0]) return add_parts(p, p->repository->name->file);
    json_t *names;
    TRI_TRY(tri_api_list(p->repository, &names, p->error));
    const tritium_status status = names ? add_best_gguf(p, names) : add_unlisted_gguf(p);
    json_decref(names);
    return status;
}

static tritium_status plan_gguf(planner *p) {
    *p->plan = (tri_plan){.files = p->plan->files, .is_gguf = true};
    TRI_TRY(add_gguf(p));
    p->plan->converted_ratio = tri_gguf_converted_ratio(p->plan->files[0].name);
    return TRITIUM_OK;
}

// Files are asked for by name, since mirrors often serve files but no listing.
tritium_status tri_plan_make(tri_repository *repository, const char *blobs, tri_plan *plan,
                             tritium_error *error) {
    *plan = (tri_plan){.files = tri_alloc(MAX_FILES, sizeof *plan->files)};
    if (!plan->files) return TRI_NO_MEMORY(error, "a list of files");
    planner p = {repository, blobs, plan, error};
    if (repository->name->file[0] || repository->name->tag[0]) return plan_gguf(&p);
    TRI_TRY(add_if_present(&p, CONFIG));
    if (plan->count == 1) TRI_TRY(add_if_present(&p, WEIGHTS));
    if (plan->count == 1) TRI_TRY(add_if_present(&p, INDEX));
    return plan->count == 2 ? plan_safetensors(&p, &plan->files[0]) : plan_gguf(&p);
}
