"""Results, as text, Markdown, JSON and a chart."""

from __future__ import annotations

import json
import math
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Row:
    name: str
    family: str
    scale: float
    seconds: dict[str, float] = field(default_factory=dict)  # Only of contenders whose result was right.
    first_call: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    limit: str = ""
    limit_seconds: float = 0.0

    @property
    def ratio(self) -> float | None:
        """The fastest peer's time over hybrid's: above 1, hybrid leads."""
        peers = [seconds for who, seconds in self.seconds.items() if who != "hybrid"]
        return min(peers) / self.seconds["hybrid"] if peers and "hybrid" in self.seconds else None


def save(rows: list[Row], path: Path) -> None:
    path.write_text(json.dumps([asdict(row) for row in rows], indent=1) + "\n")


def load(path: Path) -> list[Row]:
    return [Row(**fields) for fields in json.loads(path.read_text())]


def heading(contenders: list[str]) -> list[str]:
    return ["kernel (ms)", *contenders, "ratio", "compile", "share of peak"]


def cells(row: Row, contenders: list[str]) -> list[str]:
    times = [
        f"{row.seconds[who] * 1e3:.4g}" if who in row.seconds else "FAILED" if who in row.failures else "-"
        for who in contenders
    ]
    ours = row.seconds.get("hybrid")
    return [
        row.name,
        *times,
        f"{row.ratio:.2f}" if row.ratio else "-",
        f"{(row.first_call['hybrid'] - ours) * 1e3:.0f}" if ours else "-",
        f"{row.limit_seconds / ours:.0%} {row.limit}" if ours and row.limit else "-",
    ]


def text_line(parts: list[str]) -> str:
    return f"{parts[0]:20}" + "".join(f"{part:>10}" for part in parts[1:-1]) + f"  {parts[-1]}"


def summary(rows: list[Row]) -> str:
    ratios = {row.name: row.ratio for row in rows if row.ratio}
    if not ratios:
        return "No kernel has a time for both hybrid and a peer."
    worst = min(ratios, key=ratios.__getitem__)
    mean = statistics.geometric_mean(ratios.values())
    return f"Geometric mean of {len(ratios)} ratios: {mean:.2f}. Worst: {ratios[worst]:.2f} ({worst})."


def markdown(rows: list[Row], contenders: list[str]) -> str:
    titles = heading(contenders)
    lines = [titles, ["---", *["---:"] * (len(titles) - 1)], *(cells(row, contenders) for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{summary(rows)}\n"


def draw_chart(rows: list[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    ranked = sorted((row.ratio, row.name) for row in rows if row.ratio)
    lengths = [math.log2(ratio) for ratio, _ in ranked]
    figure = Figure(figsize=(7, 1 + 0.2 * len(ranked)), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a7ab0" if length >= 0 else "#c8553d" for length in lengths]
    bars = axes.barh([name for _, name in ranked], lengths, color=colours)
    axes.bar_label(bars, [f"{ratio:.2f}" for ratio, _ in ranked], padding=2, fontsize=7)
    ticks = range(math.floor(min([0, *lengths]) - 0.6), math.ceil(max([0, *lengths]) + 0.6) + 1)
    axes.set_xticks(ticks, [f"{2**tick}x" if tick >= 0 else f"1/{2**-tick}" for tick in ticks])
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_xlabel("hybrid's speed over that of the fastest peer")
    axes.tick_params(labelsize=8)
    axes.margins(y=0.01)
    figure.savefig(path)
