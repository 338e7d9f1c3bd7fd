// Between GGUF's keys and a checkpoint's tokenizer, chat template, stop tokens and sampling.
#pragma once

#include "convert/checkpoint.h"
#include "convert/gguf/container.h"
#include "convert/gguf/header.h"

// Puts right, with a notice each, what the official 2B4T file has wrong.
tritium_status tri_gguf_read_vocabulary(const tri_gguf *file, const tri_config *config,
                                        const tri_job *job, tri_checkpoint *checkpoint,
                                        tritium_error *error);

tritium_status tri_gguf_put_vocabulary(tri_gguf_header *header, const tri_checkpoint *checkpoint,
                                       const tri_job *job, tritium_error *error);
