// The threads of a block are fibers. A lane runs until it must meet its warp, and a warp until it
// must meet its block, so each gets as far ahead of the others as CUDA allows.
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "base/random.h"
#include "parts.h"

// The stacks' odd size spreads them over the cache's sets.
enum { MOST_THREADS = 1024, STACK_BYTES = (32 << 10) + 192 };

static const char AT_THE_END[] = "the kernel's end";

typedef struct fiber {
    jmp_buf start, resume;
    bool started;
} fiber;

coordinates threadIdx, blockIdx, blockDim;
char *block_shared;

static fiber fibers[MOST_THREADS];
static jmp_buf scheduler;
static uint64_t seed;

// The block that is running.
static struct {
    const tri_cuda_launch *launch;
    unsigned warps[MOST_THREADS / WARP_LANES], lanes[WARP_LANES]; // in the order of their turns
    unsigned warp_turn, lane_turn;
    const char *warp_site, *block_site; // where the first to arrive is waiting
    lane_registers registers[2][WARP_LANES];
    unsigned meetings; // a lane may fill its next registers before the others have read their last
    const char *broken;
} block;

// ---- Taking turns ----

static _Noreturn void run_next(void) {
    threadIdx.x = block.warps[block.warp_turn] * WARP_LANES + block.lanes[block.lane_turn];
    fiber *next = &fibers[threadIdx.x];
    const bool started = next->started;
    next->started = true;
    _longjmp(started ? next->resume : next->start, 1);
}

// The first to arrive names the site, and the others must come to the same one.
static void arrive(const char **expected, const char *site, bool is_first, const char *who) {
    static char message[512];
    if (is_first) *expected = site;
    if (*expected == site) return;
    snprintf(message, sizeof message, "%s: %s wait at both %s and %s",
             stand_in_kernels[block.launch->kernel].name, who, *expected, site);
    block.broken = message;
    _longjmp(scheduler, 1);
}

// True for the last lane.
static bool lane_arrives(const char *site) {
    arrive(&block.warp_site, site, block.lane_turn == 0, "the threads of a warp");
    block.lane_turn = (block.lane_turn + 1) % WARP_LANES;
    return block.lane_turn == 0;
}

// True for the last thread.
static bool thread_arrives(const char *site) {
    if (!lane_arrives(site)) return false;
    arrive(&block.block_site, site, block.warp_turn == 0, "the warps of a block");
    block.warp_turn = (block.warp_turn + 1) % (blockDim.x / WARP_LANES);
    return block.warp_turn == 0;
}

static void yield(void) {
    if (!_setjmp(fibers[threadIdx.x].resume)) run_next();
}

lane_registers *own_registers(void) {
    return &block.registers[block.meetings % 2][threadIdx.x % WARP_LANES];
}

void meet_warp(const char *site, warp_instruction *instruction) {
    if (lane_arrives(site)) instruction(block.registers[block.meetings++ % 2]);
    yield();
}

void meet_block(const char *site) {
    (void)thread_arrives(site);
    yield();
}

// ---- Fibers. swapcontext makes a system call, so it only gives each its stack ----

static void fiber_main(void) {
    if (!_setjmp(fibers[threadIdx.x].start)) _longjmp(scheduler, 1);
    stand_in_kernels[block.launch->kernel].run(block.launch->argument);
    if (thread_arrives(AT_THE_END)) _longjmp(scheduler, 1);
    run_next();
}

static void make_fiber(void) {
    static _Alignas(64) char stacks[MOST_THREADS][STACK_BYTES];
    static ucontext_t context;
    if (getcontext(&context) != 0) abort();
    context.uc_stack = (stack_t){.ss_sp = stacks[threadIdx.x], .ss_size = STACK_BYTES};
    makecontext(&context, fiber_main, 0);
    if (!_setjmp(scheduler)) setcontext(&context);
}

static void provide_fibers(unsigned count) {
    static unsigned made;
    for (; made < count; made++) {
        threadIdx.x = made;
        make_fiber();
    }
}

// ---- The grid ----

static void draw_order(unsigned *turns, unsigned count) {
    stand_in_order order = stand_in.order;
    if (order == STAND_IN_MIXED) order = STAND_IN_FORWARD + tri_random_next(&seed) % 3;
    for (unsigned i = 0; i < count; i++) {
        const unsigned other =
            order == STAND_IN_SHUFFLED ? (unsigned)(tri_random_next(&seed) % (i + 1)) : i;
        if (other < i) turns[i] = turns[other];
        turns[other] = order == STAND_IN_BACKWARD ? count - 1 - i : i;
    }
}

static void run_block(void) {
    block_shared = poisoned_shared_memory(block.launch->grid.shared);
    draw_order(block.warps, blockDim.x / WARP_LANES);
    draw_order(block.lanes, WARP_LANES);
    block.warp_turn = block.lane_turn = 0;
    for (unsigned i = 0; i < blockDim.x; i++) fibers[i].started = false;
    if (!_setjmp(scheduler)) run_next();
}

const char *run_grid(const tri_cuda_launch *launch) {
    const unsigned wide = (unsigned)launch->grid.x, high = (unsigned)launch->grid.y;
    const unsigned count = wide * high * (unsigned)launch->grid.z;
    unsigned *blocks = calloc(count, sizeof *blocks);
    if (!blocks) abort();
    draw_order(blocks, count);
    blockDim = (coordinates){(unsigned)launch->grid.threads, 1, 1};
    provide_fibers(blockDim.x);
    block.launch = launch;
    block.broken = NULL;
    for (unsigned i = 0; i < count && !block.broken; i++) {
        blockIdx =
            (coordinates){blocks[i] % wide, blocks[i] / wide % high, blocks[i] / wide / high};
        run_block();
    }
    free(blocks);
    return block.broken;
}
