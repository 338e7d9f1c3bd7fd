"""Each folder of src uses only those above it, and only src/os speaks to the system."""

import re

import pytest
from support.program import ROOT

# Folders that share a place between commas may not include each other.
LAYERS = "base,os,format,kernel,cache,backend,text,model,oracle,generate,convert,hub server,cli"
DEPTH = {name: depth for depth, layer in enumerate(LAYERS.split(",")) for name in layer.split()}

SYSTEM_HEADERS = re.compile(
    r"(sys|netinet|arpa|linux|mach)/.*|"
    r"(unistd|fcntl|dirent|ftw|glob|dlfcn|pthread|sched|poll|signal|termios|netdb|windows)\.h"
)


ENGINE = {"kernel", "cache", "backend", "model", "oracle", "generate", "convert"}

# They examine or measure the engine itself. frame/diagnostic.c serves only them.
DIAGNOSTIC = re.compile(r"(bench|inspect|logits|perplexity|synth|verify|frame/diagnostic)[./]")


def includes(source):
    return re.findall(r'^\s*#\s*include\s*["<]([^">]+)', source, re.MULTILINE)


def misplaced(folder, source):
    """The includes of a source file that its folder may not have."""
    for header in includes(source):
        used = header.split("/")[0]
        from_below = used != folder and DEPTH.get(used, -1) >= DEPTH[folder]
        if from_below or ".." in header or (folder != "os" and SYSTEM_HEADERS.fullmatch(header)):
            yield header


def test_every_folder_has_its_place():
    assert {path.name for path in (ROOT / "src").iterdir()} == set(DEPTH)


@pytest.mark.parametrize("folder", DEPTH)
def test_a_folder_includes_only_what_is_above_it(folder):
    files = [path for path in (ROOT / "src" / folder).rglob("*.[ch]*") if path.suffix != ".css"]
    assert files
    assert not [(path, header) for path in files for header in misplaced(folder, path.read_text())]


@pytest.mark.parametrize(
    ("folder", "line"),
    [
        ("kernel", '#include "model/engine.h"'),
        ("hub", '#include "server/http.h"'),
        ("base", '#include "../os/file.h"'),
        ("model", "#  include <sys/mman.h>"),
    ],
)
def test_a_misplaced_include_is_found(folder, line):
    assert list(misplaced(folder, line))


def engine_headers(path, src=ROOT / "src"):
    """The engine's headers that a file includes, itself or through other headers."""
    seen, waiting = set(), includes(path.read_text())
    while waiting:
        header = waiting.pop()
        if header not in seen and header.split("/")[0] not in ENGINE and (src / header).is_file():
            waiting += includes((src / header).read_text())
        seen.add(header)
    return {header for header in seen if header.split("/")[0] in ENGINE}


def test_only_diagnostic_commands_reach_into_the_engine():
    cli = ROOT / "src/cli"
    files = [path.relative_to(cli).as_posix() for path in cli.rglob("*.[ch]")]
    reaching = {(file, header) for file in files for header in engine_headers(cli / file)}
    assert ("inspect.c", "model/model.h") in reaching
    assert {pair for pair in reaching if not DIAGNOSTIC.match(pair[0])} == set()


def test_an_indirect_include_is_found(tmp_path):
    (tmp_path / "command.c").write_text('#include "first.h"\n')
    (tmp_path / "first.h").write_text('#include "second.h"\n#include <stdio.h>\n')
    (tmp_path / "second.h").write_text('#include "first.h"\n#include "model/engine.h"\n')
    assert engine_headers(tmp_path / "command.c", tmp_path) == {"model/engine.h"}


def flags_in(folders):
    """The command-line flags that these folders' strings name."""
    paths = [path for folder in folders for path in (ROOT / "src" / folder).rglob("*.[ch]*")]
    strings = re.findall(r'"(?:[^"\\\n]|\\.)*"', "\n".join(path.read_text() for path in paths))
    return set(re.findall(r"--[a-z][a-z-]+", "\n".join(strings)))


def test_the_librarys_errors_name_no_command_line_flag():
    assert "--ctx" in flags_in(["cli"])
    library = set(DEPTH) - {"hub", "server", "cli"}
    assert flags_in(library) <= {"--quant-embd"}  # a flag of bitnet.cpp's
