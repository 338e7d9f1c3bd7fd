"""A model with a trained model's activations and replies, through the tuned path."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from support.distances import mean_kl
from support.program import run, run_json
from transformers import AutoModelForCausalLM, AutoTokenizer

PROSE = Path(__file__).with_name("prose.txt")
QUESTION = "What is the capital of France?"
GREEDY = ("--chat", "--temp", 0)
COPY = "Repeat this text word for word:\n\n" + PROSE.read_text().split("\n\n")[0]


def test_it_answers_with_its_own_template(talking):
    reply = run_json("run", talking / "model.trit", *GREEDY, "-p", QUESTION, "-n", 40)
    assert reply["text"].startswith("The capital of France is Paris.")
    tokenizer = AutoTokenizer.from_pretrained(talking / "narrow")
    chat = [{"role": "user", "content": QUESTION}]
    theirs = tokenizer.apply_chat_template(chat, add_generation_prompt=True)
    assert reply["prompt_ids"] == theirs["input_ids"]


@pytest.fixture(scope="module")
def twin_logits(talking):
    ids = AutoTokenizer.from_pretrained(talking / "narrow").encode(PROSE.read_text())
    model = AutoModelForCausalLM.from_pretrained(talking / "narrow", dtype=torch.float32)
    with torch.no_grad():
        return ids, model(torch.tensor([ids])).logits[0].numpy()


@pytest.mark.parametrize(("mode", "most"), [("folded", 0.008), ("reference", 0.0002)])
def test_it_is_close_to_its_dense_twin(talking, twin_logits, tmp_path, mode, most):
    ids, theirs = twin_logits
    output = tmp_path / "logits.npy"
    text = " ".join(map(str, ids))
    run("logits", talking / "model.trit", "--ids", text, "--numerics", mode, "-o", output)
    kl = mean_kl(theirs, np.load(output))
    print(f"{mode}: mean KL {kl:.6f} over {len(ids)} tokens")
    assert kl <= most


def test_drafts_are_accepted_and_change_nothing(talking):
    arguments = ("run", talking / "model.trit", *GREEDY, "-p", COPY, "-n", 64)
    plain, drafted = run_json(*arguments, "--draft", 0), run_json(*arguments)
    print(json.dumps({key: drafted[key] for key in ("drafted", "accepted")}))
    assert drafted["ids"] == plain["ids"]
    assert drafted["accepted"] >= len(plain["ids"]) / 3


@pytest.mark.parametrize("sampling", [("--temp", 0), ("--temp", 0.8, "--seed", 1)])
def test_the_screen_rules_most_rows_out_and_changes_nothing(talking, sampling):
    question = ("--chat", "-p", "Explain why the sky is blue.", "-n", 32, "--draft", 0, *sampling)
    screened = run_json("run", talking / "model.trit", *question, "--head", "screen")
    full = run_json("run", talking / "model.trit", *question, "--head", "full")
    print(f"rows read in full: {screened['head_rows_exact'] / full['head_rows_exact']:.3%}")
    assert screened["ids"] == full["ids"]
    assert screened["head_rows_exact"] < full["head_rows_exact"] / 20


@pytest.mark.parametrize("sampling", [("--temp", 0), ("--temp", 0.7, "--seed", 1)])
def test_a_coarser_model_drafts_for_it_and_changes_nothing(talking, coarse, sampling):
    question = ("--chat", "-p", "Explain why the sky is blue.", "-n", 48, *sampling)
    plain = run_json("run", talking / "model.trit", *question)
    helped = run_json("run", talking / "model.trit", *question, "--draft-model", coarse)
    print(json.dumps({key: helped[key] for key in ("drafted", "accepted")}))
    assert helped["ids"] == plain["ids"]
    assert helped["accepted"] > plain["accepted"]
