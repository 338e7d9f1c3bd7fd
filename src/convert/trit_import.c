#include "convert/convert.h"
#include "model/model.h"

static void close_model(void *model) {
    tritium_model_close(model);
}

static tritium_status read_rows(const tri_stream *stream, size_t first, size_t count, void *rows,
                                tritium_error *error) {
    const tritium_model *model = stream->source;
    TRI_TRY(tri_watch_check(model->watch, error));
    return tri_watch_confirm(model->watch,
                             tri_stream_copy_mapped(stream, first, count, rows, error), error);
}

tritium_status tri_trit_import(const char *path, const tri_job *job, tri_checkpoint *checkpoint,
                               tritium_error *error) {
    const tritium_model_options options = {.size = sizeof options,
                                           .threads = job->options.threads,
                                           .catch_sigbus = job->options.catch_sigbus};
    tritium_model *model;
    TRI_TRY(tritium_model_open(path, &options, &model, error));
    checkpoint->source = model;
    checkpoint->close_source = close_model;
    checkpoint->inputs.watch = model->watch;

    // Otherwise damage would come out under fresh checksums.
    const tri_trit *file = &model->file;
    TRI_TRY(tri_trit_check_sums(file, job->options.progress, job->options.context, error));

    tri_buffer_append(&checkpoint->config_json, file->config, file->config_size);
    checkpoint->defaults = model->defaults;
    if (model->tokenizer) {
        const tri_span blob = tri_tokenizer_blob(model->tokenizer);
        tri_buffer_append(&checkpoint->tokenizer, blob.data, blob.size);
    }
    for (size_t i = 0; i < file->tensor_count; i++) {
        const tri_stream stream = {.tensor = file->tensors[i], .read = read_rows, .source = model};
        if (!tri_is_auxiliary(stream.tensor.name))
            TRI_TRY(tri_checkpoint_add(checkpoint, &stream, error));
    }
    return TRITIUM_OK;
}
