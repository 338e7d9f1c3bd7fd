"""A wrong argument raises what docs/python.md says, and is never taken for something else."""

import pytest

MESSAGE = {"role": "user", "content": "Hi"}


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        (lambda m: m.chat(MESSAGE), "list"),
        (lambda m: m.chat([("user", "Hi")]), "not tuple"),
        (lambda m: m.generate("a", logit_bias=[1, 2]), "logit_bias"),
        (lambda m: m.generate("a", json_schema=["yes", "no"]), "json_schema"),
        (lambda m: m.detokenize(b"ab"), "bytes"),
    ],
)
def test_the_wrong_type_is_a_type_error(model, call, phrase):
    with pytest.raises(TypeError, match=phrase):
        call(model)


def test_half_a_surrogate_pair(tritium, model):
    with pytest.raises(tritium.ArgumentError, match="surrogate"):
        model.tokenize("a\ud83d")


def test_an_empty_name(tritium, capsys):
    with pytest.raises(tritium.FileError, match="empty"):
        tritium.Model("")
    assert capsys.readouterr().err == ""


def test_a_trit_file_is_not_passed_off_as_safetensors(tritium, tiny, tmp_path):
    with pytest.raises(tritium.ArgumentError, match="w2a8"):
        tritium.convert(tiny, tmp_path / "model.safetensors")
    assert not (tmp_path / "model.safetensors").exists()
