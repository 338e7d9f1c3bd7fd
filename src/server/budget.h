// The memory of replies that have not been read yet. A small request can ask for a huge reply and
// then never read it, so all replies share one limit.
#pragma once

#include <stdatomic.h>

#include "server/fault.h"

typedef struct tri_budget {
    size_t limit;
    atomic_size_t used;
} tri_budget;

// One reply's part of the budget. Start with only `budget` set. Belongs to one thread at a time.
typedef struct tri_reservation {
    tri_budget *budget;
    size_t taken;
} tri_reservation;

// Raises the reservation to `bytes`. Its first 256 KiB are not counted, so that an ordinary reply
// goes out however full the budget is. Refuses with a 400 what could never fit, otherwise with a
// 503.
bool tri_budget_reserve(tri_reservation *reservation, size_t bytes, tri_fault *fault);
void tri_budget_release(tri_reservation *reservation);
