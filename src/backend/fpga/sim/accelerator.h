// The Verilated hw/rtl/trit_accelerator.sv, with four engines of four tokens, as its pins.
#pragma once

#include <stdbool.h>

#include "backend/fpga/registers.h"

#ifdef __cplusplus
extern "C" {
#endif

// What an engine drives on its AXI port, and what the memory does. The engine is always ready for
// read data and for write responses.
typedef struct tri_axi_master {
    bool arvalid, awvalid, wvalid, wlast;
    uint8_t arlen, awlen;
    uint64_t araddr, awaddr;
    uint8_t wdata[TRI_FPGA_WORD_BYTES];
} tri_axi_master;

typedef struct tri_axi_slave {
    bool arready, awready, wready, rvalid, rlast, bvalid;
    uint8_t rresp, bresp;
    uint8_t rdata[TRI_FPGA_WORD_BYTES];
} tri_axi_slave;

// The host writes whole registers, and is always ready for an answer.
typedef struct tri_accelerator_inputs {
    bool reset, write_valid, read_valid;
    uint8_t address;
    uint32_t write_data;
    tri_axi_slave memory[TRI_FPGA_MAX_ENGINES];
} tri_accelerator_inputs;

typedef struct tri_accelerator_outputs {
    bool interrupt, write_answered, read_answered;
    uint32_t read_data;
    tri_axi_master engines[TRI_FPGA_MAX_ENGINES];
} tri_accelerator_outputs;

typedef struct tri_accelerator tri_accelerator;

// NULL when memory runs out.
tri_accelerator *tri_accelerator_create(void);
void tri_accelerator_destroy(tri_accelerator *accelerator);

// One rising edge of the clock. If the simulator gives up, the outputs stay as they were, which is
// a hung device.
void tri_accelerator_tick(tri_accelerator *accelerator, const tri_accelerator_inputs *inputs,
                          tri_accelerator_outputs *outputs);

#ifdef __cplusplus
}
#endif
