// Runs the golden vectors through the accelerator's driver on a bare VexRiscv, with sums for rows
// and for both sizes of group, and says on the serial port how each did. soc.py builds it.
#include <stdio.h>
#include <string.h>

#include <generated/csr.h>
#include <generated/mem.h>
#include <liblitedram/sdram.h>
#include <system.h>

#include "backend/fpga/driver.h"
#include "base/error.h"

// Flushing the L2 cache reads the start of the DRAM, so the engine's memory lies further on.
enum { MEMORY_OFFSET = 1 << 20, MEMORY_BYTES = 1 << 20, WORK_BYTES = 128 << 10 };

typedef struct vector {
    const char *name;
    size_t rows, cols;
    const tri_beat *beats;
    const int8_t *codes;
    const int32_t *row_sums;
    const int16_t *beat_sums;
} vector;

static const vector VECTORS[] = {
#include <generated/vectors.inc>
};

// ---- The serial port, as picolibc's stdout ----

static int put_character(char character, FILE *stream) {
    if (character == '\n') put_character('\r', stream);
    while (uart_txfull_read()) continue;
    uart_rxtx_write(character);
    return character;
}

static FILE serial = FDEV_SETUP_STREAM(put_character, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdout = &serial;

// ---- The driver's port ----

static volatile uint32_t *const REGISTERS = (uint32_t *)ACCELERATOR_REGISTERS_BASE;

static uint32_t read_register(tri_fpga_port *port, size_t offset) {
    (void)port;
    return REGISTERS[offset / sizeof *REGISTERS];
}

static void write_register(tri_fpga_port *port, size_t offset, uint32_t value) {
    (void)port;
    REGISTERS[offset / sizeof *REGISTERS] = value;
}

static bool wait_for_interrupt(tri_fpga_port *port, uint64_t cycles) {
    (void)port;
    for (uint64_t i = 0; i < cycles; i++)
        if (accelerator_irq_read()) return true;
    return false;
}

// Neither cache can be flushed in part. The L2 is flushed by reads, which must miss the CPU's.
static tritium_status sync_memory(tri_fpga_port *port, tri_fpga_direction direction, size_t offset,
                                  size_t size, tritium_error *error) {
    (void)port, (void)direction, (void)offset, (void)size, (void)error;
    __asm__ volatile("" ::: "memory");
    flush_cpu_dcache();
    flush_l2_cache();
    return TRITIUM_OK;
}

static tri_fpga_port port = {.read = read_register,
                             .write = write_register,
                             .wait = wait_for_interrupt,
                             .sync = sync_memory,
                             .name = "this SoC",
                             .memory = (uint8_t *)MAIN_RAM_BASE + MEMORY_OFFSET,
                             .size = MEMORY_BYTES,
                             .bus_address = MAIN_RAM_BASE + MEMORY_OFFSET};

// ---- The test ----

static tri_fpga_driver driver;
static tritium_error error;

typedef struct trial {
    const vector *expected;
    size_t group_beats;
    size_t right_rows;
} trial;

static bool row_is_right(const trial *t, const tri_fpga_block *block, size_t row) {
    if (t->group_beats == 0)
        return ((const int32_t *)block->sums)[row] == t->expected->row_sums[block->first_row + row];
    const size_t row_beats = tri_row_beats(t->expected->cols), groups = row_beats / t->group_beats;
    const int16_t *found = (const int16_t *)block->sums + row * groups;
    const int16_t *beat = t->expected->beat_sums + (block->first_row + row) * row_beats;
    for (size_t g = 0; g < groups; g++, beat += t->group_beats)
        if (found[g] != beat[0] + (t->group_beats == 2 ? beat[1] : 0)) return false;
    return true;
}

static void check_blocks(void *context, const tri_fpga_block *blocks, size_t count) {
    trial *t = context;
    for (const tri_fpga_block *block = blocks; block < blocks + count; block++)
        for (size_t row = 0; row < block->rows; row++) t->right_rows += row_is_right(t, block, row);
}

// TRITIUM_OK when every sum is right.
static tritium_status run(const vector *v) {
    tri_ternary weights = {.beats = v->beats, .rows = v->rows, .cols = v->cols, .name = v->name};
    tri_fpga_matrix matrix;
    TRI_TRY(tri_fpga_load(&driver, &weights, &matrix, &error));
    for (; weights.group <= TRI_MAX_GROUP; weights.group += TRI_BEAT_COLS) {
        if (weights.group && !tri_group_fits(weights.group, v->cols)) continue;
        trial t = {.expected = v, .group_beats = weights.group / TRI_BEAT_COLS};
        const tri_fpga_job job = {.matrices = &matrix,
                                  .count = 1,
                                  .codes = v->codes,
                                  .tokens = 1,
                                  .deliver = check_blocks,
                                  .context = &t};
        TRI_TRY(tri_fpga_multiply(&driver, &job, &error));
        if (t.right_rows != v->rows)
            return TRI_FAIL(&error, TRITIUM_UNSUPPORTED, "%zu wrong rows with groups of %zu",
                            v->rows - t.right_rows, weights.group);
    }
    return TRITIUM_OK;
}

static bool check(const vector *v, tritium_status expected) {
    const tritium_status status = run(v);
    printf("%s %s%s%s\n", status == expected ? "ok    " : "FAILED", v->name, status ? ": " : "",
           status ? error.message : "");
    return status == expected;
}

static bool check_all(void) {
    if (tri_fpga_driver_open(&driver, &port, WORK_BYTES, &error) != TRITIUM_OK) {
        puts(error.message);
        return false;
    }
    bool passed = true;
    for (const vector *v = VECTORS; v < VECTORS + TRI_COUNT(VECTORS); v++)
        passed &= check(v, strcmp(v->name, "invalid_code") == 0 ? TRITIUM_BAD_FILE : TRITIUM_OK);

    vector control = VECTORS[0];
    control.name = "a wrong sum is noticed";
    control.row_sums = (const int32_t[]){VECTORS[0].row_sums[0] + 1};
    passed &= check(&control, TRITIUM_UNSUPPORTED);

    printf("%lu starts, %lu cycles, %lu starved\n", (unsigned long)driver.starts,
           (unsigned long)driver.cycles, (unsigned long)driver.starved_cycles);
    return passed;
}

int main(void) {
    puts(sdram_init() && check_all() ? "golden vectors: passed" : "golden vectors: FAILED");
    while (!uart_txempty_read()) continue;
#ifdef CSR_SIMULATION_BASE
    simulation_finish_write(1);
#endif
    for (;;) continue;
}
