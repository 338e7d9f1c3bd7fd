// Ctrl-C and requests to terminate, for a program that polls for them and then stops cleanly.
#pragma once

#include <stdbool.h>

typedef enum tri_interrupt {
    TRI_INTERRUPT_KEY,
    TRI_INTERRUPT_TERMINATE // SIGTERM, and the hangup of a terminal unless that is being ignored
} tri_interrupt;

// From now on this kind only sets a flag. A read or a write that is waiting goes on.
void tri_interrupts_catch(tri_interrupt kind);

// Whether one has arrived. Clears the flag.
bool tri_interrupts_take(void);

// The same, without clearing it.
bool tri_interrupted(void);

// Undoes the catching of both kinds. The flag stays as it is.
void tri_interrupts_release(void);

// Ends the process as the pending interrupt would have, so that a calling shell stops too.
void tri_interrupt_deliver(void);
