"""Opens a checkpoint with transformers."""

import os

os.environ["TORCHDYNAMO_DISABLE"] = "1"  # transformers would compile its BitNet layers

from transformers import AutoModelForCausalLM


def load(folder, dtype):
    """The model as transformers reads it. Every tensor must find its place."""
    model, report = AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, attn_implementation="eager", output_loading_info=True
    )
    assert not any(report.values()), report
    return model
