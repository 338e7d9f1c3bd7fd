// A lock for file systems that have no flock, such as some network mounts.
//
// Whoever wants PATH makes a file named for its host, process and descriptor in PATH.claims, and
// then looks for others. Of two that try together, at least one sees the other and withdraws. A
// claim whose process has died is removed by the next one from that host.
#pragma once

// 0 or an errno value: EWOULDBLOCK when another has it.
int tri_claim_take(const char *path, int descriptor);

// Does nothing if there is no such claim.
void tri_claim_release(const char *path, int descriptor);
