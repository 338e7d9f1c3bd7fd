#include "backend/fpga/sim/accelerator.h"

#include <cstring>

#include "Vtrit_accelerator.h"
#include "backend/rtl/context.h"

namespace {

constexpr unsigned engines = TRI_FPGA_MAX_ENGINES;
constexpr unsigned word_parts = TRI_FPGA_WORD_BYTES / sizeof(uint32_t);

// One engine's part of a signal that holds those of all four.
uint64_t address_of(const VlWide<5> &addresses, unsigned engine) {
    const unsigned bit = engine * TRI_FPGA_ADDRESS_BITS;
    const uint64_t pair = uint64_t{addresses[bit / 32 + 1]} << 32 | addresses[bit / 32];
    return pair >> bit % 32 & ((uint64_t{1} << TRI_FPGA_ADDRESS_BITS) - 1);
}

template <typename Field>
uint8_t gather(const tri_axi_slave *memory, Field tri_axi_slave::*field, unsigned bits = 1) {
    unsigned all = 0;
    for (unsigned i = 0; i < engines; i++) all |= unsigned{memory[i].*field} << i * bits;
    return static_cast<uint8_t>(all);
}

void drive(Vtrit_accelerator &pins, const tri_accelerator_inputs &inputs) {
    pins.aresetn = !inputs.reset;
    pins.s_axil_awvalid = pins.s_axil_wvalid = inputs.write_valid;
    pins.s_axil_arvalid = inputs.read_valid;
    pins.s_axil_awaddr = pins.s_axil_araddr = inputs.address;
    pins.s_axil_wdata = inputs.write_data;
    pins.s_axil_wstrb = 0xF;
    pins.s_axil_bready = pins.s_axil_rready = 1;

    pins.m_axi_arready = gather(inputs.memory, &tri_axi_slave::arready);
    pins.m_axi_awready = gather(inputs.memory, &tri_axi_slave::awready);
    pins.m_axi_wready = gather(inputs.memory, &tri_axi_slave::wready);
    pins.m_axi_rvalid = gather(inputs.memory, &tri_axi_slave::rvalid);
    pins.m_axi_rlast = gather(inputs.memory, &tri_axi_slave::rlast);
    pins.m_axi_rresp = gather(inputs.memory, &tri_axi_slave::rresp, 2);
    pins.m_axi_bvalid = gather(inputs.memory, &tri_axi_slave::bvalid);
    pins.m_axi_bresp = gather(inputs.memory, &tri_axi_slave::bresp, 2);
    for (unsigned i = 0; i < engines; i++)
        std::memcpy(&pins.m_axi_rdata[i * word_parts], inputs.memory[i].rdata, TRI_FPGA_WORD_BYTES);
}

void sample(const Vtrit_accelerator &pins, tri_accelerator_outputs &outputs) {
    outputs.interrupt = pins.irq;
    outputs.write_answered = pins.s_axil_bvalid;
    outputs.read_answered = pins.s_axil_rvalid;
    outputs.read_data = pins.s_axil_rdata;
    for (unsigned i = 0; i < engines; i++) {
        tri_axi_master &engine = outputs.engines[i];
        engine.arvalid = pins.m_axi_arvalid >> i & 1;
        engine.awvalid = pins.m_axi_awvalid >> i & 1;
        engine.wvalid = pins.m_axi_wvalid >> i & 1;
        engine.wlast = pins.m_axi_wlast >> i & 1;
        engine.arlen = static_cast<uint8_t>(pins.m_axi_arlen >> 8 * i);
        engine.awlen = static_cast<uint8_t>(pins.m_axi_awlen >> 8 * i);
        engine.araddr = address_of(pins.m_axi_araddr, i);
        engine.awaddr = address_of(pins.m_axi_awaddr, i);
        std::memcpy(engine.wdata, &pins.m_axi_wdata[i * word_parts], TRI_FPGA_WORD_BYTES);
    }
}

} // namespace

struct tri_accelerator {
    SingleThreadContext context;
    Vtrit_accelerator pins{&context};
};

tri_accelerator *tri_accelerator_create() {
    try {
        return new tri_accelerator;
    } catch (...) {
        return nullptr;
    }
}

void tri_accelerator_destroy(tri_accelerator *accelerator) {
    if (!accelerator) return;
    // A model's scopes leave this thread's current context, which may be another model's.
    Verilated::threadContextp(&accelerator->context);
    delete accelerator;
}

void tri_accelerator_tick(tri_accelerator *accelerator, const tri_accelerator_inputs *inputs,
                          tri_accelerator_outputs *outputs) {
    Vtrit_accelerator &pins = accelerator->pins;
    try {
        drive(pins, *inputs);
        pins.aclk = 0;
        pins.eval();
        pins.aclk = 1;
        pins.eval();
        sample(pins, *outputs);
    } catch (...) {
        return;
    }
}
