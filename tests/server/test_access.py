"""Who may ask: the key, other sites' pages, and names that only point at this machine."""

import pytest
from support.program import refusal
from support.server import CHAT, COMPLETIONS

SITE = "https://app.example"
BODY = {"prompt": "a", "max_tokens": 1}


def test_it_listens_on_loopback_by_default(server):
    assert server.announcement == f"Serving tiny at http://127.0.0.1:{server.port}\n"


@pytest.mark.parametrize(
    ("flags", "environment"), [(["--api-key", "sesame"], {}), ([], {"TRITIUM_API_KEY": "sesame"})]
)
def test_the_key(serve, tiny, flags, environment):
    server = serve(tiny, "--log-requests", *flags, environment=environment)
    for path in (COMPLETIONS, CHAT, "/tokenize", "/detokenize", "/markdown"):
        assert server.request("POST", path, BODY).error(401)["code"] == "invalid_api_key"
    for path in ("/v1/models", "/v1/models/tiny", "/metrics", "/tokenizer_info"):
        assert server.get(path).status == 401
    for wrong in ("Bearer ", "Bearer sesam", "Bearer sesame2", "Bearer Sesame", "sesame"):
        assert server.get("/v1/models", {"Authorization": wrong}).status == 401
    assert server.request("POST", COMPLETIONS, BODY, {"Authorization": "Bearer sesame"}).json()
    assert server.get("/health").status == server.get("/").status == 200
    assert "sesame" not in server.log()


def test_an_empty_key_does_not_leave_the_server_open(tiny):
    assert "empty" in refusal("serve", tiny, "--port", 0, "--api-key", "", status=2, timeout=60)


def test_a_key_is_ignored_when_none_is_needed(server):
    assert server.get("/v1/models", {"Authorization": "Bearer any"}).json()["object"] == "list"


def test_other_sites_are_refused_by_default(server):
    for method, origin in [("POST", SITE), ("OPTIONS", SITE), ("POST", "null")]:
        response = server.request(method, COMPLETIONS, BODY, {"Origin": origin})
        assert "--cors" in response.error(403)["message"]
        assert "Access-Control-Allow-Origin" not in response.headers
    assert server.request("POST", "/markdown", "a", {"Origin": SITE}).error(403)
    assert server.request("POST", COMPLETIONS, BODY, {"Origin": server.url}).json()


def test_cors_admits_the_sites_named(serve, tiny):
    server = serve(tiny, "--cors", SITE, "--api-key", "sesame")
    asking = {"Origin": SITE, "Access-Control-Request-Headers": "authorization"}
    preflight = server.request("OPTIONS", CHAT, headers=asking)
    assert preflight.status == 204
    assert preflight.headers["Access-Control-Allow-Origin"] == SITE
    assert preflight.headers["Access-Control-Allow-Headers"] == "authorization"
    refused = server.get("/v1/models", {"Origin": SITE})  # a page must be able to read errors too
    assert (refused.status, refused.headers["Access-Control-Allow-Origin"]) == (401, SITE)
    assert server.get("/health", {"Origin": SITE + ".other.example"}).status == 403


def test_only_our_own_names_are_answered(server, serve, tiny):
    for host in ("localhost:1", "app.localhost", "127.0.0.1", "[::1]:80"):
        assert server.get("/health", {"Host": host}).status == 200
    for host in ("app.example", "localhost.example", "127.0.0.1.example"):
        assert "--allow-host" in server.get("/health", {"Host": host}).error(403)["message"]
    named = serve(tiny, "--allow-host", "app.example")
    assert named.get("/health", {"Host": "App.example:8080"}).status == 200
