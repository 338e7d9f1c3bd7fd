"""Values of flags that are wrong, or doubtful, whatever the model is."""

import os
import shlex

import pytest
from support.program import refusal, run


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("run absent.trit -p a -b 8193", "from 1 to 8192"),
        ("run absent.trit -p a --stop ''", "--stop needs"),
        ("synth -o absent/m.trit --shape huge", "2b4t|small"),
    ],
)
def test_they_are_wrong_usage(line, phrase):
    assert phrase in refusal(*shlex.split(line), status=2)


def test_the_largest_batch_is_allowed(tiny):
    run("run", tiny, "-p", "a", "-n", 1, "-t", 1, "-b", 8192)


def test_a_prompt_that_is_not_utf8_gets_the_remark_that_a_file_does(tiny):
    result = run("run", tiny, "-p", os.fsdecode(b"caf\xe9"), "-n", 1, "-t", 1)
    assert b"the prompt is not valid UTF-8 at byte 3" in result.stderr
