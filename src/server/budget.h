// The memory of replies that have not been read yet. A small request can ask for a huge reply and
// then never read it, so all replies share one limit.
#pragma once

#include <stdatomic.h>

#include "server/fault.h"

typedef struct tri_budget {
    size_t limit;
    atomic_size_t used;
} tri_budget;

// What one holder has taken. Start with `budget` alone. Belongs to one thread at a time.
typedef struct tri_share {
    tri_budget *budget;
    size_t taken;
} tri_share;

// Raises the share to cover `bytes`. The start of each is free, so that an ordinary reply goes out
// however full the budget is. Refuses with a 400 what could never fit, otherwise with a 503.
bool tri_share_cover(tri_share *share, size_t bytes, tri_fault *fault);
void tri_share_release(tri_share *share);
