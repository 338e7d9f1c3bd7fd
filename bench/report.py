"""Turns compare.py's samples into a Markdown table of medians, and a chart."""

import argparse
import json
from collections import defaultdict
from html import escape
from pathlib import Path
from statistics import median

from compare import TESTS

OURS = "Tritium"

# test -> runtime -> threads -> value
Medians = dict[str, dict[str, dict[int, float]]]


def read_medians(path: Path) -> Medians:
    values: dict[tuple[str, str, int], list[float]] = defaultdict(list)
    for sample in json.loads(path.read_text())["samples"]:
        values[sample["test"], sample["runtime"], sample["threads"]].append(sample["value"])
    medians: Medians = {}
    for (test, runtime, threads), samples in values.items():
        medians.setdefault(test, {}).setdefault(runtime, {})[threads] = median(samples)
    return medians


def table(medians: Medians) -> str:
    counts = " / ".join(map(str, next(iter(medians.values()))[OURS]))
    lines = [f"| test | runtime | {counts} threads | Tritium's lead |", "|---|---|---|---|"]
    for test, runtimes in medians.items():
        for name, own in runtimes.items():
            timed = test == "start"
            values = " / ".join(f"{value:.{2 if timed else 1}f}" for value in own.values())
            ratios = [runtimes[OURS][threads] / value for threads, value in own.items()]
            lead = " / ".join(f"{1 / ratio if timed else ratio:.2f}×" for ratio in ratios)
            title, lead = (TESTS[test], "") if name == OURS else ("", lead)
            lines.append(f"| {title} | {name} | {values} | {lead} |")
    return "\n".join(lines)


STYLE = """text { font: 13px system-ui, sans-serif; fill: #1f2328 } .title { font-weight: 600 }
.page { fill: #fff } .ours { fill: #0b7a75 } .peer { fill: #b4bcc4 }
@media (prefers-color-scheme: dark) {
text { fill: #e6edf3 } .page { fill: #0d1117 } .ours { fill: #3fc1b9 } .peer { fill: #57606a } }"""
WIDTH, MARGIN, NAMES, LONGEST_BAR, LINE = 680, 16, 230, 380, 22


def chart(medians: Medians) -> str:
    """One group of bars for each test of speed, at the highest thread count."""
    parts = []
    y = 0
    for test, runtimes in medians.items():
        if test == "start":
            continue
        threads = max(runtimes[OURS])
        fastest = max(own[threads] for own in runtimes.values())
        y += LINE + MARGIN // 2
        title = f"{TESTS[test]}: tokens a second on {threads} threads"
        parts.append(f'<text class="title" x="{MARGIN}" y="{y}">{title}</text>')
        for name, own in runtimes.items():
            y += LINE
            bar = round(LONGEST_BAR * own[threads] / fastest)
            kind = "ours" if name == OURS else "peer"
            parts += [
                f'<text x="{MARGIN}" y="{y}">{escape(name)}</text>',
                f'<rect class="{kind}" x="{NAMES}" y="{y - 13}" width="{bar}" height="16"/>',
                f'<text x="{NAMES + bar + 6}" y="{y}">{own[threads]:.1f}</text>',
            ]
    size = f'width="{WIDTH}" height="{y + MARGIN}"'
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size}>',
        f"<style>{STYLE}</style>",
        f'<rect class="page" {size}/>',
    ]
    return "\n".join([*head, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--chart", type=Path, help="the SVG file to write")
    arguments = parser.parse_args()
    medians = read_medians(arguments.samples)
    print(table(medians))
    if arguments.chart:
        arguments.chart.write_text(chart(medians))


if __name__ == "__main__":
    main()
