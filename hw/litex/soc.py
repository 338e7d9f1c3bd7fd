"""A LiteX SoC with one engine: a VexRiscv, DDR3, and firmware that runs the golden vectors.

`sim` runs it in LiteX's simulator. `ecpix5` makes a bitstream for a LambdaConcept ECPIX-5 (85F).
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
sys.path.append(str(Path(__file__).resolve().parents[1] / "sim"))

import litex
import vectors
from design import HW, RTL
from litedram.frontend.axi import LiteDRAMAXI2Native, LiteDRAMAXIPort
from litedram.init import get_sdram_phy_c_header
from litex.build.sim.config import SimConfig
from litex.build.sim.platform import SimFinish
from litex.gen import LiteXModule
from litex.soc.integration import export
from litex.soc.integration.common import get_mem_data
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect.axi import AXILiteInterface
from litex.soc.interconnect.csr import CSRStatus
from litex.tools.litex_sim import SimSoC
from litex_boards.targets import lambdaconcept_ecpix5
from migen import ClockSignal, Instance, ResetSignal

ROOT = HW.parent
LITEX_SOC = Path(litex.__file__).parent / "soc"

# The L2 cache is small, because each start of the engine has to flush all of it.
SETTINGS = {"integrated_rom_size": 0x20000, "integrated_sram_size": 0x8000, "l2_size": 1024}

# Each channel's signals, but for its ready, which runs the other way.
LITE_SIGNALS = {"aw": "addr", "w": "data strb", "b": "resp", "ar": "addr", "r": "data resp"}
BURST_SIGNALS = "id addr len size burst cache prot"
FULL_SIGNALS = {
    "aw": BURST_SIGNALS,
    "w": "data strb last",
    "b": "id resp",
    "ar": BURST_SIGNALS,
    "r": "id data resp last",
}


def axi_ports(prefix: str, bus: object, signals: dict[str, str], sent: set[str]) -> dict:
    """An AXI interface's ports, for an instance that is the sender on the channels in `sent`."""
    ports = {}
    for name, payload in signals.items():
        channel = getattr(bus, name)
        forth, back = ("o", "i") if name in sent else ("i", "o")
        ports[f"{back}_{prefix}_{name}ready"] = channel.ready
        for signal in ("valid", *payload.split()):
            ports[f"{forth}_{prefix}_{name}{signal}"] = getattr(channel, signal)
    return ports


class Accelerator(LiteXModule):
    """trit_accelerator, with its interrupt line in a CSR for the firmware to watch."""

    def __init__(self) -> None:
        self.registers = AXILiteInterface(data_width=32, address_width=32)
        self.memory = LiteDRAMAXIPort(data_width=128, address_width=36)
        self.irq = CSRStatus(name="irq")
        ports = axi_ports("s_axil", self.registers, LITE_SIGNALS, {"b", "r"})
        ports |= axi_ports("m_axi", self.memory, FULL_SIGNALS, {"aw", "w", "ar"})
        for address in ("i_s_axil_awaddr", "i_s_axil_araddr"):
            ports[address] = ports[address][:8]
        self.specials += Instance(
            "trit_accelerator",
            i_aclk=ClockSignal(),
            i_aresetn=~ResetSignal(),
            o_irq=self.irq.status,
            **ports,
        )


def add_accelerator(soc: SoCCore) -> None:
    """The engine gets a port of its own on the DRAM controller, at the CPU's addresses."""
    for source in RTL:
        soc.platform.add_source(str(source))
    soc.accelerator = Accelerator()
    region = SoCRegion(origin=0x8000_0000, size=0x1000, cached=False)
    soc.bus.add_slave("accelerator_registers", soc.accelerator.registers, region)
    soc.accelerator_dram = LiteDRAMAXI2Native(
        soc.accelerator.memory,
        soc.sdram.crossbar.get_port(),
        r_buffer_depth=32,
        base_address=soc.mem_map["main_ram"],
    )


def vectors_in_c(golden: dict[str, vectors.Vector]) -> str:
    """The initialisers of firmware.c's table."""

    def array(kind: str, values: Iterable[object]) -> str:
        return f"(const {kind}[]){{{', '.join(map(str, values))}}}"

    lines = []
    for vector in golden.values():
        codes = vector.activations.ljust(vector.row_beats * vectors.BEAT_COLS, b"\0")
        beats = (f"{{{pos:#x}, {neg:#x}}}" for pos, neg in vector.beats)
        fields = (
            f'"{vector.name}", {vector.rows}, {vector.cols}',
            array("tri_beat", beats),
            array("int8_t", memoryview(codes).cast("b")),
            array("int32_t", vector.sums),
            array("int16_t", vector.group_sums(codes, 1)),
        )
        lines.append(f"{{{', '.join(fields)}}},\n")
    return "".join(lines)


def write_headers(soc: SoCCore, folder: Path, golden: dict[str, vectors.Vector]) -> None:
    dram = soc.sdram.controller.settings
    csr_base = soc.mem_regions["csr"].origin
    headers = {
        "soc.h": export.get_soc_header(soc.constants),
        "mem.h": export.get_mem_header(soc.mem_regions),
        "csr.h": export.get_csr_header(soc.csr_regions, soc.constants, csr_base),
        "sdram_phy.h": get_sdram_phy_c_header(dram.phy, dram.timing, dram.geom),
        "vectors.inc": vectors_in_c(golden),
    }
    (folder / "generated").mkdir(exist_ok=True)
    for name, text in headers.items():
        (folder / "generated" / name).write_text(text)


def compile_firmware(soc: SoCCore, folder: Path) -> Path:
    """With the system's picolibc. It takes the place of LiteX's BIOS, and so trains the DRAM."""
    software = LITEX_SOC / "software"
    sources = [HW / "litex/firmware.c", ROOT / "src/backend/fpga/driver.c"]
    sources += [ROOT / "src/base/error.c"]
    sources += [software / f"liblitedram/{name}.c" for name in ("sdram", "accessors")]
    sources += [software / f"libbase/{name}.c" for name in ("memtest", "system")]
    includes = [ROOT / "src", ROOT / "include", folder, software, software / "include"]
    includes += [LITEX_SOC / "cores/cpu/vexriscv"]
    flags = ["--specs=picolibc.specs", "-DPICOLIBC_INTEGER_PRINTF_SCANF", "-D__vexriscv__"]
    flags += ["-march=rv32im", "-misa-spec=2.2", "-mabi=ilp32", "-Os", "-ffunction-sections"]
    for symbol, name in (("__flash", "rom"), ("__ram", "sram")):
        region = soc.mem_regions[name]
        flags += [f"-Wl,--defsym={symbol}={region.origin},--defsym={symbol}_size={region.size}"]

    program, image = folder / "firmware.elf", folder / "firmware.bin"
    flags += [f"-I{include}" for include in includes]
    subprocess.run(["riscv64-unknown-elf-gcc", *flags, *sources, "-o", program], check=True)
    subprocess.run(["riscv64-unknown-elf-objcopy", "-O", "binary", program, image], check=True)
    return image


def complete(soc: SoCCore, folder: Path) -> None:
    """Adds the accelerator, and puts the firmware in the ROM."""
    add_accelerator(soc)
    soc.platform.output_dir = str(folder)
    soc.finalize()
    build = Path(os.environ.get("TRITIUM_BUILD", ROOT / "build"))
    write_headers(soc, folder, vectors.load(vectors.make(build, folder)))
    soc.init_rom("rom", get_mem_data(str(compile_firmware(soc, folder)), endianness="little"))


def simulate(folder: Path) -> None:
    memory = {"with_sdram": True, "sdram_module": "MT41K64M16", "sdram_data_width": 16}
    soc = SimSoC(uart_name="sim", **memory, **SETTINGS)
    soc.simulation = SimFinish()
    complete(soc, folder)
    config = SimConfig()
    config.add_clocker("sys_clk", freq_hz=soc.sys_clk_freq)
    config.add_module("serial2console", "serial")
    soc.build(
        build_dir=folder,
        sim_config=config,
        opt_level="O1",
        verbose=False,
        interactive=False,
        jobs=2,
    )


def route(folder: Path) -> None:
    soc = lambdaconcept_ecpix5.BaseSoC(with_led_chaser=False, **SETTINGS)
    complete(soc, folder)
    for tool in ("nextpnr-ecp5", "ecppack"):  # LiteX calls them by these names
        (folder / tool).unlink(missing_ok=True)
        (folder / tool).symlink_to(Path(sys.executable).with_name(f"yowasp-{tool}"))
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
    soc.build(build_dir=folder, build_name="tritium", timingstrict=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=("sim", "ecpix5"))
    parser.add_argument("folder", type=Path, help="for all that is built")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    (simulate if arguments.target == "sim" else route)(arguments.folder.resolve())


if __name__ == "__main__":
    main()
