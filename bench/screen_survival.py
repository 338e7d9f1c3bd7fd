"""Measures how many rows of a trained head get through the screen.

Any causal model on the Hugging Face hub will do, ternary or not, since the screen sees only the
head and the hidden states. The model samples replies to a few prompts; the library's own code then
builds the screen of its head, as bf16, and chooses a token from each state. Needs torch and
transformers, and a build with -DTRITIUM_TESTS=ON.
"""

import argparse
import importlib
import subprocess
import tempfile
from pathlib import Path

PROMPTS = [
    "Explain why the sky is blue.",
    "Write a short story about a lighthouse keeper.",
    "Write a Python function that merges two sorted lists.",
    "What were the main causes of the French Revolution?",
    "Give me a recipe for lentil soup.",
    "Translate into French: the train leaves at nine tomorrow.",
    "What is 17 times 23? Show the steps.",
    "Draft an email that asks a colleague to review a report.",
]
TOKENS_EACH = 48


def record(name: str, head_path: Path, states_path: Path) -> int:
    """Writes the head and the hidden states as bare arrays, and returns their width."""
    torch = importlib.import_module("torch")
    transformers = importlib.import_module("transformers")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    texts = PROMPTS
    if tokenizer.chat_template:
        chats = [[{"role": "user", "content": prompt}] for prompt in PROMPTS]
        texts = tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)

    states = []
    head = model.get_output_embeddings()
    head.register_forward_pre_hook(lambda _, inputs: states.append(inputs[0][:, -1].clone()))
    torch.manual_seed(0)
    model.generate(
        **tokenizer(texts, return_tensors="pt", padding=True),
        do_sample=True,
        temperature=0.8,
        min_new_tokens=TOKENS_EACH,
        max_new_tokens=TOKENS_EACH,
        pad_token_id=tokenizer.eos_token_id,
    )
    head.weight.detach().to(torch.bfloat16).view(torch.int16).numpy().tofile(head_path)
    torch.cat(states).numpy().tofile(states_path)
    return int(head.weight.shape[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name on the hub, or a folder")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        head, states = Path(folder, "head.bf16"), Path(folder, "states.f32")
        width = record(arguments.model, head, states)
        subprocess.run([arguments.build / "screen_survival", head, states, str(width)], check=True)


if __name__ == "__main__":
    main()
