#include "os/thread.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/error.h"
#include "base/memory.h"

#ifdef __linux__
#define EVENT_CLOCK CLOCK_MONOTONIC
#else
#define EVENT_CLOCK CLOCK_REALTIME // the only one that condition variables have everywhere
#endif

struct tri_thread {
    pthread_t handle;
    void (*run)(void *context);
    void *context;
};

struct tri_mutex {
    pthread_mutex_t handle;
};

struct tri_event {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool raised;
};

static void *enter_thread(void *argument) {
    const tri_thread *thread = argument;
    thread->run(thread->context);
    return NULL;
}

tritium_status tri_thread_start(void (*run)(void *context), void *context, tri_thread **thread,
                                tritium_error *error) {
    *thread = tri_alloc(1, sizeof **thread);
    if (!*thread) return TRI_NO_MEMORY(error, "a thread");
    (*thread)->run = run;
    (*thread)->context = context;
    const int cause = pthread_create(&(*thread)->handle, NULL, enter_thread, *thread);
    if (!cause) return TRITIUM_OK;
    free(*thread);
    *thread = NULL;
    return TRI_FAIL(error, TRITIUM_OUT_OF_MEMORY, "cannot start a thread: %s", strerror(cause));
}

void tri_thread_join(tri_thread *thread) {
    if (thread) pthread_join(thread->handle, NULL);
    free(thread);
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

static bool init_condition(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    if (pthread_condattr_init(&attributes) != 0) return false;
#ifdef __linux__
    pthread_condattr_setclock(&attributes, EVENT_CLOCK);
#endif
    const bool ready = pthread_cond_init(condition, &attributes) == 0;
    pthread_condattr_destroy(&attributes);
    return ready;
}

tri_event *tri_event_create(void) {
    tri_event *event = tri_alloc(1, sizeof *event);
    if (event && pthread_mutex_init(&event->mutex, NULL) == 0) {
        if (init_condition(&event->changed)) return event;
        pthread_mutex_destroy(&event->mutex);
    }
    free(event);
    return NULL;
}

void tri_event_destroy(tri_event *event) {
    if (!event) return;
    pthread_cond_destroy(&event->changed);
    pthread_mutex_destroy(&event->mutex);
    free(event);
}

void tri_event_raise(tri_event *event) {
    pthread_mutex_lock(&event->mutex);
    event->raised = true;
    pthread_cond_signal(&event->changed);
    pthread_mutex_unlock(&event->mutex);
}

bool tri_event_wait(tri_event *event, double seconds) {
    struct timespec deadline;
    clock_gettime(EVENT_CLOCK, &deadline);
    const int64_t nanoseconds = deadline.tv_nsec + (int64_t)(seconds * 1e9);
    deadline.tv_sec += (time_t)(nanoseconds / 1000000000);
    deadline.tv_nsec = (long)(nanoseconds % 1000000000);

    pthread_mutex_lock(&event->mutex);
    int timed_out = 0;
    while (!event->raised && !timed_out)
        timed_out = pthread_cond_timedwait(&event->changed, &event->mutex, &deadline);
    const bool raised = event->raised;
    event->raised = false;
    pthread_mutex_unlock(&event->mutex);
    return raised;
}
