"""`--backend rtl` and `fpga` as users meet them. tests/full/hardware.sh brings Verilator."""

import json

import pytest
from support.program import BUILD, DATA, refusal, run, run_json

HAS_CORE = "TRITIUM_HAS_RTL" in (BUILD / "compile_commands.json").read_text()
BACKENDS = ["rtl", "fpga"]
GROUPED = DATA / "bonsai/qwen35/Q2_0.gguf"
MODELS = [
    *sorted(path.parent for path in DATA.glob("*/*/model.safetensors")),
    *sorted(DATA.glob("bonsai/**/*.gguf")),
    *sorted(DATA.glob("versions/*.trit")),
]

needs_core = pytest.mark.skipif(not HAS_CORE, reason="this build was made without Verilator")


@pytest.fixture(autouse=True)
def simulated_accelerator(monkeypatch):
    monkeypatch.setenv("TRITIUM_FPGA", "sim")


def assert_logits_are_the_cpus(model, tmp_path, *flags):
    """Five tokens: a whole pass of the accelerator, and part of one."""
    for backend in ("cpu", *BACKENDS):
        output = ["-o", tmp_path / backend, "-t", 2]
        run("logits", model, "--ids", "1 5 13 9 2", "--backend", backend, *output, *flags)
        assert (tmp_path / backend).read_bytes() == (tmp_path / "cpu").read_bytes(), backend


def reply(model, backend, tokens):
    flags = ["--temp", 0, "--draft", 0, "--ignore-eos", "-n", tokens]
    return run_json("run", model, "--ids", "5", *flags, "--backend", backend)


@pytest.mark.skipif(HAS_CORE, reason="this build has the simulated core")
@pytest.mark.parametrize("backend", BACKENDS)
def test_without_verilator_the_error_says_what_to_install(tiny, backend):
    assert "install Verilator" in refusal("run", tiny, "-p", "a", "-n", 1, "--backend", backend)


def test_a_missing_device_is_an_error(tiny, tmp_path, monkeypatch):
    monkeypatch.delenv("TRITIUM_FPGA")
    assert "set TRITIUM_FPGA" in refusal("run", tiny, "-p", "a", "--backend", "fpga")
    monkeypatch.setenv("TRITIUM_FPGA", str(tmp_path / "uio4"))
    assert str(tmp_path / "uio4") in refusal("run", tiny, "-p", "a", "--backend", "fpga")


@needs_core
@pytest.mark.parametrize("model", MODELS, ids=lambda path: str(path.relative_to(DATA)))
def test_logits_are_the_cpus_bit_for_bit(model, tmp_path):
    assert_logits_are_the_cpus(model, tmp_path)


@needs_core
def test_so_are_those_of_the_reference_modes_two_passes(tmp_path):
    assert_logits_are_the_cpus(GROUPED, tmp_path, "--numerics", "reference")


@needs_core
def test_a_reply_is_the_cpus_and_counts_its_cycles(tiny):
    on_cpu, on_core = reply(tiny, "cpu", 6), reply(tiny, "rtl", 6)
    assert on_core["ids"] == on_cpu["ids"]
    assert on_cpu["rtl_cycles"] == 0
    assert on_core["rtl_cycles"] == 6 * reply(tiny, "rtl", 1)["rtl_cycles"] > 0


@needs_core
def test_the_accelerator_is_started_four_times_a_layer(tiny):
    on_fpga = reply(tiny, "fpga", 3)
    layers = json.loads((DATA / "tiny/packed/config.json").read_text())["num_hidden_layers"]
    assert on_fpga["ids"] == reply(tiny, "cpu", 3)["ids"]
    assert on_fpga["fpga_starts"] == 3 * 4 * layers
    assert 0 < on_fpga["fpga_starved_cycles"] < on_fpga["rtl_cycles"]


@needs_core
def test_verify_is_the_bring_up_test():
    verdict = run("verify", GROUPED, "--exact", "--backend", "fpga").stdout
    assert b"equal the oracle's" in verdict
    assert b"fpga" in verdict
