// A case's buffers, and the comparison of what the sets write into them.
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>

#include "kernels/harness.h"

// A slot is mapped once and reused. Its guard spans a whole page of any size in use.
enum { SLOTS = 24, SLOT_BYTES = 32 << 20, GUARD_BYTES = 64 << 10, MARGIN = 64, JUNK = 0xA5 };

static struct { uint8_t *end, *start; } slots[SLOTS];

static size_t slots_taken;
static char case_name[160];
static const char *set_name = "";
static int guard_access = PROT_NONE;

void allow_reads_past_the_end(void) {
    guard_access = PROT_READ;
}

void *guarded(size_t count, size_t size) {
    const size_t bytes = count * size, slot = slots_taken++;
    assert_true(slot < SLOTS && bytes + MARGIN <= SLOT_BYTES);
    if (!slots[slot].end) {
        uint8_t *base = mmap(NULL, SLOT_BYTES + GUARD_BYTES, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        assert_true(base != MAP_FAILED);
        slots[slot].end = base + SLOT_BYTES;
        assert_int_equal(mprotect(slots[slot].end, GUARD_BYTES, guard_access), 0);
    }
    slots[slot].start = slots[slot].end - bytes;
    memset(slots[slot].start - MARGIN, JUNK, MARGIN + bytes);
    return slots[slot].start;
}

// The guard page catches what goes past a buffer's end; this catches writes before its start.
static void check_margins(void) {
    for (size_t slot = 0; slot < slots_taken; slot++)
        for (const uint8_t *byte = slots[slot].start - MARGIN; byte < slots[slot].start; byte++)
            if (*byte != JUNK) fail_msg("a write before the start of buffer %zu", slot);
}

void begin_case(const char *format, ...) {
    slots_taken = 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(case_name, sizeof case_name, format, arguments);
    va_end(arguments);
}

void end_of_cases(void) {
    case_name[0] = '\0';
}

// Also reached after a fault at a guard page, which cmocka catches.
int report_unfinished_case(void **state) {
    (void)state;
    if (case_name[0]) print_error("in kernel set %s: %s\n", set_name, case_name);
    end_of_cases();
    return 0;
}

static double value_at(const void *values, element type, size_t i) {
    switch (type) {
    case INT8: return ((const int8_t *)values)[i];
    case INT32: return ((const int32_t *)values)[i];
    case FLOAT16: return tri_float_at(values, TRI_F16, i);
    case FLOAT32: return tri_float_at(values, TRI_F32, i);
    case FLOAT64: return ((const double *)values)[i];
    }
    return 0;
}

static void compare(const void *got, const void *expected, element type, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const double a = value_at(got, type, i), b = value_at(expected, type, i);
        if ((a == b && signbit(a) == signbit(b)) || (isnan(a) && isnan(b))) continue;
        fail_msg("output %zu of %zu is %.17g, and scalar's is %.17g", i, count, a, b);
    }
}

const void *check_all_sets(run_fn *run, const void *inputs, element type, size_t count) {
    static const size_t sizes[] = {
        [INT8] = 1, [INT32] = 4, [FLOAT16] = 2, [FLOAT32] = 4, [FLOAT64] = 8};
    void *expected = guarded(count, sizes[type]);
    const size_t kept = slots_taken;
    for (size_t i = 0; set_at(i); i++) {
        set_name = set_at(i)->name;
        void *got = i == 0 ? expected : guarded(count, sizes[type]);
        run(set_at(i), inputs, got);
        check_margins();
        if (memcmp(got, expected, count * sizes[type]) != 0) compare(got, expected, type, count);
        count_case(i);
        slots_taken = kept;
    }
    set_name = set_at(0)->name;
    return expected;
}
