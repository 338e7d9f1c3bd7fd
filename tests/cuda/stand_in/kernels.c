// The kernels' source, with a model of each instruction that kernels/kernels.cu gives them.
#include <math.h>

#include "parts.h"

#define DEVICE static inline __attribute__((always_inline))
#define UNROLLED(...) for (__VA_ARGS__)
#define UNROLLED_BY(count, ...) for (__VA_ARGS__)
#define ALIGNED _Alignas(16)
#define HAS_M16N8K32 (!stand_in.turing)

#define SPELL(text) #text
#define SPELL_VALUE(text) SPELL(text)
#define SITE __FILE__ ":" SPELL_VALUE(__LINE__)

// ---- One thread's instructions ----

typedef struct uint4 {
    ALIGNED uint32_t x;
    uint32_t y, z, w;
} uint4;

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's names
#define __float_as_uint tri_f32_bits
#define __uint_as_float tri_f32_from_bits
#define __ffs __builtin_ffs
#define __float2int_rn round_to_int
#define __double2int_rn round_to_int
#define __double_as_longlong(x) ((bits64){.number = (x)}.bits)
#define __longlong_as_double(x) ((bits64){.bits = (x)}.number)
// NOLINTEND(bugprone-reserved-identifier)
#define widen_f16 tri_f16_widen
#define narrow_f16 tri_f16_narrow
#define load_constant(address) (*(address))
#define load_once(address) (*(address))
#define shared_memory() block_shared

typedef union bits64 {
    double number;
    long long bits;
} bits64;

// Out of range it saturates, and a NaN gives some integer.
static inline int round_to_int(double x) {
    return x > INT32_MIN ? (x < INT32_MAX ? (int)lrint(x) : INT32_MAX) : INT32_MIN;
}

static inline void atomic_min(uint32_t *word, uint32_t value) {
    if (value < *word) *word = value;
}

static inline int dot4(uint32_t a, uint32_t b, int sum) {
    for (int shift = 0; shift < 32; shift += 8) sum += (int8_t)(a >> shift) * (int8_t)(b >> shift);
    return sum;
}

// ---- Barriers and shuffles ----

static void barrier_at(const char *site, unsigned number) {
    if (number == stand_in.missing_barrier)
        stand_in.missed_site = site;
    else
        meet_block(site);
}
#define barrier() barrier_at(SITE, __COUNTER__ + 1)

static void butterfly(lane_registers lanes[WARP_LANES]) {
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        lanes[lane].out[0] = (int32_t)lanes[(lane ^ lanes[lane].in[1]) % WARP_LANES].in[0];
}

static uint32_t shuffle_at(const char *site, uint32_t value, unsigned distance) {
    lane_registers *own = own_registers();
    own->in[0] = value;
    own->in[1] = distance;
    meet_warp(site, butterfly);
    return (uint32_t)own->out[0];
}
#define shuffle_xor(value, distance) shuffle_at(SITE, value, distance)

// ---- mma, from "Matrix Fragments for mma.m8n8k16" and "for mma.m16n8k32" in the PTX manual ----
//
// There, groupID is lane / 4 and threadID_in_group is lane % 4. A register holds four elements that
// follow each other along k, from its low byte up.

enum { FIRST_B = 4, MOST_K = 32 }; // a lane's registers are A's, and then B's

typedef struct operands {
    int8_t a[16][MOST_K], b[8][MOST_K]; // B is transposed
} operands;

// c[i] lies in row groupID + 8 * (i / 2), and column 2 * threadID_in_group + i % 2.
static inline void add_product(lane_registers lanes[WARP_LANES], const operands *m, unsigned sums) {
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        for (unsigned i = 0; i < sums; i++) {
            const int8_t *row = m->a[lane / 4 + 8 * (i / 2)], *col = m->b[2 * (lane % 4) + i % 2];
            int32_t sum = 0;
            for (unsigned k = 0; k < MOST_K; k++) sum += row[k] * col[k];
            lanes[lane].out[i] += sum;
        }
}

// a0..a3 lie in row groupID, and b0..b3 in that column, from k = 4 * threadID_in_group.
static void m8n8k16(lane_registers lanes[WARP_LANES]) {
    operands m = {0};
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        memcpy(&m.a[lane / 4][4 * (lane % 4)], &lanes[lane].in[0], 4);
        memcpy(&m.b[lane / 4][4 * (lane % 4)], &lanes[lane].in[FIRST_B], 4);
    }
    add_product(lanes, &m, 2);
}

// a[i] lies in row groupID for i < 4 and for 8 <= i < 12, and otherwise 8 rows lower. k is 16 more
// for a[i] from i = 8 on, and for b[i] from i = 4 on.
static void m16n8k32(lane_registers lanes[WARP_LANES]) {
    operands m;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        const unsigned group = lane / 4, k = 4 * (lane % 4);
        for (unsigned i = 0; i < 16; i += 4) {
            const unsigned row = i < 4 || (i >= 8 && i < 12) ? group : group + 8;
            memcpy(&m.a[row][i < 8 ? k : k + 16], &lanes[lane].in[i / 4], 4);
        }
        for (unsigned i = 0; i < 8; i += 4)
            memcpy(&m.b[group][i < 4 ? k : k + 16], &lanes[lane].in[FIRST_B + i / 4], 4);
    }
    add_product(lanes, &m, 4);
}

static void mma_m8n8k16(int *c0, int *c1, uint32_t a, uint32_t b) {
    lane_registers *own = own_registers();
    *own = (lane_registers){{a, [FIRST_B] = b}, {*c0, *c1}};
    meet_warp("mma.m8n8k16", m8n8k16);
    *c0 = own->out[0];
    *c1 = own->out[1];
}

static void mma_m16n8k32(int c[4], uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3, uint32_t b0,
                         uint32_t b1) {
    lane_registers *own = own_registers();
    *own = (lane_registers){{a0, a1, a2, a3, b0, b1}, {c[0], c[1], c[2], c[3]}};
    meet_warp("mma.m16n8k32", m16n8k32);
    memcpy(c, own->out, sizeof own->out);
}

// ---- The kernels ----

#include "backend/cuda/kernels/kernels.cuh"

const unsigned stand_in_barrier_count = __COUNTER__;

#define ENTRY(NAME, name, arguments, threads)      \
    static void run_##name(const void *argument) { \
        name(argument);                            \
    }
TRI_CUDA_KERNELS(ENTRY)

#define DESCRIBE(NAME, name, arguments, threads) \
    {"tri_kernel_" #name, run_##name, sizeof(arguments), threads},
const stand_in_kernel stand_in_kernels[] = {TRI_CUDA_KERNELS(DESCRIBE)};
