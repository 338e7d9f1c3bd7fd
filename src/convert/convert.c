#include "convert/convert.h"

#include <stdlib.h>

#include "base/float_env.h"
#include "base/sniff.h"
#include "convert/gguf/file_names.h"
#include "convert/gguf/parts.h"
#include "convert/hf/folder.h"
#include "format/trit.h"
#include "model/integrity.h"
#include "os/file.h"
#include "os/path.h"

static bool begins_with(const tri_mapping *file, size_t offset, const char *text) {
    const size_t length = strlen(text);
    return file->size >= offset + length && memcmp(file->data + offset, text, length) == 0;
}

static bool is_trit(const tri_mapping *file) {
    return begins_with(file, 0, TRI_TRIT_MAGIC);
}

static bool is_gguf(const tri_mapping *file) {
    return begins_with(file, 0, "GGUF");
}

// W2A8 is the only model that is one safetensors file; its importer refuses any other.
static bool is_safetensors(const tri_mapping *file) {
    return begins_with(file, sizeof(uint64_t), "{");
}

typedef struct format {
    const char *name;
    bool (*recognise)(const tri_mapping *file);
    tri_import_fn *importer;
    tri_export_fn *exporter;
} format;

static const format FORMATS[] = {
    {"trit", is_trit, tri_trit_import, tri_trit_export},
    {"gguf", is_gguf, tri_gguf_import, tri_gguf_export},
    {"w2a8", is_safetensors, tri_w2a8_import, tri_w2a8_export},
};

static tritium_status choose_exporter(const tritium_convert_options *options,
                                      tri_export_fn **exporter, tritium_error *error) {
    const char *name = options->format ? options->format : "trit";
    if (options->ternary_type && strcmp(name, "gguf") != 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "only the format gguf has a ternary type");
    for (size_t i = 0; i < TRI_COUNT(FORMATS); i++) {
        *exporter = FORMATS[i].exporter;
        if (strcmp(name, FORMATS[i].name) == 0) return TRITIUM_OK;
    }
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "the format %s is not trit, gguf or w2a8", name);
}

static const char *describe_unknown(const tri_mapping *file) {
    if (begins_with(file, 0, "{"))
        return "no model by itself; for a Hugging Face model, name its folder";
    if (begins_with(file, 0, "PK\3\4"))
        return "a zip or PyTorch archive; unpack it, or save the model as safetensors";
    const char *wrong_file = tri_describe_wrong_file(file->data, file->size);
    return wrong_file ? wrong_file : "not a .trit, GGUF or W2A8 file, nor a Hugging Face folder";
}

static tritium_status choose_importer(const char *path, const tri_job *job,
                                      tri_import_fn **importer, tritium_error *error) {
    *importer = tri_file_stat(path).kind == TRI_FOLDER ? tri_hf_import : NULL;
    if (*importer) return TRITIUM_OK;
    const tri_mapping_options options = {.catch_sigbus = job->options.catch_sigbus};
    tri_mapping file;
    TRI_TRY(tri_mapping_open_with(path, options, &file, error));
    for (size_t i = 0; i < TRI_COUNT(FORMATS) && !*importer; i++)
        if (FORMATS[i].recognise(&file)) *importer = FORMATS[i].importer;
    const char *unknown = *importer ? NULL : describe_unknown(&file);
    const bool faulted = tri_mapping_has_faulted(&file);
    tri_mapping_close(&file);
    if (*importer) return TRITIUM_OK;
    if (!faulted) return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s is %s", path, unknown);
    tri_file_changed(path, error);
    return TRITIUM_IO_ERROR;
}

static tritium_status protect_source(const char *source, const char *destination,
                                     tritium_error *error) {
    char *folder = tri_path_parent(destination), *source_folder = tri_path_parent(source);
    const char *name = tri_path_name(destination);
    const bool complete = folder && source_folder;
    const bool is_part =
        complete && ((tri_file_same(source, folder) && tri_hf_is_model_file(name)) ||
                     (tri_file_same(source_folder, folder) &&
                      tri_gguf_same_model(tri_path_name(source), name)));
    free(folder);
    free(source_folder);
    if (!complete) return TRI_NO_MEMORY(error, "a path");
    if (!is_part && !tri_file_same(source, destination)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "writing %s would damage the source; choose another name", destination);
}

tritium_status tri_convert_checkpoint(tri_checkpoint *checkpoint, const char *name,
                                      const char *destination, const tri_job *job,
                                      tritium_error *error) {
    tri_export_fn *exporter;
    TRI_TRY(choose_exporter(&job->options, &exporter, error));
    tritium_status status = tri_checkpoint_arrange(checkpoint, error);
    if (status == TRITIUM_OK) status = exporter(checkpoint, destination, job, error);
    if (status == TRITIUM_OK && exporter == tri_trit_export)
        tri_mark_checked(destination, job->options.checked_folder);
    if (status == TRITIUM_BAD_FILE || status == TRITIUM_UNSUPPORTED)
        tri_error_prefix(error, "%s", name);
    return status;
}

static tritium_status convert(const char *path, const char *destination, const tri_job *job,
                              tri_checkpoint *checkpoint, tritium_error *error) {
    tri_import_fn *importer;
    TRI_TRY(choose_importer(path, job, &importer, error));
    TRI_TRY(protect_source(path, destination, error));
    checkpoint->inputs.catch_sigbus = job->options.catch_sigbus;
    tritium_status status = importer(path, job, checkpoint, error);
    if (status == TRITIUM_OK)
        status = tri_convert_checkpoint(checkpoint, path, destination, job, error);
    // An input that has changed can fail in any way, so the change is the error to report.
    return status == TRITIUM_OK ? status : tri_inputs_confirm(&checkpoint->inputs, status, error);
}

// A folder may stand for the GGUF model in it.
static tritium_status convert_path(const char *path, const char *destination, const tri_job *job,
                                   tri_checkpoint *checkpoint, tritium_error *error) {
    char *inside = NULL;
    if (tri_file_stat(path).kind == TRI_FOLDER)
        TRI_TRY(tri_gguf_find_in_folder(path, &inside, error));
    const tritium_status status =
        convert(inside ? inside : path, destination, job, checkpoint, error);
    free(inside);
    return status;
}

tritium_status tritium_convert(const char *source, const char *destination,
                               const tritium_convert_options *options, tritium_error *error) {
    if (!source || !destination)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT, "converting needs a source and a destination");
    tri_job job;
    tri_checkpoint checkpoint = tri_checkpoint_empty();
    tritium_status status = tri_job_begin(&job, options, error);
    const fenv_t callers = tri_use_default_fenv();
    if (status == TRITIUM_OK) status = convert_path(source, destination, &job, &checkpoint, error);
    fesetenv(&callers);
    tri_checkpoint_free(&checkpoint);
    tri_job_end(&job);
    return status;
}
