// The registers and descriptors of hw/rtl/trit_accelerator.sv. docs/hardware.md describes them.
#pragma once

#include <stdint.h>

enum { TRI_FPGA_MAX_ENGINES = 4, TRI_FPGA_MAX_TOKENS = 4 };

// Offsets in bytes.
enum {
    TRI_FPGA_ID = 0x00,
    TRI_FPGA_MAX_COLS = 0x04,
    TRI_FPGA_ENGINES = 0x08,
    TRI_FPGA_TOKENS = 0x0C,
    TRI_FPGA_CONTROL = 0x10,
    TRI_FPGA_STATUS = 0x14,
    TRI_FPGA_INTERRUPT = 0x18,

    // The first engine's. Each next one's are a stride further on.
    TRI_FPGA_LIST = 0x80,
    TRI_FPGA_POSITION = 0x84,
    TRI_FPGA_ERROR = 0x88,
    TRI_FPGA_CYCLES = 0x8C,
    TRI_FPGA_STARVED = 0x90,
    TRI_FPGA_ENGINE_STRIDE = 0x20,

    TRI_FPGA_REGISTER_BYTES = 0x100,
};

enum { TRI_FPGA_ID_VALUE = 0x54524501 };

// CONTROL, whose lowest four bits start the engines.
enum { TRI_FPGA_ABORT = 1 << 4, TRI_FPGA_ACKNOWLEDGE = 1 << 5 };

// STATUS.
enum { TRI_FPGA_BUSY = 1 << 0, TRI_FPGA_DONE = 1 << 1, TRI_FPGA_REFUSED = 1 << 2 };

// ERROR.
enum {
    TRI_FPGA_INVALID_CODE = 1 << 0,
    TRI_FPGA_BAD_DESCRIPTOR = 1 << 1,
    TRI_FPGA_READ_FAILED = 1 << 2,
    TRI_FPGA_WRITE_FAILED = 1 << 3,
    TRI_FPGA_ABORTED = 1 << 4,
};

// An address in a register or a descriptor counts words, so its 32 bits reach 64 GiB.
enum { TRI_FPGA_WORD_BYTES = 16, TRI_FPGA_ADDRESS_BITS = 36 };

typedef struct tri_fpga_descriptor {
    uint32_t weights, codes, sums;
    uint16_t rows;
    uint16_t shape; // the beats of a row, and above them the fields below
} tri_fpga_descriptor;

enum {
    TRI_FPGA_MORE_TOKENS_SHIFT = 11, // one less than the tokens
    TRI_FPGA_GROUP_BEATS_SHIFT = 13,
    TRI_FPGA_ENDS_LIST = 1 << 15,
};
