#include <stdlib.h>

#include "base/memory.h"
#include "os/clock.h"
#include "os/thread.h"

struct tri_event {
    tri_mutex *mutex;
    tri_condition *changed;
    bool raised;
};

tri_event *tri_event_create(void) {
    tri_event *event = tri_alloc(1, sizeof *event);
    if (!event) return NULL;
    event->mutex = tri_mutex_create();
    event->changed = tri_condition_create();
    if (event->mutex && event->changed) return event;
    tri_event_destroy(event);
    return NULL;
}

void tri_event_destroy(tri_event *event) {
    if (!event) return;
    tri_condition_destroy(event->changed);
    tri_mutex_destroy(event->mutex);
    free(event);
}

void tri_event_raise(tri_event *event) {
    tri_mutex_lock(event->mutex);
    event->raised = true;
    tri_condition_wake_all(event->changed);
    tri_mutex_unlock(event->mutex);
}

bool tri_event_wait(tri_event *event, double seconds) {
    const double deadline = tri_now() + seconds;
    tri_mutex_lock(event->mutex);
    while (!event->raised && seconds > 0) {
        tri_condition_wait(event->changed, event->mutex, seconds);
        seconds = deadline - tri_now();
    }
    const bool raised = event->raised;
    event->raised = false;
    tri_mutex_unlock(event->mutex);
    return raised;
}
