// Which of a folder's tensors the model uses, and under what names. As in transformers, the base
// model may have been saved by itself, with other heads, or with a head that its config denies.
#pragma once

#include "convert/checkpoint.h"
#include "convert/hf/shards.h"
#include "format/trit.h"

// See convert/embedding.h.
bool tri_hf_is_embedding_model(const tri_config *config, const tri_shards *shards);

// Sets `placed` to the tensor's name in the model. False for one that is no part of it.
bool tri_hf_place_tensor(const tri_config *config, const tri_shards *shards, const char *name,
                         char placed[TRI_MAX_NAME]);

// Says which tensors are left out. Where the config ties a head that differs from the embedding,
// it corrects the config.
tritium_status tri_hf_review_tensors(const tri_shards *shards, const tri_job *job,
                                     tri_checkpoint *checkpoint, tritium_error *error);
