"""`convert` from Hugging Face folders and .trit files, and `synth`."""

import fcntl
import json
import resource

import numpy as np
import pytest
from support.checkpoints import (
    SHAPES,
    beats,
    copy_model,
    read_safetensors,
    trit_records,
    unpack,
    widen,
    write_safetensors,
)
from support.program import DATA, refusal, run, run_json

ODD = SHAPES / "bitnet-odd"
Q = "model.layers.0.self_attn.q_proj.weight"
EMBEDDING = "model.embed_tokens.weight"
ONLINE = {"quant_method": "bitnet", "linear_class": "autobitlinear", "quantization_mode": "online"}


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/model.trit"


def convert(source, out, *flags):
    run("convert", source, "-o", out, *flags)
    return out.read_bytes()


def refused(source, out, **options):
    """The message of a conversion that must fail and leave nothing behind."""
    message = refusal("convert", source, "-o", out, "-t", 1, **options)
    assert list(out.parent.iterdir()) == []
    return message


def payloads(data):
    return {name: (r["data"], r["scale"]) for name, r in trit_records(data).items()}


# ---- What is written


@pytest.mark.parametrize(("model", "divides"), [("bitnet-odd", False), ("llama-wide", True)])
def test_every_trit_scale_and_gain_arrives(out, model, divides):
    records = trit_records(convert(SHAPES / model, out))
    tensors = read_safetensors(SHAPES / model / "model.safetensors")
    for name, values in tensors.items():
        if values.dtype == np.uint8:
            scale = widen(tensors[f"{name}_scale"])[0]
            assert records[name]["data"] == beats(unpack(values))
            assert records[name]["scale"] == (np.float32(1) / scale if divides else scale)
        elif not name.endswith("_scale"):
            assert (
                records[name]["data"] == (widen(values) if values.ndim == 1 else values).tobytes()
            )


def test_master_weights_round_half_to_even(tmp_path, out):
    def plant(tensors):  # the mean magnitude is 1
        row = np.array([0.5, -0.5, 1.5, -1.5, 0.75, -0.75, 0.25, -0.25, 0, 4], np.float32)
        tensors[Q] = np.tile(row, (100, 10))

    record = trit_records(convert(copy_model(SHAPES / "1bitllm", tmp_path / "m", edit=plant), out))
    assert record[Q]["data"] == beats(np.tile([0, 0, 1, -1, 1, -1, 0, 0, 0, 1], (100, 10)))
    assert record[Q]["scale"] == 1


@pytest.mark.parametrize(
    ("model", "dtype"), [("falcon3", 2), ("1bitllm", 3), ("bitnet-own-norms", 0)]
)
def test_the_head_keeps_its_type(out, model, dtype):
    assert trit_records(convert(SHAPES / model, out))[EMBEDDING]["dtype"] == dtype


def test_records_are_sorted_and_matrices_lie_in_reading_order(out):
    records = trit_records(convert(ODD, out))
    assert list(records) == sorted(records)
    matrices = sorted((r["start"], name) for name, r in records.items() if r["dtype"] == 1)
    roles = ["q", "k", "v", "o", "gate", "up", "down"]
    assert [name.split(".")[2:5:2] for _, name in matrices] == [
        [layer, f"{role}_proj"] for layer in "01" for role in roles
    ] + [["0"], ["1"]]  # the transposed copies


def test_the_same_source_gives_the_same_bytes(tmp_path, out):
    first = convert(DATA / "tiny/master", out, "-t", 1)
    assert convert(DATA / "tiny/master", out, "-t", 2) == first
    assert convert(out, tmp_path / "again.trit") == first


def shard(folder, place=lambda index: f"model-{index % 3}.safetensors"):
    """Deals the tensors out in turn, which parts each weight from its scale."""
    tensors = read_safetensors(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    weight_map = {name: place(index) for index, name in enumerate(sorted(tensors))}
    for file in set(weight_map.values()):
        write_safetensors(
            folder / file, {n: t for n, t in tensors.items() if weight_map[n] == file}
        )
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))
    return folder


def test_shards_give_the_same_bytes(tmp_path, out):
    assert convert(shard(copy_model(ODD, tmp_path / "m")), out) == convert(ODD, out)


def unpack_all(tensors):
    for name in [name for name in tensors if name.endswith("_proj.weight")]:
        tensors[name] = unpack(tensors[name]).astype(np.float16)


@pytest.mark.parametrize(
    "edit", [unpack_all, lambda tensors: tensors.update({"lm_head.weight": tensors[EMBEDDING]})]
)
def test_other_spellings_of_the_weights_give_the_same_bytes(tmp_path, out, edit):
    assert convert(copy_model(ODD, tmp_path / "m", edit=edit), out) == convert(ODD, out)


def test_rope_parameters_mean_the_same_as_theta_and_scaling(tmp_path):
    source = SHAPES / "llama3"
    rope = json.loads((source / "config.json").read_text())["rope_scaling"] | {"rope_theta": 5e5}
    change = {"rope_theta": None, "rope_scaling": None, "rope_parameters": rope}
    models = (source, copy_model(source, tmp_path / "m", change))
    old, new = (run_json("perplexity", m, "-p", "The sum of a row", "-t", 1) for m in models)
    assert old["perplexity"] == new["perplexity"]


def test_generation_defaults_and_every_stop_token_are_kept(tmp_path, out):
    source = copy_model(ODD, tmp_path / "m")
    settings = {"eos_token_id": [319.0], "do_sample": True, "temperature": 0.5, "top_p": 0.75}
    (source / "generation_config.json").write_text(json.dumps(settings))
    kept = json.loads(trit_records(convert(source, out))["tritium.generation"]["data"])
    assert (kept["temperature"], kept["top_p"], kept["top_k"]) == (0.5, 0.75, 50)
    assert kept["eos_token_id"] == [318, 319]


def test_a_folder_without_a_tokenizer_says_so(tmp_path, out):
    source = copy_model(ODD, tmp_path / "m")
    (source / "tokenizer.json").unlink()
    assert b"no tokenizer.json" in run("convert", source, "-o", out).stderr
    assert len(run_json("run", out, "--ids", "1 2", "-n", 2, "--ignore-eos")["ids"]) == 2


# ---- Folders as people have them


def snapshot(tmp_path):
    """As in the hub's cache: relative links to files without names."""
    blobs, folder = copy_model(ODD, tmp_path / "blobs"), tmp_path / "snapshots/0123abcd"
    (blobs / "generation_config.json").write_text("{}")
    folder.mkdir(parents=True)
    for index, file in enumerate(list(blobs.iterdir())):
        file.rename(blobs / str(index))
        (folder / file.name).symlink_to(f"../../blobs/{index}")
    return folder


def test_a_snapshot_of_links_converts(tmp_path, out):
    assert convert(snapshot(tmp_path), out) == convert(ODD, out)


@pytest.mark.parametrize("file", ["config.json", "generation_config.json", "model.safetensors"])
def test_a_broken_link_is_not_taken_for_an_absent_file(tmp_path, out, file):
    folder = snapshot(tmp_path)
    (folder / file).resolve().unlink()
    assert f"{file} is a link to a file that cannot be reached" in refused(folder, out)


def test_json_may_have_a_byte_order_mark_and_crlf(tmp_path, out):
    folder = shard(copy_model(ODD, tmp_path / "m"))
    (folder / "generation_config.json").write_text("{}")
    for file in folder.glob("*.json"):
        text = json.dumps(json.loads(file.read_text()), indent="\t")
        file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert payloads(convert(folder, out)) == payloads(convert(ODD, out))
    run("convert", folder, "-o", out)
    run("verify", out)


@pytest.mark.parametrize("name", ["my model (1)", "模型 Việt", "100%s%n", "caf\udce9"])
def test_any_name_of_a_folder_or_a_file_will_do(tmp_path, out, name):
    folder = copy_model(ODD, tmp_path / name)
    assert convert(f"{folder}/", folder / f"{name}.trit") == convert(ODD, out)


def test_a_respelled_architecture_does_not_change_the_family(tmp_path, out):
    respelled = {"architectures": ["BitnetForCausalLM"]}
    model = copy_model(ODD, tmp_path / "m", respelled)
    assert payloads(convert(model, out)) == payloads(convert(ODD, out))
    model = copy_model(SHAPES / "1bitllm", tmp_path / "n", {"model_type": "bitnet"})
    assert payloads(convert(model, out)) == payloads(convert(SHAPES / "1bitllm", out))


# ---- What is refused

BAD_CONFIGS = [
    (
        {"architectures": ["Gemma3ForCausalLM"], "model_type": "gemma3"},
        "architecture Gemma3ForCausalLM",
    ),
    ({"architectures": None, "model_type": "minicpm"}, "architecture minicpm"),
    (
        {"architectures": ["LlamaForCausalLM"], "model_type": "llama"},
        "sub_norm.weight has no place",
    ),
    ({"hidden_act": "gelu"}, "activation gelu"),
    ({"rope_scaling": {"rope_type": "longrope", "factor": 4}}, "RoPE scaling longrope"),
    ({"rope_scaling": {"rope_type": "llama3", "factor": 4}}, "low_freq_factor is missing"),
    ({"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
    ({"attention_bias": True}, "biases are not supported"),
    ({"input_bits": 4}, "input_bits is 4"),
    ({"quantization_config": {"quant_method": "gptq"}}, "quantisation gptq"),
    ({"quantization_config": {"linear_class": "other"}}, "linear_class other"),
    ({"quantization_config": None}, "no quantization_config"),
    ({"quantization_config": ONLINE}, "declares master weights"),
    (
        {"quantization_config": ONLINE | {"modules_to_not_convert": ["o_proj"]}},
        "keeps o_proj dense",
    ),
    ({"quantization_config": ONLINE | {"modules_to_not_convert": []}}, "ternary head"),
    ({"hidden_size": None}, "hidden_size is missing"),
    ({"hidden_size": "180"}, "hidden_size must be a whole number"),
    ({"num_hidden_layers": 2**40}, "num_hidden_layers must be a whole number from 1 to 1024"),
    ({"rms_norm_eps": 0}, "rms_norm_eps must be a number"),
    ({"num_key_value_heads": 2}, "not a multiple"),
    ({"head_dim": 35}, "head size is 35"),
    ({"intermediate_size": 336}, "is [332, 180], but the config calls for [336, 180]"),
    ({"num_hidden_layers": 3}, "model.layers.2.input_layernorm.weight, which is missing"),
    ({"tie_word_embeddings": False}, "lm_head.weight, which is missing"),
]


@pytest.mark.parametrize(("change", "phrase"), BAD_CONFIGS, ids=[row[1] for row in BAD_CONFIGS])
def test_a_bad_config_is_refused_by_name(tmp_path, out, change, phrase):
    assert phrase in refused(copy_model(ODD, tmp_path / "m", change), out)


def poke(values, index, value):
    values[index] = value
    return values


def per_row_scales(tensors):
    return unpack(tensors[Q]) * np.arange(1, 181, dtype=np.float32)[:, None]


BAD_TENSORS = [
    (Q.replace("weight", "bias"), lambda t: np.zeros(180, np.float32), "is a bias"),
    (
        Q.replace("q_proj", "q_norm"),
        lambda t: np.ones(36, np.float32),
        "q_norm.weight has no place",
    ),
    (Q, lambda t: poke(t[Q], (2, 70), 0b01110101), "row 92, column 70 holds the code 3"),
    (Q, lambda t: unpack(t[Q]), "it is I8"),
    (Q, per_row_scales, "row or group scales"),
    (Q, lambda t: np.random.default_rng(1).random((180, 180), np.float32), "not ternary"),
    (Q, lambda t: np.full((180, 180), np.inf, np.float32), "infinity or a NaN"),
    (f"{Q}_scale", lambda t: np.ones((180, 2), np.float32), "[180, 2] row or group scales"),
    (f"{Q}_scale", lambda t: np.zeros(1, np.float32), "finite and positive"),
    (f"{Q}_scale", None, "weight_scale is missing"),
    (EMBEDDING, lambda t: poke(t[EMBEDDING], (319, 179), 0x7FC0), "infinity or a NaN"),
    ("model.norm.weight", None, "model.norm.weight, which is missing"),
    ("lm_head.weight", lambda t: t[EMBEDDING][:-1], "ties the head"),
]


@pytest.mark.parametrize(("name", "make", "phrase"), BAD_TENSORS, ids=[r[2] for r in BAD_TENSORS])
def test_a_bad_tensor_is_refused_by_name(tmp_path, out, name, make, phrase):
    def edit(tensors):
        tensors.update({name: make(tensors)}) if make else tensors.pop(name)

    message = refused(copy_model(ODD, tmp_path / "m", edit=edit), out)
    assert phrase in message
    assert name.removesuffix("_scale") in message


def test_a_dense_model_is_never_rounded(tmp_path, out):
    source = copy_model(DATA / "tiny/master", tmp_path / "m", {"quantization_config": None})
    assert "not ternary" in refused(source, out)


def test_a_tokenizer_larger_than_the_model_is_refused(tmp_path, out):
    source = copy_model(ODD, tmp_path / "m")
    (source / "tokenizer.json").write_bytes((DATA / "tiny/packed/tokenizer.json").read_bytes())
    assert "2048 tokens, but the model only 320" in refused(source, out)


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
PAGE = b"<!DOCTYPE html>\n<html><body>Sign in</body></html>"
BAD_FILES = [
    ("model.safetensors", lambda data: data[:-1], "cut off before the end of"),
    ("model.safetensors", lambda data: data[:100], "cut off in its header"),
    ("model.safetensors", lambda data: data + b"!", "follow its last tensor"),
    ("model.safetensors", lambda data: data.replace(b"[0,", b"[2,", 1), "fills its"),
    ("model.safetensors", lambda data: data.replace(b"{", b"?", 1), "not valid JSON"),
    ("model.safetensors", lambda data: b"\xff" * 64, "not a safetensors file"),
    ("model.safetensors", lambda data: b"", "is empty"),
    ("model.safetensors", lambda data: LFS, "Git LFS pointer"),
    ("model.safetensors", lambda data: PAGE, "a web page"),
    ("model.safetensors", None, "download the weights"),
    ("config.json", lambda data: data[:50], "not valid JSON"),
    ("config.json", lambda data: PAGE, "a web page"),
    ("config.json", lambda data: data.decode().encode("utf-16"), "UTF-16"),
    ("config.json", None, "no config.json"),
    ("tokenizer_config.json", lambda data: PAGE, "a web page"),
    ("tokenizer_config.json", lambda data: b"", "is empty"),
    ("tokenizer.json", lambda data: LFS, "Git LFS pointer"),
]


@pytest.mark.parametrize(("file", "damage", "phrase"), BAD_FILES, ids=[r[2] for r in BAD_FILES])
def test_a_damaged_file_is_named(tmp_path, out, file, damage, phrase):
    path = copy_model(ODD, tmp_path / "m") / file
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    message = refused(path.parent, out)
    assert phrase in message
    assert file in message


@pytest.mark.parametrize(
    ("content", "phrase"),
    [(LFS, "Git LFS"), (PAGE, "web page"), (b"PK\3\4", "PyTorch"), (b"hello", "not a .trit")],
)
def test_a_lone_file_that_is_no_model_is_described(tmp_path, out, content, phrase):
    (tmp_path / "model.gguf").write_bytes(content)
    assert phrase in refused(tmp_path / "model.gguf", out)


@pytest.mark.parametrize("outside", ["../outside.safetensors", "{}/outside.safetensors"])
def test_a_shard_cannot_leave_the_folder(tmp_path, out, outside):
    source = shard(copy_model(ODD, tmp_path / "m"), lambda index: outside.format(tmp_path))
    assert "not a file inside the folder" in refused(source, out)


def test_a_tensor_in_two_shards_is_refused(tmp_path, out):
    source = shard(copy_model(ODD, tmp_path / "m"))
    (source / "model-1.safetensors").write_bytes((ODD / "model.safetensors").read_bytes())
    assert "two tensors are named" in refused(source, out)


def test_pickled_weights_are_refused(tmp_path, out):
    source = copy_model(ODD, tmp_path / "m")
    (source / "model.safetensors").rename(source / "pytorch_model.bin")
    assert "save them as safetensors" in refused(source, out)


def test_a_missing_shard_is_named(tmp_path, out):
    source = shard(copy_model(ODD, tmp_path / "m"))
    (source / "model-1.safetensors").unlink()
    assert "model-1.safetensors" in refused(source, out)


def test_damage_is_not_laundered_through_a_conversion(tmp_path, out):
    damaged = tmp_path / "damaged.trit"
    data = bytearray(convert(ODD, damaged))
    data[trit_records(data)[EMBEDDING]["start"]] ^= 1
    damaged.write_bytes(data)
    assert f"{EMBEDDING} fails its checksum" in refused(damaged, out)


# ---- Writing


def test_a_full_disk_keeps_the_old_file(out):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    out.write_bytes(b"old")
    message = refusal("convert", ODD, "-o", out, preexec_fn=fill_disk, restore_signals=False)
    assert "free some space" in message
    assert list(out.parent.iterdir()) == [out]
    assert out.read_bytes() == b"old"


def test_a_live_writer_is_respected_and_a_dead_one_replaced(tmp_path, out):
    with out.with_suffix(".trit.partial").open("wb") as partial:
        partial.write(bytes(1 << 20))
        fcntl.flock(partial, fcntl.LOCK_EX)
        assert "already being written" in refusal("convert", ODD, "-o", out)
    assert convert(ODD, out) == convert(ODD, tmp_path / "clean.trit")
    assert list(out.parent.iterdir()) == [out]


def test_the_source_is_never_overwritten(tmp_path):
    source = copy_model(ODD, tmp_path / "m")
    weights = source / "model.safetensors"
    assert "damage the source" in refusal("convert", source, "-o", weights, "--to", "w2a8")
    assert weights.read_bytes() == (ODD / "model.safetensors").read_bytes()


# ---- synth


def synth(path, *flags):
    run("synth", "--shape", "small", "-o", path, *flags)
    return path.read_bytes()


def test_synth_depends_on_the_seed_alone(out):
    first = synth(out, "--seed", 1, "-t", 1)
    assert synth(out, "--seed", 1, "-t", 2) == first
    assert payloads(synth(out, "--seed", 2))[Q] != payloads(first)[Q]


def test_synth_looks_like_a_trained_model(tmp_path, out):
    matrices = b"".join(r["data"] for r in trit_records(synth(out)).values() if r["dtype"] == 1)
    zeros = 1 - 2 * np.unpackbits(np.frombuffer(matrices, np.uint8)).mean()
    assert zeros == pytest.approx(0.42, abs=0.005)

    run("logits", out, "-p", "Any text at all will do.", "-o", tmp_path / "logits.npy", "-t", 1)
    logits = np.load(tmp_path / "logits.npy")
    assert logits.std(axis=1) == pytest.approx(3, abs=0.3)
    assert np.abs(logits[:, -3:]).max() < 2  # the special tokens
    reply = run_json("run", out, "--chat", "-p", "Hello", "-n", 64, "--seed", 1, "-t", 1)
    assert reply["finish_reason"] == "length"
