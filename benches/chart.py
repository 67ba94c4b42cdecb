"""The style of the docs' charts: horizontal bars in a small SVG file whose text stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

OURS, OTHERS, INK = "#c2410c", "#a8b0bb", "#1f2937"
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "laozhen",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.bottom": False,
    "axes.spines.left": False,
    "ytick.major.size": 0,
}


@dataclass(frozen=True)
class Bar:
    name: str
    value: float
    label: str
    is_ours: bool
    interval: tuple[float, float] | None = None


def draw(path: Path, title: str, panels: dict[str, list[Bar]], columns: int) -> None:
    """A titled panel of bars for each entry. Every axis includes zero."""
    rows = -(-len(panels) // columns)
    slots = max(map(len, panels.values()))
    height = 0.5 + rows * (0.45 + 0.25 * slots)
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(9, height), layout="constrained")
        figure.suptitle(title)
        for place, (heading, bars) in enumerate(panels.items(), 1):
            _draw_panel(figure.add_subplot(rows, columns, place, title=heading), bars, slots)
        svg = StringIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    path.write_text(re.sub(r"\s*\n\s*", "\n", svg.getvalue()), encoding="utf-8")


def _draw_panel(axes: Any, bars: Sequence[Bar], slots: int) -> None:
    least, most = 0.0, 0.0
    for row, bar in enumerate(bars):
        low, high = bar.interval or (bar.value, bar.value)
        axes.barh(row, bar.value, height=0.68, color=OURS if bar.is_ours else OTHERS)
        if bar.interval:
            axes.plot([low, high], [row, row], color=INK, linewidth=1, marker="|", markersize=5)
        axes.annotate(bar.label, (max(high, 0), row), xytext=(5, 0), textcoords="offset points", va="center")
        least, most = min(least, low), max(most, high)
    span = (most - least) or 1
    axes.vlines(0, -0.5, len(bars) - 0.5, color=INK, linewidth=0.6)
    axes.set(xlim=(least - 0.02 * span, most + 0.3 * span), ylim=(slots - 0.5, -0.5), xticks=[])
    axes.set_yticks(range(len(bars)), [bar.name for bar in bars])
