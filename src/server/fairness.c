#include "server/fairness.h"

#include <math.h>

// Below this, a measurement is mostly the system's noise.
static const double MIN_COST = 0.001;

bool tri_fair_is_costly(const tri_fair_clock *clock, double seconds) {
    return seconds > fmax(clock->last_pass, MIN_COST);
}

bool tri_fair_is_throttled(tri_fair_clock *clock, const tri_account *account) {
    if (!tri_fair_is_costly(clock, account->resume_at - clock->now)) return false;
    if (clock->next_resume == 0 || account->resume_at < clock->next_resume)
        clock->next_resume = account->resume_at;
    return true;
}

void tri_fair_charge(const tri_fair_clock *clock, tri_account *account, double seconds) {
    account->resume_at = fmax(account->resume_at, clock->now) + seconds;
}

void tri_fair_count_pass(tri_fair_clock *clock, double seconds) {
    clock->last_pass = fmax(seconds, 0);
    clock->now += clock->last_pass;
}

bool tri_fair_end_round(tri_fair_clock *clock, bool worked) {
    const bool throttled = clock->next_resume > 0;
    if (throttled && !worked) clock->now = clock->next_resume;
    clock->next_resume = 0;
    return worked || throttled;
}
