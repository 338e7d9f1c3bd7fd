// Shares the engine's thread. A pass over the weights serves all its requests at once, but some
// work serves only one: compiling a schema, making its masks, a job's steps. A request that has had
// such work rests until the others have had as much time in passes. Nobody rests while the thread
// would be idle, and no reply depends on any of this.
#pragma once

#include <stdbool.h>

// In a batch job nobody waits for any one reply, or goes on from it. So a request waits while
// another reads the start that they share, prompts fill whole passes, and fewer snapshots are kept.
typedef enum tri_scheduling { TRI_FOR_LATENCY, TRI_FOR_THROUGHPUT } tri_scheduling;

// One for each request. Start from {0}.
typedef struct tri_account {
    double due; // on the fair clock
} tri_account;

// Start from {0}.
typedef struct tri_fair_clock {
    double now;       // the seconds spent in shared passes
    double last_pass; // work that is shorter than a pass is not worth a rest
    double next_due;  // of the accounts that were found resting in this round; 0 if none was
} tri_fair_clock;

bool tri_fair_is_costly(const tri_fair_clock *clock, double seconds);
bool tri_fair_is_resting(tri_fair_clock *clock, const tri_account *account);
void tri_fair_charge(const tri_fair_clock *clock, tri_account *account, double seconds);
void tri_fair_count_pass(tri_fair_clock *clock, double seconds);

// Ends a round of the scheduler. If nothing `worked` because all were resting, the shortest rest is
// over. Returns false when there was nothing to do at all.
bool tri_fair_end_round(tri_fair_clock *clock, bool worked);
