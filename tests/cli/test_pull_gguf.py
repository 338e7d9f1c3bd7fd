"""Which of a repository's GGUF files `pull` takes, against a hub on loopback."""

import pytest
from support.gguf_file import Gguf
from support.hub import Answer
from support.program import DATA, cached_names, pulled, refusal, run

GGUF = (DATA / "tiny/i2_s.gguf").read_bytes()
REPO = "acme/Bonsai-2B-gguf"
NOT_MODELS = ["mmproj-Q8_0", "mmproj-PTQ1_0", "DFlash2-PTQ1_0", "PTQ1_0-kv-bias"]
BONSAI_2 = [*NOT_MODELS, "F16", "PQ2_0-mtp", "PQ2_0", "PTQ1_0-mtp", "PTQ1_0", "Q2_0"]
BONSAI_1 = ["F16", "Q2_0_g64", "Q2_0", "PQ2_0"]


def publish(hub, endings):
    """All are the same model: the choice goes by name."""
    hub.publish(REPO, {f"Bonsai-2B-{ending}.gguf": GGUF for ending in endings})


def fetched(hub):
    names = [request.path.split("?")[0].split("/")[-1] for request in hub.downloads()]
    return [name.removeprefix("Bonsai-2B-").removesuffix(".gguf") for name in names]


@pytest.mark.parametrize(
    ("endings", "typed", "taken"),
    [
        (BONSAI_2, "", "PTQ1_0"),
        (BONSAI_2, ":PQ2_0", "PQ2_0"),
        (BONSAI_2, ":q2_0", "Q2_0"),
        (BONSAI_2, ":pq2_0-MTP", "PQ2_0-mtp"),
        (BONSAI_2, ":F16@main", "F16"),
        (BONSAI_1, "", "PQ2_0"),
        (BONSAI_1, ":Q2_0", "Q2_0"),
        (BONSAI_1, ":Q2_0_G64", "Q2_0_g64"),
        (["F16", "Q1_0", "mmproj-F16"], "", "Q1_0"),
        (["TQ1_0", "TQ2_0", "i2_s"], "", "i2_s"),
        (["Q2_0-00001-of-00002", "Q2_0-00002-of-00002", "Q2_0"], "", "Q2_0"),
    ],
)
def test_the_file_that_is_taken(hub, endings, typed, taken):
    publish(hub, endings)
    pulled(REPO + typed)
    assert fetched(hub) == [taken]


@pytest.mark.parametrize("tag", ["Q4_K_M", "Q8_0", "TQ1_0"])
def test_an_unknown_tag_lists_those_there_are(hub, tag):
    publish(hub, BONSAI_2)
    assert f"the tag {tag}; there are F16, PQ2_0, PTQ1_0, Q2_0" in refusal("pull", f"{REPO}:{tag}")
    assert hub.downloads() == []
    assert cached_names() == []


def test_a_repository_with_no_language_model(hub):
    publish(hub, NOT_MODELS)
    assert "nor a language model" in refusal("pull", REPO)
    assert "leave the tag out" in refusal("pull", f"{REPO}:Q8_0")


def test_a_tag_names_one_model_in_every_command_and_any_case(hub):
    publish(hub, BONSAI_2)
    run("pull", f"hf.co/{REPO}:pq2_0")
    run("run", f"{REPO}:Pq2_0", "-p", "ROMEO:", "-n", 1)
    run("pull", REPO)
    assert fetched(hub) == ["PQ2_0", "PTQ1_0"]
    assert sorted(cached_names()) == [REPO, f"{REPO}:PQ2_0"]
    run("rm", f"{REPO}:pq2_0")
    assert cached_names() == [REPO]


@pytest.mark.parametrize(("typed", "taken"), [("", "PQ2_0"), (":q2_0_g64", "Q2_0_g64")])
def test_a_mirror_with_no_listing_is_asked_for_the_usual_names(hub, typed, taken):
    publish(hub, BONSAI_1)
    hub.meddle = lambda request, _: Answer(404) if request.path.startswith("/api/models") else None
    pulled(REPO + typed)
    assert fetched(hub) == [taken]


def test_a_tag_finds_its_file_in_the_hugging_face_cache(hub, tmp_path, monkeypatch):
    snapshot = tmp_path / "models--acme--Bonsai-2B-gguf/snapshots" / ("0" * 40)
    snapshot.mkdir(parents=True)
    (snapshot / "Bonsai-2B-PTQ1_0.gguf").write_bytes(b"not this one")
    (snapshot / "Bonsai-2B-Q2_0.gguf").write_bytes(GGUF)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert pulled(f"{REPO}:Q2_0@{snapshot.name}") == pulled(DATA / "tiny/i2_s.gguf")


@pytest.mark.parametrize("typed", ["", ":model", ":in/model-00002-of-00003.gguf"])
def test_the_parts_of_a_split_file_come_together(hub, tmp_path, typed):
    parts = Gguf.read(DATA / "tiny/i2_s.gguf").split(tmp_path, 3)
    hub.publish(REPO, {f"in/{part.name}": part.read_bytes() for part in parts})
    assert pulled(REPO + typed) == pulled(DATA / "tiny/i2_s.gguf")
    assert fetched(hub) == [part.stem for part in parts]


def test_a_change_to_a_later_local_part_is_noticed(tmp_path):
    parts = Gguf.read(DATA / "tiny/i2_s.gguf").split(tmp_path, 2)
    pulled(parts[0])
    parts[1].write_bytes(parts[1].read_bytes()[:-1000])
    assert "cut off" in refusal("pull", parts[0])


def test_a_missing_part_is_named_before_any_download(hub):
    publish(hub, ["Q2_0-00001-of-00003", "Q2_0-00003-of-00003"])
    assert "Q2_0-00002-of-00003.gguf was not found" in refusal("pull", REPO)
    assert hub.downloads() == []
