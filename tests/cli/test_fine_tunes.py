"""Checkpoints as fine-tuning leaves them. What transformers loads must load, and mean the same."""

import json

import jinja2
import numpy as np
import pytest
from support.checkpoints import SHAPES, copy_model, trit_records
from support.fine_tunes import CASES, CONFIG, PACKED, TEXTS, TOKENIZER, edited, processor
from support.hub import folder_files
from support.program import DATA, pulled, refusal, run, run_json

EXPECTED = json.loads((DATA / "fine_tunes.json").read_bytes())
ODD = SHAPES / "bitnet-odd"
EMBEDDING, HEAD = "model.embed_tokens.weight", "lm_head.weight"
GREEDY = ("-p", "ROMEO:", "-n", 8, "--temp", 0)


def convert(folder):
    """The new file, and the notices."""
    out = folder.with_suffix(".trit")
    return out, run("convert", folder, "-o", out, "-t", 1).stderr.decode()


def ids(model, text, *flags):
    return run_json("tokenize", model, "-p", text, *flags)["ids"]


def tensors_of(model):
    return {name: record["data"] for name, record in trit_records(model.read_bytes()).items()}


# ---- The tokenizer


@pytest.mark.parametrize("name", CASES)
def test_the_ids_are_those_of_transformers(tmp_path, name):
    model, notices = convert(edited(tmp_path / "m", CASES[name]))
    assert [ids(model, text, "--special") for text in TEXTS] == EXPECTED[name]["ids"]
    assert ("transformers numbers it" in notices) == (name == "ids_that_clash_or_skip")
    if name != "an_ordinary_character_as_the_pad_token":  # which stays a token in plain text too
        assert [ids(model, text) for text in TEXTS] == EXPECTED[name]["ids_of_plain_text"]


def test_an_ordinary_character_as_the_pad_token_is_still_text(tmp_path, tiny):
    model, _ = convert(edited(tmp_path / "m", CASES["an_ordinary_character_as_the_pad_token"]))
    assert ids(model, "Hi!") == ids(tiny, "Hi!")


def test_a_token_without_a_row_fails_only_the_prompt_that_uses_it(tmp_path, tiny):
    model, notices = convert(edited(tmp_path / "m", CASES["pad_token_in_tokenizer_json"]))
    assert 'no row for the added token "[PAD]" (2048)' in notices
    assert run("run", model, *GREEDY).stdout == run("run", tiny, *GREEDY).stdout
    run("run", model, "-p", "[PAD]", "-n", 1)
    (tmp_path / "schema.json").write_text('{"type": "boolean"}')
    reply = run("run", model, *GREEDY, "--json-schema", tmp_path / "schema.json").stdout
    assert isinstance(json.loads(reply), bool)
    for command in ("run", "perplexity"):
        assert '"[PAD]" (2048)' in refusal(command, model, "--special", "-p", "a[PAD]")
    assert b"left out the added tokens" in run("convert", model, "-o", tmp_path / "m.gguf").stderr
    assert len(run_json("run", tmp_path / "m.gguf", *GREEDY)["ids"]) == 8


def test_a_prompt_gets_no_eos_from_add_eos_token(tmp_path):
    def edit(files):
        processor(files)["single"].append({"SpecialToken": {"id": "<|eot_id|>", "type_id": 0}})

    model, notices = convert(edited(tmp_path / "m", edit))
    assert "add_eos_token" in notices
    assert ids(model, "ROMEO:") == [2043, 864, 25]
    assert ids(model, "ROMEO:<|eot_id|>", "--special") == [2043, 864, 25, 2047]


def test_dropout_is_left_off(tmp_path, tiny):
    model, notices = convert(
        edited(tmp_path / "m", lambda f: f[TOKENIZER]["model"].update(dropout=1))
    )
    assert "dropout" in notices
    assert tensors_of(model) == tensors_of(tiny)


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        ({"tokenizer.model": "IQ== 0\nIg== 1\n"}, "not a whole SentencePiece model"),
        ({"vocab.json": {"a": 0}, "merges.txt": "#version"}, "PreTrainedTokenizerFast"),
    ],
)
def test_slow_files_that_cannot_be_read_leave_a_model_for_ids(tmp_path, files, phrase):
    model, notices = convert(edited(tmp_path / "m", lambda f: (f.pop(TOKENIZER), f.update(files))))
    assert phrase in notices
    assert len(run_json("run", model, "--ids", "2043 864", "-n", 1)["ids"]) == 1


def test_slow_files_are_not_read_beside_tokenizer_json(tmp_path, tiny):
    model, _ = convert(edited(tmp_path / "m", lambda files: files.update({"tokenizer.model": ""})))
    assert tensors_of(model) == tensors_of(tiny)


@pytest.mark.parametrize("name", ["vocab_and_merges_of_qwen", "tokens_only_in_the_older_files"])
def test_pull_fetches_the_files_that_the_tokenizer_needs(hub, tmp_path, name):
    folder = edited(tmp_path / "m", CASES[name])
    hub.publish("acme/tuned", folder_files(folder))
    assert pulled("acme/tuned") == convert(folder)[0].read_bytes()


@pytest.mark.parametrize("name", ["merges.txt", "chat_template.jinja"])
def test_a_byte_order_mark_in_a_text_file_is_dropped(tmp_path, name):
    folder = edited(tmp_path / "m", CASES["vocab_and_merges_of_qwen"])
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    plain = convert(folder)[0].read_bytes()
    (folder / name).write_bytes("\ufeff".encode() + (folder / name).read_bytes())
    assert convert(folder)[0].read_bytes() == plain


# ---- Where the chat template may be

TEMPLATE = json.loads((PACKED / CONFIG).read_bytes())["chat_template"]
NAMED = [{"name": "rag", "template": "no"}, {"name": "default", "template": TEMPLATE}]


@pytest.mark.parametrize(
    ("in_config", "files"),
    [
        (NAMED, {}),
        ({"rag": "no", "default": TEMPLATE}, {}),
        (None, {"chat_template.json": {"chat_template": TEMPLATE}}),
        (TEMPLATE, {"chat_template.json": {"chat_template": "no"}}),
        ("no", {"chat_template.jinja": TEMPLATE}),
    ],
)
def test_the_default_template_is_found(tmp_path, tiny, in_config, files):
    def edit(all_files):
        all_files[CONFIG]["chat_template"] = in_config
        all_files.update(files)

    assert tensors_of(convert(edited(tmp_path / "m", edit))[0]) == tensors_of(tiny)


@pytest.mark.parametrize("as_files", [False, True])
def test_the_tool_use_template_takes_over_when_there_are_tools(tmp_path, as_files):
    usual, for_tools = (
        "  {% if true %}\nusual  {% endif %} \n",
        "\n{{ tools[0].function.name }}\n\n",
    )

    def edit(files):
        files[CONFIG]["chat_template"] = {"default": usual, "tool_use": for_tools}
        if as_files:
            files[CONFIG]["chat_template"] = "no"
            files["chat_template.jinja"] = usual
            files["additional_chat_templates/tool_use.jinja"] = for_tools

    model, _ = convert(edited(tmp_path / "m", edit))
    jinja = jinja2.Environment(trim_blocks=True, lstrip_blocks=True)
    tool = {"type": "function", "function": {"name": "f"}}
    for extra, alone in [({}, usual), ({"tools": [tool]}, for_tools)]:
        chat = tmp_path / "chat.json"
        chat.write_text(json.dumps({"messages": [{"role": "user", "content": "a"}]} | extra))
        rendered = run_json("tokenize", model, "--messages", chat)["ids"]
        expected = ids(model, jinja.from_string(alone).render(extra))
        assert rendered in (expected, expected[1:])  # with or without BOS


# ---- generation_config.json


@pytest.mark.parametrize(
    ("settings", "kept", "phrase"),
    [
        ('{"top_k": -1}', {"top_k": 0}, None),
        ('{"top_k": null, "top_p": NaN, "num_beams": 1}', {"top_k": 50, "top_p": 1}, None),
        ('{"top_k": 5, "top_k": 7}', {"top_k": 7}, None),
        ('{"temperature": "0.5", "top_k": 7}', {"temperature": 1, "top_k": 7}, "temperature must"),
        ('{"top_p": 95}', {"top_p": 1}, "top_p must"),
        ('{"repetition_penalty": 0}', {"repetition_penalty": 1}, "repetition_penalty must"),
        ('{"eos_token_id": [320, 319]}', {"eos_token_id": [318, 319]}, "stop token 320"),
        ('{"eos_token_id": ["</s>", 7]}', {"eos_token_id": [318, 7]}, "no token's id"),
        (json.dumps({"eos_token_id": [*range(16)]}), {"eos_token_id": [318, *range(15)]}, "out 15"),
        ('{"no_repeat_ngram_size": 3}', {}, "no_repeat_ngram_size, which is not applied"),
        ('{"top_k": 7,}', {"top_k": 50}, "not valid JSON"),
    ],
)
def test_odd_generation_settings(tmp_path, settings, kept, phrase):
    folder = copy_model(ODD, tmp_path / "m")
    (folder / "generation_config.json").write_text(settings)
    model, notices = convert(folder)
    assert kept.items() <= json.loads(tensors_of(model)["tritium.generation"]).items()
    assert phrase in notices if phrase else "generation_config" not in notices
    run("run", model, "-p", "a", "-n", 1)


def test_config_json_names_tokens_past_the_vocabulary(tmp_path):
    folder = copy_model(ODD, tmp_path / "m", {"eos_token_id": 128001, "bos_token_id": 128000})
    (folder / CONFIG).write_text("{}")
    model, notices = convert(folder)
    assert "stop token 128001" in notices
    run("run", model, "-p", "a", "-n", 1)


# ---- Tensors


def without_prefix(tensors):
    for name in list(tensors):
        tensors[name.removeprefix("model.")] = tensors.pop(name)


def with_a_value_head(tensors):
    tensors["v_head.summary.weight"] = np.ones((1, 180), np.float32)
    tensors["v_head.summary.bias"] = np.ones(1, np.int8)


def with_rotary_buffers(tensors):
    tensors["model.rotary_emb.inv_freq"] = np.ones(18, np.float32)
    tensors["model.layers.0.self_attn.rotary_emb.cos_cached"] = np.ones((4, 36), np.float32)


def with_only_the_head_of_a_tied_pair(tensors):
    tensors[HEAD] = tensors.pop(EMBEDDING)


@pytest.mark.parametrize(
    "edit",
    [without_prefix, with_a_value_head, with_rotary_buffers, with_only_the_head_of_a_tied_pair],
)
def test_the_same_model_saved_another_way(tmp_path, edit):
    model, notices = convert(copy_model(ODD, tmp_path / "m", edit=edit))
    assert model.read_bytes() == convert(copy_model(ODD, tmp_path / "plain"))[0].read_bytes()
    assert ("left out 2 tensors, such as v_head" in notices) == (edit is with_a_value_head)


def test_layers_that_the_config_has_pruned_are_left_out(tmp_path):
    model, notices = convert(copy_model(ODD, tmp_path / "m", {"num_hidden_layers": 1}))
    assert "such as model.layers.1." in notices
    whole = tensors_of(convert(copy_model(ODD, tmp_path / "whole"))[0])
    assert tensors_of(model) == {name: t for name, t in whole.items() if "layers.1." not in name}


def test_a_tied_head_that_differs_is_the_models_own(tmp_path):
    def edit(tensors):
        tensors[HEAD] = tensors[EMBEDDING][::-1]

    model, notices = convert(copy_model(ODD, tmp_path / "m", edit=edit))
    assert "keeping both" in notices
    untied, _ = convert(copy_model(ODD, tmp_path / "u", {"tie_word_embeddings": False}, edit))
    assert tensors_of(model) == tensors_of(untied)
    assert run("run", model, *GREEDY).stdout == run("run", untied, *GREEDY).stdout


# ---- Adapters

ADAPTER = {"adapter_config.json": b'{"peft_type": "LORA"}', "adapter_model.safetensors": b"lora"}


@pytest.mark.parametrize("base", [folder_files(ODD), {}], ids=["beside a model", "alone"])
def test_an_adapter_is_named_with_the_way_out(hub, tmp_path, base):
    (tmp_path / "m").mkdir()
    for name, content in (base | ADAPTER).items():
        (tmp_path / "m" / name).write_bytes(content)
    hub.publish("acme/tuned", base | ADAPTER)
    for source in (tmp_path / "m", "acme/tuned"):
        assert "merge_and_unload" in refusal("pull", source)
    assert hub.downloads() == []


def test_a_merged_model_may_keep_its_adapters_config(tmp_path):
    folder = copy_model(ODD, tmp_path / "m")
    (folder / "adapter_config.json").write_bytes(ADAPTER["adapter_config.json"])
    assert "merged already" in convert(folder)[1]
