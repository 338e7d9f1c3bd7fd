"""Several models in one server."""

import os
import shutil
import sys

import pytest
from support.program import refusal, run
from support.server import CHAT, COMPLETIONS, CONTEXT, ENDLESS_REPLY, user

SPEAK = user("Speak.")


def contexts(server):
    return {m["id"]: m["max_model_len"] for m in server.get("/v1/models").json()["data"]}


def test_each_is_loaded_on_first_use_and_answers_as_it_does_alone(serve, server, tiny, thinker):
    both = serve(tiny, thinker, "--think-budget", 4)
    assert both.announcement.startswith("Serving tiny, thinker at ")
    assert contexts(both) == {"tiny": None, "thinker": None}

    reply = both.chat(SPEAK, model="thinker")
    assert reply["model"] == "thinker"
    assert reply["choices"] == serve(thinker).chat(SPEAK, think_budget=4)["choices"]
    assert contexts(both) == {"tiny": None, "thinker": CONTEXT}
    for name in ("tiny", "tiny:latest", None):
        assert both.chat(SPEAK, model=name)["choices"] == server.chat(SPEAK)["choices"]
    assert both.tokenize("<think>", model="thinker") != both.tokenize("<think>", model="tiny")


def test_an_unknown_name_is_refused_only_among_several(serve, server, tiny, thinker):
    both = serve(tiny, thinker, "--alias", "small")
    error = both.post(CHAT, model="tiny", messages=[SPEAK]).error(404)
    assert (error["code"], error["param"]) == ("model_not_found", "model")
    assert '"small", "thinker"' in error["message"]
    assert both.post(CHAT, model=["thinker"], messages=[SPEAK]).error()["param"] == "model"
    assert both.get("/v1/models/tiny").error(404)
    assert both.get("/v1/models/thinker").json()["id"] == "thinker"
    assert server.chat(SPEAK, model="gpt-4o")["model"] == "tiny"


def test_ollamas_show_takes_the_older_field_for_a_model(serve, tiny, thinker):
    both = serve(tiny, thinker)
    assert "thinking" in both.post("/api/show", name="thinker").json()["capabilities"]
    assert "thinking" not in both.post("/api/show", name="tiny").json()["capabilities"]
    as_go_sends = both.post("/api/show", model="", name="thinker", system="", template="")
    assert "thinking" in as_go_sends.json()["capabilities"]
    assert "Tritium-Ignored-Fields" not in as_go_sends.headers


def test_a_busy_model_does_not_hold_up_another(serve, server, roomy, tiny):
    both = serve(roomy, tiny, "--parallel", 1, "--ctx", 600_000)
    with both.begin(ENDLESS_REPLY):
        both.await_metrics(slots_busy=1)
        assert both.text("ROMEO:", model="tiny") == server.text("ROMEO:")
        assert contexts(both) == {"roomy": 600_000, "tiny": CONTEXT}
        assert both.metrics()["slots_busy"] == 1


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_the_models_share_their_threads(serve, tiny, thinker):
    both = serve(tiny, thinker, "-t", 6)
    for name in ("tiny", "thinker"):
        both.text("a", model=name, max_tokens=1)
    assert 6 < len(os.listdir(f"/proc/{both.process.pid}/task")) < 13  # two pools would make 13


def test_one_that_cannot_be_loaded_harms_no_other_and_is_tried_again(serve, tiny, tmp_path):
    other = shutil.copy(tiny, tmp_path / "other.trit")
    both = serve(tiny, other)
    os.truncate(other, 5000)
    error = both.post(COMPLETIONS, model="other", prompt="a").error(500)
    assert "log" in error["message"] and str(tmp_path) not in error["message"]
    assert "Cannot load other" in both.log()
    expected = both.text("a", model="tiny")
    shutil.copy(tiny, other)
    assert both.text("a", model="other") == expected


def test_mistakes_show_at_the_start(tiny, thinker, tmp_path):
    assert "--alias" in refusal("serve", tiny, tiny, "--port", 0)
    assert "absent.trit" in refusal("serve", tiny, tmp_path / "absent.trit", "--port", 0)
    run("serve", tiny, thinker, "--template", "chatml", "--port", 0, status=2)
    run("serve", tiny, "--alias", "a", "--alias", "b", "--port", 0, status=2)
