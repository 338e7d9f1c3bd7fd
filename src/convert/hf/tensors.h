// Which of a folder's tensors the model uses, under what names, and in what form. As in
// transformers, a folder may hold only the base model, extra heads, or a head that its config ties.
#pragma once

#include "convert/checkpoint.h"
#include "convert/hf/shards.h"
#include "format/trit.h"

// Whether it is one of BitNet's embedding models: see convert/checkpoint.h.
bool tri_hf_is_embedding_model(const tri_config *config, const tri_shards *shards);

// Sets `renamed` to the tensor's name in the model. False for one that is no part of it.
bool tri_hf_rename_tensor(const tri_config *config, const tri_shards *shards, const char *name,
                          char renamed[TRI_MAX_NAME]);

// Gives a notice of the tensors that are left out. Where the config ties a head that differs from
// the embedding, it corrects the config.
tritium_status tri_hf_review_tensors(const tri_shards *shards, const tri_job *job,
                                     tri_checkpoint *checkpoint, tritium_error *error);

// transformers stores Qwen3.5's norm gains, A_log and convolution filter in another form than the
// forward pass uses. For the dense, mapped stream of one of those, this changes the stream, and for
// the last two, `name` as well.
tritium_status tri_hf_adapt_qwen35(char name[TRI_MAX_NAME], tri_stream *stream,
                                   tritium_error *error);
