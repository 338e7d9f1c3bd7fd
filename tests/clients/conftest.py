"""The server as other people's programs meet it. Run by tests/full/server-*.sh."""

import pytest
from support.server_fixtures import roomy, serve, server  # noqa: F401 - pytest finds them here


@pytest.fixture(autouse=True)
def use_no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
