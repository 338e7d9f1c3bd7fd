// Paths as text. A new string is released with free, and is NULL when memory runs out.
#pragma once

#include "tritium.h"

char *tri_path_join(const char *folder, const char *name);

// The folder that holds `path`; "." for a bare name.
char *tri_path_parent(const char *path);

// What follows the last separator.
const char *tri_path_name(const char *path);

// Whether an untrusted name stays inside the folder it is joined to: relative, with no empty,
// "." or ".." part, backslash, colon or control character.
bool tri_path_is_contained(const char *name);

// The absolute path with every link resolved.
tritium_status tri_path_resolve(const char *path, char **resolved, tritium_error *error);
