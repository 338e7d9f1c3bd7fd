"""`logits --oracle` is the naive model's answer, and every kernel's is the same file."""

from support.program import run, run_json


def test_every_kernel_writes_the_oracles_file(tiny, tmp_path):
    def logits(*flags):
        run("logits", tiny, "-p", "To be, or not to be", "-o", tmp_path / "out.npy", *flags)
        return (tmp_path / "out.npy").read_bytes()

    expected = logits("--oracle")
    for kernel in run_json("kernels")["kernels"]:
        if kernel["available"]:
            assert logits("--kernel", kernel["name"]) == expected
    folded = logits("--oracle", "--numerics", "folded", "--kv", "f32")
    assert folded != expected
    assert folded == logits("--numerics", "folded", "--kv", "f32")
    q8 = logits("--oracle", "--kv", "q8")
    assert q8 != expected
    assert q8 == logits("--kv", "q8")
