// MODEL as a file of tensors, for the commands that also take a .trit file that is not a model.
#pragma once

#include "cli/frame/session.h"
#include "format/trit.h"

// Checks the header alone. Close `file` with tri_trit_close.
tritium_status cli_container_open(const cli_engine_flags *flags, tri_trit *file,
                                  tritium_error *error);

// False for loose tensors, whose config speaks of no architecture and no layers.
bool cli_container_is_model(const tri_trit *file);
