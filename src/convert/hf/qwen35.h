// The small tensors that transformers keeps in another form than Qwen3.5's forward pass uses.
#pragma once

#include "convert/checkpoint.h"
#include "format/trit.h"

// Takes the stream of a dense, mapped tensor. If it is a gain, A_log or the filter, it changes the
// stream, and for the last two, `name` as well.
tritium_status tri_hf_adapt_qwen35(char name[TRI_MAX_NAME], tri_stream *stream,
                                   tritium_error *error);
