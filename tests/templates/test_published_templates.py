"""Other people's chat templates. tests/full/chat-templates.sh fetches them and runs this."""

import os
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from support import jinja2_reference as reference
from support.text_driver import ask
from tokenizers import Tokenizer
from transformers import AutoTokenizer

FILES = sorted(Path(os.environ["TRL_FOLDER"]).rglob("*.jinja"))
TRL = {path.read_text(): path.stem for path in FILES}


def test_trls_templates_are_there():
    assert len(TRL) >= 55


@pytest.mark.parametrize("source", TRL, ids=TRL.values())
def test_a_template_of_trls_renders_as_in_jinja2(source):
    assert reference.check_against_jinja2(source) >= 16


def test_smollm2s_template_renders_as_in_transformers():
    try:
        name = "HuggingFaceTB/SmolLM2-135M-Instruct"
        folder = Path(snapshot_download(name, allow_patterns=["tokenizer*.json", "config.json"]))
    except OSError as error:
        pytest.skip(f"needs the Hugging Face hub: {error}")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    # transformers 5 would split digits otherwise than the file says; see docs/tokenizer.md.
    as_published = Tokenizer.from_file(str(folder / "tokenizer.json"))
    chats = [c for c in reference.CONVERSATIONS if all(isinstance(m["content"], str) for m in c)]
    answers = ask(folder, [{"request": messages} for messages in chats])
    for messages, answer in zip(chats, answers, strict=True):
        text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        assert answer["text"] == text
        assert answer["ids"] == as_published.encode(text, add_special_tokens=False).ids
        assert answer["end_of_turn"] == tokenizer.convert_tokens_to_ids("<|im_end|>")
