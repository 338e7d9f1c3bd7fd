"""`pull` and `make run`, against a hub on loopback."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from support.checkpoints import read_safetensors, write_safetensors
from support.hub import Answer, etag, folder_files
from support.program import DATA, ROOT, cached_names, pulled, refusal, run, run_json

PACKED = DATA / "tiny/packed"
FILES = folder_files(PACKED)
WEIGHTS = FILES["model.safetensors"]
GGUF = (DATA / "tiny/i2_s.gguf").read_bytes()
REPO = "acme/tiny"
PAGE = b"<!DOCTYPE html>\n<html><body>Please sign in to this network</body></html>"


@pytest.fixture
def commit(hub):
    return hub.publish(REPO, FILES)


@pytest.fixture
def model(tiny):
    return tiny.read_bytes()


@pytest.fixture
def dead_hub(hub, monkeypatch):
    """Call it to point the program at a port of ours on which nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unused.getsockname()[1]}"
        yield lambda: monkeypatch.setenv("HF_ENDPOINT", address)


def on_downloads(hub, change, times=None):
    """Applies `change` to the answers that carry a large file: all of them, or the first few."""
    earlier = len(hub.downloads())

    def meddle(request, answer):
        wanted = times is None or len(hub.downloads()) - earlier <= times
        return change(answer) if request.server == "files" and wanted else None

    hub.meddle = meddle


def cut_at(size):
    return lambda answer: setattr(answer, "cut_at", size)


def ranges(hub):
    return [request.headers.get("range") for request in hub.downloads()]


def fill_hf_cache(home, commit, files=FILES):
    repo = home / "hub/models--acme--tiny"
    for folder in ("refs", "blobs", f"snapshots/{commit}"):
        (repo / folder).mkdir(parents=True)
    (repo / "refs/main").write_text(commit)
    for name, content in files.items():
        (repo / "blobs" / etag(name, content)).write_bytes(content)
        (repo / "snapshots" / commit / name).symlink_to(f"../../blobs/{etag(name, content)}")
    return repo


# ---- What is fetched


def test_a_pulled_model_equals_a_converted_one_and_then_needs_no_hub(hub, commit, model):
    assert pulled(REPO) == model
    assert not any("expected" in request.path for request in hub.requests)
    assert {request.headers["accept-encoding"] for request in hub.requests} == {"identity"}
    hub.requests.clear()
    assert len(run_json("run", REPO, "-p", "ROMEO", "-n", 2, "-t", 1)["ids"]) == 2
    assert pulled(REPO, "--no-update") == model
    assert cached_names() == [REPO]
    assert hub.requests == []


def test_a_download_is_not_kept_unless_asked_for(hub, commit, model, private_cache):
    for _ in range(2):
        pulled(REPO)
        assert sorted(path.name for path in private_cache.glob("*/*/*")) == [
            "entry.json",
            "model.trit",
        ]
    assert len(hub.downloads()) == 1
    pulled(REPO, "--keep-download")
    pulled(REPO)
    assert next(private_cache.rglob("model.safetensors")).read_bytes() == WEIGHTS
    assert len(hub.downloads()) == 2
    assert run_json("list")["models"][0]["bytes"] > len(model) + len(WEIGHTS)


def test_only_what_changed_is_fetched_again(hub, commit, model):
    pulled(REPO, "--keep-download")
    hub.publish(REPO, FILES | {"README.md": b"a new card"})
    assert b"up to date" in run("pull", REPO).stderr
    hub.publish(REPO, FILES | {"generation_config.json": b'{"temperature": 0.25}'})
    assert pulled(REPO) != model
    assert b"temperature 0.25" in run("inspect", REPO).stdout
    assert len(hub.downloads()) == 1


def test_every_file_comes_from_one_commit(hub, commit, model):
    def push_meanwhile(request, answer):
        hub.meddle = None
        hub.publish(REPO, {"config.json": b"{}"})

    hub.meddle = push_meanwhile
    assert pulled(REPO) == model


def test_shards_are_found_through_their_index(hub, tmp_path, model):
    tensors = read_safetensors(PACKED / "model.safetensors")
    places = {name: f"parts/part {i % 2}.safetensors" for i, name in enumerate(tensors)}
    files = {name: content for name, content in FILES.items() if content is not WEIGHTS}
    files["model.safetensors.index.json"] = json.dumps({"weight_map": places}).encode()
    for shard in set(places.values()):
        write_safetensors(tmp_path / "s", {n: t for n, t in tensors.items() if places[n] == shard})
        files[shard] = (tmp_path / "s").read_bytes()
    hub.publish(REPO, files)
    assert pulled(REPO) == model


def test_the_ternary_gguf_of_a_repository_is_chosen(hub):
    hub.publish(REPO, {"m-f16.gguf": b"dense", "m-I2_S.gguf": GGUF, "README.md": b""})
    assert pulled(REPO) == pulled(DATA / "tiny/i2_s.gguf")
    hub.publish("acme/two", {"a.gguf": b"dense", "b.gguf": GGUF})
    assert "several GGUF files" in refusal("pull", "acme/two")
    assert pulled("acme/two:b.gguf") == pulled(REPO)


def test_a_mirror_with_no_checksums_or_listing_works_and_says_so(hub, commit, model):
    def plain_files(request, answer):
        name = request.path.split("/")[-1]
        return Answer(200, body=FILES[name]) if name in FILES else Answer(404)

    hub.meddle = plain_files
    assert b"gave no checksum" in run("pull", REPO).stderr
    assert pulled(REPO, "--no-update") == model


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("https://huggingface.co/acme/tiny", REPO),
        ("huggingface.co/acme/tiny/tree/main?tab=files", REPO),
        ("https://hf.co/acme/tiny/blob/main/model.safetensors", REPO),
        ("{hub}/acme/tiny.git", REPO),
        ("acme/tiny@refs/pr/1", "acme/tiny@refs/pr/1"),
        ("https://huggingface.co/acme/tiny/tree/refs%2Fpr%2F1", "acme/tiny@refs/pr/1"),
        ("https://huggingface.co/acme/tiny/resolve/main/m.gguf?download=true", "acme/tiny:m.gguf"),
    ],
)
def test_a_pasted_address_is_a_name_on_the_configured_hub(hub, typed, name):
    hub.publish(REPO, FILES | {"m.gguf": GGUF})
    hub.publish(REPO, FILES, "refs/pr/1")
    pulled(typed.format(hub=hub.url))
    assert cached_names() == [name]


# ---- Broken transfers


def test_a_broken_transfer_goes_on_where_it_stopped(hub, commit, model):
    on_downloads(hub, cut_at(500_000), times=2)
    assert pulled(REPO) == model
    assert ranges(hub) == [None, "bytes=500000-", "bytes=1000000-"]


def stop_halfway(hub):
    """A pull that leaves 500,000 bytes of the weights."""
    busy = Answer(429, {"Retry-After": 3600})
    on_downloads(hub, lambda answer: busy if answer.status == 206 else cut_at(500_000)(answer))
    assert "try again in 3600 seconds" in refusal("pull", REPO)
    hub.meddle = None
    hub.requests.clear()


def test_the_next_pull_resumes(hub, commit, model):
    stop_halfway(hub)
    listing = run("list")
    assert listing.stdout == b""
    assert b"Unfinished: acme/tiny" in listing.stderr
    assert pulled(REPO) == model
    assert ranges(hub) == ["bytes=500000-"]


@pytest.mark.parametrize("answer", [Answer(200, body=WEIGHTS), Answer(416)], ids=["200", "416"])
def test_a_server_that_will_not_resume_is_read_from_the_start(hub, commit, model, answer):
    stop_halfway(hub)
    on_downloads(hub, lambda _: answer, times=1)
    assert pulled(REPO) == model
    assert len(hub.downloads()) == (1 if answer.status == 200 else 2)


def test_a_damaged_beginning_is_fetched_again(hub, commit, model, private_cache):
    stop_halfway(hub)
    next(private_cache.rglob("*.incomplete")).write_bytes(bytes(500_000))
    assert pulled(REPO) == model
    assert ranges(hub) == ["bytes=500000-", None]


@pytest.mark.parametrize("status", [408, 429, 503])
def test_a_passing_fault_is_retried(hub, commit, model, status):
    on_downloads(hub, lambda _: Answer(status, body=PAGE), times=1)
    assert pulled(REPO) == model


def test_a_transfer_that_never_gets_further_is_given_up(hub, commit):
    on_downloads(hub, cut_at(0))
    assert "broke off" in refusal("pull", REPO)
    assert len(hub.downloads()) == 5
    assert cached_names() == []


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        (WEIGHTS[:-1] + bytes([WEIGHTS[-1] ^ 1]), "failed its checksum"),
        (WEIGHTS[:1000], f"came with 1000 bytes, but the hub announced {len(WEIGHTS)}"),
        (WEIGHTS + b"more", "but the hub announced"),
        (PAGE, "a web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
    ids=["flipped", "short", "long", "page", "pointer"],
)
def test_wrong_content_is_named_and_not_kept(hub, commit, model, private_cache, body, phrase):
    on_downloads(hub, lambda _: Answer(200, body=body), times=1)
    assert phrase in refusal("pull", REPO)
    assert not [*private_cache.rglob("*.incomplete"), *private_cache.rglob("*.trit")]
    assert pulled(REPO) == model


def test_small_files_are_checked_too(hub, commit):
    def alter(request, answer):
        answer.body = answer.body.replace(b"500000.0", b"100000.0")

    hub.meddle = alter
    assert "config.json failed its checksum" in refusal("pull", REPO)


def test_a_sign_in_page_for_everything_is_recognised(hub):
    hub.meddle = lambda *_: Answer(200, body=PAGE)
    assert "a web page" in refusal("pull", REPO)


def test_a_failed_update_keeps_the_old_model(hub, commit, model):
    pulled(REPO)
    hub.publish(REPO, FILES | {"model.safetensors": WEIGHTS[:100_000]})
    assert "model.safetensors" in refusal("pull", REPO)
    assert pulled(REPO, "--no-update") == model


# ---- Refusals


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("acme/absent", "not found on the hub"),
        ("acme/tiny@v9", "the revision 'v9' was not found"),
        ("acme/tiny:absent.gguf", "absent.gguf was not found"),
        ("acme/docs", "neither config.json"),
        ("acme/gated", "gated"),
        ("acme/bert", "bert"),
    ],
)
def test_what_cannot_be_had_is_explained_before_any_download(hub, private_cache, name, phrase):
    hub.publish(REPO, FILES)
    hub.publish("acme/docs", {"README.md": b""})
    hub.publish("acme/gated", FILES)
    hub.gated["acme/gated"] = "hf_secret"
    hub.publish("acme/bert", FILES | {"config.json": b'{"model_type": "bert"}'})
    assert phrase in refusal("pull", name)
    assert hub.downloads() == []
    assert list((private_cache / "models").iterdir()) == []


@pytest.mark.parametrize(
    "name",
    ["tiny", "a/b/c", "../b", "a/b.trit", "a/b@../../c", "a/b:../c.gguf", "{files}/a/b"],
)
def test_what_is_no_name_is_never_asked_for(hub, name):
    name = name.format(files=hub.files_url)
    assert name in refusal("pull", name)
    assert hub.requests == []


@pytest.mark.parametrize("outside", ["../../../out", "{tmp}/out", "a/../../out", "..\\out"])
def test_the_hubs_file_names_cannot_leave_their_folder(hub, tmp_path, outside):
    outside = outside.format(tmp=tmp_path)
    index = json.dumps({"weight_map": {"w": f"{outside}.safetensors"}}).encode()
    hub.publish(REPO, {"config.json": FILES["config.json"], "model.safetensors.index.json": index})
    hub.publish("acme/gguf", {f"{outside}.gguf": GGUF})
    for repo in (REPO, "acme/gguf"):
        assert "outside its folder" in refusal("pull", repo)
    assert not list(tmp_path.rglob("out.*"))


def test_the_hubs_checksum_and_commit_cannot_name_a_path(hub, commit, model, tmp_path):
    def mislead(request, answer):
        for header in {"X-Linked-Etag", "ETag", "X-Repo-Commit"} & set(answer.headers):
            answer.headers[header] = "../../../../out"

    hub.meddle = mislead
    assert pulled(REPO) == model
    assert not list(tmp_path.rglob("out*"))


def test_redirects_stay_with_http_and_come_to_an_end(hub, commit, tmp_path):
    (tmp_path / "weights").write_bytes(WEIGHTS)
    on_downloads(hub, lambda _: Answer(302, {"Location": (tmp_path / "weights").as_uri()}))
    assert "not http or https" in refusal("pull", REPO)
    hub.meddle = lambda request, _: Answer(302, {"Location": request.path})
    assert "redirected more than" in refusal("pull", REPO)


@pytest.mark.parametrize(
    ("files", "converted"),
    [
        (FILES, "900000.00"),
        ({"m-PTQ1_0.gguf": GGUF}, "1092857.14"),
        ({"m-F16.gguf": GGUF}, "119531.25"),
    ],
    ids=["packed", "PTQ1_0", "F16"],
)
def test_a_model_that_is_too_large_is_said_to_be_before_any_download(hub, files, converted):
    def enlarge(request, answer):
        if "X-Linked-Size" in answer.headers:
            answer.headers["X-Linked-Size"] = 9 * 10**14

    hub.publish(REPO, files)
    assert b"memory" not in run("pull", REPO, "-t", 1).stderr
    run("rm", REPO)
    hub.requests.clear()
    hub.meddle = enlarge
    message = refusal("pull", REPO)
    assert f"about {converted} GB of memory" in message
    assert f"GB of disk (900000.00 to download and {converted} converted)" in message
    assert hub.downloads() == []


# ---- The token


@pytest.mark.parametrize(
    "place", ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HOME"]
)
def test_the_token_goes_to_the_hub_alone(hub, commit, model, tmp_path, monkeypatch, place):
    encoding = "utf-16" if place == "HF_HOME" else "utf-8"  # as PowerShell's `>` writes
    (tmp_path / "token").write_text("hf_secret\r\n", encoding=encoding)
    values = {"HF_TOKEN_PATH": tmp_path / "token", "HF_HOME": tmp_path}
    monkeypatch.setenv(place, str(values.get(place, "hf_secret")))
    hub.gated[REPO] = "hf_secret"
    on_downloads(hub, cut_at(1000), times=1 if place == "HF_TOKEN" else 0)
    result = run("pull", REPO)
    sent = {(request.server, request.headers.get("authorization")) for request in hub.requests}
    assert sent == {("hub", "Bearer hf_secret"), ("files", None)}
    assert b"hf_secret" not in result.stdout + result.stderr


@pytest.mark.parametrize("place", ["HF_TOKEN", "HF_TOKEN_PATH"])
def test_an_expired_token_is_named_and_done_without(
    hub, commit, model, tmp_path, monkeypatch, place
):
    (tmp_path / "token").write_text("hf_expired\n", encoding="utf-8-sig")
    source = "HF_TOKEN" if place == "HF_TOKEN" else str(tmp_path / "token")
    monkeypatch.setenv(place, "hf_expired" if place == "HF_TOKEN" else source)
    hub.meddle = lambda request, _: Answer(401) if "authorization" in request.headers else None
    remarks = run("pull", REPO).stderr.decode()
    assert f"rejected the token in {source}," in remarks and "hf_expired" not in remarks
    assert pulled(REPO, "--no-update") == model
    assert sum("authorization" in request.headers for request in hub.requests) == 1

    hub.publish("acme/gated", FILES)
    hub.gated["acme/gated"] = "hf_secret"
    for name in ("acme/gated", "acme/private"):
        assert f"renew the token in {source}," in refusal("pull", name)


def test_a_token_cannot_add_a_header_and_can_be_withheld(hub, commit, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret\r\nX-Other: 1")
    message = refusal("pull", REPO)
    assert "odd character" in message
    assert "hf_secret" not in message
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    pulled(REPO)
    assert not any("authorization" in request.headers for request in hub.requests)


# ---- The Hugging Face cache, and no hub


def test_the_hugging_face_cache_is_used_and_left_alone(hub, commit, model, tmp_path):
    repo = fill_hf_cache(tmp_path / "hf", commit)
    before = sorted(repo.rglob("*"))
    assert pulled(REPO) == model
    assert {request.method for request in hub.requests} == {"HEAD"}
    run("rm", REPO)
    assert sorted(repo.rglob("*")) == before


def test_a_damaged_file_in_the_hugging_face_cache_is_passed_over(hub, commit, model, tmp_path):
    repo = fill_hf_cache(tmp_path / "hf", commit)
    (repo / "blobs" / etag("model.safetensors", WEIGHTS)).write_bytes(WEIGHTS[::-1])
    assert pulled(REPO) == model
    assert len(hub.downloads()) == 1


@pytest.mark.parametrize("why", ["HF_HUB_OFFLINE", "cannot reach", "gated"])
def test_without_the_hub_a_snapshot_will_do(
    hub, commit, dead_hub, model, tmp_path, monkeypatch, why
):
    hub.gated[REPO] = "hf_secret"
    if why == "HF_HUB_OFFLINE":
        monkeypatch.setenv(why, "True")
    elif why == "cannot reach":
        dead_hub()
    assert why in refusal("pull", REPO)
    fill_hf_cache(tmp_path / "hf", commit)
    assert why.encode() in run("pull", REPO).stderr
    assert pulled(REPO, "--no-update") == model
    assert bool(hub.requests) == (why == "gated")


def test_a_new_converter_needs_no_new_download(hub, commit, model, private_cache):
    pulled(REPO, "--keep-download")
    record = next(private_cache.rglob("entry.json"))
    record.write_text(json.dumps(json.loads(record.read_text()) | {"converter": "older"}))
    hub.requests.clear()
    assert b"Converted" in run("pull", REPO, "--no-update").stderr
    assert hub.requests == []


def test_a_model_made_again_from_a_half_done_update_is_not_taken_for_the_old(hub, commit, model):
    record = Path(run_json("pull", REPO)["path"]).with_name("entry.json")
    old = record.read_bytes()
    hub.publish(REPO, folder_files(DATA / "tiny/divide"))
    pulled(REPO)
    record.write_bytes(old)  # as if killed between the model and its record
    assert pulled(REPO, "--no-update") != model
    hub.publish(REPO, FILES)
    assert pulled(REPO) == model


# ---- make run


def first_run(**variables):
    environment = {k: v for k, v in os.environ.items() if k not in ("MODEL", "PROMPT")} | variables
    script = ROOT / "scripts/first-run"
    return subprocess.run([script], env=environment, capture_output=True, text=True, check=True)


def test_first_run_pulls_2b4t_and_answers(hub):
    hub.publish("microsoft/bitnet-b1.58-2B-4T", FILES)
    result = first_run(PROMPT="Who's there?")
    assert "> Who's there?\n" in result.stdout
    assert "reply" in result.stderr
    assert cached_names() == ["microsoft/bitnet-b1.58-2B-4T"]


def test_first_run_says_why_it_runs_the_tiny_model(hub):
    hub.meddle = lambda *_: Answer(403)
    result = first_run()
    assert "HTTP 403" in result.stderr
    assert "Running the tiny model" in result.stderr
    assert result.stdout.startswith("ROMEO:")
    assert len(result.stdout.split()) > 20
