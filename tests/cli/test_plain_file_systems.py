"""A cache and outputs on a file system without links or without flock."""

import errno
import os
import socket

import pytest
from support.file_systems import without
from support.hub import Answer, folder_files
from support.program import DATA, pulled, refusal, run, run_json, start

PACKED = DATA / "tiny/packed"
FILES = folder_files(PACKED)
REPO = "acme/tiny"


def files_in(folder):
    return sorted(path.name for path in folder.glob("*/*/*")) + [
        path.name for path in folder.glob("*/*.lock*")
    ]


@pytest.mark.parametrize("cause", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EPERM])
def test_pull_and_convert_work(hub, private_cache, tmp_path, tiny, cause):
    plain = without("links", "flock", cause=cause)
    hub.publish(REPO, FILES)
    assert pulled(REPO, **plain) == tiny.read_bytes()
    assert files_in(private_cache) == ["entry.json", "model.trit"]
    run("convert", PACKED, "-o", tmp_path / "out.trit", "-t", 1, **plain)
    assert [path.read_bytes() for path in tmp_path.glob("out*")] == [tiny.read_bytes()]


def test_a_kept_download_is_there_once_and_is_used_again(hub, private_cache, tiny):
    plain = without("links")
    hub.publish(REPO, FILES)
    pulled(REPO, "--keep-download", **plain)
    assert not any(path.is_symlink() for path in private_cache.rglob("*"))
    download = run_json("list")["models"][0]["bytes"] - tiny.stat().st_size
    assert 1 < download / len(FILES["model.safetensors"]) < 1.5
    hub.publish(REPO, FILES | {"generation_config.json": b'{"temperature": 0.25}'})
    assert pulled(REPO, **plain) != tiny.read_bytes()
    assert len(hub.downloads()) == 1


def test_what_came_before_a_failure_is_not_fetched_again(hub, tiny):
    plain = without("links")
    hub.publish(REPO, FILES)

    def refuse_the_last_file(request, answer):
        if request.method == "GET" and request.path.endswith("/tokenizer.json"):
            return Answer(403)

    hub.meddle = refuse_the_last_file
    assert "HTTP 403" in refusal("pull", REPO, **plain)
    hub.meddle = None
    assert pulled(REPO, **plain) == tiny.read_bytes()
    assert len(hub.downloads()) == 1


def test_the_hugging_face_cache_is_copied_from(hub, tmp_path, tiny):
    snapshot = tmp_path / "hf-cache/models--acme--tiny/snapshots" / hub.publish(REPO, FILES)
    snapshot.mkdir(parents=True)
    (snapshot / "model.safetensors").write_bytes(FILES["model.safetensors"])
    environment = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hf-cache")}
    assert pulled(REPO, env=environment, **without("links")) == tiny.read_bytes()
    assert hub.downloads() == []
    assert (snapshot / "model.safetensors").read_bytes() == FILES["model.safetensors"]


def test_runs_that_start_together_share_one_conversion(private_cache):
    processes = [start("pull", PACKED, "-t", 1, **without("flock")) for _ in range(4)]
    remarks = b"".join(process.communicate()[1] for process in processes)
    assert [process.returncode for process in processes] == [0] * 4
    assert remarks.count(b"Converted") == 1
    assert files_in(private_cache) == ["entry.json", "model.trit"]


def test_a_claim_holds_while_its_process_may_live(tmp_path):
    with start("--version") as ended:
        ended.wait()
    claims = tmp_path / "out.trit.partial.claims"
    claims.mkdir()
    command = ("convert", PACKED, "-o", tmp_path / "out.trit", "-t", 1)
    for live in (f"{socket.gethostname()}+{os.getpid()}+3", f"elsewhere+{ended.pid}+3"):
        (claims / live).touch()
        message = refusal(*command, **without("flock"))
        assert "already being written" in message and str(claims) in message
        (claims / live).unlink()
    (claims / f"{socket.gethostname()}+{ended.pid}+3").touch()
    run(*command, **without("flock"))
    assert [path.name for path in tmp_path.iterdir()] == ["out.trit"]
