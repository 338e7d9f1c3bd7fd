"""A new converter, and no hub to ask: the cache must do, or the cause be named."""

import json
import resource

import pytest
from support.hub import folder_files
from support.program import DATA, pulled, refusal, run

REPOSITORIES = {
    "safetensors": folder_files(DATA / "tiny/packed"),
    "gguf": {"in/a/folder.gguf": (DATA / "tiny/i2_s.gguf").read_bytes()},
}


def upgrade_offline(cache, monkeypatch):
    record = next(cache.rglob("entry.json"))
    record.write_text(json.dumps(json.loads(record.read_text()) | {"converter": "older"}))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.mark.parametrize("kind", REPOSITORIES)
def test_a_cache_that_was_moved_still_has_its_downloads(
    hub, private_cache, tmp_path, monkeypatch, kind
):
    hub.publish("acme/tiny", REPOSITORIES[kind])
    model = pulled("acme/tiny", "--keep-download")
    moved = private_cache.rename(tmp_path / "moved")
    monkeypatch.setenv("TRITIUM_CACHE", str(moved))
    for _ in range(2):
        upgrade_offline(moved, monkeypatch)
        assert b"Converted" in run("pull", "acme/tiny").stderr
        assert pulled("acme/tiny") == model


def test_the_converted_file_goes_on_being_used(hub, private_cache, monkeypatch):
    hub.publish("acme/tiny", REPOSITORIES["safetensors"])
    model = pulled("acme/tiny")
    upgrade_offline(private_cache, monkeypatch)
    assert run("run", "acme/tiny", "Hi", "-n", 1, "-t", 1, "-q").stderr.strip() == b""
    assert pulled("acme/tiny") == model
    monkeypatch.delenv("HF_HUB_OFFLINE")
    assert b"Another version of Tritium converted it" in run("pull", "acme/tiny").stderr
    assert len(hub.downloads()) == 1
    hub.publish("acme/tiny", folder_files(DATA / "tiny/divide"))
    assert pulled("acme/tiny") != model


def test_a_cache_that_cannot_be_written_still_serves(hub, private_cache, monkeypatch):
    hub.publish("acme/tiny", REPOSITORIES["gguf"])
    model = pulled("acme/tiny", "--keep-download")
    upgrade_offline(private_cache, monkeypatch)
    entry = next(private_cache.glob("models/*"))
    entry.with_name(f"{entry.name}.lock").mkdir()  # stops root too, as permissions would not
    assert "cannot use the cache" in refusal("pull", "acme/tiny")
    assert pulled("acme/tiny", "--no-update") == model


def test_a_full_disk_is_not_blamed_on_the_hub(hub, private_cache, monkeypatch):
    def restrict():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    hub.publish("acme/tiny", REPOSITORIES["safetensors"])
    model = pulled("acme/tiny", "--keep-download")
    upgrade_offline(private_cache, monkeypatch)
    remarks = run("pull", "acme/tiny", "--no-update", preexec_fn=restrict).stderr
    assert b"earlier version's conversion" in remarks and b"free some space" in remarks
    next(private_cache.rglob("model.trit")).unlink()
    assert "free some space" in refusal("pull", "acme/tiny", "--no-update", preexec_fn=restrict)
    assert pulled("acme/tiny") == model
