"""A key, an origin or a host name that no request could match is refused at the start."""

import pytest
from support.program import refusal
from support.server import PATIENCE


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--api-key", "sesame\n"),
        ("--cors", "https://app.example/"),
        ("--cors", "app.example"),
        ("--allow-host", "app.example:8080"),
        ("--allow-host", "http://app.example"),
    ],
)
def test_what_cannot_match_is_refused(tiny, flag, value):
    message = refusal("serve", tiny, "--port", 0, flag, value, status=2, timeout=PATIENCE)
    assert flag in message and "sesame" not in message


def test_what_can_match_is_accepted(serve, tiny):
    origins = ["http://app.example:3000", "null"]
    flags = [word for origin in origins for word in ("--cors", origin)]
    server = serve(tiny, *flags, "--cors", "*", "--allow-host", "*", "--api-key", "open sesame")
    for origin in origins:
        headers = {"Origin": origin, "Host": "any", "Authorization": "Bearer open sesame"}
        assert server.get("/v1/models", headers).status == 200
