"""lm-evaluation-harness's `local-completions` model, through its command line, on local tasks."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from support.program import run, run_json

# Written for this test.
QUESTIONS = [
    {"context": "ROMEO:\nWhat", "choices": [",", " say you, my lord?", " kettle"], "answer": 1},
    {"context": "Long live the", "choices": [" king", " spoon of Việt"], "answer": 0},
    {"context": "I pray you,", "choices": [" lamp", " sir", " let me speak."], "answer": 1},
    {"context": "And I have been a man of", "choices": [" lord", " the"], "answer": 1},
]
TASKS = {
    "choose": {
        "output_type": "multiple_choice",
        "doc_to_choice": "choices",
        "doc_to_target": "answer",
        "target_delimiter": "",
        "metric_list": [{"metric": "acc"}],
    },
    "write": {
        "output_type": "generate_until",
        "doc_to_target": "context",
        "generation_kwargs": {"until": ["\n"], "max_gen_toks": 24, "do_sample": False},
        "metric_list": [{"metric": "exact_match"}],
    },
}


@pytest.fixture(scope="module")
def samples(server, tmp_path_factory):
    """What the harness logged for each question of each task."""
    folder = tmp_path_factory.mktemp("harness")
    data = folder / "questions.jsonl"
    data.write_text("".join(json.dumps(question) + "\n" for question in QUESTIONS))
    common = {
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(data)}},
        "test_split": "test",
        "doc_to_text": "context",
    }
    for name, task in TASKS.items():
        (folder / f"{name}.yaml").write_text(json.dumps({"task": name} | common | task))

    model = f"model=tiny,base_url={server.url}/v1/completions,max_length=512,num_concurrent=2"
    command = [sys.executable, "-m", "lm_eval", "--model", "local-completions"]
    command += ["--model_args", model, "--batch_size", "3", "--log_samples"]
    command += ["--tasks", ",".join(str(folder / f"{name}.yaml") for name in TASKS)]
    offline = {"HF_HOME": str(folder / "hf"), "HF_HUB_OFFLINE": "1", "no_proxy": "127.0.0.1"}
    subprocess.run([*command, "--output_path", folder], env=os.environ | offline, check=True)

    def read(name):
        (path,) = folder.rglob(f"samples_{name}_*.jsonl")
        return [json.loads(line) for line in path.read_text().splitlines()]

    return {name: read(name) for name in TASKS}


def ids_of(model, text):
    """The harness puts no BOS before a context."""
    return run_json("tokenize", model, "--no-bos", "-p", text)["ids"]


def test_its_log_likelihoods_equal_those_of_our_logits(samples, tiny, tmp_path):
    theirs, ours, greedy = [], [], set()
    for sample in samples["choose"]:
        context = sample["doc"]["context"]
        start = len(ids_of(tiny, context))
        for choice, answer in zip(sample["doc"]["choices"], sample["filtered_resps"], strict=True):
            ids = ids_of(tiny, context + choice)
            run("logits", tiny, "--ids", " ".join(map(str, ids)), "-o", tmp_path / "l.npy", "-t", 1)
            logits = np.load(tmp_path / "l.npy").astype(float)[start - 1 : -1]
            chosen = logits[range(len(logits)), ids[start:]]
            ours.append((chosen - np.log(np.exp(logits).sum(axis=1))).sum())
            theirs.append(float(answer[0]))
            assert str(answer[1]) == str(logits.argmax(axis=1).tolist() == ids[start:])
            greedy.add(str(answer[1]))
    print("largest difference:", np.abs(np.subtract(theirs, ours)).max())
    assert (len(theirs), greedy) == (10, {"True", "False"})
    assert theirs == pytest.approx(ours, rel=1e-6)  # the server's scores are f32


def test_its_generations_equal_those_of_run(samples, tiny):
    assert len(samples["write"]) == len(QUESTIONS)
    for sample in samples["write"]:
        ids = " ".join(map(str, ids_of(tiny, sample["doc"]["context"])))
        ours = run_json("run", tiny, "--ids", ids, "--temp", 0, "-n", 24, "--stop", "\n", "-t", 1)
        assert sample["filtered_resps"] == [ours["text"]]
