// Where POSIX systems differ. linux/ and macos/ each define these.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

#include "os/file.h"

struct timespec tri_posix_modified(const struct stat *status);
struct timespec tri_posix_status_changed(const struct stat *status);

// Waits until the disk has the file. False, with errno set, when it fails.
bool tri_posix_sync(int descriptor);

// A limit on this process's memory that the page cache counts against; UINT64_MAX for none.
uint64_t tri_posix_memory_limit(void);

// A hint for a file's mapping.
void tri_posix_prefer_large_pages(void *mapping, size_t size);

// A condition variable whose timeouts are not moved by setting the date, and a wait on one.
bool tri_posix_init_condition(pthread_cond_t *condition);
void tri_posix_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, double seconds);

// In file.c.
tri_file_info tri_posix_file_info(const struct stat *status);

// In clock.c.
struct timespec tri_posix_timespec(double seconds);
