// Keeps a mapped file from being overwritten under its reader, as `cp` would do. While a lease is
// held, the system makes a program that opens the file for writing wait, for some tens of seconds.
#pragma once

#include "os/mapping.h"

typedef struct tri_lease tri_lease;

// NULL where none is to be had: only Linux grants leases, on local files that the user owns.
// `*has_writer` says whether that is because a program has the file open for writing.
tri_lease *tri_lease_take(const char *path, bool *has_writer);

// Whether a writer is waiting. One that did not wait, such as `touch`, is forgotten. Accepts NULL.
bool tri_lease_is_contested(const tri_lease *lease);

// Puts a copy of the file's bytes in place of its mapping, while other threads go on reading it.
tritium_status tri_lease_detach(const tri_mapping *mapping, tritium_error *error);

// Lets the writer in. Accepts NULL.
void tri_lease_release(tri_lease *lease);
