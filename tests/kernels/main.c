#include <stdio.h>
#include <stdlib.h>

#include "kernels/harness.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

static const char USAGE[] =
    "usage: test_kernels [OPTION ...] [SET ...]\n"
    "  --time              print speeds instead of checking\n"
    "  --only TEXT         the tests or measurements whose names contain TEXT\n"
    "  --thin N            run one case in N of each sweep, and all of the extremes\n"
    "  --expect 'SET ...'  exactly these sets must run (default: those that the CPU can)\n"
    "  --unguarded         allow reads past a buffer, for an emulator that makes them itself\n"
    "  SET                 leave out the sets not named, but for scalar\n";

enum { MAX_SETS = 16 };

static struct {
    bool time;
    const char *only, *expect;
    size_t thin;
    char **named;
    size_t named_count;
} options = {.only = "", .thin = 1};

static const tri_kernels *sets[MAX_SETS + 1];
static size_t cases[MAX_SETS];

const tri_kernels *set_at(size_t index) {
    return sets[index];
}

void count_case(size_t set) {
    cases[set]++;
}

bool in_sample(void) {
    return draw_bits() % options.thin == 0;
}

static bool chosen(const char *name) {
    for (size_t i = 0; i < options.named_count; i++)
        if (strcmp(options.named[i], name) == 0) return true;
    return options.named_count == 0 || strcmp(name, "scalar") == 0;
}

// ---- Which sets must have run ----

static const char *const EVERY_SET[] = {"scalar",   "bitserial",  "avx2",      "avxvnni",
                                        "avx512bw", "avx512vnni", "avx512zen", "amx",
                                        "neon",     "neondot",    "i8mm"};

#ifdef __x86_64__
// The system may refuse the tiles, and the set is then not due.
static bool amx_is_allowed(void) {
#ifdef __linux__
    enum { ARCH_REQ_XCOMP_PERM = 0x1023, XFEATURE_XTILEDATA = 18, AMX_INT8_BIT = 25 };
    unsigned leaf[4] = {0};
    __get_cpuid_count(7, 0, &leaf[0], &leaf[1], &leaf[2], &leaf[3]);
    return leaf[3] >> AMX_INT8_BIT & 1 && __builtin_cpu_supports("gfni") &&
           syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA) == 0;
#else
    return false;
#endif
}
#endif

// Asks the compiler's run-time library, so that a fault in our own detection cannot hide a set.
static bool cpu_can_run(const char *name) {
#ifdef __x86_64__
    unsigned leaf[4] = {0};
    __get_cpuid_count(7, 1, &leaf[0], &leaf[1], &leaf[2], &leaf[3]);
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    if (strcmp(name, "avx2") == 0) return avx2;
    if (strcmp(name, "avxvnni") == 0) return avx2 && leaf[0] >> 4 & 1;
    if (strcmp(name, "avx512bw") == 0) return avx512;
    if (strcmp(name, "avx512vnni") == 0 || strcmp(name, "avx512zen") == 0)
        return avx512 && __builtin_cpu_supports("avx512vnni");
    if (strcmp(name, "amx") == 0) return avx512 && amx_is_allowed();
#elif defined(__aarch64__)
    if (strcmp(name, "neon") == 0) return true;
#ifdef __linux__
    if (strcmp(name, "neondot") == 0) return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
    if (strcmp(name, "i8mm") == 0) return getauxval(AT_HWCAP2) & HWCAP2_I8MM;
#endif
#endif
    return strcmp(name, "scalar") == 0 || strcmp(name, "bitserial") == 0;
}

static bool listed(const char *list, const char *name) {
    const size_t length = strlen(name);
    for (const char *at = strstr(list, name); at; at = strstr(at + 1, name))
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length])) return true;
    return false;
}

static size_t cases_run(const char *name) {
    for (size_t i = 0; sets[i]; i++)
        if (strcmp(sets[i]->name, name) == 0) return cases[i];
    return 0;
}

static const char *why_not_run(const char *name) {
    for (size_t i = 0; tri_kernels_at(i); i++) {
        if (strcmp(tri_kernels_at(i)->name, name) != 0) continue;
        if (!tri_kernels_available(tri_kernels_at(i))) return "this CPU lacks it";
        return kernel_runs(name) ? "left out" : "the system refuses it";
    }
    return "not in this build";
}

static bool report_sets(void) {
    bool complete = true;
    for (size_t i = 0; i < TRI_COUNT(EVERY_SET); i++) {
        const char *name = EVERY_SET[i];
        const size_t count = cases_run(name);
        const bool due =
            options.expect ? listed(options.expect, name) : cpu_can_run(name) && chosen(name);
        const bool wrong = count == 0 ? due : options.expect && !due;
        if (count > 0)
            printf("kernel %-10s  ran %zu cases", name, count);
        else
            printf("kernel %-10s  NOT RUN: %s", name, why_not_run(name));
        puts(wrong ? "  <-- FAILED: not as expected here" : "");
        complete = complete && !wrong;
    }
    return complete;
}

// ---- The command line ----

static bool parse(int argc, char **argv) {
    int i = 1;
    for (; i < argc && argv[i][0] == '-'; i++) {
        const bool has_value = i + 1 < argc;
        if (strcmp(argv[i], "--time") == 0)
            options.time = true;
        else if (strcmp(argv[i], "--unguarded") == 0)
            allow_reads_past_the_end();
        else if (strcmp(argv[i], "--only") == 0 && has_value)
            options.only = argv[++i];
        else if (strcmp(argv[i], "--expect") == 0 && has_value)
            options.expect = argv[++i];
        else if (strcmp(argv[i], "--thin") == 0 && has_value)
            options.thin = strtoul(argv[++i], NULL, 10);
        else
            return false;
    }
    options.named = argv + i;
    options.named_count = (size_t)(argc - i);
    return options.thin > 0;
}

static bool choose_sets(void) {
    const tri_kernels *set = NULL;
    for (size_t i = 0; i < options.named_count; i++) {
        if (tri_kernels_find(options.named[i], &set, &test_error) == TRITIUM_OK) continue;
        fprintf(stderr, "%s\n", test_error.message);
        return false;
    }
    for (size_t i = 0, count = 0; (set = tri_kernels_at(i)) && count < MAX_SETS; i++)
        if (chosen(set->name) && kernel_runs(set->name)) sets[count++] = set;
    return true;
}

#define TEST(name) cmocka_unit_test_teardown(name, report_unfinished_case)

int main(int argc, char **argv) {
    if (!parse(argc, argv)) return fputs(USAGE, stderr), 2;
    if (!choose_sets()) return 1;
    if (options.time) return time_all_sets(options.only), 0;

    const struct CMUnitTest tests[] = {
        TEST(ternary_widths_around_every_edge),
        TEST(ternary_every_count_of_rows_and_tokens),
        TEST(ternary_model_sized_and_widest_rows),
        TEST(ternary_accumulators_hold_the_extremes),
        TEST(ternary_each_column_counts_once),
        TEST(ternary_tall_matrices),
        TEST(kernel_lists_are_well_formed),
        TEST(grouped_widths_around_every_edge),
        TEST(grouped_every_count_of_rows_and_tokens),
        TEST(grouped_model_sized_and_widest_rows),
        TEST(grouped_accumulators_hold_the_extremes),
        TEST(grouped_scales_apply_in_order),
        TEST(sparse_listed_rows_of_every_shape),
        TEST(sparse_transposed_of_every_shape),
        TEST(sparse_accumulators_hold_the_extremes),
        TEST(screen_shapes),
        TEST(screen_accumulators_hold_the_extremes),
        TEST(dense_shapes_and_types),
        TEST(dense_widens_every_half_exactly),
        TEST(stream_reads_every_word),
        TEST(attention_counts_and_shapes),
        TEST(attention_with_scores_far_apart),
        TEST(rows_at_every_length_and_magnitude),
        TEST(rows_round_ties_to_even),
        TEST(rows_do_not_hide_an_overflow),
        TEST(gated_product_is_the_i64_rounded_once),
        TEST(rows_convolve_with_every_count_of_taps),
        TEST(rows_hadamard_of_every_block),
        TEST(rows_scale_each_group_alone),
        TEST(rows_pass_on_what_is_not_finite),
        TEST(delta_shapes_in_place_and_not),
        TEST(delta_with_zeros_and_what_is_not_finite),
        TEST(delta_recalls_what_it_stored),
    };
    char pattern[128];
    snprintf(pattern, sizeof pattern, "*%s*", options.only);
    if (*options.only) cmocka_set_test_filter(pattern);
    const int failures = cmocka_run_group_tests_name("kernels", tests, NULL, NULL);
    return report_sets() && failures == 0 ? 0 : 1;
}
