"""The talking model: SmolLM2-135M-Instruct, widened into a ternary Llama by tests/reference."""

import importlib

import pytest
from huggingface_hub import snapshot_download
from support.program import DATA, run


@pytest.fixture(scope="session")
def widen():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(DATA.parent / "reference")
        return importlib.import_module("widen")


@pytest.fixture(scope="session")
def source(widen):
    try:
        return snapshot_download(widen.SOURCE, allow_patterns=["*.json", "model.safetensors"])
    except OSError as cause:
        pytest.skip(f"needs {widen.SOURCE} from the hub: {cause}")


@pytest.fixture(scope="session")
def make_model(widen, source, tmp_path_factory):
    """Gives a folder with `model.trit`, and its dense twin in `narrow`."""

    def make(trits):
        folder = tmp_path_factory.mktemp("talking")
        widen.widen(source, folder, trits)
        run("convert", folder / "wide", "-o", folder / "model.trit")
        (folder / "wide/model.safetensors").unlink()
        return folder

    return make


@pytest.fixture(scope="session")
def talking(make_model):
    return make_model(3)


@pytest.fixture(scope="session")
def coarse(make_model):
    return make_model(2) / "model.trit"
