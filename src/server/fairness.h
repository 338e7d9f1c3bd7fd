// Shares the engine's thread fairly. A forward pass serves all its requests at once, but some work
// serves only one: compiling a schema, computing its token masks, a job's steps. After such work a
// request is throttled, that is, left out until the others have had as much time in passes. Nothing
// is throttled while the thread would be idle, and no reply's text depends on any of this.
#pragma once

#include <stdbool.h>

// One for each request. Start from {0}.
typedef struct tri_account {
    double resume_at; // by the fair clock
} tri_account;

// Virtual time, which advances only in shared passes. Start from {0}.
typedef struct tri_fair_clock {
    double now;         // seconds
    double last_pass;   // its duration
    double next_resume; // the earliest of the accounts found throttled in this round; 0 if none
} tri_fair_clock;

// Work is costly if it takes longer than a pass. Less is not worth throttling for.
bool tri_fair_is_costly(const tri_fair_clock *clock, double seconds);
bool tri_fair_is_throttled(tri_fair_clock *clock, const tri_account *account);
void tri_fair_charge(const tri_fair_clock *clock, tri_account *account, double seconds);
void tri_fair_count_pass(tri_fair_clock *clock, double seconds);

// Ends a round of the scheduler. If nothing `worked` because all were throttled, the clock jumps to
// when the first may resume. Returns false when there was nothing to do at all.
bool tri_fair_end_round(tri_fair_clock *clock, bool worked);
