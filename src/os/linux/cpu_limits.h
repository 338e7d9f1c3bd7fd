// Linux's CPUs and its limits on them and on memory, read from /proc and /sys under `root`: ""
// outside tests.
#pragma once

#include <sched.h>
#include <stddef.h>

// The tightest CPU quota of this process's control group and its ancestors, version 1 or 2, in
// whole CPUs and at least 1. SIZE_MAX when there is none.
size_t tri_cpu_quota(const char *root);

// The same for memory, in bytes.
size_t tri_memory_quota(const char *root);

// The lowest-numbered CPU on the same physical core as `cpu`; `cpu` itself when that is unknown.
size_t tri_first_sibling(const char *root, size_t cpu);

// Narrows `cpus` to those of the index-th memory node that has some of them. Returns how many such
// nodes there are; with no more than `index`, `cpus` is left alone.
size_t tri_node_cpus(const char *root, size_t index, cpu_set_t *cpus);

// How many memory nodes share `cpus` about evenly, and 1 if they do not: each gets as many threads.
size_t tri_even_nodes(const char *root, const cpu_set_t *cpus);

// How many of `cpus` are of a slower kind than the fastest of them.
size_t tri_efficiency_cpus(const char *root, const cpu_set_t *cpus);
