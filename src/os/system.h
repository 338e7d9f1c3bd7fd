// What the portable code in this folder asks of a system. Not for use outside src/os.
//
// A function that returns int gives 0 or an errno value, on Windows too, so that each message is
// written once. Paths are UTF-8.
#pragma once

#include "os/mapping.h"

// The characters that separate the parts of a path. '/' is always one.
extern const char tri_path_separators[];

// `*resolved` is released with free.
int tri_system_resolve(const char *path, char **resolved);

int tri_system_rename(const char *from, const char *to);

// A file, a link or an empty folder. ENOTEMPTY for a folder that is not.
int tri_system_remove(const char *path);

// ENOENT when the parent is missing.
int tri_system_make_folder(const char *path);

// Passes each name in a folder to `add`, and stops at the first failure that it returns.
int tri_system_list(const char *path, int (*add)(void *context, const char *name), void *context);

// EISDIR for a folder and ENODEV for a pipe or a device. `*mapping` starts as zeros.
int tri_system_map(const char *path, bool watched, tri_mapping *mapping);

// See tri_mapping_options.
tritium_status tri_system_catch_sigbus(tri_mapping *mapping, tritium_error *error);

// Converts little-endian UTF-16 into `utf8`, which has room for it, and trims that to the result.
// TRITIUM_BAD_FILE for half a surrogate pair; TRITIUM_UNSUPPORTED if the system cannot convert.
tritium_status tri_system_utf16_to_utf8(char *utf16, size_t size, tri_buffer *utf8);

// ---- A file that is open for writing, under an exclusive lock ----

typedef intptr_t tri_locked_file;

// Makes the file if need be. Without `wait`, EWOULDBLOCK when another holds it.
int tri_system_open_locked(const char *path, bool wait, tri_locked_file *file);

// Closes it, and removes it unless it has been published.
void tri_system_discard(tri_locked_file file, const char *path);

// Syncs it, and closes it even if that fails. The file stays.
int tri_system_close_locked(tri_locked_file file, const char *path);

int tri_system_truncate(tri_locked_file file, uint64_t size);
int tri_system_write(tri_locked_file file, uint64_t offset, const uint8_t *bytes, size_t size);

// A hint that these bytes may go to the disk now.
void tri_system_write_back(tri_locked_file file, uint64_t offset, size_t size);

// Syncs the file, then moves it over `to`, which lies in `folder`, in one step. With POSIX, it
// gets the permissions of the file that it replaces.
int tri_system_publish(tri_locked_file file, const char *from, const char *to, const char *folder);

// ---- The process and the processor ----

enum { TRI_STACK_BYTES = 8 << 20 }; // of a thread: glibc's usual size, where others give far less

uint32_t tri_system_process_id(void);

// SIGHUP; or 0 where there is none, or it is being ignored, as under nohup.
int tri_system_hangup_signal(void);

// Sends every later signal of that number to `handler`; and puts back what was there before.
bool tri_system_catch_signal(int number, void (*handler)(int number));
void tri_system_restore_signal(int number);

// On ARM, a program must ask the system for the processor's features.
bool tri_system_has_arm_dot_product(void);
bool tri_system_has_arm_i8mm(void);
bool tri_system_cpu_name(char *name, size_t capacity);

// Whether an x86 system lets programs use AMX's tiles, and the request for them. ENOSPC when a
// thread's signal stack is too small for them.
bool tri_system_has_amx(void);
int tri_system_request_amx(void);
