"""Each folder of src uses only those above it, and only src/os speaks to the system."""

import re

import pytest
from support.program import ROOT

# Folders in one string stand side by side, and do not know each other.
LAYERS = "base,os,format,kernel,cache,backend,text,model,oracle,generate,convert,hub server,cli"
DEPTH = {name: depth for depth, layer in enumerate(LAYERS.split(",")) for name in layer.split()}

SYSTEM_HEADERS = re.compile(
    r"(sys|netinet|arpa|linux|mach)/.*|"
    r"(unistd|fcntl|dirent|ftw|glob|dlfcn|pthread|sched|poll|signal|termios|netdb|windows)\.h"
)


ENGINE = {"kernel", "cache", "backend", "model", "oracle", "generate", "convert"}

# They examine or measure the engine itself. frame/diagnostic.c serves only them.
DIAGNOSTIC = re.compile(
    r"(bench|inspect|kernels|logits|perplexity|synth|verify|frame/diagnostic)[./]"
)

# What the public API does not offer.
EXCEPTIONS = {
    ("embed.c", "model/embedder.h"),  # adds a text at a time, and reports each truncation
    ("frame/sampling.h", "generate/options.h"),  # a struct of defaults, shared with the server
    ("frame/session.c", "kernel/kernel.h"),  # the error for an unknown kernel
}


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


def test_only_diagnostic_commands_reach_into_the_engine():
    cli = ROOT / "src/cli"
    reaching = {
        (path.relative_to(cli).as_posix(), header)
        for path in cli.rglob("*.[ch]")
        for header in includes(path.read_text())
        if header.split("/")[0] in ENGINE
    }
    assert {pair for pair in reaching if not DIAGNOSTIC.match(pair[0])} == EXCEPTIONS


def flags_in(folders):
    """The command-line flags that these folders' strings name."""
    paths = [path for folder in folders for path in (ROOT / "src" / folder).rglob("*.[ch]*")]
    strings = re.findall(r'"(?:[^"\\\n]|\\.)*"', "\n".join(path.read_text() for path in paths))
    return set(re.findall(r"--[a-z][a-z-]+", "\n".join(strings)))


def test_the_librarys_errors_name_no_command_line_flag():
    assert "--ctx" in flags_in(["cli"])
    library = set(DEPTH) - {"hub", "server", "cli"}
    assert flags_in(library) <= {"--quant-embd"}  # a flag of bitnet.cpp's
