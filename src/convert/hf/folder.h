// The small files of a Hugging Face folder, and what makes a folder unfit as a whole.
#pragma once

#include "base/buffer.h"
#include "convert/job.h"

// Leaves `text->data` NULL when the folder has no such file.
tritium_status tri_hf_read_file(const char *folder, const char *name, size_t limit,
                                tri_buffer *text, tritium_error *error);

// Refuses broken links, a rotation, and an adapter that is not merged into the weights.
tritium_status tri_hf_check_folder(const char *folder, const tri_job *job, tritium_error *error);

#define TRI_HF_MODULES "modules.json"
#define TRI_HF_POOLING "1_Pooling/config.json"

// Those two are sentence-transformers' files, which a folder need not have. Refuses any module
// after the model but last-token pooling and the L2 norm.
tritium_status tri_hf_check_pooling(const char *folder, tritium_error *error);
