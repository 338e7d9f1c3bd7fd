"""Fixtures for every test that drives the built program."""

import signal

import pytest
from support.program import DATA, run
from support.reasoning import make_thinker


@pytest.fixture(scope="session")
def hangups():
    """Lets the program get SIGHUP even if the tests run under nohup, which it would inherit."""
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(scope="session", autouse=True)
def fixtures_cache(tmp_path_factory):
    """For the fixtures that outlast a test, since writing a large model leaves a record there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITIUM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    """Keeps a test away from the user's own models, and from the network."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hf-cache"))
    monkeypatch.setenv("TRITIUM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The trained tiny model as a .trit file. Do not change it."""
    path = tmp_path_factory.mktemp("models") / "tiny.trit"
    run("convert", DATA / "tiny/packed", "-o", path)
    return path


@pytest.fixture(scope="session")
def embedder(tmp_path_factory):
    """A random model with the layout of BitNet-embedding-0.6B. Do not change it."""
    path = tmp_path_factory.mktemp("models") / "embedder.trit"
    run("convert", DATA / "embedder", "-o", path)
    return path


@pytest.fixture(scope="session")
def thinker(tmp_path_factory):
    """The same, with <think> tokens and a template that uses them."""
    return make_thinker(tmp_path_factory.mktemp("thinker"))
