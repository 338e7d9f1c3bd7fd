"""Writes a small seeded random model of each supported shape, and what transformers makes of it.

usage: small_models.py OUT_FOLDER [NAME...]      (tests/data/shapes was made this way)
"""

import json
import shutil
import sys
import zlib
from pathlib import Path

import common
import loader
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from tokenizers.trainers import BpeTrainer
from transformers.integrations.bitnet import pack_weights

TEXT = (
    "A weight that is minus one, zero or one needs no multiplier: the sum of a row is the inputs "
    "that it adds, less those that it takes away. Then the 64 columns of a beat fit in 16 bytes, "
    "and the time goes to reading them.\nIs that naïve? Try it."
)
PROMPTS = ["The sum of a row", "1 + 1 ="]
RECORDED_POSITIONS = 40
VOCAB = 320
# Small beside the embedding, or a random model amplifies each int8 code that rounding flips.
BRANCH_SIZE = 0.03
LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|"
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)

BITNET = {"architectures": ["BitNetForCausalLM"], "model_type": "bitnet", "hidden_act": "relu2"}
LLAMA = {"architectures": ["LlamaForCausalLM"], "model_type": "llama", "hidden_act": "silu"}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}


def shape(family, hidden, ffn, heads, kv_heads, theta, quantisation, **rest):
    return family | {
        "vocab_size": VOCAB,
        "hidden_size": hidden,
        "intermediate_size": ffn,
        "num_hidden_layers": 2,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "max_position_embeddings": 512,
        "rms_norm_eps": 1e-5,
        "rope_theta": theta,
        "tie_word_embeddings": family is BITNET,
        "torch_dtype": "bfloat16",
        "quantization_config": quantisation,
        **rest,
    }


OWN_NORMS = common.MULTIPLYING | {"use_rms_norm": True, "rms_norm_eps": 0.05}
SHAPES = {
    "bitnet-odd": shape(BITNET, 180, 332, 5, 1, 5e5, common.MULTIPLYING),
    "bitnet-own-norms": shape(BITNET, 128, 256, 4, 2, 5e5, OWN_NORMS, torch_dtype="float32"),
    "1bitllm": shape(
        BITNET, 100, 134, 1, 1, 1e4, common.MASTER, hidden_act="silu", torch_dtype="float16"
    ),
    "falcon3": shape(LLAMA, 128, 256, 2, 1, 1000042, common.DIVIDING, head_dim=256),
    "falcon-e": shape(LLAMA, 128, 384, 8, 1, 1e6, common.DIVIDING),
    "llama3": shape(LLAMA, 128, 256, 4, 2, 5e5, common.DIVIDING, rope_scaling=LLAMA3_ROPE),
    "llama-wide": shape(
        LLAMA,
        96,
        5460,
        2,
        2,
        1e4,
        common.DIVIDING,
        head_dim=96,
        num_hidden_layers=1,
        rope_scaling={"type": "linear", "factor": 4.0},
    ),
}


def begin_with(tokenizer, name):
    special = [(name, tokenizer.token_to_id(name))]
    tokenizer.post_processor = processors.TemplateProcessing(f"{name} $A", special_tokens=special)


def byte_level_tokenizer():
    names = ["<|begin_of_text|>", "<|end_of_text|>", "<|eot_id|>"]
    tokenizer = Tokenizer(models.BPE(ignore_merges=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(LLAMA3_SPLIT), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = BpeTrainer(vocab_size=VOCAB - 3, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([TEXT], trainer)
    tokenizer.add_special_tokens(names)
    begin_with(tokenizer, names[0])
    config = {"bos_token": names[0], "eos_token": names[1], "chat_template": common.BITNET_TEMPLATE}
    return tokenizer, config


def sentencepiece_tokenizer():
    names = ["<unk>", "<s>", "</s>"]
    merges = [("▁", "t"), ("▁t", "h"), ("▁th", "e"), ("▁", "a"), ("i", "n"), ("o", "n")]
    pieces = [*"▁abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.,", *map("".join, merges)]
    tokens = [*names, *(f"<0x{byte:02X}>" for byte in range(256)), *pieces]
    vocab = {token: index for index, token in enumerate(tokens)}
    tokenizer = Tokenizer(
        models.BPE(vocab, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    )
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    tokenizer.decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", 1, 0),
        ]
    )
    tokenizer.add_special_tokens(names)
    begin_with(tokenizer, "<s>")
    return tokenizer, {"bos_token": "<s>", "eos_token": "</s>"}


def random_gain(length):
    return 0.5 + torch.rand(length)


def random_projection(name, outputs, inputs, quantisation):
    """It keeps the size of its input, give or take, so no two scales are alike."""
    weight = torch.randn(outputs, inputs) * (1.2 + 0.6 * torch.rand(())) / inputs**0.5
    if "o_proj" in name or "down_proj" in name:
        weight *= BRANCH_SIZE
    if quantisation == common.MASTER:
        return {name: weight}
    mean = weight.abs().mean().reshape(1)
    trits = (weight / mean).round().clamp(-1, 1).to(torch.int8)
    scale = 1 / mean if quantisation == common.DIVIDING else mean
    return {name: pack_weights(trits), f"{name}_scale": scale}


def random_tensors(config):
    hidden = config["hidden_size"]
    # Without the signs, a tied head would answer each token with itself.
    tensors = {"model.norm.weight": random_gain(hidden) * torch.randn(hidden).sign()}
    for name in ["model.embed_tokens"] + ([] if config["tie_word_embeddings"] else ["lm_head"]):
        tensors[f"{name}.weight"] = torch.randn(VOCAB, hidden) * 1.5 / hidden**0.5
    for layer in range(config["num_hidden_layers"]):
        for name, length in common.gain_lengths(config).items():
            tensors[f"model.layers.{layer}.{name}.weight"] = random_gain(length)
        for name, size in common.projection_shapes(config).items():
            full_name = f"model.layers.{layer}.{name}.weight"
            tensors |= random_projection(full_name, *size, config["quantization_config"])
    dtype = getattr(torch, config["torch_dtype"])
    return {name: t.to(dtype) if t.is_floating_point() else t for name, t in tensors.items()}


@torch.no_grad()
def record(folder, tokenizer):
    # Quantised layers keep the type of the file, and the model's own `to` refuses to change it.
    model = torch.nn.Module.to(loader.load(folder, torch.float32), torch.float32)
    cases = []
    for prompt in PROMPTS:
        ids, new, margins = tokenizer.encode(prompt).ids, [], []
        for _ in range(16):
            top = model(torch.tensor([ids + new])).logits[0, -1].topk(2)
            new.append(top.indices[0].item())
            margins.append(round((top.values[0] - top.values[1]).item(), 3))
        cases.append({"prompt": prompt, "prompt_ids": ids, "greedy_ids": new, "margins": margins})
    ids = tokenizer.encode(TEXT).ids
    result = model(torch.tensor([ids]), labels=torch.tensor([ids]))
    np.save(folder / "expected_logits.npy", result.logits[0, :RECORDED_POSITIONS].numpy())
    perplexity = result.loss.exp().item()
    expected = {"cases": cases, "text": TEXT, "text_ids": ids, "perplexity": perplexity}
    common.write_json(folder / "expected.json", expected, indent=None)


def respell_as_1bitllm(folder):
    """transformers has no class for that family. It is BitNet's with SiLU, under other names."""
    config = json.loads((folder / "config.json").read_text())
    del config["quantization_config"]
    config |= {"architectures": ["BitnetForCausalLM"], "model_type": "llama"}
    common.write_json(folder / "config.json", config | {"weight_bits": 1, "input_bits": 8})
    tensors = {
        name.replace("attn_sub_norm", "inner_attn_ln").replace("ffn_sub_norm", "ffn_layernorm"): t
        for name, t in load_file(folder / "model.safetensors").items()
    }
    frequencies = config["rope_theta"] ** -torch.linspace(0, 1, config["hidden_size"] // 2 + 1)[:-1]
    tensors["model.layers.0.self_attn.rotary_emb.inv_freq"] = frequencies
    save_file({name: t.clone() for name, t in tensors.items()}, folder / "model.safetensors")


def write_model(name, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    torch.manual_seed(zlib.crc32(name.encode()))
    tokenizer, names = sentencepiece_tokenizer() if name == "1bitllm" else byte_level_tokenizer()
    assert tokenizer.get_vocab_size() == VOCAB
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    common.write_json(folder / "tokenizer_config.json", names)
    ids = {f"{key}_id": tokenizer.token_to_id(names[key]) for key in ("bos_token", "eos_token")}
    common.write_json(folder / "config.json", SHAPES[name] | ids)
    save_file(random_tensors(SHAPES[name]), folder / "model.safetensors", {"format": "pt"})
    record(folder, tokenizer)
    if name == "1bitllm":
        respell_as_1bitllm(folder)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for chosen in sys.argv[2:] or SHAPES:
        write_model(chosen, Path(sys.argv[1]) / chosen)
