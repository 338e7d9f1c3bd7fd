// The one list of kernel sets. Listing a set here makes it selectable, tested and timed.
#include <string.h>

#include "base/buffer.h"
#include "kernel/kernel.h"
#include "os/cpu.h"

extern const tri_kernels tri_scalar_kernels, tri_bitserial_kernels;
extern const tri_kernels tri_avx2_kernels, tri_avxvnni_kernels;
extern const tri_kernels tri_avx512bw_kernels, tri_avx512vnni_kernels, tri_avx512zen_kernels;
extern const tri_kernels tri_amx_kernels;
extern const tri_kernels tri_neon_kernels, tri_neondot_kernels, tri_i8mm_kernels;

static const tri_kernels *const TABLE[] = {
    &tri_scalar_kernels,     &tri_bitserial_kernels,
#ifdef TRITIUM_HAS_X86
    &tri_avx2_kernels,       &tri_avxvnni_kernels,   &tri_avx512bw_kernels,
    &tri_avx512vnni_kernels, &tri_avx512zen_kernels, &tri_amx_kernels,
#endif
#ifdef TRITIUM_HAS_NEON
    &tri_neon_kernels,       &tri_neondot_kernels,   &tri_i8mm_kernels,
#endif
};

const tri_kernels *tri_kernels_at(size_t index) {
    return index < TRI_COUNT(TABLE) ? TABLE[index] : NULL;
}

static bool cpu_has(unsigned features) {
    return (tri_cpu_features() & features) == features;
}

bool tri_kernels_available(const tri_kernels *kernels) {
    return cpu_has(kernels->cpu_features);
}

const tri_ternary_kernel *tri_ternary_kernel_for(const tri_kernels *kernels, size_t group,
                                                 size_t tokens) {
    const tri_ternary_choice *list = group ? kernels->grouped : kernels->ternary;
    size_t i = TRI_TERNARY_CHOICES - 1;
    while (i > 0 && (!list[i].kernel || tokens < list[i].fewest_tokens)) i--;
    return list[i].kernel;
}

const char *tritium_kernel_name(size_t index, bool *available) {
    const tri_kernels *kernels = tri_kernels_at(index);
    if (available) *available = kernels && tri_kernels_available(kernels);
    return kernels ? kernels->name : NULL;
}

static tritium_status refuse(const char *name, const char *cause, tritium_error *error) {
    tri_buffer choices = {0};
    for (size_t i = 0; i < TRI_COUNT(TABLE); i++)
        if (tri_kernels_available(TABLE[i]))
            tri_buffer_printf(&choices, "%s%s", i ? ", " : "", TABLE[i]->name);
    tri_error_set(error, TRITIUM_UNSUPPORTED, "kernel \"%s\" %s; this machine runs: %s", name,
                  cause, choices.failed ? "scalar" : choices.data);
    tri_buffer_free(&choices);
    return TRITIUM_UNSUPPORTED;
}

// AMX has run only on a model of its instructions, so it must be asked for. So must a set that is
// tuned for other CPUs.
static bool only_by_name(const tri_kernels *kernels) {
    return kernels->cpu_features & TRI_CPU_AMX || !cpu_has(kernels->tuned_for);
}

tritium_status tri_kernels_find(const char *name, const tri_kernels **kernels,
                                tritium_error *error) {
    for (size_t i = TRI_COUNT(TABLE); i-- > 0;) {
        if (name ? strcmp(name, TABLE[i]->name) != 0 : only_by_name(TABLE[i])) continue;
        if (tri_kernels_available(TABLE[i])) {
            *kernels = TABLE[i];
            const tritium_status status = tri_cpu_request(TABLE[i]->cpu_features, error);
            if (status != TRITIUM_OK) tri_error_prefix(error, "kernel \"%s\"", TABLE[i]->name);
            return status;
        }
        if (name) return refuse(name, "needs instructions that this CPU lacks", error);
    }
    return refuse(name, "is not in this build", error);
}
