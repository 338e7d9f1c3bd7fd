// Whether a model fits this machine, found out before it is downloaded.
#pragma once

#include "hub/remote/plan.h"

// Too little disk for the missing files and the converted one is an error. Too little memory is
// only a notice, since the file may be meant for another machine.
tritium_status tri_check_room(const tri_repository *repository, const tri_plan *plan,
                              const char *blobs, tritium_error *error);
