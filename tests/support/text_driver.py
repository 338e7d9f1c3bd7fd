"""Puts many questions to one tokenizer, through tests/tools/text_driver.c."""

import json
import subprocess

from support.program import BUILD, DATA

TINY = DATA / "tiny/packed"


def ask(folder, requests, through_gguf=False):
    """The answer to each request. `folder` holds tokenizer.json and tokenizer_config.json."""
    command = [BUILD / "text_driver"]
    command += [folder / "tokenizer.json", folder / "tokenizer_config.json"]
    command += ["through-gguf"] * through_gguf
    result = subprocess.run(
        command, input=json.dumps(requests).encode(), capture_output=True, timeout=600
    )
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    answers = json.loads(result.stdout)
    assert len(answers) == len(requests)
    return answers
