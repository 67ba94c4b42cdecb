"""Draws what each mode scores and what each mechanism adds, with their confidence intervals.

laozhen eval eval/names --ablate --json | python benches/ablation_chart.py ablation.svg
"""

import json
import sys
from pathlib import Path

from chart import Bar, draw
from console import make_parser
from corpus import Json

METRICS = {"ndcg10": "nDCG@10", "hit1": "hit@1", "hit5": "hit@5", "mrr": "MRR", "recall5": "recall@5"}


def bar(name: str, estimate: Json, style: str, *, is_default: bool = False) -> Bar:
    return Bar(name, estimate["mean"], format(estimate["mean"], style), is_default, (estimate["low"], estimate["high"]))


def main() -> None:
    parser = make_parser(__doc__, runs_binary=False)
    parser.add_argument("chart", type=Path, help="the SVG file to write")
    parser.add_argument("--report", type=Path, help="the evaluation's JSON (default: standard input)")
    parser.add_argument("--metric", choices=METRICS, default="ndcg10")
    args = parser.parse_args()
    report = json.loads(args.report.read_bytes() if args.report else sys.stdin.read())
    if not report.get("ablations"):
        parser.error("the report has no ablations; run `laozhen eval SET --ablate --json`")

    default, metric = report["modes"][-1], args.metric
    modes = [bar(run["name"], run[metric], ".3f", is_default=run is default) for run in report["modes"]]
    ablations = sorted(report["ablations"], key=lambda run: run["difference"][metric]["mean"])
    changes = [bar(run["name"], run["difference"][metric], "+z.3f") for run in ablations]
    title = f"{METRICS[metric]} of {report['queries']:,} queries over {report['documents']:,} documents, 95% intervals"
    draw(args.chart, title, {"Each mode": modes, f"Change from {default['name']}, paired by query": changes}, columns=2)


if __name__ == "__main__":
    main()
