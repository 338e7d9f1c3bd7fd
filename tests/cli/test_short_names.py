"""Short names for the published models."""

import re

import pytest
from support.checkpoints import copy_model
from support.hub import folder_files
from support.program import DATA, ROOT, cached_names, pulled, refusal, run, run_json

PACKED = DATA / "tiny/packed"
BITNET, BONSAI = "microsoft/bitnet-b1.58-2B-4T", "prism-ml/Ternary-Bonsai-2-2B-gguf"


def test_they_are_listed_with_their_sizes_here_and_in_the_docs():
    table = run("list", "--available").stdout.decode()
    assert re.search(rf"^ *1.18 GB +bitnet +{BITNET}$", table, re.M)
    assert re.search(rf"^ *429 MB +bonsai-2b +{BONSAI}$", table, re.M)
    assert table.encode() in run("list").stderr and run("list").stdout == b""
    docs = (ROOT / "docs/cli.md").read_text()
    for size, name, repository in re.findall(r"(\S+ .B) +(\S+) +(\S+)", table):
        assert f"| `{name}` | {repository} | {size} |" in docs


def test_each_is_one_model_with_its_hub_name(hub):
    gguf = (DATA / "tiny/i2_s.gguf").read_bytes()
    for model in run_json("list", "--available")["models"]:
        hub.publish(model["repository"], {"m-PTQ1_0.gguf": gguf})
        path = run_json("pull", model["name"], "-t", 1)["path"]
        assert run_json("pull", model["repository"], "--no-update")["path"] == path
        assert cached_names() == [model["repository"]]
        run("rm", model["name"])
    assert len(hub.downloads()) == 5


def test_one_takes_a_tag_and_a_revision_in_any_case(hub):
    files = {"m-PTQ1_0.gguf": b"not this", "m-PQ2_0.gguf": (DATA / "tiny/i2_s.gguf").read_bytes()}
    hub.publish(BONSAI, files, "v2")
    run("run", "Bonsai-2B:pq2_0@v2", "Hi", "-n", 1, "-t", 1)
    assert cached_names() == [f"{BONSAI}:PQ2_0@v2"]


def test_latest_is_no_tag(hub):
    hub.publish(BITNET, folder_files(PACKED))
    assert pulled("bitnet:latest") == pulled(f"hf.co/{BITNET}:latest")
    assert cached_names() == [BITNET]


@pytest.mark.parametrize("kind", ["file", "folder"])
def test_a_path_of_that_name_wins(hub, tmp_path, tiny, kind):
    hub.publish(BITNET, folder_files(DATA / "tiny/divide"))
    if kind == "file":
        (tmp_path / "bitnet").write_bytes(tiny.read_bytes())
    else:
        copy_model(PACKED, tmp_path / "bitnet")
    path = run_json("pull", "bitnet", "-t", 1, cwd=tmp_path)["path"]
    assert (tmp_path / path).read_bytes() == tiny.read_bytes()
    assert hub.requests == []
    assert pulled("bitnet") != tiny.read_bytes()


def test_a_folder_that_is_no_model_says_what_it_hides(tmp_path):
    (tmp_path / "bitnet").mkdir()
    assert BITNET in refusal("run", "bitnet", "Hi", cwd=tmp_path)


@pytest.mark.parametrize("name", ["bonsai", "bitnet2", "bonsai-2b/"])
def test_any_other_word_is_pointed_to_the_list(hub, name):
    assert "tritium list --available" in refusal("run", name, "Hi")
    assert hub.requests == []
