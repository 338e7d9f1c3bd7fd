"""The cocotb bench of trit_accelerator with one engine, against cocotbext-axi's memory.

It uses the registers and descriptors as docs/hardware.md says, and shares no code with the driver.
"""

import random
import struct

import vectors
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiBus, AxiRam, AxiResp
from common import AxiBench, bench_test, padded

ID, MAX_COLS, ENGINES, TOKENS, CONTROL, STATUS, INTERRUPT = range(0, 0x1C, 4)
LIST, POSITION, ERROR, CYCLES, STARVED = range(0x80, 0x94, 4)
START, ABORT, ACKNOWLEDGE = 1, 0x10, 0x20
BUSY, DONE, REFUSED = 1, 2, 4
INVALID_CODE, BAD_DESCRIPTOR, READ_FAILED, WRITE_FAILED, ABORTED = 1, 2, 4, 8, 16

WORD = 16
FENCE = b"\xa5" * WORD
GOLDEN = vectors.load()


def shape(rows, row_beats, tokens=1, group_beats=0):
    return rows | row_beats << 16 | (tokens - 1) << 27 | group_beats << 29


class Bench(AxiBench):
    CHANNELS = (
        *AxiBench.CHANNELS,
        ("m_axi_ar", "addr len"),
        ("m_axi_aw", "addr len"),
        ("m_axi_w", "data last"),
    )

    def __init__(self, dut):
        super().__init__(dut)
        self.tokens = int(dut.TOKENS.value)
        self.memory = self.attach(AxiRam, AxiBus, "m_axi", size=1 << 36)
        self.page = 0xF_0000_0000
        self.descriptors, self.expected = [], []

    def place(self, data):
        """Just before the end of a page, so that all but the shortest runs lie across it."""
        self.page += 0x10000
        address = self.page - WORD * random.randint(1, 3)
        self.memory.write(address, data)
        return address // WORD

    def add(self, vector, tokens=1, group_beats=0):
        first = padded(vector.activations, 64)
        inputs = [first, *(random.randbytes(len(first)) for _ in range(tokens - 1))]
        codes = b"".join(x[col : col + 64] for col in range(0, len(first), 64) for x in inputs)

        sums = [vector.group_sums(x, group_beats or vector.row_beats) for x in inputs]
        assert sum(sums[0]) == sum(vector.sums)  # vector.sums are the oracle's
        if tokens == 3:
            sums.append([0] * len(sums[0]))
        values = [total for result in zip(*sums, strict=True) for total in result]
        expected = struct.pack(f"<{len(values)}{'h' if group_beats else 'i'}", *values)

        room = self.place(padded(bytes(len(expected)), WORD) + FENCE)
        fields = shape(vector.rows, vector.row_beats, tokens, group_beats)
        self.descriptors.append([self.place(vector.weights), self.place(codes), room, fields])
        self.expected.append((vector.name, room * WORD, expected))

    async def start(self):
        self.descriptors[-1][-1] |= 1 << 31
        self.list = self.place(b"".join(struct.pack("<4I", *each) for each in self.descriptors))
        self.descriptors = []
        await self.write(INTERRUPT, 1)
        await self.write(LIST, self.list)
        await self.write(CONTROL, START)

    async def finish(self, errors=0):
        await RisingEdge(self.dut.irq)
        for name, address, expected in self.expected if errors == 0 else ():
            found = self.memory.read(address, len(padded(expected, WORD)) + WORD)
            assert (found[: len(expected)], found[-WORD:]) == (expected, FENCE), name
        self.expected = []
        assert await self.read(ERROR) == errors

    async def recover(self):
        self.add(GOLDEN["padded_65"])
        await self.start()
        await self.finish()


@bench_test
async def a_list_of_golden_vectors(dut):
    bench = await Bench.power_up(dut)
    for name in ("one_weight", "exact_64", "padded_513", "extreme_positive"):
        bench.add(GOLDEN[name])
    await bench.start()
    await bench.finish()
    assert await bench.read(POSITION) == bench.list + 3

    # Each word takes a cycle, and the rest is waiting: for the first words, and for the last sums.
    words = 4 + (4 + 1) + (4 + 19) + 9 * (4 + 9) + 108 * (4 + 1)
    assert 0 < await bench.read(CYCLES) - await bench.read(STARVED) - words < 4 * 30


@bench_test
async def groups_and_tokens_with_stalls(dut):
    bench = await Bench.power_up(dut)
    bench.stall_bus(bench.memory, 0.3)
    for tokens in range(bench.tokens, 0, -1):
        for group_beats in (0, 1, 2):
            bench.add(GOLDEN["padded_130" if group_beats < 2 else "exact_128"], tokens, group_beats)
    bench.add(GOLDEN["exact_512"], 1, 2)
    await bench.start()
    await bench.finish()


@bench_test
async def an_abort_drains_the_bus(dut):
    """While the engine reads, and while its writes wait."""
    bench = await Bench.power_up(dut)
    read, write = bench.memory.read_if, bench.memory.write_if
    for held in (read.r_channel, write.w_channel):
        held.pause = True
        bench.add(GOLDEN["exact_64"])
        bench.add(GOLDEN["trained_down"])
        await bench.start()
        await ClockCycles(dut.aclk, 90)
        await bench.write(CONTROL, ABORT)
        await ClockCycles(dut.aclk, 30)
        assert await bench.read(STATUS) == BUSY
        held.pause = False
        await bench.finish(ABORTED)
        await bench.recover()


@bench_test
async def errors_stop_the_list(dut):
    bench = await Bench.power_up(dut)
    too_wide = await bench.read(MAX_COLS) // 64 + 1
    bad_shapes = [shape(0, 1), shape(1, 0), shape(1, too_wide), shape(1, 1, group_beats=3)]
    for fields in bad_shapes + [shape(1, 1, tokens=4)] * (bench.tokens < 4):
        bench.descriptors.append([0, 0, 0, fields])
        await bench.start()
        await bench.finish(BAD_DESCRIPTOR)

    for name in ("one_weight", "invalid_code", "one_weight"):
        bench.add(GOLDEN[name])
    await bench.start()
    await bench.finish(INVALID_CODE)
    assert await bench.read(POSITION) == bench.list + 1

    async def refuse(*_):
        raise OSError

    for side, method, error in (
        (bench.memory.read_if, "_read", READ_FAILED),
        (bench.memory.write_if, "_write", WRITE_FAILED),
    ):
        setattr(side, method, refuse)
        bench.add(GOLDEN["one_weight"])
        await bench.start()
        await bench.finish(error)
        delattr(side, method)
    await bench.recover()


@bench_test
async def register_map(dut):
    bench = await Bench.power_up(dut)
    facts = [await bench.read(address) for address in (ID, MAX_COLS, ENGINES, TOKENS, STATUS)]
    assert facts == [0x54524501, int(dut.MAX_COLS.value), 1, bench.tokens, 0]
    await bench.write(LIST, 0x11223344)
    await bench.registers.write_byte(LIST + 2, 0xAA)
    assert await bench.read(LIST) == 0x11AA3344
    for address in (STATUS, POSITION, LIST + 0x20):
        assert (await bench.registers.write(address, bytes(4))).resp == AxiResp.SLVERR
    for address in (INTERRUPT + 4, 0x20, STARVED + 4, LIST + 0x20):
        assert (await bench.registers.read(address, 4)).resp == AxiResp.SLVERR

    await bench.write(CONTROL, START | START << 1)  # there is no second engine
    assert await bench.read(STATUS) == REFUSED
    bench.add(GOLDEN["padded_65"])
    await bench.start()
    assert await bench.read(STATUS) == BUSY
    await bench.write(CONTROL, START)
    await bench.finish()
    assert await bench.read(STATUS) == DONE | REFUSED

    for address, value, raised in ((INTERRUPT, 0, 0), (INTERRUPT, 1, 1), (CONTROL, ACKNOWLEDGE, 0)):
        await bench.write(address, value)
        await ClockCycles(dut.aclk, 2)
        assert dut.irq.value == raised
