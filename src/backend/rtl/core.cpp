// Drives the core's ports as a host with ideal memory would: always valid, always ready.
#include "backend/rtl/core.h"

#include <cstring>
#include <new>

#include "Vtrit_core.h"
#include "backend/rtl/context.h"

namespace {

constexpr size_t beat_bytes = 16;
constexpr size_t beat_cols = 64;
constexpr uint64_t most_idle_cycles = 64; // in one job; far more than the pipeline is long

} // namespace

struct tri_rtl_core {
    SingleThreadContext context;
    Vtrit_core ports{&context};
    uint64_t cycles = 0;
    bool needs_reset = true;

    // No output depends on an input within a cycle, so handshakes can be read before the edge.
    void tick() {
        ports.clk_i = 0;
        ports.eval();
        ports.clk_i = 1;
        ports.eval();
        cycles++;
    }

    void reset() {
        ports.job_valid_i = ports.activation_valid_i = ports.weight_valid_i = 0;
        ports.error_clear_i = 0;
        ports.tokens_i = 1;
        ports.result_ready_i = 1;
        ports.rst_i = 1;
        tick();
        ports.rst_i = 0;
    }

    tri_rtl_outcome stream(const tri_rtl_job &job) {
        const uint64_t deadline = cycles + (job.rows + 1) * job.row_beats + most_idle_cycles;
        const auto *row = static_cast<const uint8_t *>(job.weights);
        size_t loaded = 0, rows_sent = 0, beat = 0, rows_done = 0, group = 0;
        const size_t groups = job.group_beats ? job.row_beats / job.group_beats : 1;

        ports.group_beats_i = job.group_beats;
        ports.job_valid_i = 1;
        ports.job_row_beats_i = job.row_beats;
        ports.job_rows_i = job.rows;
        while (rows_done < job.rows) {
            if (cycles == deadline) return TRI_RTL_BROKEN;
            const bool job_taken = ports.job_ready_o;

            ports.activation_valid_i = loaded < job.row_beats;
            if (ports.activation_valid_i) {
                std::memcpy(&ports.activation_i[0], job.activations + loaded * beat_cols,
                            beat_cols);
                loaded += ports.activation_ready_o;
            }

            ports.weight_valid_i = rows_sent < job.rows;
            if (ports.weight_valid_i) {
                std::memcpy(&ports.weight_i[0],
                            row + rows_sent * job.row_stride + beat * beat_bytes, beat_bytes);
                beat += ports.weight_ready_o;
                if (beat == job.row_beats) beat = 0, rows_sent++;
            }

            if (ports.result_valid_o) {
                const auto sum = static_cast<int32_t>(ports.result_o);
                if (job.group_beats)
                    job.group_sums[rows_done * job.row_groups + group] = static_cast<int16_t>(sum);
                else
                    job.sums[rows_done] += sum;
                if (++group == groups) group = 0, rows_done++;
                if (ports.result_last_o != (rows_done == job.rows)) return TRI_RTL_BROKEN;
            }

            tick();
            if (job_taken) ports.job_valid_i = 0;
        }
        return ports.error_o ? TRI_RTL_INVALID_CODE : TRI_RTL_DONE;
    }
};

tri_rtl_core *tri_rtl_core_create() {
    try {
        return new tri_rtl_core;
    } catch (...) {
        return nullptr;
    }
}

void tri_rtl_core_destroy(tri_rtl_core *core) {
    delete core;
}

tri_rtl_outcome tri_rtl_core_run(tri_rtl_core *core, const tri_rtl_job *job, uint64_t *cycles) {
    tri_rtl_outcome outcome = TRI_RTL_BROKEN;
    try {
        if (core->needs_reset) core->reset();
        core->cycles = 0;
        outcome = core->stream(*job);
        *cycles += core->cycles;
    } catch (const std::bad_alloc &) {
        outcome = TRI_RTL_NO_MEMORY;
    } catch (...) {
        outcome = TRI_RTL_BROKEN;
    }
    core->needs_reset = outcome != TRI_RTL_DONE;
    return outcome;
}
