"""The build, on systems that are imitated with this one's compiler."""

import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.program import ROOT


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the compiler's -m32")
def test_a_32_bit_system_is_refused_in_one_line(tmp_path):
    """As on 32-bit Raspberry Pi OS, the kernel is 64-bit and the compiler is not."""
    flags = ["-DCMAKE_C_FLAGS=-m32", "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY"]
    command = ["cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.count("CMake Error") == 1
    assert "Tritium needs a 64-bit system; this one builds 32-bit programs.\n" in result.stderr


def replace(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text())
    assert count == 1
    path.write_text(text)


@pytest.mark.skipif(not Path("/usr/include/nettle").is_dir(), reason="needs Nettle's headers")
def test_the_downloader_compiles_with_nettle_4(tmp_path):
    """Its digest functions take no size. A copy of the installed headers is changed to say so."""
    headers = shutil.copytree("/usr/include/nettle", tmp_path / "nettle")
    (headers / "version.h").write_text("#define NETTLE_VERSION_MAJOR 4\n")
    replace(
        headers / "nettle-types.h", r"(nettle_hash_digest_func)\([^)]*\)", r"\1(void *, uint8_t *)"
    )
    sources = [path for path in ROOT.glob("src/**/*.c") if "<nettle/" in path.read_text()]
    assert sources
    includes = [f"-I{folder}" for folder in [tmp_path, ROOT / "include", ROOT / "src"]]
    subprocess.run(["cc", "-fsyntax-only", "-Werror", *includes, *sources], check=True)
