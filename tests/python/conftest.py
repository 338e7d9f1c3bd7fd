"""Lays the package out as the wheel does, around this build's library and program."""

import importlib
import shutil

import pytest
from support.program import BUILD, ROOT


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    native = shutil.copytree(ROOT / "python/tritium", site / "tritium") / "_native"
    native.mkdir()
    for file in [BUILD / "tritium", *BUILD.glob("libtritium.so"), *BUILD.glob("libtritium.dylib")]:
        (native / file.name).symlink_to(file)
    return site


@pytest.fixture(scope="session")
def tritium(site):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        yield importlib.import_module("tritium")


@pytest.fixture
def model(tritium, tiny):
    with tritium.Model(tiny, threads=1) as model:
        yield model
