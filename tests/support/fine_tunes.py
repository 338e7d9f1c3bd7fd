"""The tiny model's tokenizer files, changed in the ways that fine-tunes change them.

tests/reference/fine_tunes.py asks transformers for the ids of TEXTS in each.
"""

import json

from support.checkpoints import copy_model
from support.program import DATA

PACKED = DATA / "tiny/packed"
TEXTS = [
    "ROMEO: the cafe\u0301 opens at 1024!  Hi!",
    "a[PAD]b <think> the  <tool>  <|im_end|><|eot_id|> x<note>x <note>",
    "<|begin_of_text|><s></s><|endoftext|>",
]
TOKENIZER, CONFIG = "tokenizer.json", "tokenizer_config.json"
CASES = {}


def case(edit):
    CASES[edit.__name__] = edit
    return edit


def token(content, **flags):
    usual = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    return {"content": content} | usual | flags


def edited(folder, edit):
    """A copy of the tiny model. `edit` gets its JSON files by name; text is written as it is."""
    copy_model(PACKED, folder)
    files = {path.name: json.loads(path.read_bytes()) for path in folder.glob("*.json")}
    for name in files:
        (folder / name).unlink()
    edit(files)
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(
            (content if isinstance(content, str) else json.dumps(content)).encode()
        )
    return folder


def processor(files):
    return files[TOKENIZER]["post_processor"]["processors"][1]


@case
def nfc(files):
    files[TOKENIZER]["normalizer"] = {"type": "Sequence", "normalizers": [{"type": "NFC"}]}


@case
def pad_token_in_tokenizer_json(files):
    files[TOKENIZER]["added_tokens"].append(token("[PAD]", id=2048, special=True))


@case
def tokens_only_named_in_the_config(files):
    files[CONFIG] |= {"pad_token": "[PAD]", "eos_token": "<|im_end|>", "think_token": "<think>"}
    files[CONFIG]["additional_special_tokens"] = ["<note>"]


@case
def tokens_only_in_the_configs_table(files):
    table = {2049: token("<tool>", lstrip=True, rstrip=True), 2048: token("<think>")}
    table |= {2050: token("<note>", single_word=True), 2047: token("<|eot_id|>", special=True)}
    files[CONFIG]["added_tokens_decoder"] = table
    files["added_tokens.json"] = {"[PAD]": 2051}  # the table overrules it


@case
def tokens_only_in_the_older_files(files):
    files["added_tokens.json"] = {"[PAD]": 2049, "<think>": 2048}
    files["special_tokens_map.json"] = {"pad_token": "[PAD]", "eos_token": token("<|im_end|>")}
    del files["special_tokens_map.json"]["eos_token"]["special"]


@case
def ids_that_clash_or_skip(files):
    wrong = {"<think>": 3000, "[PAD]": 5, "the": 2060}
    files[TOKENIZER]["added_tokens"] += [token(name, id=id_) for name, id_ in wrong.items()]


@case
def an_ordinary_character_as_the_pad_token(files):
    files[CONFIG]["pad_token"] = "!"


@case
def bos_renamed_but_not_in_the_processor(files):
    files[TOKENIZER]["added_tokens"][0]["content"] = files[CONFIG]["bos_token"] = "<s>"


@case
def a_config_that_only_python_reads(files):
    extra = '"pad_token": "<note>", "pad_token": "[PAD]", "model_max_length": Infinity, "x": NaN'
    files[CONFIG] = f"{{{extra}, {json.dumps(files[CONFIG])[1:]}"


def as_vocab_and_merges(files, name):
    description = files.pop(TOKENIZER)
    pairs = [m if isinstance(m, str) else " ".join(m) for m in description["model"]["merges"]]
    files["vocab.json"] = description["model"]["vocab"]
    files["merges.txt"] = "\r\n".join(["#version: 0.2", *pairs, ""])
    table = {added.pop("id"): added for added in description["added_tokens"]}
    table[2048] = token("<|endoftext|>", special=True)
    files[CONFIG] |= {"tokenizer_class": name, "added_tokens_decoder": table}


@case
def vocab_and_merges_of_qwen(files):
    as_vocab_and_merges(files, "Qwen2Tokenizer")


@case
def vocab_and_merges_of_gpt2_with_bos(files):
    as_vocab_and_merges(files, "GPT2Tokenizer")
    files[CONFIG]["add_bos_token"] = True
