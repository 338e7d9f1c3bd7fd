"""Seeded text in many scripts, and tokenizers to try it on."""

import gzip
import json
import random

from support.program import shared

# Each has been in Unicode since before version 14, so that libraries agree on what it is.
ALPHABETS = [
    "abcdefghijklmnopqrstuvwxyz",
    "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    "0123456789",
    "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~",
    " \t\r\n",
    " \n\x0b\x0c\x1c\x1f\x85\xa0\u1680\u180e\u2003\u200b\u2028\u2029\u202f\u3000\ufeff",
    "\x00\x01\x1b\x7f\x9b\xad\ufffd\uffff\U0010ffff\u2581",
    "\xb2\xbd\u0660\u0969\u2167\u3007\uff11\U0001d7d8",  # numbers of other kinds
    "\u01c5\u01c8\u02b0\u02c6\u0130\u0131\u017f\u212a\xdf\ufb06",  # letters with unusual cases
    "ae\u0301\u0308\u0327\u20dd",  # combining marks
    *(
        "".join(map(chr, range(first, end)))
        for first, end in [
            (0xA1, 0x180),  # Latin
            (0x1EA0, 0x1EFA),  # Vietnamese
            (0x391, 0x3CA),  # Greek
            (0x410, 0x450),  # Cyrillic
            (0x5B0, 0x5EB),  # Hebrew
            (0x621, 0x66A),  # Arabic
            (0x901, 0x970),  # Devanagari
            (0xB82, 0xBCE),  # Tamil
            (0xE01, 0xE5A),  # Thai
            (0x10D0, 0x10F1),  # Georgian
            (0x1200, 0x1248),  # Ethiopic
            (0x2010, 0x2028),  # punctuation
            (0x3041, 0x30FB),  # kana
            (0x4E00, 0x5200),  # Han
            (0xAC00, 0xB000),  # Hangul
            (0x1F600, 0x1F650),  # emoji
            (0x20000, 0x20040),  # Han outside the basic plane
        ]
    ),
]
WORDS = [
    *["the", "The", "camelCase", "HTTPServer", "3.14159", "1000000", "a/b\n/", "việc", "Việt"],
    *["'s", "'T", "'re", "'VE", "'m", "'Ll", "'d", "'\u017f", "\u2019s", "\r\n", "\n\n", "    "],
    " \u180e!",  # whitespace to PCRE2, but not to Unicode
    *["привет", "你好", "مرحبا", "👩\u200d👩\u200d👧", "🇹🇷", "<s>", "</s>", "<|eot_id|>", "<0x41>"],
]


def texts(seed, count):
    draw = random.Random(seed)

    def piece():
        if draw.random() < 0.4:
            return draw.choice(WORDS)
        alphabet = draw.choice(ALPHABETS[:5] if draw.random() < 0.4 else ALPHABETS)
        return "".join(draw.choices(alphabet, k=draw.randint(1, 6)))

    def text():
        return "".join(draw.choice(["", "", " "]) + piece() for _ in range(draw.randint(0, 10)))

    return [text() for _ in range(count)]


def save(folder, description, **config):
    """Makes `folder` one that the driver can open."""
    (folder / "tokenizer.json").write_text(json.dumps(description))
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def save_llama3(folder):
    packed = shared("fixtures/llama3/tokenizer.json.gz").read_bytes()
    (folder / "tokenizer.json").write_bytes(gzip.decompress(packed))
    (folder / "tokenizer_config.json").write_text("{}")
    return folder
