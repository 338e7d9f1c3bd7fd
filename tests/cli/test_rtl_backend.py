"""`--backend rtl` as users meet it. tests/full/hardware.sh runs it with Verilator installed."""

import pytest
from support.program import BUILD, DATA, refusal, run, run_json

HAS_CORE = "TRITIUM_HAS_RTL" in (BUILD / "compile_commands.json").read_text()
MODELS = sorted(path.parent for path in DATA.glob("*/*/model.safetensors"))

needs_core = pytest.mark.skipif(not HAS_CORE, reason="this build was made without Verilator")


@pytest.mark.skipif(HAS_CORE, reason="this build has the simulated core")
def test_without_verilator_the_error_says_what_to_install(tiny):
    assert "install Verilator" in refusal("run", tiny, "-p", "a", "-n", 1, "--backend", "rtl")


@needs_core
@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.name)
def test_logits_are_the_cpus_bit_for_bit(model, tmp_path):
    for backend in ("cpu", "rtl"):
        run("logits", model, "--ids", "1 5 90 17", "--backend", backend, "-o", tmp_path / backend)
    assert (tmp_path / "cpu").read_bytes() == (tmp_path / "rtl").read_bytes()


@needs_core
def test_a_reply_is_the_cpus_and_counts_its_cycles(tiny):
    def reply(backend, tokens):
        flags = ["--temp", 0, "--draft", 0, "--ignore-eos", "-n", tokens]
        return run_json("run", tiny, "--ids", "5", *flags, "--backend", backend)

    on_cpu, on_core = reply("cpu", 6), reply("rtl", 6)
    assert on_core["ids"] == on_cpu["ids"]
    assert on_cpu["rtl_cycles"] == 0
    assert on_core["rtl_cycles"] == 6 * reply("rtl", 1)["rtl_cycles"] > 0
