// Finds what the Hugging Face cache already holds. Results are released with free.
#pragma once

#include "hub/name.h"

// A path below the repository's folder, such as "blobs" and a checksum. It need not exist; NULL
// when there is no such cache.
char *tri_hf_cache_path(const char *repo, const char *folder, const char *name);

// The snapshot of that revision as something to convert, a folder or a GGUF file; NULL when there
// is none with weights in it.
char *tri_hf_cache_snapshot(const tri_hub_name *name);
