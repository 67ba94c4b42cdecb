"""The figures of a comparison, as progress lines, a table, JSON and a chart."""

import json
from collections import defaultdict
from pathlib import Path

from chart import Bar, draw
from console import MISSING, number, print_table, progress
from measure import percentile

OURS = "Laozhen"
RATE = "requests/s"


class Scoreboard:
    """Each row's name ends with its unit. Less is better, except of a rate."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.rows: dict[str, dict[str, float]] = defaultdict(dict)
        self.recalls: dict[str, float] = {}
        self.notes: list[str] = []

    def record(self, row: str, engine: str, value: float) -> None:
        self.rows[row][engine] = value
        progress(f"{engine}: {row}: {number(value)}")

    def record_latency(self, what: str, engine: str, milliseconds: list[float], recall: float | None) -> None:
        """`recall` is Laozhen's, against its exhaustive search."""
        for rank in (50, 99):
            if recall is not None:
                self.recalls[f"{what} p{rank}, ms"] = recall
            self.record(f"{what} p{rank}, ms", engine, percentile(milliseconds, rank))

    def note(self, text: str) -> None:
        self.notes.append(text)
        progress(text)

    def lead(self, row: str) -> float | None:
        """How many times better Laozhen is than the best rival. Below 1, the rival wins."""
        ours = self.rows[row].get(OURS)
        rivals = [value for engine, value in self.rows[row].items() if engine != OURS]
        if ours is None or not rivals:
            return None
        return ours / max(rivals) if row.endswith(RATE) else min(rivals) / ours

    def print(self) -> None:
        def cells(row: str) -> list[str]:
            figures, lead = self.rows[row], self.lead(row)
            rivals = "; ".join(f"{engine} {number(value)}" for engine, value in figures.items() if engine != OURS)
            ours = number(figures[OURS]) if OURS in figures else MISSING
            recall = f"{self.recalls[row]:.4f}" if row in self.recalls else MISSING
            return [row, ours, recall, rivals or MISSING, f"{lead:.2f}x" if lead else MISSING]

        print_table([self.title, OURS, "its recall@10", "rivals", "against the best rival"], map(cells, self.rows))
        print("", *(f"- {note}" for note in self.notes), sep="\n")

    def save(self, path: Path) -> None:
        rows = [
            {"name": row, "figures": figures, "lead": self.lead(row), "recall": self.recalls.get(row)}
            for row, figures in self.rows.items()
        ]
        path.write_text(json.dumps({"title": self.title, "rows": rows, "notes": self.notes}, indent=1) + "\n")

    def draw(self, path: Path) -> None:
        panels = {
            row: [Bar(engine, value, number(value), engine == OURS) for engine, value in figures.items()]
            for row, figures in self.rows.items()
        }
        draw(path, f"{self.title}; shorter is better, except in {RATE}", panels, columns=2)
