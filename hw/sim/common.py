"""What the cocotb benches share."""

import itertools
import logging
import random

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge
from cocotbext.axi import AxiLiteBus, AxiLiteMaster

bench_test = cocotb.test(timeout_time=200, timeout_unit="us")


def random_pauses(share):
    """Runs of stalls and of none, some longer than the pipeline."""
    while True:
        yield from itertools.repeat(random.random() < share, random.choice((1, 1, 1, 2, 3, 20)))


def padded(data, unit):
    """What lies past the end of a job must not matter: here, invalid codes and -1."""
    return data + b"\xff" * (-len(data) % unit)


class AxiBench:
    """A top level with registers on s_axil."""

    # Channels that the design drives: the start of their signals' names, and what they carry.
    CHANNELS = (("s_axil_r", "data resp"), ("s_axil_b", "resp"))

    def __init__(self, dut):
        self.dut = dut
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        self.registers = self.attach(AxiLiteMaster, AxiLiteBus, "s_axil")

    def attach(self, model, bus, prefix, **options):
        dut = self.dut
        return model(
            bus.from_prefix(dut, prefix), dut.aclk, dut.aresetn, reset_active_level=False, **options
        )

    @classmethod
    async def power_up(cls, dut):
        bench = cls(dut)
        cocotb.start_soon(Clock(dut.aclk, 10, "ns").start(start_high=False))
        await bench.reset()
        for prefix, payload in cls.CHANNELS:
            cocotb.start_soon(bench.check_that_a_stalled_offer_holds_still(prefix, payload))
        return bench

    async def reset(self):
        """For one cycle, which is all that the design may need."""
        self.dut.aresetn.value = 0
        await RisingEdge(self.dut.aclk)
        self.forget_transfers()
        self.dut.aresetn.value = 1
        await RisingEdge(self.dut.aclk)

    def forget_transfers(self):
        pass

    async def check_that_a_stalled_offer_holds_still(self, prefix, payload):
        names = ("ready", "valid", *payload.split())
        ready, valid, *others = (getattr(self.dut, prefix + name) for name in names)
        stalled = None
        while True:
            if stalled is None and not valid.value:
                await RisingEdge(valid)
            await RisingEdge(self.dut.aclk)
            offer = [signal.value.binstr for signal in (valid, *others)]
            assert stalled in (None, offer), prefix
            stalled = offer if self.dut.aresetn.value and valid.value and not ready.value else None

    @staticmethod
    def stall_bus(model, share):
        write, read = model.write_if, model.read_if
        channels = (write.aw_channel, write.w_channel, write.b_channel, read.ar_channel)
        for channel in (*channels, read.r_channel):
            channel.set_pause_generator(random_pauses(share))

    async def read(self, address):
        return await self.registers.read_dword(address)

    async def write(self, address, value):
        await self.registers.write_dword(address, value)
