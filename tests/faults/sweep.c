#include "faults/sweep.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "faults/ledger.h"

typedef struct outcome {
    tritium_status status;
    tritium_error error;
    uint64_t digest;
    ledger ledger;
} outcome;

void digest_add(uint64_t *digest, const void *bytes, size_t size) {
    *digest = XXH3_64bits_withSeed(bytes, size, *digest);
}

static outcome attempt(job_fn *job, const void *context, size_t first, size_t last) {
    outcome o = {0};
    ledger_open(first, last);
    o.status = job(context, &o.digest, &o.error);
    o.ledger = ledger_close();
    return o;
}

// What the system refuses inside a call on a file comes back as that call's error.
static bool blames_memory(const tritium_error *error) {
    return error->status == TRITIUM_OUT_OF_MEMORY ||
           (error->status == TRITIUM_IO_ERROR && strstr(error->message, "memory"));
}

static const char *judge(const outcome *o, const outcome *usual) {
    if (o->ledger.leaks) return "a leak";
    if (o->status == TRITIUM_OK) return o->digest == usual->digest ? NULL : "another result";
    if (o->error.status != o->status || !o->error.message[0]) return "no message";
    return o->ledger.refused && blames_memory(&o->error) ? NULL : "the wrong cause";
}

static const char *describe(const char *fault, const outcome *o, size_t first, size_t last) {
    static char report[sizeof o->error.message + 200];
    snprintf(report, sizeof report,
             "%s, refusing request %zu%s: status %d, \"%s\"; %zu leaks, the first from request %zu",
             fault, first, first == last ? "" : " and later ones", o->status, o->error.message,
             o->ledger.leaks, o->ledger.first_leak);
    return report;
}

const char *sweep(const char *name, job_fn *job, const void *context) {
    attempt(job, context, 0, 0); // the C library keeps what it makes on first use
    const outcome usual = attempt(job, context, 0, 0);
    const char *fault = judge(&usual, &usual);
    if (fault) return describe(fault, &usual, 0, 0);

    size_t errors = 0;
    for (size_t first = 1; first <= usual.ledger.requests; first++) {
        const size_t lasts[] = {first, SIZE_MAX};
        for (size_t i = 0; i < 2; i++) {
            const outcome o = attempt(job, context, first, lasts[i]);
            fault = judge(&o, &usual);
            if (fault) return describe(fault, &o, first, lasts[i]);
            errors += o.status != TRITIUM_OK;
        }
    }
    print_message("%s: %zu requests refused in turn, %zu errors\n", name, usual.ledger.requests,
                  errors);
    return errors ? NULL : "no refusal led to an error";
}

void assert_survives(const char *name, job_fn *job, const void *context) {
    const char *fault = sweep(name, job, context);
    if (fault) fail_msg("%s: %s", name, fault);
}
