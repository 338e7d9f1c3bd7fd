#include "convert/hf/qwen35.h"

#include <stdio.h>

#include "base/elementary.h"
#include "base/string.h"

// Each stream's argument is the type in which its numbers are stored.
static float stored_at(const tri_stream *stream, size_t index) {
    return tri_float_at(stream->tensor.data, (tri_float_type)stream->argument, index);
}

static tritium_status read_gain(const tri_stream *stream, size_t first, size_t count, void *rows,
                                tritium_error *error) {
    (void)first, (void)count, (void)error;
    float *gain = rows;
    for (size_t i = 0; i < stream->tensor.shape.dims[0]; i++) gain[i] = 1 + stored_at(stream, i);
    return TRITIUM_OK;
}

static tritium_status read_decay(const tri_stream *stream, size_t first, size_t count, void *rows,
                                 tritium_error *error) {
    (void)first, (void)count, (void)error;
    float *decay = rows;
    for (size_t i = 0; i < stream->tensor.shape.dims[0]; i++)
        decay[i] = (float)-tri_exp(stored_at(stream, i));
    return TRITIUM_OK;
}

static tritium_status read_taps(const tri_stream *stream, size_t first, size_t count, void *rows,
                                tritium_error *error) {
    (void)error;
    const size_t taps = stream->tensor.shape.dims[0], channels = stream->tensor.shape.dims[1];
    float *value = rows;
    for (size_t tap = first; tap < first + count; tap++)
        for (size_t channel = 0; channel < channels; channel++)
            *value++ = stored_at(stream, channel * taps + tap);
    return TRITIUM_OK;
}

// `ours` is no longer than `theirs`.
static bool replace_ending(char *name, const char *theirs, const char *ours) {
    if (!tri_ends_with(name, theirs)) return false;
    snprintf(name + strlen(name) - strlen(theirs), strlen(theirs) + 1, "%s", ours);
    return true;
}

tritium_status tri_hf_adapt_qwen35(char name[TRI_MAX_NAME], tri_stream *stream,
                                   tritium_error *error) {
    tri_shape *shape = &stream->tensor.shape;
    if (replace_ending(name, "linear_attn.conv1d.weight", "linear_attn.taps")) {
        if (shape->ndim != 3 || shape->dims[1] != 1)
            return TRI_FAIL(error, TRITIUM_BAD_FILE, "it is %s, not [channels, 1, taps]",
                            tri_shape_describe(shape).text);
        *shape = tri_matrix_shape(shape->dims[2], shape->dims[0]);
        stream->read = read_taps;
    } else if (replace_ending(name, "linear_attn.A_log", "linear_attn.A")) {
        stream->read = read_decay;
    } else if (tri_ends_with(name, "norm.weight") && !tri_ends_with(name, "attn.norm.weight")) {
        stream->read = read_gain;
    } else {
        return TRITIUM_OK;
    }
    stream->argument = tri_dtype_to_float(stream->tensor.dtype);
    stream->tensor.dtype = TRI_DTYPE_F32;
    return TRITIUM_OK;
}
