// What every Verilated model here needs. For C++ only.
#pragma once

#include "verilated.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The file's bytes are copied into the simulator's words. Build with -DTRITIUM_RTL=OFF."
#endif

// Left alone, a context starts a thread for each CPU.
struct SingleThreadContext : VerilatedContext {
    SingleThreadContext() {
        threads(1);
    }
};
