"""The cocotb bench of trit_matvec_axi. It uses the ports and registers as docs/hardware.md says."""

import random
import struct

import cocotb
import vectors
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiResp, AxiStreamBus, AxiStreamSink, AxiStreamSource
from common import AxiBench, bench_test, padded, random_pauses

ID, MAX_COLS, BEATS, COLS, ROWS, CONTROL, STATUS, ERROR, CYCLES = range(0, 0x24, 4)
BUSY, DONE, FAILED = 1, 2, 4
INVALID_CODE, BAD_SHAPE, OVERRUN = 1, 2, 4

GOLDEN = vectors.load()
INVALID = GOLDEN.pop("invalid_code")


class Bench(AxiBench):
    CHANNELS = (*AxiBench.CHANNELS, ("m_axis_result_t", "data last"))

    def __init__(self, dut):
        super().__init__(dut)
        self.beats = int(dut.BEATS.value)
        self.activations = self.attach(AxiStreamSource, AxiStreamBus, "s_axis_activation")
        self.weights = self.attach(AxiStreamSource, AxiStreamBus, "s_axis_weight")
        self.results = self.attach(AxiStreamSink, AxiStreamBus, "m_axis_result")

    def forget_transfers(self):
        for stream in (self.activations, self.weights, self.results):
            stream.clear()

    def stall(self, inputs, results):
        self.stall_bus(self.registers, inputs)
        for stream in (self.activations, self.weights):
            stream.set_pause_generator(random_pauses(inputs))
        self.results.set_pause_generator(random_pauses(results))

    def queue(self, vector):
        self.activations.send_nowait(padded(vector.activations, 64))
        self.weights.send_nowait(padded(vector.weights, 16 * self.beats))

    async def start(self, cols, rows):
        await self.write(COLS, cols)
        await self.write(ROWS, rows)
        await self.write(CONTROL, 1)

    async def expect(self, vector):
        frame = await self.results.recv()
        sums = [total for (total,) in struct.iter_unpack("<i", frame.tdata)]
        assert sums == vector.sums, vector.name

    async def run(self, vector):
        self.queue(vector)
        await self.start(vector.cols, vector.rows)
        await self.expect(vector)


@bench_test
async def golden_vectors_without_a_bubble(dut):
    bench = await Bench.power_up(dut)
    assert GOLDEN["extreme_positive"].sums == [884736]
    for vector in GOLDEN.values():
        await bench.run(vector)
        assert await bench.read(STATUS) == DONE

        latency = 11 + bench.beats.bit_length() - 1
        cycles = vector.row_beats + weight_cycles(vector, bench.beats) + latency
        assert await bench.read(CYCLES) == cycles, vector.name


def weight_cycles(vector, beats):
    """One for each word; and if rows are shorter than a word, one for each that starts inside."""
    words = -(-vector.rows * vector.row_beats // beats)
    if vector.row_beats >= beats:
        return words
    return words + sum(row * vector.row_beats % beats != 0 for row in range(vector.rows))


@bench_test
async def random_stalls(dut):
    """All the data waits on the streams from the start, so a word too many taken would show."""
    bench = await Bench.power_up(dut)
    narrow = [GOLDEN[name] for name in ("exact_64", "padded_65", "padded_130", "padded_513")]
    for inputs, results in ((0, 0.8), (0.3, 0.3)):
        bench.stall(inputs, results)
        random.shuffle(narrow)
        for vector in narrow:
            bench.queue(vector)
        for vector in narrow:
            await bench.start(vector.cols, vector.rows)
            await bench.expect(vector)
        assert await bench.read(STATUS) == DONE
        assert bench.results.empty()


@bench_test
async def reset_in_mid_stream(dut):
    """While loading, with the pipeline filling, inside a row, and with a stalled result."""
    bench = await Bench.power_up(dut)
    interrupted = GOLDEN["trained_down"]
    for cycles in (3, 14, 27, 60):
        bench.results.pause = True
        bench.queue(interrupted)
        await bench.start(interrupted.cols, interrupted.rows)
        await ClockCycles(dut.aclk, cycles)
        assert await bench.read(STATUS) == BUSY
        await bench.reset()
        bench.results.pause = False
        assert await bench.read(STATUS) == 0
        await bench.run(GOLDEN["padded_130"])
        assert await bench.read(STATUS) == DONE


@bench_test
async def invalid_code_is_sticky(dut):
    bench = await Bench.power_up(dut)
    for vector in (INVALID, GOLDEN["padded_65"]):
        await bench.run(vector)
        assert await bench.read(ERROR) == INVALID_CODE
        assert await bench.read(STATUS) == DONE | FAILED
    await bench.write(ERROR, BAD_SHAPE | OVERRUN)
    assert await bench.read(ERROR) == INVALID_CODE
    await bench.write(ERROR, INVALID_CODE)
    assert await bench.read(STATUS) == DONE

    await bench.run(INVALID)
    await bench.reset()
    assert await bench.read(ERROR) == 0


@bench_test
async def bad_starts_are_refused(dut):
    bench = await Bench.power_up(dut)
    too_wide = await bench.read(MAX_COLS) + 1
    for cols, rows in ((0, 1), (too_wide, 1), (1 << 31 | 64, 1), (64, 0), (64, 1 << 20 | 1)):
        await bench.start(cols, rows)
        assert await bench.read(ERROR) == BAD_SHAPE
        await bench.write(ERROR, BAD_SHAPE)
        assert await bench.read(STATUS) == 0

    vector = GOLDEN["padded_300"]
    await bench.start(vector.cols, vector.rows)
    await bench.start(64, 1)
    assert await bench.read(ERROR) == OVERRUN
    bench.queue(vector)
    await bench.expect(vector)


@bench_test
async def every_bit_of_the_rows_counts(dut):
    """A job of 2^k + 1 rows that had lost that bit would end with its first row."""
    bench = await Bench.power_up(dut)
    for bit in range(1, 20):
        bench.activations.send_nowait(bytes(64 * bench.beats))
        bench.weights.send_nowait(bytes(2 * 16 * bench.beats))
        await bench.start(64 * bench.beats, 1 << bit | 1)
        await ClockCycles(dut.aclk, 18 + bench.beats)
        assert bench.weights.idle(), bit
        assert await bench.read(STATUS) == BUSY, bit
        await bench.reset()


@bench_test
async def accesses_wait_behind_an_answer_that_is_not_taken(dut):
    bench = await Bench.power_up(dut)
    registers = bench.registers
    answers = (registers.write_if.b_channel, registers.read_if.r_channel)
    for channel in answers:
        channel.pause = True
    writes = [cocotb.start_soon(registers.write(each, b"\7")) for each in (COLS, STATUS, ROWS)]
    reads = [cocotb.start_soon(bench.read(each)) for each in (ID, BEATS, ID)]
    await ClockCycles(dut.aclk, 20)
    for channel in answers:
        channel.pause = False

    assert [await each for each in reads] == [0x54524901, bench.beats, 0x54524901]
    assert [(await each).resp for each in writes] == [AxiResp.OKAY, AxiResp.SLVERR, AxiResp.OKAY]
    assert (await bench.read(COLS), await bench.read(ROWS)) == (7, 7)


@bench_test
async def register_map(dut):
    bench = await Bench.power_up(dut)
    assert await bench.read(ID) == 0x54524901
    assert await bench.read(MAX_COLS) == int(dut.MAX_COLS.value)
    assert await bench.read(BEATS) == bench.beats

    for address in (COLS, ROWS):
        await bench.write(address, 0x11223344)
        await bench.registers.write_byte(address + 2, 0xAA)
        assert await bench.read(address) == 0x11AA3344

    assert (await bench.registers.write(COLS, bytes(4))).resp == AxiResp.OKAY
    assert (await bench.registers.read(CYCLES, 4)).resp == AxiResp.OKAY
    assert (await bench.registers.write(STATUS, bytes(4))).resp == AxiResp.SLVERR
    assert (await bench.registers.read(CYCLES + 4, 4)).resp == AxiResp.SLVERR
