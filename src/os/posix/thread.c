#include "os/thread.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/size.h"
#include "os/posix/posix.h"
#include "os/system.h"

struct tri_thread {
    pthread_t handle;
    void (*run)(void *context);
    void *context;
};

struct tri_mutex {
    pthread_mutex_t handle;
};

struct tri_condition {
    pthread_cond_t handle;
};

static void *enter_thread(void *argument) {
    const tri_thread *thread = argument;
    thread->run(thread->context);
    return NULL;
}

// A program's handlers expect to run on its own threads, and to break the reads that wait there.
// So ours keep only the signals that concern the thread itself: faults, and a profiler's ticks.
static void block_outside_signals(sigset_t *before) {
    static const int KEPT[] = {SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < TRI_COUNT(KEPT); i++) sigdelset(&blocked, KEPT[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, before);
}

static int create_thread(tri_thread *thread) {
    pthread_attr_t attributes;
    int cause = pthread_attr_init(&attributes);
    if (cause) return cause;
    cause = pthread_attr_setstacksize(&attributes, TRI_STACK_BYTES);
    sigset_t before;
    block_outside_signals(&before); // the new thread inherits this
    if (!cause) cause = pthread_create(&thread->handle, &attributes, enter_thread, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return cause;
}

tritium_status tri_thread_start(void (*run)(void *context), void *context, tri_thread **thread,
                                tritium_error *error) {
    *thread = tri_alloc(1, sizeof **thread);
    if (!*thread) return TRI_NO_MEMORY(error, "a thread");
    (*thread)->run = run;
    (*thread)->context = context;
    const int cause = create_thread(*thread);
    if (!cause) return TRITIUM_OK;
    free(*thread);
    *thread = NULL;
    return TRI_FAIL(error, TRITIUM_OUT_OF_MEMORY, "cannot start a thread: %s", strerror(cause));
}

void tri_thread_join(tri_thread *thread) {
    if (thread) pthread_join(thread->handle, NULL);
    free(thread);
}

void tri_thread_yield(void) {
    sched_yield();
}

tri_mutex *tri_mutex_create(void) {
    tri_mutex *mutex = tri_alloc(1, sizeof *mutex);
    if (mutex && pthread_mutex_init(&mutex->handle, NULL) == 0) return mutex;
    free(mutex);
    return NULL;
}

void tri_mutex_destroy(tri_mutex *mutex) {
    if (mutex) pthread_mutex_destroy(&mutex->handle);
    free(mutex);
}

void tri_mutex_lock(tri_mutex *mutex) {
    pthread_mutex_lock(&mutex->handle);
}

void tri_mutex_unlock(tri_mutex *mutex) {
    pthread_mutex_unlock(&mutex->handle);
}

tri_condition *tri_condition_create(void) {
    tri_condition *condition = tri_alloc(1, sizeof *condition);
    if (condition && tri_posix_init_condition(&condition->handle)) return condition;
    free(condition);
    return NULL;
}

void tri_condition_destroy(tri_condition *condition) {
    if (condition) pthread_cond_destroy(&condition->handle);
    free(condition);
}

void tri_condition_wake_all(tri_condition *condition) {
    pthread_cond_broadcast(&condition->handle);
}

void tri_condition_wait(tri_condition *condition, tri_mutex *mutex, double seconds) {
    if (isinf(seconds))
        pthread_cond_wait(&condition->handle, &mutex->handle);
    else
        tri_posix_wait(&condition->handle, &mutex->handle, seconds);
}
