"""Encoding against the `tokenizers` and `sentencepiece` packages, and what is refused."""

import io
import json
import random
import unicodedata

import pytest
import sentencepiece
from support.checkpoints import copy_model
from support.limits import cap
from support.program import refusal, run, run_json, shared
from support.text_driver import TINY, ask
from support.vocabularies import save, save_llama3, texts
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, trainers
from tokenizers import pre_tokenizers as stages

ADD_BOS, SPECIAL = 1, 2


def encode(folder, strings, flags=0, **options):
    data = [text if isinstance(text, bytes) else text.encode() for text in strings]
    return ask(folder, [{"encode": list(text), "flags": flags} for text in data], **options)


def assert_agrees(folder, strings, flags=ADD_BOS | SPECIAL, **options):
    reference = Tokenizer.from_file(str(folder / "tokenizer.json"))
    reference.encode_special_tokens = not flags & SPECIAL
    for text, answer in zip(strings, encode(folder, strings, flags, **options), strict=True):
        expected = reference.encode(text, add_special_tokens=bool(flags & ADD_BOS))
        assert answer["ids"] == expected.ids, ascii(text)


# ---- The real Llama 3 vocabulary ----


@pytest.fixture(scope="module")
def llama3(tmp_path_factory):
    return save_llama3(tmp_path_factory.mktemp("llama3"))


def test_llama3_agrees_with_tokenizers(llama3):
    cases = json.loads(shared("fixtures/llama3/llamacpp-cases.json").read_bytes())
    assert_agrees(llama3, texts(1, 5000) + [case["text"] for case in cases])


def test_llama3_gives_the_published_ids_from_ggufs_description(llama3):
    names = ["cases.json", "llamacpp-cases.json"]
    cases = [c for n in names for c in json.loads(shared(f"fixtures/llama3/{n}").read_bytes())]
    cases.append({"text": " việc", "ids": [100769]})
    answers = encode(llama3, [case["text"] for case in cases], through_gguf=True)
    assert [answer["ids"] for answer in answers] == [case["ids"] for case in cases]


# ---- Any bytes ----


def test_special_names_are_text_unless_asked_for():
    assert_agrees(TINY, texts(2, 300), flags=0)
    plain = run_json("tokenize", TINY / "tokenizer.json", "-p", "<|eot_id|>", "--no-bos")
    named = run_json(
        "tokenize", TINY / "tokenizer.json", "-p", "<|eot_id|>", "--no-bos", "--special"
    )
    assert len(plain["ids"]) > len(named["ids"]) == 1


def test_an_unknown_flag_is_refused():
    assert "flags 0x5 have bits other than" in encode(TINY, ["a"], flags=5)[0]["error"]


def damaged(seed, count):
    draw = random.Random(seed)
    for text in texts(seed, count):
        data = bytearray(text.replace("\u2581", "").encode() + b"\xed\xa0\x80\xc0\xaf\xf0\x9f")
        for _ in range(3):
            data[draw.randrange(len(data))] = draw.randrange(0x80, 0x100)
        yield bytes(data)


def test_invalid_bytes_come_back_unchanged():
    strings = list(damaged(3, 500))
    assert [bytes(answer["decoded"]) for answer in encode(TINY, strings)] == strings


@pytest.mark.parametrize("unit", ["e", " ", "\n", " \n", "7", "!", "語", "<|"])
def test_a_long_run_without_a_break(tiny, unit):
    """Quadratic merging or matching would take minutes, and a small match limit would fail."""
    text = unit * 100_000 + "x"
    ids = run("tokenize", tiny, input=text.encode()).stdout.split()
    assert list(map(int, ids)) == Tokenizer.from_file(str(TINY / "tokenizer.json")).encode(text).ids


# ---- Other families' stages, on vocabularies trained here ----

LEADER = r"[^\r\n\p{L}\p{N}]?"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
TEKKEN = (
    rf"{LEADER}{UPPER}*{LOWER}+|{LEADER}{UPPER}+{LOWER}*|\p{{N}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
BYTES = stages.ByteLevel(add_prefix_space=False, use_regex=False)
GPT2 = stages.ByteLevel(add_prefix_space=False)
BEHAVIORS = ["isolated", "contiguous", "merged_with_previous", "merged_with_next", "removed"]


def isolate(pattern):
    return stages.Split(Regex(pattern), "isolated")


NAMED_IN_GGUF = {
    "falcon_e": [stages.Punctuation("contiguous"), isolate(TEKKEN), BYTES, isolate("[0-9]")],
    "gpt-2": [GPT2],
    "smollm": [stages.Digits(individual_digits=True), GPT2],
}
PIPELINES = NAMED_IN_GGUF | {
    "digits after bytes": [stages.Punctuation("contiguous"), GPT2, stages.Digits(True)],
    "prefix space": [stages.Digits(), stages.ByteLevel()],
    "literal": [stages.Split(".", "merged_with_next"), BYTES],
    "line ends": [isolate(r"^.|.$"), BYTES],
    "empty matches": [isolate(r"\d*"), BYTES],
    **{
        f"{behavior}, invert {invert}": [stages.Split(Regex(r"\s|[a-m]"), behavior, invert), BYTES]
        for behavior in BEHAVIORS
        for invert in (False, True)
    },
}


@pytest.fixture(scope="module")
def unsplit():
    """Its merges run across words, so that a cut in the wrong place changes the ids."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = BYTES
    alphabet = stages.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=2000, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(texts(4, 300), trainer)
    return tokenizer.to_str()


@pytest.mark.parametrize("name", PIPELINES)
def test_pre_tokeniser_stages(unsplit, tmp_path, name):
    tokenizer = Tokenizer.from_str(unsplit)
    tokenizer.pre_tokenizer = stages.Sequence(PIPELINES[name])
    save(tmp_path, json.loads(tokenizer.to_str()))
    assert_agrees(tmp_path, texts(4, 300))
    if name in NAMED_IN_GGUF:
        assert_agrees(tmp_path, texts(4, 300), through_gguf=True)


def test_added_tokens(unsplit, tmp_path):
    tokenizer = Tokenizer.from_str(unsplit)
    tokenizer.add_tokens(["\n", "    ", AddedToken("The", lstrip=True, normalized=False), "你好"])
    tokenizer.add_special_tokens(["<s>", AddedToken("</s>", rstrip=True), "<|eot_id|>"])
    save(tmp_path, json.loads(tokenizer.to_str()))
    assert_agrees(tmp_path, texts(5, 500))


def test_single_word_tokens(unsplit, tmp_path):
    tokenizer = Tokenizer.from_str(unsplit)
    tokenizer.add_tokens([AddedToken(word, single_word=True) for word in ("the", "你好", "'s")])
    tokenizer.add_special_tokens([AddedToken("<|eot_id|>!", single_word=True, lstrip=True)])
    save(tmp_path, json.loads(tokenizer.to_str()))
    assert_agrees(tmp_path, [*texts(9, 2000), "_the the_ \u200dthe the\u0301 thethe the"])


def test_a_match_too_deep_for_the_jit_stack(unsplit, tmp_path):
    tokenizer = Tokenizer.from_str(unsplit)
    tokenizer.pre_tokenizer = stages.Sequence([isolate("(?:th|e|t)+!?"), BYTES])
    assert_agrees(save(tmp_path, json.loads(tokenizer.to_str())), ["the" * 20_000 + " the"])


def test_a_pattern_that_backtracks_without_end_is_stopped(unsplit, tmp_path):
    tokenizer = Tokenizer.from_str(unsplit)
    tokenizer.pre_tokenizer = stages.Sequence([isolate(r"(?:a|aa)+\d"), BYTES])
    (answer,) = encode(save(tmp_path, json.loads(tokenizer.to_str())), ["a" * 100])
    assert "cannot split this text" in answer["error"]


# ---- Normal forms ----

QWEN2 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN35 = QWEN2.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(r"\s\p{L}", r"\s\p{L}\p{M}")
NFC_IN_GGUF = {"qwen2": [isolate(QWEN2), BYTES], "qwen35": [isolate(QWEN35), BYTES], "olmo": [GPT2]}
UNCOMPOSED = [
    "cafe\u0301",
    "a\u0323\u0302 a\u0302\u0323 \u1e0b\u0323",  # marks in either order
    "\u0301\u0323 first",
    "\u1112\u1161\u11ab \uac00\u11a8 \uac00\u11a7 \u3131\u314f",  # Hangul
    "\u0958 \u2126 \u212b \u0344 \u0f73 \U0001d15e \u0b47\u0b3e",  # exclusions and two-part vowels
    "\ufdfa \ufb01 \u2460 \uff21\x00\u0301",
]


def normalising(description, normalizer, pre_tokenizer=(GPT2,)):
    tokenizer = Tokenizer.from_str(description)
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = stages.Sequence(list(pre_tokenizer))
    return tokenizer


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_normal_forms(unsplit, tmp_path, form):
    tokenizer = normalising(unsplit, getattr(normalizers, form)())
    tokenizer.add_tokens(["cafe\u0301", AddedToken("\u212b", normalized=False), "  "])
    tokenizer.add_special_tokens(["<s>"])
    strings = [*texts(8, 500), *UNCOMPOSED, "caf\xe9 \xc5", "<s>\u0338"]
    assert_agrees(save(tmp_path, json.loads(tokenizer.to_str())), strings)


@pytest.mark.parametrize("through_gguf", [False, True])
@pytest.mark.parametrize("name", NFC_IN_GGUF)
def test_ggufs_name_implies_nfc(unsplit, tmp_path, name, through_gguf):
    tokenizer = normalising(unsplit, normalizers.NFC(), NFC_IN_GGUF[name])
    tokenizer.add_tokens([" " * run for run in range(8, 1, -1)])  # as GPT-NeoX has them
    save(tmp_path, json.loads(tokenizer.to_str()))
    assert_agrees(tmp_path, texts(4, 300) + UNCOMPOSED, through_gguf=through_gguf)


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_every_character_that_decomposes_is_normalised_as_in_python(unsplit, tmp_path, form):
    """Only those of Unicode 3.2, which Python and any release of utf8proc have in common."""
    old = unicodedata.ucd_3_2_0
    characters = [c for c in map(chr, range(0x30000)) if old.decomposition(c)]
    text = "".join(f"{c}{unicodedata.normalize('NFD', c)}\u0323" for c in characters)
    save(tmp_path, json.loads(normalising(unsplit, getattr(normalizers, form)()).to_str()))
    (answer,) = encode(tmp_path, [text.encode()])
    assert bytes(answer["decoded"]).decode() == unicodedata.normalize(form, text)


def test_nfc_keeps_invalid_bytes_and_combines_nothing_across_them(unsplit, tmp_path):
    save(tmp_path, json.loads(normalising(unsplit, normalizers.NFC()).to_str()))
    (answer,) = encode(tmp_path, [b"e\xcc\x81\xffe\xff\xcc\x81\xcc"])
    assert bytes(answer["decoded"]) == b"\xc3\xa9\xffe\xff\xcc\x81\xcc"


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_a_message_stays_text_when_normalising_changes_its_length(tmp_path, form):
    description = json.loads((TINY / "tokenizer.json").read_bytes()) | {
        "normalizer": {"type": form}
    }
    for added in description["added_tokens"]:
        added["normalized"] = True
    save(tmp_path, description, **json.loads((TINY / "tokenizer_config.json").read_bytes()))
    contents = ["e\u0301" * 20 + "<|eot_id|>", "\u0958" * 20 + "\uff1c|eot_id|><|eot_id|>", "x"]
    (answer,) = ask(tmp_path, [{"chat": [{"role": "user", "content": c} for c in contents]}])
    assert answer["ids"].count(2047) == len(contents)
    turns = "".join(f"User: {unicodedata.normalize(form, c)}<|eot_id|>" for c in contents)
    assert bytes(answer["decoded"]).decode() == f"<|begin_of_text|>{turns}Assistant: "


def test_a_long_run_of_marks(unsplit, tmp_path):
    """Ordering them in quadratic time would outlast the cap."""
    save(tmp_path, json.loads(normalising(unsplit, normalizers.NFC()).to_str()))
    text = "x" + "\u0301" * 400_000 + "\u0323" * 400_000
    ids = run(
        "tokenize",
        tmp_path / "tokenizer.json",
        input=text.encode(),
        preexec_fn=lambda: cap(128 << 20),
    ).stdout.split()
    reference = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert list(map(int, ids)) == reference.encode(text).ids


# ---- SentencePiece ----


@pytest.fixture(scope="module")
def pieces():
    """Trained with Llama 2's settings."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts(6, 200)),
        model_writer=model,
        model_type="bpe",
        vocab_size=2000,
        byte_fallback=True,
        character_coverage=0.98,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        num_threads=1,
        minloglevel=2,
    )
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def as_tokenizer(pieces, normalizer, pre_tokenizer):
    """Its merges are all the ways to cut a piece in two, best piece first."""
    vocab = {pieces.id_to_piece(i): i for i in range(len(pieces))}
    cuts = [(piece[:at], piece[at:]) for piece in vocab for at in range(1, len(piece))]
    merges = [pair for pair in cuts if pair[0] in vocab and pair[1] in vocab]
    tokenizer = Tokenizer(models.BPE(vocab, merges, unk_token="<unk>", byte_fallback=True))
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>"])
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    return json.loads(tokenizer.to_str())


MARK_SPACES = normalizers.Replace(" ", "\u2581")
LLAMA2 = normalizers.Sequence([normalizers.Prepend("\u2581"), MARK_SPACES])
SPELLINGS = {
    "llama 2": (LLAMA2, None),
    "gemma": (MARK_SPACES, None),
    **{
        f"metaspace {scheme}, split {split}": (None, stages.Metaspace("\u2581", scheme, split))
        for scheme in ("first", "always", "never")
        for split in (False, True)
    },
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_sentencepiece_as_tokenizer_json_spells_it(pieces, tmp_path, name):
    assert_agrees(save(tmp_path, as_tokenizer(pieces, *SPELLINGS[name])), texts(6, 300))


def test_sentencepiece_by_scores_agrees_with_the_original(pieces, tmp_path):
    save(tmp_path, as_tokenizer(pieces, LLAMA2, None))
    strings = texts(6, 1000)
    answers = encode(tmp_path, strings, through_gguf=True)
    assert [answer["ids"] for answer in answers] == pieces.encode(strings)
    strings = list(damaged(7, 200))
    assert [bytes(answer["decoded"]) for answer in encode(tmp_path, strings)] == strings


def test_a_folder_with_only_tokenizer_model(pieces, tmp_path):
    folder = copy_model(TINY, tmp_path / "m")
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer.model").write_bytes(pieces.serialized_model_proto())
    (folder / "tokenizer_config.json").write_text('{"pad_token": "[PAD]"}')
    text = "x" + " ".join(texts(6, 300))
    assert run_json("tokenize", folder, input=text.encode())["ids"] == [1, *pieces.encode(text)]
    named = run_json("tokenize", folder, "--special", "-p", "</s>[PAD]")
    assert named["ids"] == [1, 2, len(pieces)]


# ---- Refusals ----


def split_at(pattern):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}


FIRST_STAGE = ["pre_tokenizer", "pretokenizers", 0]
REFUSED = [
    (["model", "type"], "Unigram", 'model "Unigram"'),
    (["model", "end_of_word_suffix"], "</w>", "end_of_word_suffix"),
    (["model", "merges"], [["no such", "token"], ["zzzz", "qqqq"]], "not in the vocabulary"),
    (["model", "vocab", "twin"], 5, "both have id 5"),
    (["model", "vocab", "far"], 2**22, "from 0 to 4194303"),
    (["normalizer"], {"type": "Nmt"}, 'normalizer "Nmt"'),
    (["pre_tokenizer"], None, "none of ByteLevel"),
    (FIRST_STAGE, {"type": "Whitespace"}, 'pre_tokenizer "Whitespace"'),
    (FIRST_STAGE, split_at("(a"), "malformed"),
    *[
        (FIRST_STAGE, split_at(pattern), f'uses "{part}')
        for pattern, part in [
            (r"\w+", r"\w"),
            (r"\p{Han}", r"\p{Han}"),
            ("[a&&b]", "&&"),
            ("a{,2}", "{,2}"),
            ("a{2}?", "{2}?"),
            (r"\xE9", r"\xE9"),
        ]
    ],
    (["post_processor"], {"type": "BertProcessing"}, 'post_processor "BertProcessing"'),
]


@pytest.mark.parametrize(("path", "value", "phrase"), REFUSED)
def test_what_is_not_supported_is_refused_by_name(tmp_path, path, value, phrase):
    description = part = json.loads((TINY / "tokenizer.json").read_bytes())
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    assert phrase in refusal("tokenize", save(tmp_path, description) / "tokenizer.json", "-p", "a")
