"""`bench`: its counts and its arithmetic. No test here depends on a speed."""

import re
from statistics import median

import pytest
from support.program import refusal, run, run_json

TERNARY_BYTES, FULL_HEAD_BYTES, KV_BYTES = 786_432, 2048 * 256 * 2, 4 * 2 * 64 * 2 * 2
MLP_MATRIX_BYTES = 4 * 768 * 256 // 4  # one matrix in each layer
DECODE_ONLY = ("-t", 1, "-p", 0, "-n", 8, "--starts", 0, "--roofline", 0, "-r", 1, "--prompts", 1)


def decoding(model, *flags):
    return run_json("bench", model, *DECODE_ONLY, *flags)["results"][0]["tests"]


def test_the_headline_figures_follow_from_the_samples(tiny):
    report = run_json("bench", tiny, "-t", "1,2", "-n", 4, "--prompt-tokens", 20)
    one, two = report["results"]
    assert (one["threads"], two["threads"], report["synthetic"]) == (1, 2, False)
    assert all(report[key] == two[key] for key in set(report) & set(two))

    decode, prefill = two["tests"]["decode"], two["tests"]["prefill"]
    assert (decode["tokens"], decode["passes"], decode["drafted"]) == (3 * 4 * 4, 3 * 4 * 4, 0)
    assert (prefill["tokens"], len(prefill["samples"])) == (3 * 20, 3)
    assert report["decode_tok_s"] == median(decode["samples"])
    assert report["prefill_tok_s"] == median(prefill["samples"])
    assert report["first_token_ms"] == median(two["first_token_samples"])
    assert report["roofline_gb_s"] == max(two["roofline_samples"])
    assert len(two["roofline_samples"]) == 5
    assert decode["scaling"] == pytest.approx(two["decode_tok_s"] / one["decode_tok_s"])
    read = report["decode_tok_s"] * report["bytes_per_token"] / 1e9
    assert report["roofline_share"] == pytest.approx(read / report["roofline_gb_s"], rel=1e-5)
    assert 0 < report["private_mb"] < report["peak_rss_mb"]
    assert report["energy_source"] or report["joules_per_token"] is None

    stages = [decode["stages"][name] for name in ("ternary", "attention", "head", "other")]
    assert sum(stage["share"] for stage in stages) == pytest.approx(1)
    assert all(stage["ms"] > 0 for stage in stages)
    assert sum(s["bytes"] or 0 for s in stages) == pytest.approx(report["bytes_per_token"], abs=2)


def test_thread_counts_take_turns_and_keep_their_own_memory(tiny):
    flags = (*DECODE_ONLY, "--depth", 400, "--clients", 8, "--kv", "f32", "-n", 1)
    alone = run_json("bench", tiny, *flags)
    for result in run_json("bench", tiny, *flags, "-t", "1,1,1,1")["results"]:
        assert result["kv_cache_mb"] < result["private_mb"] < 2 * alone["private_mb"]
    notes = run("bench", tiny, *DECODE_ONLY, "-t", "1,2,3", "-r", 2).stderr.decode()
    assert notes.splitlines() == ["Run 1 of 2...", "Run 2 of 2..."]


def test_a_q8_cache_is_counted_with_its_scales(tiny):
    model = run_json("inspect", tiny)
    flags = (*DECODE_ONLY, "--depth", 400, "-n", 1)
    f16, q8 = (run_json("bench", tiny, *flags, "--kv", kv) for kv in ("f16", "q8"))
    share = model["kv_bytes_per_token_q8"] / model["kv_bytes_per_token"]
    assert 0.5 < share < 0.65
    assert (q8["kv"], q8["kv_cache_mb"]) == ("q8", pytest.approx(f16["kv_cache_mb"] * share, 0.02))


def test_the_same_loops_count_as_parallel_on_one_thread_as_on_two(tiny):
    flags = (*DECODE_ONLY, "-t", "1,2", "-p", 32, "--head", "full")
    one, two = (result["tests"] for result in run_json("bench", tiny, *flags)["results"])
    for test in ("prefill", "decode"):
        assert one[test]["parallel_loops"] == two[test]["parallel_loops"]


def test_bytes_are_those_of_the_weights_and_the_context(tiny):
    report = run_json(
        "bench", tiny, *DECODE_ONLY, "--head", "full", "--depth", 100, "--roofline", 1
    )
    result = report["results"][0]
    stages = result["tests"]["decode"]["stages"]
    skipped = MLP_MATRIX_BYTES * (report["up_skipped_share"] + report["down_skipped_share"])
    assert stages["ternary"]["bytes"] == pytest.approx(TERNARY_BYTES - skipped, abs=1)
    assert stages["head"]["bytes"] == FULL_HEAD_BYTES
    assert stages["attention"]["bytes"] == (100 + 16 + 4.5) * KV_BYTES
    assert result["roofline_bytes"] == TERNARY_BYTES + FULL_HEAD_BYTES
    assert report["kv_cache_mb"] == pytest.approx((100 + 16 + 8) * KV_BYTES / 1e6)
    assert report["rows_rescored_share"] == 1


def test_only_a_single_token_skips_zeros(tiny):
    tests = decoding(tiny, "--clients", 2)
    assert 0.25 < tests["decode"]["up_skipped_share"] < tests["decode"]["down_skipped_share"] < 1
    assert tests["clients"]["up_skipped_share"] == tests["clients"]["down_skipped_share"] == 0
    share = f"{100 * tests['decode']['up_skipped_share']:.1f} % of up's rows"
    assert share in run("bench", tiny, *DECODE_ONLY).stdout.decode()


def test_sampling_rescores_more_rows_than_greedy(tiny):
    flags = ((), ("--sampled",), ("--top-k", 200))
    greedy, few, many = (decoding(tiny, *f)["decode"]["rows_rescored_share"] for f in flags)
    assert 0 < greedy < few < many < 1


def test_varied_tokens_are_the_same_each_time_and_not_the_models_own(tiny):
    def refined(*flags):
        return decoding(tiny, "--sampled", *flags)["decode"]["rows_refined_share"]

    assert refined() == refined() != refined("--own-tokens")


def test_drafts_are_all_accepted_or_all_rejected(tiny):
    tests = decoding(tiny, "--draft", 3)
    counts = {name: (t["tokens"], t["passes"], t["accepted"]) for name, t in tests.items()}
    assert counts == {
        "decode": (8, 8, 0),
        "drafts_accepted": (8, 2, 6),
        "drafts_rejected": (8, 8, 0),
    }
    assert tests["drafts_rejected"]["drafted"] == 5 * 3 + 2 + 1


def test_clients_share_each_pass(tiny):
    clients = decoding(tiny, "--clients", 6, "--depth", 10)["clients"]
    assert (clients["tokens"], clients["passes"]) == (6 * 8, 8)
    assert clients["stages"]["ternary"]["bytes"] == TERNARY_BYTES / 6


@pytest.mark.parametrize(
    ("flag", "field"),
    [
        ("-p", "prefill_tok_s"),
        ("-n", "decode_tok_s"),
        ("--starts", "first_token_ms"),
        ("--roofline", "roofline_gb_s"),
    ],
)
def test_each_part_runs_alone(tiny, flag, field):
    flags = (*DECODE_ONLY, "-n", 0, flag, 2)
    report = run_json("bench", tiny, *flags)
    fields = ("prefill_tok_s", "decode_tok_s", "first_token_ms", "roofline_gb_s")
    assert [name for name in fields if report[name] is not None] == [field]
    assert not re.search(rb"\bnan\b", run("bench", tiny, *flags).stdout)


def test_the_table_says_what_was_timed(tmp_path):
    run("synth", "--shape", "small", "-o", tmp_path / "m.trit")
    flags = (*DECODE_ONLY, "-p", 8, "--draft", 2, "--clients", 2, "--kernel", "scalar", "-n", 2)
    table = run("bench", tmp_path / "m.trit", *flags).stdout.decode()
    for phrase in ("synthetic", "kernel scalar", "prompt of 8", "draft 2, rejected", "2 clients"):
        assert phrase in table


def test_the_context_may_be_filled_but_not_passed(tiny):
    assert decoding(tiny, "-c", 30, "--depth", 5)["decode"]["passes"] == 8
    message = refusal("bench", tiny, *DECODE_ONLY, "-c", 30, "--depth", 6)
    assert "needs 31 tokens of context, but there are 30" in message
