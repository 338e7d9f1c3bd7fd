// The second half of a conversion, for a checkpoint that did not come from a path.
#pragma once

#include "convert/checkpoint.h"

// Arranges the checkpoint and writes it in the job's format. `name` is for messages.
tritium_status tri_convert_checkpoint(tri_checkpoint *checkpoint, const char *name,
                                      const char *destination, const tri_job *job,
                                      tritium_error *error);
