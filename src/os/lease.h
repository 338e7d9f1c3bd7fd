// A read lease on a watched mapping's file. While it is held, the system makes a program that opens
// the file for writing, as `cp` does, wait for some tens of seconds. Closing the mapping ends it.
#pragma once

#include "os/mapping.h"

typedef enum tri_lease {
    TRI_LEASE_NONE, // only Linux grants leases, on local files that the user owns
    TRI_LEASE_HELD,
    TRI_LEASE_WRITER // refused, because a program has the file open for writing
} tri_lease;

tri_lease tri_lease_take(const tri_mapping *mapping);

// For a lease that is held. False for a writer that did not wait, such as `touch`.
bool tri_lease_has_waiting_writer(const tri_mapping *mapping);

// Puts a copy of the file's bytes in place of its mapping, while other threads go on reading it.
tritium_status tri_lease_detach(const tri_mapping *mapping, tritium_error *error);

// Lets the writer in.
void tri_lease_release(const tri_mapping *mapping);
