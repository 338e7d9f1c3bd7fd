#include "backend/fpga/sim/memory.h"

#include <string.h>

#include "base/random.h"

enum { OKAY = 0, SLVERR = 2, PAGE_BYTES = 4096 };

// Takes the next byte of a random number.
static bool stalls(const tri_memory_model *memory, uint64_t *dice) {
    *dice >>= 8;
    return (*dice & 0xFF) < memory->stalls;
}

static tri_burst *burst_at(tri_burst_queue *queue, size_t count) {
    return &queue->bursts[count % TRI_MEMORY_BURSTS];
}

static bool has_room(const tri_burst_queue *queue) {
    return queue->accepted - queue->answered < TRI_MEMORY_BURSTS;
}

static void accept_burst(const tri_memory_model *memory, tri_burst_queue *queue, uint64_t address,
                         uint8_t length) {
    const size_t words = (size_t)length + 1, bytes = words * TRI_FPGA_WORD_BYTES;
    const bool outside =
        address < memory->bus_address || address + bytes > memory->bus_address + memory->size;
    const bool crosses_a_page = address % PAGE_BYTES + bytes > PAGE_BYTES;
    *burst_at(queue, queue->accepted++) = (tri_burst){
        .address = address,
        .due = memory->cycle + memory->latency,
        .words_left = words,
        .failed = outside || crosses_a_page || memory->failing_address - address < bytes,
    };
}

// Steps past a burst's next word, and gives its place; NULL in a burst that has failed.
static uint8_t *next_word(const tri_memory_model *memory, tri_burst *burst) {
    const uint64_t offset = burst->address - memory->bus_address;
    burst->address += TRI_FPGA_WORD_BYTES;
    burst->words_left--;
    return burst->failed ? NULL : memory->bytes + offset;
}

static void tick_reads(const tri_memory_model *memory, tri_burst_queue *queue,
                       const tri_axi_master *master, tri_axi_slave *slave, uint64_t *dice) {
    if (master->arvalid && slave->arready)
        accept_burst(memory, queue, master->araddr, master->arlen);
    slave->arready = !stalls(memory, dice) && has_room(queue);

    tri_burst *oldest = burst_at(queue, queue->answered);
    slave->rvalid =
        !stalls(memory, dice) && queue->answered < queue->accepted && oldest->due <= memory->cycle;
    if (!slave->rvalid) return;
    const uint8_t *word = next_word(memory, oldest);
    if (word) memcpy(slave->rdata, word, sizeof slave->rdata);
    slave->rresp = word ? OKAY : SLVERR;
    slave->rlast = oldest->words_left == 0;
    queue->answered += slave->rlast;
}

static void tick_writes(const tri_memory_model *memory, tri_burst_queue *queue,
                        const tri_axi_master *master, tri_axi_slave *slave, uint64_t *dice) {
    if (master->awvalid && slave->awready)
        accept_burst(memory, queue, master->awaddr, master->awlen);
    slave->awready = !stalls(memory, dice) && has_room(queue);

    if (master->wvalid && slave->wready) {
        tri_burst *burst = burst_at(queue, queue->written);
        uint8_t *word = next_word(memory, burst);
        if (word) memcpy(word, master->wdata, sizeof master->wdata);
        burst->failed |= master->wlast != (burst->words_left == 0);
        burst->due = memory->cycle + memory->latency;
        queue->written += burst->words_left == 0;
    }
    slave->wready = !stalls(memory, dice) && queue->written < queue->accepted;

    const tri_burst *oldest = burst_at(queue, queue->answered);
    slave->bvalid =
        !stalls(memory, dice) && queue->answered < queue->written && oldest->due <= memory->cycle;
    slave->bresp = oldest->failed ? SLVERR : OKAY;
    queue->answered += slave->bvalid;
}

void tri_memory_tick(tri_memory_model *memory, const tri_axi_master *masters,
                     tri_axi_slave *slaves) {
    memory->cycle++;
    for (size_t i = 0; i < TRI_FPGA_MAX_ENGINES; i++) {
        uint64_t dice = tri_random_next(&memory->random_state);
        tick_reads(memory, &memory->reads[i], &masters[i], &slaves[i], &dice);
        tick_writes(memory, &memory->writes[i], &masters[i], &slaves[i], &dice);
    }
}
