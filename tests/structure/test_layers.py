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


def misplaced(folder, source):
    """The includes of a source file that its folder may not have."""
    for header in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', source, re.MULTILINE):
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
