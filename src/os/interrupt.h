// Ctrl-C and requests to terminate, for a program that would rather look for them than die.
#pragma once

#include <stdbool.h>

typedef enum tri_interrupt {
    TRI_INTERRUPT_KEY,
    TRI_INTERRUPT_TERMINATE // SIGTERM, and the hangup of a terminal unless that is being ignored
} tri_interrupt;

// From now on this kind is only noted. A read or a write that is waiting goes on.
void tri_interrupts_catch(tri_interrupt kind);

// Whether one has been noted since the last call.
bool tri_interrupts_take(void);

// The same, without forgetting it.
bool tri_interrupted(void);

// Undoes the catching of both kinds. What has been noted stays so.
void tri_interrupts_release(void);

// Ends the process as the noted interrupt would have, so that a calling shell stops too.
void tri_interrupt_deliver(void);
