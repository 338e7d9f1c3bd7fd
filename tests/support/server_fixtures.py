"""Fixtures for the folders that test the server."""

import contextlib

import pytest
from support.server import Server, make_roomy_model


@pytest.fixture(scope="session")
def server(tiny):
    """For tests that need no flags, and do not mind what is in the cache."""
    with Server(tiny) as running:
        yield running


@pytest.fixture
def serve():
    """Starts servers that last as long as the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Server(*arguments, **options))


@pytest.fixture(scope="session")
def roomy(tmp_path_factory):
    return make_roomy_model(tmp_path_factory.mktemp("roomy"))
