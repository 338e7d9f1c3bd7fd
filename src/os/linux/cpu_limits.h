// Linux's limits on CPU use, read from /proc and /sys under `root`: "" outside tests.
#pragma once

#include <stddef.h>

// The tightest CPU quota of this process's control group and its ancestors, version 1 or 2, in
// whole CPUs and at least 1. SIZE_MAX when there is none.
size_t tri_cpu_quota(const char *root);

// The lowest-numbered CPU on the same physical core as `cpu`; `cpu` itself when that is unknown.
size_t tri_first_sibling(const char *root, size_t cpu);
