"""Writes a small random model laid out as BitNet-embedding-0.6B, and transformers' vectors for it.

usage: make_embedder.py OUT_FOLDER      (tests/data/embedder was made this way)
"""

import sys
from pathlib import Path

import common
import loader
import numpy as np
import small_models
import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, processors

END = "<|endoftext|>"
TEXTS = ["The sum of a row", "1 + 1 =", "", "query: Is that naïve?", small_models.TEXT]
QWEN3 = {"architectures": ["Qwen3ForCausalLM"], "model_type": "qwen3", "hidden_act": "silu"}
QUANTISATION = common.MASTER | {"use_rms_norm": True, "rms_norm_eps": 1e-6}
CONFIG = small_models.shape(
    QWEN3, 64, 128, 4, 2, 1e6, QUANTISATION, head_dim=32, rms_norm_eps=1e-6
) | {"tie_word_embeddings": True}
# Every text ends in the same token, so only the branches tell one vector from another.
BRANCH_GAIN = 10


def write_tokenizer(folder):
    """As Qwen's: no BOS, and an EOS that is not the token which ends a text."""
    text = small_models.byte_level_tokenizer()[0].to_str()
    text = text.replace("<|end_of_text|>", END).replace("<|eot_id|>", "<|im_end|>")
    tokenizer = Tokenizer.from_str(text)
    special = [(END, tokenizer.token_to_id(END))]
    tokenizer.post_processor = processors.TemplateProcessing(f"$A {END}", special_tokens=special)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    common.write_json(folder / "tokenizer_config.json", {"eos_token": "<|im_end|>"})
    return tokenizer


def random_tensors():
    config = CONFIG | {"quantization_config": common.MASTER}
    tensors = small_models.random_tensors(config)
    for layer in range(config["num_hidden_layers"]):
        prefix = f"model.layers.{layer}"
        gains = {f"{name}.rms_norm": n for name, (_, n) in common.projection_shapes(config).items()}
        gains |= {f"self_attn.{name}_norm": config["head_dim"] for name in "qk"}
        for name, length in gains.items():
            tensors[f"{prefix}.{name}.weight"] = small_models.random_gain(length).bfloat16()
        for name in ["self_attn.o_proj", "mlp.down_proj"]:
            tensors[f"{prefix}.{name}.weight"] *= BRANCH_GAIN
    return tensors


@torch.no_grad()
def record(folder, tokenizer):
    model = torch.nn.Module.to(loader.load(folder, torch.float32), torch.float32).model
    ids = [tokenizer.encode(text).ids for text in TEXTS]
    last = torch.stack([model(torch.tensor([row])).last_hidden_state[0, -1] for row in ids])
    np.save(folder / "expected_vectors.npy", torch.nn.functional.normalize(last).numpy())
    common.write_json(folder / "expected.json", {"texts": TEXTS, "ids": ids}, indent=None)


def respell_as_published(folder, tensors):
    """transformers runs these layers under other names, and must be told of them."""
    config = {key: value for key, value in CONFIG.items() if key != "quantization_config"}
    common.write_json(folder / "config.json", config | {"architectures": ["Qwen3Model"]})
    renamed = {
        name.removeprefix("model.").replace(".rms_norm.", ".norm."): tensor
        for name, tensor in tensors.items()
    }
    save_file(renamed, folder / "model.safetensors", {"format": "pt"})
    steps = {"": "Transformer", "1_Pooling": "Pooling", "2_Normalize": "Normalize"}
    modules = [{"path": p, "type": f"sentence_transformers.models.{t}"} for p, t in steps.items()]
    common.write_json(folder / "modules.json", modules)
    (folder / "1_Pooling").mkdir(exist_ok=True)
    modes = {"pooling_mode_mean_tokens": False, "pooling_mode_lasttoken": True}
    common.write_json(folder / "1_Pooling/config.json", modes)


def write_model(folder):
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(6)
    tokenizer, tensors = write_tokenizer(folder), random_tensors()
    common.write_json(folder / "config.json", CONFIG)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    record(folder, tokenizer)
    respell_as_published(folder, tensors)


if __name__ == "__main__":
    torch.set_num_threads(1)
    write_model(Path(sys.argv[1]))
