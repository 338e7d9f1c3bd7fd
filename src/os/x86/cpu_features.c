#include <cpuid.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "os/cpu.h"
#include "os/system.h"

typedef struct registers {
    unsigned eax, ebx, ecx, edx;
} registers;

// Zeros for a leaf that the CPU does not have.
static registers cpuid(unsigned leaf, unsigned subleaf) {
    registers r = {0};
    __get_cpuid_count(leaf, subleaf, &r.eax, &r.ebx, &r.ecx, &r.edx);
    return r;
}

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

// The register files that the operating system saves (XCR0).
static unsigned saved_state(void) {
    unsigned low;
    unsigned high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

// The kernels assume palette 1: eight tiles, each of 16 rows of 64 bytes.
static bool has_amx(registers extended) {
    enum { AMX_TILE = 1 << 24, AMX_INT8 = 1 << 25, TILE_STATE = 3 << 17 };
    return has_all(extended.edx, AMX_TILE | AMX_INT8) && has_all(extended.ecx, bit_GFNI) &&
           has_all(saved_state(), TILE_STATE) && tri_system_has_amx();
}

unsigned tri_cpu_features(void) {
    enum { YMM_STATE = 0x06, ZMM_STATE = 0xE6, AVX_VNNI = 1 << 4 };
    if (!has_all(cpuid(1, 0).ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) return 0;
    const registers extended = cpuid(7, 0);
    if (!has_all(saved_state(), YMM_STATE) || !has_all(extended.ebx, bit_AVX2)) return 0;

    unsigned features = TRI_CPU_AVX2;
    if (cpuid(0, 0).ebx == signature_AMD_ebx) features |= TRI_CPU_AMD;
    if (extended.eax >= 1 && has_all(cpuid(7, 1).eax, AVX_VNNI)) features |= TRI_CPU_AVXVNNI;
    if (has_all(saved_state(), ZMM_STATE) &&
        has_all(extended.ebx, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL)) {
        features |= TRI_CPU_AVX512BW;
        if (has_all(extended.ecx, bit_AVX512VNNI)) features |= TRI_CPU_AVX512VNNI;
    }
    if (features & TRI_CPU_AVX512VNNI && has_amx(extended)) features |= TRI_CPU_AMX;
    return features;
}

tritium_status tri_cpu_request(unsigned features, tritium_error *error) {
    const int cause = features & TRI_CPU_AMX ? tri_system_request_amx() : 0;
    if (cause == ENOSPC) // what Linux returns, although its documentation says ENOSUPP
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the system refused AMX, because a thread's signal stack is too small for "
                        "it; give sigaltstack getauxval(AT_MINSIGSTKSZ) bytes or more, or use "
                        "another kernel");
    if (cause)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the system refused AMX (%s); use another kernel", strerror(cause));
    return TRITIUM_OK;
}

static bool is_zen5_or_later(void) {
    enum { ZEN5_FAMILY = 0x1A };
    const unsigned signature = cpuid(1, 0).eax;
    const unsigned family = (signature >> 8 & 0xF) + (signature >> 20 & 0xFF);
    return cpuid(0, 0).ebx == signature_AMD_ebx && family >= ZEN5_FAMILY;
}

// The answer is kept, because a virtual machine takes microseconds over each cpuid.
bool tri_cpu_prefers_one_stream(void) {
    enum { UNKNOWN, NO, YES };
    static atomic_int kept;
    int answer = atomic_load_explicit(&kept, memory_order_relaxed);
    if (answer == UNKNOWN) {
        answer = is_zen5_or_later() ? YES : NO;
        atomic_store_explicit(&kept, answer, memory_order_relaxed);
    }
    return answer == YES;
}

void tri_cpu_name(char *name, size_t capacity) {
    const registers parts[4] = {cpuid(0x80000002, 0), cpuid(0x80000003, 0), cpuid(0x80000004, 0)};
    const char *brand = (const char *)parts;
    brand += strspn(brand, " ");
    int length = (int)strlen(brand);
    while (length > 0 && brand[length - 1] == ' ') length--;
    snprintf(name, capacity, "%.*s", length, brand);
}
