#pragma once

#include "tritium.h"

// Makes `path` a symbolic link to `target`.
tritium_status tri_link_make(const char *target, const char *path, tritium_error *error);
