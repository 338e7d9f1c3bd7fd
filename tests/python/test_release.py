"""What was written against the first release keeps working, and gives the same answers."""

import subprocess

import pytest
from support.program import BUILD, DATA, refusal, run
from support.release import (
    MODEL,
    RELEASE,
    recorded,
    use_the_commands,
    use_the_package,
    use_the_routes,
)
from support.server import Server


def known_part(new, old):
    """Leaves out the keys that have been added. A recorded `...` stands for any value."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: known_part(new[key], old[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(known_part, new, old))
    return old if old == "..." else new


def assert_as_released(answers, part):
    assert known_part(answers, recorded(part)) == recorded(part)


def build_and_run(source, folder, *arguments):
    link = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ltritium"]
    subprocess.run(["cc", f"-I{RELEASE}", source, "-o", folder / "program", *link], check=True)
    return subprocess.check_output([folder / "program", *arguments])


def test_its_example_runs_on_todays_library(tmp_path):
    text = build_and_run(RELEASE / "generate.c", tmp_path, MODEL, "The sum")
    assert text.decode() == recorded("example")


def test_its_file_gives_the_logits_of_a_new_conversion(tmp_path):
    for name, model in {"old": MODEL, "new": DATA / "shapes/bitnet-odd"}.items():
        run("logits", model, "-p", "The sum", "-t", 1, "-o", tmp_path / f"{name}.npy")
    assert (tmp_path / "old.npy").read_bytes() == (tmp_path / "new.npy").read_bytes()


def test_its_python_calls(tritium, tmp_path):
    assert_as_released(use_the_package(tritium, tmp_path), "python")


def test_its_commands():
    assert_as_released(use_the_commands(), "commands")


def test_its_routes():
    with Server(MODEL) as server:
        assert_as_released(use_the_routes(server), "routes")


@pytest.mark.parametrize(("command", "flags"), recorded("flags").items())
def test_every_flag_of_its_help_is_taken(command, flags):
    for spelling in flags:
        run(command, *spelling.split(), "--help")
    assert "--absent" in refusal(command, "--absent", "--help", status=2)
