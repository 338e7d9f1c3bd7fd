// Threads, and the means to wait. Parallel arithmetic belongs on the pool.
#pragma once

#include "tritium.h"

typedef struct tri_thread tri_thread;
typedef struct tri_mutex tri_mutex;
typedef struct tri_condition tri_condition;
typedef struct tri_event tri_event;

tritium_status tri_thread_start(void (*run)(void *context), void *context, tri_thread **thread,
                                tritium_error *error);

// Waits for the thread to end, and releases it. Accepts NULL.
void tri_thread_join(tri_thread *thread);

// Lets another thread have this core, if one is waiting for it.
void tri_thread_yield(void);

// Each create function gives NULL when memory runs out, and each destroy function accepts NULL.
tri_mutex *tri_mutex_create(void);
void tri_mutex_destroy(tri_mutex *mutex);
void tri_mutex_lock(tri_mutex *mutex);
void tri_mutex_unlock(tri_mutex *mutex);

tri_condition *tri_condition_create(void);
void tri_condition_destroy(tri_condition *condition);
void tri_condition_wake_all(tri_condition *condition);

// Gives up `mutex` until woken, or for at most `seconds`, which may be INFINITY. It may also return
// for no reason.
void tri_condition_wait(tri_condition *condition, tri_mutex *mutex, double seconds);

// A flag that one thread waits for and any may raise.
tri_event *tri_event_create(void);
void tri_event_destroy(tri_event *event);
void tri_event_raise(tri_event *event);

// Waits at most `seconds` for the flag, lowers it, and returns whether it was raised.
bool tri_event_wait(tri_event *event, double seconds);
