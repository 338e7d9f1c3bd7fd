#include "server/budget.h"

enum { FREE_BYTES = 256 << 10 };

bool tri_share_cover(tri_share *share, size_t bytes, tri_fault *fault) {
    if (bytes <= FREE_BYTES + share->taken) return true;
    tri_budget *budget = share->budget;
    const size_t needed = bytes - FREE_BYTES;
    if (needed > budget->limit)
        return TRI_DENY(fault, 400, "reply_too_large",
                        "the reply would take over %zu bytes of memory; split the request, read a "
                        "stream as it comes, or start the server with a higher --reply-bytes",
                        budget->limit);
    const size_t more = needed - share->taken;
    size_t used = atomic_load(&budget->used);
    do {
        if (more > budget->limit - used)
            return TRI_DENY(fault, 503, "replies_unread",
                            "replies that have not been read fill the server's %zu bytes for "
                            "them; try again shortly",
                            budget->limit);
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + more));
    share->taken = needed;
    return true;
}

void tri_share_release(tri_share *share) {
    atomic_fetch_sub(&share->budget->used, share->taken);
    share->taken = 0;
}
