#include "os/thread.h"

#include <errno.h>
#include <math.h>
#include <process.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "os/system.h"
#include "os/windows/win32.h"

// Zeroed memory is a ready lock, and a ready condition variable.
struct tri_mutex {
    SRWLOCK handle;
};

struct tri_condition {
    CONDITION_VARIABLE handle;
};

struct tri_thread {
    HANDLE handle;
    void (*run)(void *context);
    void *context;
};

static unsigned WINAPI enter_thread(void *argument) {
    const tri_thread *thread = argument;
    thread->run(thread->context);
    return 0;
}

tritium_status tri_thread_start(void (*run)(void *context), void *context, tri_thread **thread,
                                tritium_error *error) {
    *thread = tri_alloc(1, sizeof **thread);
    if (!*thread) return TRI_NO_MEMORY(error, "a thread");
    **thread = (tri_thread){.run = run, .context = context};
    (*thread)->handle = (HANDLE)_beginthreadex(NULL, TRI_STACK_BYTES, enter_thread, *thread,
                                               STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if ((*thread)->handle) return TRITIUM_OK;
    tri_error_set(error, TRITIUM_OUT_OF_MEMORY, "cannot start a thread: %s", strerror(errno));
    free(*thread);
    *thread = NULL;
    return TRITIUM_OUT_OF_MEMORY;
}

void tri_thread_join(tri_thread *thread) {
    if (!thread) return;
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
    free(thread);
}

void tri_thread_yield(void) {
    SwitchToThread();
}

tri_mutex *tri_mutex_create(void) {
    return tri_alloc(1, sizeof(tri_mutex));
}

void tri_mutex_destroy(tri_mutex *mutex) {
    free(mutex);
}

void tri_mutex_lock(tri_mutex *mutex) {
    AcquireSRWLockExclusive(&mutex->handle);
}

void tri_mutex_unlock(tri_mutex *mutex) {
    ReleaseSRWLockExclusive(&mutex->handle);
}

tri_condition *tri_condition_create(void) {
    return tri_alloc(1, sizeof(tri_condition));
}

void tri_condition_destroy(tri_condition *condition) {
    free(condition);
}

void tri_condition_wake_all(tri_condition *condition) {
    WakeAllConditionVariable(&condition->handle);
}

void tri_condition_wait(tri_condition *condition, tri_mutex *mutex, double seconds) {
    const DWORD milliseconds = (DWORD)fmin(ceil(seconds * 1e3), INFINITE);
    SleepConditionVariableSRW(&condition->handle, &mutex->handle, milliseconds, 0);
}
