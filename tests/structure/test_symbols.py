"""What the library's objects ask of the linker, and what they offer it."""

import re
import subprocess

from support.program import BUILD

LIBRARY = BUILD / "libtritium_core.a"

PRINTS = (
    r"std(out|err)|_*v?[fd]?printf(_chk)?|f?puts|putchar|perror|v?warnx?|syslog|_ZSt4c(out|err)"
)
ENDS = r"abort|_?[eE]xit|quick_exit|__assert_fail|v?errx?|error"
FORBIDDEN = re.compile(f"{PRINTS}|{ENDS}")

# Verilator's runtime holds $display and $system, which the core never calls. Its ways of failing
# are redirected in src/backend/rtl/runtime.cpp.
NOT_OURS = {"runtime.o"}

# They compute, and have exactly one right answer.
EXACT_IN_LIBM = re.compile(r"(fma|sqrt|rint|frexp|ldexp|fabs|fmin|fmax|fmod)f?")


def symbols(path, *flags):
    """Pairs of an object's name and a symbol."""
    listing = subprocess.check_output(["nm", "-A", *flags, path], text=True)
    return [(line.split(":")[-2], line.split()[-1]) for line in listing.splitlines()]


def forbidden_in(path):
    return [pair for pair in symbols(path, "--undefined-only") if FORBIDDEN.fullmatch(pair[1])]


def test_the_library_never_prints_exits_or_aborts():
    assert [pair for pair in forbidden_in(LIBRARY) if pair[0] not in NOT_OURS] == []


def test_the_commands_are_seen_to_print():
    found = forbidden_in(BUILD / "src/cli/libtritium_cli_frame.a")
    assert "stderr" in {symbol for _, symbol in found}


def test_every_global_name_has_the_prefix():
    names = [s for o, s in symbols(LIBRARY, "--defined-only", "-g") if o.endswith(".c.o")]
    assert "tritium_model_open" in names
    assert [name for name in names if not re.match(r"(__odr_asan\.)?tri(tium)?_", name)] == []


def test_the_oracle_shares_no_arithmetic():
    objects = BUILD / "CMakeFiles/tritium_core.dir/src/oracle"
    own = [path for path in objects.glob("*.o") if path.name != "compare.c.o"]
    used = {symbol for path in own for _, symbol in symbols(path, "-u")}
    helpers = re.compile(r"tri_oracle_.*|tri_alloc|tri_error_set|free|mem(cpy|set|move)|_.*")
    assert "tri_oracle_sum16" in used
    assert [s for s in used if not (helpers.fullmatch(s) or EXACT_IN_LIBM.fullmatch(s))] == []
