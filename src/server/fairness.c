#include "server/fairness.h"

#include <math.h>

// Below this, a measurement is mostly the system's noise.
static const double LEAST_COST = 0.001;

bool tri_fair_is_costly(const tri_fair_clock *clock, double seconds) {
    return seconds > fmax(clock->last_pass, LEAST_COST);
}

bool tri_fair_is_resting(tri_fair_clock *clock, const tri_account *account) {
    if (!tri_fair_is_costly(clock, account->due - clock->now)) return false;
    if (clock->next_due == 0 || account->due < clock->next_due) clock->next_due = account->due;
    return true;
}

void tri_fair_charge(const tri_fair_clock *clock, tri_account *account, double seconds) {
    account->due = fmax(account->due, clock->now) + seconds;
}

void tri_fair_count_pass(tri_fair_clock *clock, double seconds) {
    clock->last_pass = fmax(seconds, 0);
    clock->now += clock->last_pass;
}

bool tri_fair_end_round(tri_fair_clock *clock, bool worked) {
    const bool resting = clock->next_due > 0;
    if (resting && !worked) clock->now = clock->next_due;
    clock->next_due = 0;
    return worked || resting;
}
