"""Uses of the first release, 2f96eb4. tests/data/release/answers.json holds what it answered.

The answers are never recorded again, and a use here is never changed to make a test pass.
"""

import json

from support.program import DATA, run_json

RELEASE = DATA / "release"
MODEL = DATA / "versions/version-2.trit"  # byte for byte what the release makes of bitnet-odd
MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "The sum"}]
SAMPLING = {"temperature": 0.9, "top_k": 20, "top_p": 0.9, "min_p": 0.01, "seed": 7}
PENALTIES = {"repeat_penalty": 1.2, "frequency_penalty": 0.3, "presence_penalty": 0.2}


def recorded(part):
    return json.loads((RELEASE / "answers.json").read_text())[part]


def use_the_commands():
    sampling = "--temp 0.9 --top-k 20 --top-p 0.9 --min-p 0.01 -s 7 --repeat-penalty 1.2"
    engine = "-c 64 -b 2 --kernel scalar --numerics reference --kv f32 --head full --draft 0"
    lines = [
        "run -p sum -n 8 --temp 0 -s 1 -t 1",
        f"run --chat --system Brief. -p sum -n 8 --ignore-eos -t 1 {sampling}",
        f"run --ids 5 -n 8 --temp 0 -s 1 -t 1 {engine}",
        "run --template bitnet -p sum -n 8 --temp 0 -s 1 -t 1",
        "tokenize -p sum --no-bos --special",
        "tokenize --ids 51",
        "perplexity -p The_sum_of_the_rows -t 1",
    ]
    answers = {line: run_json(line.split()[0], MODEL, *line.split()[1:]) for line in lines}
    passed = run_json("verify", MODEL, "--exact", "-t", 1)["passed"]
    return answers | {"verify": dict.fromkeys(passed)}


def use_the_routes(server):
    choose = {"name": "pick", "parameters": {"type": "object", "additionalProperties": False}}
    tools = {"tools": [{"type": "function", "function": choose}], "tool_choice": "required"}
    reply = {"max_tokens": 6, "seed": 7}
    return {
        "completion": server.complete("The sum", echo=True, logprobs=1, **reply),
        "sampled": server.complete([5, 6], n=2, max_tokens=6, **SAMPLING, **PENALTIES),
        "chat": server.chat(*MESSAGES, logprobs=True, **reply),
        "stream": server.stream("/v1/chat/completions", messages=MESSAGES, **reply)[-1],
        "call": server.chat(*MESSAGES, **tools, seed=7, max_tokens=64)["choices"][0][
            "finish_reason"
        ],
        "tokenize": server.post("/tokenize", prompt="The sum").json(),
        "detokenize": server.post("/detokenize", tokens=[51, 71]).json(),
        "refusal": server.post("/v1/completions", prompt="a", temperature="hot").error()["param"],
        "metrics": {name: "..." for name in server.metrics() if "{" not in name},
        **{
            path: server.get(path).json()
            for path in ("/health", "/tokenizer_info", "/v1/models", "/v1/models/version-2")
        },
        "/": server.get("/").headers["Content-Type"],
    }


def use_the_package(tritium, folder):
    def described(reply):
        names = "tokens finish_reason seed prompt_tokens logprobs top_logprobs".split()
        return {"text": str(reply)} | {name: getattr(reply, name) for name in names}

    engine = {"threads": 1, "context_length": 128, "batch": 4, "kernel": "scalar", "backend": "cpu"}
    engine |= {"numerics": "folded", "kv": "f16", "head": "screen", "tokenizer": None}
    short = {"max_tokens": 6, "seed": 1, "temperature": 0}
    others = {"repeat_window": 4, "logit_bias": {200: -5}, "stop": ["zz"], "ignore_eos": True}
    tritium.convert(MODEL, folder / "new.trit", format="trit", screen=False, threads=1)
    with tritium.Model(MODEL, **engine) as model, tritium.Model(folder / "new.trit") as new:
        answers = {
            "names": {name: None for name in tritium.__all__},
            "model": [model.family, model.vocab_size, model.context_length, model.threads],
            "generate": described(
                model.generate("The sum", logprobs=True, top_logprobs=2, **short)
            ),
            "sampled": described(
                model.generate([5, 6], max_tokens=6, draft=0, **SAMPLING, **PENALTIES, **others)
            ),
            "chat": described(model.chat(MESSAGES, **short)),
            "stream": "".join(model.stream(b"The sum", **short)),
            "stream_chat": "".join(model.stream_chat("The sum", **short)),
            "logits": model.logits("The sum")[-1, :4].tolist(),
            "tokenize": model.tokenize("The sum", bos=False, special=True),
            "tokenize_chat": model.tokenize_chat(MESSAGES),
            "detokenize": model.detokenize([317, 51], special=True),
            "converted": new.generate("The sum", **short).tokens,
        }
    return json.loads(json.dumps(answers))
