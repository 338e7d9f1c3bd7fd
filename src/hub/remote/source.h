// The folder that a conversion reads: a repository's files under their own names. They are links
// to the blobs; on a file system without links, such as exFAT, the blobs are moved there instead.
#pragma once

#include "hub/remote/plan.h"

// Makes the folder TRI_ENTRY_SOURCE in an entry's `folder`, downloading what is missing. It appears
// whole or not at all.
tritium_status tri_source_assemble(tri_repository *repository, const tri_plan *plan,
                                   const char *folder, tritium_error *error);
