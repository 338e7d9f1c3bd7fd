"""The header, the library and the binding agree; so the binding pins each struct's layout."""

import ctypes
import re
import subprocess
import sys

import pytest
from support.program import BUILD, ROOT

HEADER = ROOT / "include/tritium.h"


def compile_only(compiler, language, standard, source):
    flags = [f"-std={standard}", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]
    command = [compiler, *flags, "-include", HEADER, "-x", language, "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_every_struct_is_laid_out_as_the_binding_says(tritium):
    claims = []
    for name in re.findall(r"typedef struct (\w+) \{", HEADER.read_text()):
        struct = getattr(tritium._c, name)
        claims.append(f"sizeof({name}) == {ctypes.sizeof(struct)}")
        for field, kind in struct._fields_:
            claims.append(f"offsetof({name}, {field}) == {getattr(struct, field).offset}")
            claims.append(f"sizeof((({name} *)0)->{field}) == {ctypes.sizeof(kind)}")
    assert len(claims) > 100
    compile_only("cc", "c", "c11", "".join(f'_Static_assert({c}, "{c}");\n' for c in claims))


@pytest.mark.parametrize("how", [("cc", "c", "c99"), ("c++", "c++", "c++11")])
def test_the_header_stands_alone(how):
    compile_only(*how, "tritium_engine_options options = TRITIUM_INIT(tritium_engine_options);")


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF symbols")
def test_the_library_exports_the_header_and_nothing_else():
    declared = re.findall(r"^TRITIUM_API [^(]*?(\w+)\(", HEADER.read_text(), re.MULTILINE)
    table = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "libtritium.so"])
    symbols = [line.split() for line in table.decode().splitlines()]
    exported = [name.split("@")[0] for _, kind, name in symbols if kind != "A"]
    assert sorted(exported) == sorted(declared)


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF symbols")
def test_new_functions_stay_out_of_the_first_releases_version_node():
    table = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "libtritium.so"])
    assert table.decode().split().count("tritium_tokenize_chat_json@@TRITIUM_0.2") == 1
    assert sum(name.endswith("@@TRITIUM_0") for name in table.decode().split()) == 30
