#include "backend/fpga/driver.h"

#include <string.h>

#include "base/error.h"

enum {
    LIST_BYTES = TRI_FPGA_LIST_LENGTH * sizeof(tri_fpga_descriptor),
    CODES_OFFSET = TRI_FPGA_MAX_ENGINES * LIST_BYTES,
    CODES_SHARE = 8, // the lists and codes take one part in this many of the work area
};

// A start has timed out after this many cycles, and this many more for each word that it moves.
enum { PATIENCE = 100000, PATIENCE_PER_WORD = 64 };

// ---- The device ----

static uint32_t read_engine(tri_fpga_port *port, size_t engine, size_t offset) {
    return port->read(port, offset + engine * TRI_FPGA_ENGINE_STRIDE);
}

static bool is_busy(tri_fpga_port *port) {
    return port->read(port, TRI_FPGA_STATUS) & TRI_FPGA_BUSY;
}

static uint32_t word_address(const tri_fpga_port *port, size_t offset) {
    return (uint32_t)((port->bus_address + offset) / TRI_FPGA_WORD_BYTES);
}

// The memory must not be reused before this has succeeded.
static tritium_status make_idle(tri_fpga_port *port, tritium_error *error) {
    if (!is_busy(port)) return TRITIUM_OK;
    port->write(port, TRI_FPGA_CONTROL, TRI_FPGA_ABORT);
    port->wait(port, PATIENCE);
    if (is_busy(port))
        return TRI_FAIL(error, TRITIUM_IO_ERROR,
                        "the accelerator at %s is hung: its memory does not answer, even after an "
                        "abort; check its AXI ports, and load the bitstream again",
                        port->name);
    port->write(port, TRI_FPGA_CONTROL, TRI_FPGA_ACKNOWLEDGE);
    return TRITIUM_OK;
}

static tritium_status identify(tri_fpga_driver *driver, tritium_error *error) {
    tri_fpga_port *port = driver->port;
    const uint32_t id = port->read(port, TRI_FPGA_ID);
    if (id == TRI_FPGA_ID_VALUE) {
        driver->engines = port->read(port, TRI_FPGA_ENGINES);
        driver->tokens = port->read(port, TRI_FPGA_TOKENS);
        driver->max_cols = port->read(port, TRI_FPGA_MAX_COLS);
    }
    if (driver->engines < 1 || driver->engines > TRI_FPGA_MAX_ENGINES || driver->tokens < 1 ||
        driver->tokens > TRI_FPGA_MAX_TOKENS)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "%s is not a trit_accelerator of this version: its ID register reads "
                        "0x%08lX, where 0x%08lX is expected; check the device and the bitstream",
                        port->name, (unsigned long)id, (unsigned long)TRI_FPGA_ID_VALUE);
    return TRITIUM_OK;
}

tritium_status tri_fpga_driver_open(tri_fpga_driver *driver, tri_fpga_port *port, size_t work_bytes,
                                    tritium_error *error) {
    memset(driver, 0, sizeof *driver);
    driver->port = port;
    driver->sums_offset = CODES_OFFSET + tri_round_up(work_bytes / CODES_SHARE, TRI_CACHE_LINE);
    driver->work_bytes = driver->used = work_bytes - work_bytes % TRI_CACHE_LINE;
    TRI_TRY(identify(driver, error));
    if (port->bus_address % TRI_CACHE_LINE != 0 ||
        (port->bus_address + port->size - 1) >> TRI_FPGA_ADDRESS_BITS != 0)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "the engines of %s cannot reach their memory; it must be aligned to 64 "
                        "bytes, and lie in the first 64 GiB",
                        port->name);
    if (driver->sums_offset >= driver->work_bytes || driver->work_bytes > port->size)
        return TRI_FAIL(error, TRITIUM_OUT_OF_MEMORY,
                        "the memory of %s has no room for a work area of %zu bytes", port->name,
                        work_bytes);

    port->write(port, TRI_FPGA_INTERRUPT, 1);
    TRI_TRY(make_idle(port, error));
    // A line that an earlier program left dirty could be written back over the engines' sums.
    return port->sync(port, TRI_FPGA_TO_DEVICE, 0, driver->work_bytes, error);
}

void tri_fpga_driver_close(tri_fpga_driver *driver) {
    make_idle(driver->port, NULL);
    driver->port->write(driver->port, TRI_FPGA_INTERRUPT, 0);
}

// ---- Sizes ----

static size_t group_beats(const tri_ternary *weights) {
    return weights->group / TRI_BEAT_COLS;
}

// The engines leave room for four sums where there are three.
static size_t result_stride(size_t tokens) {
    return tokens == 3 ? 4 : tokens;
}

static size_t row_sum_bytes(const tri_ternary *weights, size_t tokens) {
    const size_t groups = tri_row_groups(weights->cols, weights->group);
    return result_stride(tokens) * (groups ? groups * sizeof(int16_t) : sizeof(int32_t));
}

static size_t code_bytes(const tri_ternary *weights, size_t tokens) {
    return tokens * tri_row_beats(weights->cols) * TRI_BEAT_COLS;
}

// The rows that each engine can take at once, when no other sums are waiting.
static size_t most_rows(const tri_fpga_driver *driver, const tri_ternary *weights, size_t tokens) {
    const size_t share = (driver->work_bytes - driver->sums_offset) / driver->engines;
    return tri_min(UINT16_MAX, (share - share % TRI_CACHE_LINE) / row_sum_bytes(weights, tokens));
}

size_t tri_fpga_matrix_bytes(const tri_ternary *weights) {
    return tri_round_up(tri_beat_bytes(weights), TRI_CACHE_LINE);
}

tritium_status tri_fpga_load(tri_fpga_driver *driver, const tri_ternary *weights,
                             tri_fpga_matrix *matrix, tritium_error *error) {
    tri_fpga_port *port = driver->port;
    if (weights->cols > driver->max_cols)
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "%s has %zu columns, and the accelerator at %s takes %zu; build it with a "
                        "larger MAX_COLS",
                        weights->name, weights->cols, port->name, driver->max_cols);
    const size_t bytes = tri_fpga_matrix_bytes(weights);
    if (bytes > port->size - driver->used || most_rows(driver, weights, driver->tokens) == 0 ||
        CODES_OFFSET + code_bytes(weights, driver->tokens) > driver->sums_offset)
        return TRI_FAIL(error, TRITIUM_OUT_OF_MEMORY, "the memory of %s has no room for %s",
                        port->name, weights->name);

    *matrix = (tri_fpga_matrix){weights, driver->used};
    memcpy(port->memory + matrix->offset, weights->beats, tri_beat_bytes(weights));
    driver->used += bytes;
    return port->sync(port, TRI_FPGA_TO_DEVICE, matrix->offset, bytes, error);
}

// ---- One start ----

static void clear_lists(tri_fpga_driver *driver) {
    memset(driver->list_lengths, 0, sizeof driver->list_lengths);
    driver->block_count = 0;
    driver->codes_end = CODES_OFFSET;
    driver->sums_end = driver->sums_offset;
    driver->words = 0;
}

static tri_fpga_descriptor *list_of(const tri_fpga_driver *driver, size_t engine) {
    return (tri_fpga_descriptor *)(void *)(driver->port->memory + engine * LIST_BYTES);
}

// The tensor on which an engine stopped.
static const char *stopped_at(const tri_fpga_driver *driver, const tri_fpga_job *job,
                              size_t engine) {
    const uint32_t position = read_engine(driver->port, engine, TRI_FPGA_POSITION);
    for (size_t i = 0; i < driver->block_count; i++)
        if (word_address(driver->port, driver->blocks[i].descriptor) == position)
            return job->matrices[driver->blocks[i].matrix].weights->name;
    return "a descriptor outside its list";
}

static tritium_status check_engine(const tri_fpga_driver *driver, const tri_fpga_job *job,
                                   size_t engine, tritium_error *error) {
    const uint32_t errors = read_engine(driver->port, engine, TRI_FPGA_ERROR);
    if (errors == 0) return TRITIUM_OK;
    const char *device = driver->port->name, *tensor = stopped_at(driver, job, engine);
    if (errors & (TRI_FPGA_READ_FAILED | TRI_FPGA_WRITE_FAILED))
        return TRI_FAIL(error, TRITIUM_IO_ERROR,
                        "engine %zu of %s got a bus error when %s memory, at %s; check that its "
                        "AXI port reaches all of the DMA buffer",
                        engine, device, errors & TRI_FPGA_READ_FAILED ? "reading" : "writing",
                        tensor);
    if (errors & TRI_FPGA_INVALID_CODE)
        return TRI_FAIL(error, TRITIUM_BAD_FILE,
                        "engine %zu of %s found a weight that is both +1 and -1 in %s; the file or "
                        "its copy in the DMA buffer is damaged",
                        engine, device, tensor);
    if (errors & TRI_FPGA_BAD_DESCRIPTOR)
        return TRI_FAIL(error, TRITIUM_IO_ERROR,
                        "engine %zu of %s did not read the descriptor that was written for %s; "
                        "check the DMA buffer's address, and the width of the AXI port",
                        engine, device, tensor);
    return TRI_FAIL(error, TRITIUM_IO_ERROR, "engine %zu of %s was aborted by another program",
                    engine, device);
}

static tritium_status await_engines(const tri_fpga_driver *driver, tritium_error *error) {
    tri_fpga_port *port = driver->port;
    const bool interrupted = port->wait(port, PATIENCE + PATIENCE_PER_WORD * driver->words);
    const uint32_t status = port->read(port, TRI_FPGA_STATUS);
    if (status != TRI_FPGA_DONE) {
        TRI_TRY(make_idle(port, error));
        return TRI_FAIL(error, TRITIUM_IO_ERROR,
                        "the accelerator at %s did not finish in time (STATUS is 0x%lX); check its "
                        "clock, and that no other program drives it",
                        port->name, (unsigned long)status);
    }
    port->write(port, TRI_FPGA_CONTROL, TRI_FPGA_ACKNOWLEDGE);
    if (!interrupted)
        return TRI_FAIL(error, TRITIUM_IO_ERROR,
                        "the accelerator at %s finished, but its interrupt did not come; check how "
                        "irq is wired, and its number in the device tree",
                        port->name);
    return TRITIUM_OK;
}

static void count_cycles(tri_fpga_driver *driver, size_t engines) {
    size_t slowest = 0;
    uint32_t most = 0;
    for (size_t engine = 0; engine < engines; engine++) {
        const uint32_t cycles = read_engine(driver->port, engine, TRI_FPGA_CYCLES);
        if (cycles > most) slowest = engine, most = cycles;
    }
    driver->starts++;
    driver->cycles += most;
    driver->starved_cycles += read_engine(driver->port, slowest, TRI_FPGA_STARVED);
}

// Runs what has been laid out, and delivers its sums.
static tritium_status run_lists(tri_fpga_driver *driver, const tri_fpga_job *job,
                                tritium_error *error) {
    tri_fpga_port *port = driver->port;
    size_t engines = 0;
    for (; engines < driver->engines && driver->list_lengths[engines] > 0; engines++) {
        list_of(driver, engines)[driver->list_lengths[engines] - 1].shape |= TRI_FPGA_ENDS_LIST;
        port->write(port, TRI_FPGA_LIST + engines * TRI_FPGA_ENGINE_STRIDE,
                    word_address(port, engines * LIST_BYTES));
    }
    if (engines == 0) return TRITIUM_OK;

    TRI_TRY(port->sync(port, TRI_FPGA_TO_DEVICE, 0, driver->codes_end, error));
    port->write(port, TRI_FPGA_CONTROL, (1U << engines) - 1);
    TRI_TRY(await_engines(driver, error));
    count_cycles(driver, engines);
    for (size_t engine = 0; engine < engines; engine++)
        TRI_TRY(check_engine(driver, job, engine, error));

    TRI_TRY(port->sync(port, TRI_FPGA_TO_HOST, driver->sums_offset,
                       driver->sums_end - driver->sums_offset, error));
    job->deliver(job->context, driver->blocks, driver->block_count);
    clear_lists(driver);
    return TRITIUM_OK;
}

// ---- Laying a job out ----

// The tokens that share one reading of the weights.
typedef struct pass {
    size_t first_token, tokens;
    size_t codes; // their offset in the port's memory; 0 until the next start has them
} pass;

// The engines take the first beat's codes of each token in turn, then the second's, and so on.
static void add_codes(tri_fpga_driver *driver, const tri_fpga_job *job, pass *p) {
    p->codes = driver->codes_end;
    for (size_t col = 0; col < job->matrices->weights->cols; col += TRI_BEAT_COLS) {
        for (size_t token = p->first_token; token < p->first_token + p->tokens; token++) {
            memcpy(driver->port->memory + driver->codes_end, job->codes + token * job->stride + col,
                   TRI_BEAT_COLS);
            driver->codes_end += TRI_BEAT_COLS;
        }
    }
}

static size_t block_sum_bytes(const tri_ternary *weights, size_t rows, size_t tokens) {
    return tri_round_up(rows * row_sum_bytes(weights, tokens), TRI_CACHE_LINE);
}

static void add_block(tri_fpga_driver *driver, const tri_fpga_job *job, const pass *p,
                      size_t engine, tri_fpga_block block) {
    const tri_fpga_port *port = driver->port;
    const tri_fpga_matrix *matrix = &job->matrices[block.matrix];
    const size_t row_beats = tri_row_beats(matrix->weights->cols);
    const size_t place = driver->list_lengths[engine]++;
    list_of(driver, engine)[place] = (tri_fpga_descriptor){
        .weights =
            word_address(port, matrix->offset + block.first_row * row_beats * TRI_BEAT_BYTES),
        .codes = word_address(port, p->codes),
        .sums = word_address(port, driver->sums_end),
        .rows = (uint16_t)block.rows,
        .shape = (uint16_t)(row_beats | (p->tokens - 1) << TRI_FPGA_MORE_TOKENS_SHIFT |
                            group_beats(matrix->weights) << TRI_FPGA_GROUP_BEATS_SHIFT),
    };
    block.first_token = p->first_token;
    block.tokens = p->tokens;
    block.sums = port->memory + driver->sums_end;
    block.stride = result_stride(p->tokens);
    block.descriptor = engine * LIST_BYTES + place * sizeof(tri_fpga_descriptor);
    driver->blocks[driver->block_count++] = block;

    const size_t sum_bytes = block_sum_bytes(matrix->weights, block.rows, p->tokens);
    const size_t other_bytes = sum_bytes + code_bytes(matrix->weights, p->tokens);
    driver->sums_end += sum_bytes;
    if (engine == 0) driver->words += block.rows * row_beats + other_bytes / TRI_FPGA_WORD_BYTES;
}

// Whether the next start has room for this many more rows on each engine.
static bool has_room(const tri_fpga_driver *driver, const tri_ternary *weights, size_t rows,
                     const pass *p) {
    const size_t codes = p->codes ? 0 : code_bytes(weights, p->tokens);
    const size_t sums = driver->engines * block_sum_bytes(weights, rows, p->tokens);
    return driver->list_lengths[0] < TRI_FPGA_LIST_LENGTH &&
           driver->codes_end + codes <= driver->sums_offset &&
           driver->sums_end + sums <= driver->work_bytes;
}

// Shares a matrix's rows among the engines, and starts them whenever the work area is full.
static tritium_status add_matrix(tri_fpga_driver *driver, const tri_fpga_job *job, size_t index,
                                 pass *p, tritium_error *error) {
    const tri_ternary *weights = job->matrices[index].weights;
    const size_t engines = driver->engines;
    for (size_t row = 0; row < weights->rows;) {
        const size_t share = tri_min(tri_ceil_div(weights->rows - row, engines),
                                     most_rows(driver, weights, p->tokens));
        if (!has_room(driver, weights, share, p)) {
            TRI_TRY(run_lists(driver, job, error));
            p->codes = 0;
        }
        if (!p->codes) add_codes(driver, job, p);
        for (size_t engine = 0; engine < engines && row < weights->rows; engine++) {
            const size_t rows = tri_min(share, weights->rows - row);
            add_block(driver, job, p, engine,
                      (tri_fpga_block){.matrix = index, .first_row = row, .rows = rows});
            row += rows;
        }
    }
    return TRITIUM_OK;
}

tritium_status tri_fpga_multiply(tri_fpga_driver *driver, const tri_fpga_job *job,
                                 tritium_error *error) {
    TRI_TRY(make_idle(driver->port, error));
    clear_lists(driver);
    for (size_t token = 0; token < job->tokens; token += driver->tokens) {
        pass p = {.first_token = token, .tokens = tri_min(driver->tokens, job->tokens - token)};
        for (size_t i = 0; i < job->count; i++) TRI_TRY(add_matrix(driver, job, i, &p, error));
    }
    return run_lists(driver, job, error);
}
