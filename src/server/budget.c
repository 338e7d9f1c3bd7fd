#include "server/budget.h"

enum { UNCOUNTED_BYTES = 256 << 10 };

bool tri_budget_reserve(tri_reservation *reservation, size_t bytes, tri_fault *fault) {
    if (bytes <= UNCOUNTED_BYTES + reservation->taken) return true;
    tri_budget *budget = reservation->budget;
    const size_t needed = bytes - UNCOUNTED_BYTES;
    if (needed > budget->limit)
        return TRI_DENY(fault, 400, "reply_too_large",
                        "the reply would take over %zu bytes of memory; split the request, read a "
                        "stream as it comes, or start the server with a higher --reply-bytes",
                        budget->limit);
    const size_t more = needed - reservation->taken;
    size_t used = atomic_load(&budget->used);
    do {
        if (more > budget->limit - used)
            return TRI_DENY(fault, 503, "replies_unread",
                            "replies that have not been read fill the server's %zu bytes for "
                            "them; try again shortly",
                            budget->limit);
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + more));
    reservation->taken = needed;
    return true;
}

void tri_budget_release(tri_reservation *reservation) {
    atomic_fetch_sub(&reservation->budget->used, reservation->taken);
    reservation->taken = 0;
}
