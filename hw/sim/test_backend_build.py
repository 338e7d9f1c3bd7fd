"""The rtl backend's C++ is compiled by custom commands, which must work with any CC."""

import os
import subprocess

import pytest
from design import HW

C_ONLY = """#!/bin/sh
case " $* " in *" c++ "*) echo "cannot execute cc1plus" >&2; exit 1 ;; esac
exec cc "$@"
"""


def configure(folder, compiler, *flags):
    parts = [f"-DTRITIUM_{part}=OFF" for part in ("CUDA", "HUB", "SERVER", "CHAT")]
    command = ["cmake", "-S", HW.parent, "-B", folder, "-G", "Ninja", *parts, *flags]
    environment = os.environ | {"CC": str(compiler)}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_the_compiler_may_have_a_launcher(tmp_path):
    assert configure(tmp_path, "env cc", "-DTRITIUM_RTL=ON").returncode == 0
    subprocess.run(["ninja", "-C", tmp_path, "src/backend/rtl/core.o"], check=True)


@pytest.mark.parametrize(("choice", "status"), [("AUTO", 0), ("ON", 1)])
def test_a_compiler_without_cxx_is_noticed(tmp_path, choice, status):
    compiler = tmp_path / "c-only"
    compiler.write_text(C_ONLY)
    compiler.chmod(0o755)
    result = configure(tmp_path / "build", compiler, f"-DTRITIUM_RTL={choice}")
    assert result.returncode == status
    assert "cc1plus" in result.stdout + result.stderr
