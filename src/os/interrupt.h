// Ctrl-C and a request to terminate, as a flag that long work can poll. For programs: the library
// never touches a signal by itself.
#pragma once

#include <stdbool.h>

// Makes a closed pipe and the file size limit fail the write instead of ending the process.
void tri_ignore_write_signals(void);

// Clears the flag. From now on the first interrupt only sets it, and the second ends the process.
void tri_interrupts_catch(void);

// Interrupts end the process again. The flag is left as it is.
void tri_interrupts_release(void);

bool tri_interrupted(void);

// Ends the process as the caught interrupt would have, so that a calling shell stops too.
void tri_interrupt_deliver(void);
