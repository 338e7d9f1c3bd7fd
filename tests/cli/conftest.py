"""Fixtures for the tests of the cache and the hub."""

import os

import pytest
from support.hub import Hub


@pytest.fixture
def hub(tmp_path, monkeypatch, private_cache):
    """An empty hub on loopback, which the program is pointed at with no token and no proxy."""
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    hub = Hub()
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    for name in ("HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_ETAG_TIMEOUT"):  # tests stall the hub
        monkeypatch.setenv(name, "300")
    yield hub
    hub.close()
