// Presents a GGUF file as a checkpoint: finds each tensor that the settings call for, and decides
// how the ternary ones are scaled.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "convert/convert.h"
#include "convert/gguf/matrix.h"
#include "convert/gguf/metadata.h"
#include "convert/gguf/parts.h"

// What is known of one tensor of the file.
typedef struct tensor_state {
    tri_gguf_matrix matrix; // no type until use_tensor has seen it
    const tri_slot *slot;   // NULL when it makes no stream
    tri_scale_survey survey;
} tensor_state;

typedef struct source {
    tri_gguf file;
    bool mapped; // false when the bytes are the caller's
    tri_gguf_model model;
    const tri_gguf_type *q2_0; // the variant of Q2_0 that this file has
    tensor_state *states;      // one for each of the file's tensors
    tri_slot *slots;
    size_t slot_count;
} source;

static void close_source(void *opened) {
    source *s = opened;
    tri_gguf_free(&s->file);
    free(s->states);
    free(s->slots);
    free(s);
}

static tensor_state *state_of(const source *s, const tri_stream *stream) {
    return stream->read == tri_gguf_read_ternary || stream->read == tri_gguf_read_dense
               ? &s->states[stream->argument]
               : NULL;
}

// ---- Finding the tensors

static tritium_status check_type(const tri_gguf_tensor *tensor, const tri_gguf_type *type,
                                 tri_form form, tritium_error *error) {
    static const struct {
        bool quantised, ternary;
        const char *demand;
    } FORMS[] = {
        [TRI_FORM_FLOATS] = {true, false, "it must be F32, F16, BF16, Q8_0, Q4_K, Q6_K or IQ4_NL"},
        [TRI_FORM_F32] = {false, false, "it must be F32, F16 or BF16"},
        [TRI_FORM_TERNARY] = {false, true,
                              "a projection must be ternary, in I2_S, TQ1_0, TQ2_0, Q2_0, PQ2_0, "
                              "PTQ1_0 or Q1_0"},
        [TRI_FORM_ANY] = {true, true,
                          "it must be ternary, or F32, F16, BF16, Q8_0, Q4_K, Q6_K or IQ4_NL"},
    };
    if (!type)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "tensor %s has the unknown type %" PRIu32,
                        tensor->name, tensor->type);
    if (form != TRI_FORM_TERNARY && type->id == TRI_GGML_I2_S)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "tensor %s is I2_S, but was trained dense: bitnet.cpp's setup rounds an "
                        "untied embedding unless it is given --quant-embd. Convert the model's "
                        "Hugging Face folder instead",
                        tensor->name);
    if (type->class == TRI_GGUF_FLOAT || (type->class == TRI_GGUF_TERNARY && FORMS[form].ternary) ||
        (type->class == TRI_GGUF_QUANTISED && FORMS[form].quantised))
        return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "tensor %s is %s; %s", tensor->name, type->name,
                    FORMS[form].demand);
}

// Marks a tensor as used. Its type must suit `form`, and its bytes must all be there.
static tritium_status use_tensor(source *s, const char *name, tri_form form, tensor_state **state,
                                 tritium_error *error) {
    const tri_gguf_tensor *tensor = tri_gguf_find_tensor(&s->file, name);
    if (!tensor) return TRI_FAIL(error, TRITIUM_BAD_FILE, "tensor %s is missing", name);
    const tri_gguf_type *type =
        tensor->type == TRI_GGML_Q2_0 ? s->q2_0 : tri_gguf_type_by_id(tensor->type);
    TRI_TRY(check_type(tensor, type, form, error));
    uint64_t bytes;
    TRI_TRY(tri_gguf_tensor_bytes(type, name, tensor->rows, tensor->cols, &bytes, error));
    if (bytes > tensor->room) {
        char file[32] = "the file";
        if (tensor->part) snprintf(file, sizeof file, "part %zu", tensor->part);
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "tensor %s has %zu of its %" PRIu64
                        " bytes: %s is cut off or damaged; download it again",
                        name, tensor->room, bytes, file);
    }
    *state = &s->states[tensor - s->file.tensors];
    (*state)->matrix = (tri_gguf_matrix){.name = tensor->name,
                                         .type = type,
                                         .data = tensor->data,
                                         .rows = (size_t)tensor->rows,
                                         .cols = (size_t)tensor->cols,
                                         .bytes = (size_t)bytes,
                                         .mapped = s->mapped,
                                         .factor = 1};
    return TRITIUM_OK;
}

// No key says whether the head is tied: it is when the file has none, or a copy of the embedding.
// A rotated file lists its head by name, so its copy is kept as a separate head.
static tritium_status read_config(source *s, const tri_job *job, tri_checkpoint *checkpoint,
                                  tritium_error *error) {
    tri_gguf_model *model = &s->model;
    tensor_state *embedding;
    tensor_state *head = NULL;
    TRI_TRY(use_tensor(s, TRI_GGUF_EMBEDDING, TRI_FORM_ANY, &embedding, error));
    if (tri_gguf_find_tensor(&s->file, TRI_GGUF_HEAD))
        TRI_TRY(use_tensor(s, TRI_GGUF_HEAD, TRI_FORM_ANY, &head, error));
    model->vocab = embedding->matrix.rows;
    model->tied_head = !head || (model->rotation.block == 0 &&
                                 tri_gguf_same_matrix(&embedding->matrix, &head->matrix));
    tri_buffer *json = &checkpoint->config_json;
    TRI_TRY(tri_gguf_read_settings(&s->file, model, job, json, error));
    TRI_TRY(tri_config_parse(json->data, json->size, &checkpoint->config, error));
    if (!tri_gguf_is_embedding_model(&s->file, model->architecture)) return TRITIUM_OK;
    return tri_embedding_declare_layers(checkpoint, error);
}

// Early files hold unscaled trits, and the scale in a tensor of its own.
static tritium_status read_factor(source *s, const tri_slot *slot, float *factor,
                                  tritium_error *error) {
    const tri_gguf_name name = tri_gguf_scale_name(slot);
    if (!tri_gguf_find_tensor(&s->file, name.text)) return TRITIUM_OK;
    tensor_state *extra;
    TRI_TRY(use_tensor(s, name.text, TRI_FORM_F32, &extra, error));
    if (extra->matrix.rows * extra->matrix.cols != 1)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "%s holds group scales, and a separate scale must be one number",
                        name.text);
    *factor = tri_float_at(extra->matrix.data, tri_dtype_to_float(extra->matrix.type->dtype), 0);
    if (isfinite(*factor) && *factor > 0) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s gives a scale that is not positive and finite",
                    name.text);
}

// A file that holds A_log as it is, and not -exp(A_log), would let the state grow without bound.
static tritium_status check_decay(const tri_gguf_matrix *matrix, tritium_error *error) {
    for (size_t i = 0; i < matrix->cols; i++)
        if (tri_float_at(matrix->data, tri_dtype_to_float(matrix->type->dtype), i) > 0)
            return TRI_FAIL(error, TRITIUM_BAD_FILE,
                            "tensor %s has a positive entry, so it cannot be -exp(A_log)",
                            matrix->name);
    return TRITIUM_OK;
}

static tritium_status open_tensor(source *s, const tri_job *job, const tri_config *config,
                                  const tri_slot *slot, tri_stream *stream, tritium_error *error) {
    const tri_gguf_name name = tri_gguf_tensor_name(s->model.architecture, slot);
    const bool by_channel = tri_gguf_is_by_channel(slot->role);
    tensor_state *r;
    TRI_TRY(use_tensor(s, name.text, by_channel ? TRI_FORM_F32 : slot->form, &r, error));
    tri_gguf_matrix *matrix = &r->matrix;
    const tri_shape shape = tri_gguf_shape_of(slot);
    const size_t rows = tri_shape_rows(&shape), cols = tri_shape_cols(&shape);
    if (matrix->rows != rows || matrix->cols != cols)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "tensor %s is %zux%zu, but the file's settings call for %zux%zu", name.text,
                        matrix->rows, matrix->cols, rows, cols);
    r->slot = slot;
    matrix->order = tri_gguf_order_of(s->model.architecture, config, slot);

    *stream = (tri_stream){.tensor = {slot->name, matrix->type->dtype, slot->shape, .scale = 1},
                           .read = tri_gguf_read_dense,
                           .source = matrix,
                           .argument = (uint64_t)(r - s->states)};
    if (by_channel) {
        stream->tensor.dtype = TRI_DTYPE_F32;
        stream->read = tri_gguf_read_by_channel;
    } else if (slot->form == TRI_FORM_TERNARY || matrix->type->class == TRI_GGUF_TERNARY) {
        stream->read = tri_gguf_read_ternary;
        return read_factor(s, slot, &matrix->factor, error);
    } else if (matrix->type->class == TRI_GGUF_QUANTISED) {
        tri_job_notice(job,
                       "%s was widened from %s to F32; a source with F16 or BF16 there makes a "
                       "smaller and faster model",
                       name.text, matrix->type->name);
    }
    return slot->role == TRI_ROLE_DELTA_A ? check_decay(matrix, error) : TRITIUM_OK;
}

static tritium_status add_streams(source *s, const tri_job *job, tri_checkpoint *checkpoint,
                                  tritium_error *error) {
    TRI_TRY(tri_slots_list(&checkpoint->config, &s->slots, &s->slot_count, error));
    for (size_t i = 0; i < s->slot_count; i++) {
        const tri_slot *slot = &s->slots[i];
        tri_stream stream;
        TRI_TRY(tri_gguf_is_signs(slot->role)
                    ? tri_gguf_open_signs(&s->model.rotation, slot, &stream, error)
                    : open_tensor(s, job, &checkpoint->config, slot, &stream, error));
        TRI_TRY(tri_checkpoint_add(checkpoint, &stream, error));
    }
    return TRITIUM_OK;
}

static tritium_status refuse_unused_tensors(const source *s, size_t layers, const tri_job *job,
                                            tritium_error *error) {
    size_t drafts = 0;
    for (size_t i = 0; i < s->file.tensor_count; i++) {
        const char *name = s->file.tensors[i].name;
        if (s->states[i].matrix.type || strcmp(name, TRI_GGUF_ROPE_FREQS) == 0) continue;
        const size_t layer = tri_gguf_layer_of(name);
        if (layer < layers || layer - layers >= s->model.draft_layers)
            return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                            "tensor %s has no place in the supported %s models, and ignoring it "
                            "could change the output",
                            name, s->model.architecture->name);
        drafts++;
    }
    if (drafts > 0)
        tri_job_notice(job,
                       "the draft block (%zu tensors from blk.%zu on) was left out; it only "
                       "guesses ahead, so the model's output is the same",
                       drafts, layers);
    return TRITIUM_OK;
}

// ---- Scales

// GGUF has no key for whether a model was trained with int8 activations, which decides its scales.
typedef enum activations {
    INT8,   // BitNet's architectures and its type, I2_S: one scale for each tensor
    FLOAT,  // group scales
    UNKNOWN // a Llama in the older types: INT8 if every tensor has one scale
} activations;

static activations declared_activations(const source *s) {
    bool grouped = s->model.architecture->float_activations || s->model.rotation.block;
    for (size_t i = 0; i < s->file.tensor_count; i++) {
        const tensor_state *r = &s->states[i];
        const tri_gguf_type *type = r->matrix.type;
        if (!r->slot || type->class != TRI_GGUF_TERNARY) continue;
        if (type->id == TRI_GGML_I2_S) return INT8;
        grouped |= r->slot->form != TRI_FORM_TERNARY ||
                   (type->id != TRI_GGML_TQ1_0 && type->id != TRI_GGML_TQ2_0);
    }
    if (s->model.architecture->sub_norms) return INT8;
    return grouped ? FLOAT : UNKNOWN;
}

static tritium_status survey_all(source *s, const tri_job *job, const tri_checkpoint *checkpoint,
                                 activations *kind, tritium_error *error) {
    for (size_t i = 0; i < checkpoint->stream_count; i++) {
        if (checkpoint->streams[i].read != tri_gguf_read_ternary) continue;
        tensor_state *r = state_of(s, &checkpoint->streams[i]);
        const tritium_status status =
            tri_gguf_survey(&r->matrix, *kind == FLOAT, job->pool, &r->survey, error);
        if (status != TRITIUM_OK) tri_error_prefix(error, "tensor %s", r->matrix.name);
        TRI_TRY(status);
        if (*kind == UNKNOWN && r->survey.other.scale != 0) *kind = FLOAT;
        const bool was_read = r->survey.first.scale != 0 && r->matrix.type->id != TRI_GGML_I2_S;
        if (was_read)
            TRI_TRY(tri_job_progress(job, "finding scales", i, checkpoint->stream_count, error));
    }
    return TRITIUM_OK;
}

// An F16 file of a model with group scales may hold a ternary embedding and head too.
static tritium_status try_as_ternary(tensor_state *r, tri_pool *pool, tri_stream *stream,
                                     tritium_error *error) {
    const tri_role role = r->slot->role;
    if (r->matrix.type->class != TRI_GGUF_FLOAT ||
        (role != TRI_ROLE_EMBEDDING && role != TRI_ROLE_HEAD))
        return TRITIUM_OK;
    const tritium_status status = tri_gguf_survey(&r->matrix, true, pool, &r->survey, NULL);
    if (status == TRITIUM_OK) stream->read = tri_gguf_read_ternary;
    return status == TRITIUM_OUT_OF_MEMORY ? TRI_NO_MEMORY(error, "its scales") : TRITIUM_OK;
}

static tritium_status scale_stream(tensor_state *r, activations kind, tri_pool *pool,
                                   tri_stream *stream, tritium_error *error) {
    if (kind == FLOAT) TRI_TRY(try_as_ternary(r, pool, stream, error));
    if (stream->read != tri_gguf_read_ternary) return TRITIUM_OK;
    return kind == FLOAT || r->slot->form != TRI_FORM_TERNARY
               ? tri_survey_use_groups(&r->survey, &stream->tensor, error)
               : tri_survey_use_one_scale(&r->survey, &stream->tensor, error);
}

static tritium_status choose_scales(source *s, const tri_job *job, tri_checkpoint *checkpoint,
                                    tritium_error *error) {
    activations kind = checkpoint->embeds ? INT8 : declared_activations(s);
    if (kind == INT8 && s->model.rotation.block)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the prism.hadamard rotation is not supported in a BitNet or I2_S model");
    TRI_TRY(survey_all(s, job, checkpoint, &kind, error));
    tri_rounding rounding = {0};
    for (size_t i = 0; i < checkpoint->stream_count; i++) {
        tri_stream *stream = &checkpoint->streams[i];
        tensor_state *r = state_of(s, stream);
        if (!r) continue;
        const tritium_status status = scale_stream(r, kind, job->pool, stream, error);
        if (status != TRITIUM_OK) tri_error_prefix(error, "tensor %s", r->matrix.name);
        TRI_TRY(status);
        if (stream->tensor.group) tri_rounding_add(&rounding, &r->survey, r->matrix.name);
    }
    tri_rounding_report(&rounding, job);
    return TRITIUM_OK;
}

// ---- The file

static tritium_status check_rotated(const source *s, const tri_checkpoint *checkpoint,
                                    tritium_error *error) {
    if (s->model.rotation.block == 0) return TRITIUM_OK;
    tri_gguf_rotation_kind *kinds = tri_alloc(s->file.tensor_count, sizeof *kinds);
    if (!kinds) return TRI_NO_MEMORY(error, "the GGUF tensors");
    for (size_t i = 0; i < s->file.tensor_count; i++)
        kinds[i] = s->states[i].matrix.type ? TRI_GGUF_PLAIN : TRI_GGUF_SKIPPED;
    for (size_t i = 0; i < checkpoint->stream_count; i++) {
        const tri_stream *stream = &checkpoint->streams[i];
        if (stream->tensor.dtype != TRI_DTYPE_TERNARY) continue;
        const bool embedding = state_of(s, stream)->slot->role == TRI_ROLE_EMBEDDING;
        kinds[stream->argument] = embedding ? TRI_GGUF_ROTATED_ROWS : TRI_GGUF_ROTATED_INPUT;
    }
    const tritium_status status =
        tri_gguf_check_rotated(&s->file, &s->model.rotation, kinds, error);
    free(kinds);
    return status;
}

static tritium_status import(source *s, const tri_job *job, tri_checkpoint *checkpoint,
                             tritium_error *error) {
    TRI_TRY(tri_gguf_architecture_of(&s->file, &s->model.architecture, error));
    TRI_TRY(tri_gguf_read_rotation(&s->file, &s->model.rotation, error));
    s->q2_0 = tri_gguf_q2_0_of(&s->file);
    s->states = tri_alloc(s->file.tensor_count, sizeof *s->states);
    if (!s->states) return TRI_NO_MEMORY(error, "the GGUF tensors");

    TRI_TRY(read_config(s, job, checkpoint, error));
    TRI_TRY(add_streams(s, job, checkpoint, error));
    TRI_TRY(refuse_unused_tensors(s, checkpoint->config.layers, job, error));
    TRI_TRY(choose_scales(s, job, checkpoint, error));
    TRI_TRY(check_rotated(s, checkpoint, error));
    TRI_TRY(tri_gguf_read_vocabulary(&s->file, &checkpoint->config, job, checkpoint, error));
    return checkpoint->embeds ? tri_embedding_declare_pooling(checkpoint, error) : TRITIUM_OK;
}

static source *attach_source(tri_checkpoint *checkpoint) {
    checkpoint->source = tri_alloc(1, sizeof(source));
    if (checkpoint->source) checkpoint->close_source = close_source;
    return checkpoint->source;
}

tritium_status tri_gguf_import_bytes(const void *bytes, size_t size, const tri_job *job,
                                     tri_checkpoint *checkpoint, tritium_error *error) {
    source *s = attach_source(checkpoint);
    if (!s) return TRI_NO_MEMORY(error, "the GGUF file");
    TRI_TRY(tri_gguf_parse(bytes, size, &s->file, error));
    TRI_TRY(tri_gguf_require_whole(&s->file, error));
    return import(s, job, checkpoint, error);
}

tritium_status tri_gguf_import(const char *path, const tri_job *job, tri_checkpoint *checkpoint,
                               tritium_error *error) {
    source *s = attach_source(checkpoint);
    if (!s) return TRI_NO_MEMORY(error, "the GGUF file");
    s->mapped = true;
    tritium_status status = tri_gguf_open(&checkpoint->inputs, path, &s->file, error);
    if (status == TRITIUM_OK) status = import(s, job, checkpoint, error);
    if (status != TRITIUM_OK) tri_error_prefix(error, "%s", path);
    return status;
}
