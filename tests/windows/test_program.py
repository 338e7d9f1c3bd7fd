"""tritium.exe under Wine, against the native program. tests/full/windows.sh sets the stage."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.program import DATA, run, run_json

BUILD = Path(os.environ["WINDOWS_BUILD"])
PROMPT = 'Ромео, "三" \U0001f339 a\\b'


def wine(program, *arguments, status=0, input=b"", **options):
    command = ["wine", BUILD / program, *map(str, arguments)]
    result = subprocess.run(command, input=input, capture_output=True, timeout=300, **options)
    assert result.returncode == status, result.stderr.decode(errors="replace")
    return result


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "модели 模型"
    path.mkdir()
    return path


@pytest.mark.parametrize(
    "source, kind", [("packed", "trit"), ("master", "gguf"), ("i2_s.gguf", "w2a8")]
)
def test_conversion_gives_the_same_bytes(source, kind, folder):
    run("convert", DATA / "tiny" / source, "--to", kind, "-o", folder / "native")
    (folder / "ψ").write_text("an older file")
    flags = ["--to", kind, "-o", windows_path(folder / "ψ")]
    wine("tritium.exe", "convert", windows_path(DATA / "tiny" / source), *flags)
    assert (folder / "ψ").read_bytes() == (folder / "native").read_bytes()
    assert sorted(path.name for path in folder.iterdir()) == ["native", "ψ"]


def test_every_kernel_gives_the_native_logits(tiny, folder):
    kernels = json.loads(wine("tritium.exe", "kernels", "--json").stdout)["kernels"]
    # Wine does not ask Linux for AMX's tiles.
    native = run_json("kernels")["kernels"]
    assert kernels == [k | {"available": False} if k["name"] == "amx" else k for k in native]
    run("logits", tiny, "-p", PROMPT, "-o", folder / "native.npy")
    for name in [kernel["name"] for kernel in kernels if kernel["available"]]:
        wine("tritium.exe", "logits", tiny, "-p", PROMPT, "--kernel", name, "-o", folder / name)
        assert (folder / name).read_bytes() == (folder / "native.npy").read_bytes()


def test_a_seeded_sample_is_the_same_text(tiny):
    arguments = ["run", tiny, "-p", "ROMEO:", "-n", 40, "--temp", 0.8, "--seed", 7, "-t", 2]
    expected = run(*arguments).stdout
    assert b"\n" in expected
    assert wine("tritium.exe", *arguments).stdout == expected


def test_input_is_read_as_bytes(tiny, folder):
    text = b"one\r\ntwo\x1a\xffthree\n"
    (folder / "текст").write_bytes(text)
    expected = run_json("tokenize", tiny, input=text)["ids"]
    for flags, piped in [([], text), (["-f", windows_path(folder / "текст")], b"")]:
        result = wine("tritium.exe", "tokenize", tiny, "--json", *flags, input=piped)
        assert json.loads(result.stdout)["ids"] == expected


def test_the_cache_converts_once_lists_and_removes(folder):
    shutil.copytree(DATA / "tiny/packed", folder / "tiny")
    options = {"cwd": folder, "env": os.environ | {"TRITIUM_CACHE": windows_path(folder / "кэш")}}
    notes = [wine("tritium.exe", "verify", ".\\tiny", **options).stderr for _ in range(2)]
    assert [b"Converted" in note for note in notes] == [True, False]
    assert "模型" in wine("tritium.exe", "list", **options).stdout.decode()
    assert list((folder / "кэш").rglob("*.trit"))
    wine("tritium.exe", "rm", ".\\tiny", **options)
    assert not list((folder / "кэш").rglob("*.trit"))


def test_the_cache_is_in_the_users_folder_by_default(monkeypatch):
    for name in ("TRITIUM_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    wine("tritium.exe", "verify", windows_path(DATA / "shapes/falcon3"))
    assert list(Path(os.environ["WINEPREFIX"]).glob("drive_c/users/*/.cache/tritium/**/*.trit"))


@pytest.mark.parametrize(
    "arguments, phrase",
    [(["inspect", "нет.trit"], "нет.trit"), (["serve", "model.trit"], "left out of this build")],
)
def test_a_refusal_names_its_cause(arguments, phrase):
    assert phrase in wine("tritium.exe", *arguments, status=1).stderr.decode()


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_is_read_as_its_text(tiny, encoding):
    arguments = ("run", tiny, "-n", 1, "-t", 1, "--json")
    result = wine("tritium.exe", *arguments, input=f"\ufeff{PROMPT}".encode(encoding))
    expected = json.loads(run(*arguments, input=PROMPT.encode()).stdout)
    assert json.loads(result.stdout)["prompt_ids"] == expected["prompt_ids"]


def test_the_dll_exports_the_api_alone_and_runs_the_example(tiny):
    command = ["x86_64-w64-mingw32-objdump", "-p", BUILD / "libtritium.dll"]
    table = subprocess.check_output(command, text=True).split("Name Pointer] Table\n")[1]
    names = [line.split()[-1] for line in table.split("\n\n")[0].splitlines()]
    assert "tritium_model_open" in names
    assert all(name.startswith("tritium_") for name in names)

    expected = run("run", tiny, "-p", "ROMEO:", "-n", 32, "--temp", 0).stdout.strip()
    assert expected in wine("generate.exe", tiny, "ROMEO:").stdout.replace(b"\r\n", b"\n")
