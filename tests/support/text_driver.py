"""Puts many questions to one tokenizer, through tests/tools/text_driver.c."""

import json
import subprocess

from support.limits import CPU_SECONDS, SANITIZED, cap
from support.program import BUILD, DATA

TINY = DATA / "tiny/packed"


def ask(folder, requests, through_gguf=False, wrapper=(), **options):
    """The answer to each request. `folder` holds tokenizer.json and tokenizer_config.json."""
    command = [*wrapper, BUILD / "text_driver"]
    command += [folder / "tokenizer.json", folder / "tokenizer_config.json"]
    command += ["through-gguf"] * through_gguf
    result = subprocess.run(
        command, input=json.dumps(requests).encode(), capture_output=True, timeout=600, **options
    )
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    answers = json.loads(result.stdout)
    assert len(answers) == len(requests)
    return answers


def ask_capped(folder, request, megabytes):
    """One answer, under a cap on memory and CPU time. The sanitizers get ten times as long."""
    seconds = CPU_SECONDS * (10 if SANITIZED else 1)
    return ask(folder, [request], preexec_fn=lambda: cap(megabytes << 20, seconds))[0]
