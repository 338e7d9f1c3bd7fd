#pragma once

#include "tritium.h"

// Converts a checkpoint and opens the result, which leaves no file behind.
tritium_model *open_checkpoint(const char *path);
