// The ternary products on the accelerator. The beats are copied to its memory once, as they lie in
// the file; after that only codes go there and sums come back.
#include "backend/multiplier.h"

#include <stdlib.h>
#include <string.h>

#include "backend/fpga/driver.h"
#include "base/error.h"
#include "base/memory.h"

// Enough for one start to take the whole head of a Bonsai model, with its groups of 128.
enum { MEBIBYTE = 1 << 20, WORK_BYTES = 12 * MEBIBYTE };

typedef struct fpga_multiplier {
    tri_multiplier base;
    tri_pool *pool;
    tri_fpga_port *port;
    tri_fpga_driver driver;
    bool driver_is_open;
    size_t matrix_count;
    tri_fpga_matrix matrices[];
} fpga_multiplier;

typedef struct delivery {
    tri_pool *pool;
    const tri_codes *input;
    const tri_product *products;
    const tri_fpga_block *blocks;
} delivery;

static void deliver_block(void *context, size_t item, size_t worker) {
    (void)worker;
    const delivery *to = context;
    const tri_fpga_block *block = &to->blocks[item];
    const tri_product *product = &to->products[block->matrix];
    const tri_interval rows = {block->first_row, block->first_row + block->rows};
    for (size_t i = 0; i < block->tokens; i++) {
        const size_t token = block->first_token + i;
        if (product->weights->group) {
            tri_join_group_sums(product, to->input, token, rows, (const int16_t *)block->sums + i,
                                block->stride);
            continue;
        }
        const int32_t *sum = (const int32_t *)block->sums + i;
        for (size_t row = rows.first; row < rows.end; row++, sum += block->stride)
            product->sums[token * product->weights->rows + row] = *sum;
    }
}

static void deliver(void *context, const tri_fpga_block *blocks, size_t count) {
    delivery *to = context;
    to->blocks = blocks;
    tri_pool_run(to->pool, count, deliver_block, to);
}

static const tri_fpga_matrix *find_loaded(const fpga_multiplier *fpga, const tri_ternary *weights) {
    for (size_t i = 0; i < fpga->matrix_count; i++)
        if (fpga->matrices[i].weights == weights) return &fpga->matrices[i];
    return NULL;
}

static tritium_status multiply(tri_multiplier *multiplier, const tri_codes *input,
                               const tri_product *products, size_t count, tritium_error *error) {
    fpga_multiplier *fpga = (fpga_multiplier *)multiplier;
    tri_fpga_matrix matrices[TRI_MAX_PRODUCTS];
    for (size_t i = 0; i < count; i++) {
        const tri_fpga_matrix *loaded = find_loaded(fpga, products[i].weights);
        if (!loaded)
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                            "tensor %s was not copied to the accelerator",
                            products[i].weights->name);
        matrices[i] = *loaded;
    }
    delivery to = {.pool = fpga->pool, .input = input, .products = products};
    const tri_fpga_job job = {.matrices = matrices,
                              .count = count,
                              .codes = input->values,
                              .tokens = input->tokens,
                              .stride = input->stride,
                              .deliver = deliver,
                              .context = &to};
    const tritium_status status = tri_fpga_multiply(&fpga->driver, &job, error);
    multiplier->cycles = fpga->driver.cycles;
    multiplier->starved_cycles = fpga->driver.starved_cycles;
    multiplier->starts = fpga->driver.starts;
    return status;
}

static void destroy(tri_multiplier *multiplier) {
    fpga_multiplier *fpga = (fpga_multiplier *)multiplier;
    if (fpga->driver_is_open) tri_fpga_driver_close(&fpga->driver);
    if (fpga->port) fpga->port->close(fpga->port);
    free(fpga);
}

static tritium_status open_simulation(size_t size, tri_fpga_port **port, tritium_error *error) {
#ifdef TRITIUM_HAS_RTL
    return tri_fpga_sim_open(size, port, error);
#else
    (void)size, (void)port;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                    "the simulated accelerator is not in this build; install Verilator and run "
                    "make again");
#endif
}

static tritium_status open_board(const char *device, tri_fpga_port **port, tritium_error *error) {
#ifdef TRITIUM_HAS_UIO
    const char *memory = getenv("TRITIUM_FPGA_MEMORY");
    return tri_fpga_linux_open("/sys", device, memory && *memory ? memory : "/dev/tritium-dma",
                               port, error);
#else
    (void)port;
    return TRI_FAIL(error, TRITIUM_UNSUPPORTED, "only Linux can drive the accelerator at %s",
                    device);
#endif
}

static tritium_status start(fpga_multiplier *fpga, const tri_multiplier_setup *setup,
                            tritium_error *error) {
    size_t needed = WORK_BYTES;
    for (size_t i = 0; i < setup->matrix_count; i++)
        needed += tri_fpga_matrix_bytes(setup->matrices[i]);

    const char *device = getenv("TRITIUM_FPGA");
    if (!device || !*device)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "backend \"fpga\" needs a device; set TRITIUM_FPGA to the accelerator's "
                        "UIO device, such as /dev/uio4, or to sim for a simulation");
    TRI_TRY(strcmp(device, "sim") == 0 ? open_simulation(needed, &fpga->port, error)
                                       : open_board(device, &fpga->port, error));
    if (needed > fpga->port->size)
        return TRI_FAIL(error, TRITIUM_OUT_OF_MEMORY,
                        "this model needs a DMA buffer of %zu MiB, and that of %s has %zu; enlarge "
                        "it in the device tree",
                        tri_ceil_div(needed, MEBIBYTE), device, fpga->port->size / MEBIBYTE);

    TRI_TRY(tri_fpga_driver_open(&fpga->driver, fpga->port, WORK_BYTES, error));
    fpga->driver_is_open = true;
    for (size_t i = 0; i < setup->matrix_count; i++)
        TRI_TRY(tri_fpga_load(&fpga->driver, setup->matrices[i], &fpga->matrices[i], error));
    fpga->matrix_count = setup->matrix_count;
    return TRITIUM_OK;
}

tritium_status tri_fpga_multiplier_create(const tri_multiplier_setup *setup,
                                          tri_multiplier **multiplier, tritium_error *error) {
    fpga_multiplier *fpga =
        tri_alloc(1, sizeof *fpga + setup->matrix_count * sizeof *fpga->matrices);
    if (!fpga) return TRI_NO_MEMORY(error, "the fpga backend");
    fpga->base = (tri_multiplier){.multiply = multiply, .destroy = destroy, .name = "fpga"};
    fpga->pool = setup->pool;
    const tritium_status status = start(fpga, setup, error);
    if (status == TRITIUM_OK)
        *multiplier = &fpga->base;
    else
        destroy(&fpga->base);
    return status;
}
