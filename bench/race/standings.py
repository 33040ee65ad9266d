"""Prints the race's results as Markdown tables, and draws error against model runs beside them."""

import argparse
import json
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import fmean, median
from typing import Any

from course import (
    CHAIN_CONTESTANTS,
    CHAIN_PROBLEMS,
    COSTLY_CONTESTANTS,
    COSTLY_PROBLEMS,
    EVIDENCE_CONTESTANTS,
    EVIDENCE_PROBLEMS,
    WORK,
    true_evidences,
)

Record = dict[str, Any]
Column = Callable[[list[Record]], float | None]


def read_runs(file: Path) -> list[Record]:
    """The latest run of each seed, with its true errors."""
    truths = true_evidences()
    records = map(json.loads, file.read_text().splitlines())
    runs = list({(r["contestant"], r["problem"], r["seed"]): r for r in records}.values())
    for run in runs:
        evidence = run.get("evidence", {})
        truth = truths.get(run["problem"], {})
        run["errors"] = [evidence[name][0] - truth[name][0] for name in evidence if name in truth]
    return runs


def rms(values: Iterable[float]) -> float:
    return math.sqrt(fmean(value * value for value in values))


def median_of(key: str) -> Column:
    return lambda runs: median(run[key] for run in runs)


def true_errors(runs: list[Record]) -> list[float]:
    return [abs(error) for run in runs for error in run["errors"]]


def true_error(runs: list[Record]) -> float | None:
    return rms(errors) if (errors := true_errors(runs)) else None


def median_error(runs: list[Record]) -> float | None:
    return median(errors) if (errors := true_errors(runs)) else None


def reported_error(runs: list[Record]) -> float | None:
    errors = [error for run in runs for _, error in run["evidence"].values()]
    return rms(errors) if errors else None


def median_rounds(runs: list[Record]) -> float | None:
    rounds = [run["rounds"] for run in runs if run.get("rounds") is not None]
    return median(rounds) if rounds else None


def setup_seconds(runs: list[Record]) -> float:
    return median(run["compile_seconds"] or run["process_seconds"] - run["seconds"] for run in runs)


COSTS: dict[str, Column] = {
    "Run, s": median_of("seconds"),
    "Run, CPU s": median_of("cpu_seconds"),
    "Imports and compiling, s": setup_seconds,
    "Model runs": median_of("evaluations"),
}
EVIDENCE_COLUMNS: dict[str, Column] = {
    "Whole process, s": median_of("process_seconds"),
    **COSTS,
    "Peak MB": median_of("peak_megabytes"),
    "True error": true_error,
    "Reported error": reported_error,
}
COSTLY_COLUMNS: dict[str, Column] = {
    "Model runs": median_of("evaluations"),
    "Rounds": median_rounds,
    "True error": true_error,
    "Median true error": median_error,
    "Reported error": reported_error,
}
CHAIN_COLUMNS: dict[str, Column] = {
    **COSTS,
    "Least ESS": median_of("ess"),
    "Divergences": median_of("divergences"),
    "ESS a second": lambda runs: median(run["ess"] / run["seconds"] for run in runs),
}


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def heat(runs: list[Record], name: str, problem: str) -> list[Record]:
    return [run for run in runs if (run["contestant"], run["problem"]) == (name, problem)]


def finished(runs: list[Record]) -> list[Record]:
    return [run for run in runs if run["outcome"] == "finished"]


def table(
    runs: list[Record], problems: list[str], names: list[str], columns: dict[str, Column]
) -> str:
    rows = [["Problem", "Contestant", "Finished", *columns], ["---"] * (3 + len(columns))]
    for problem in problems:
        for name in names:
            if not (started := heat(runs, name, problem)):
                continue
            done = finished(started)
            count = f"{len(done)} of {len(started)}"
            if flagged := sum(run["flagged"] for run in done):
                count += f", {flagged} flagged"
            figures = [figure(column(done) if done else None) for column in columns.values()]
            rows.append([problem, name, count, *figures])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def plot(runs: list[Record], file: Path) -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    picture = Figure(figsize=(11, 3.3), layout="constrained")
    panels = picture.subplots(1, len(EVIDENCE_PROBLEMS), sharex=True, sharey=True)
    marks = {}
    for panel, problem in zip(panels, EVIDENCE_PROBLEMS, strict=True):
        panel.set(title=problem, xscale="log", yscale="log", xlabel="model runs")
        for index, name in enumerate(EVIDENCE_CONTESTANTS):
            if done := finished(heat(runs, name, problem)):
                point = median_of("evaluations")(done), true_error(done)
                marks[name] = panel.scatter(*point, color=f"C{index}", marker="osv^DP"[index])
    for panel in panels:
        panel.axhline(0.01, color="0.8", zorder=0)
    panels[0].set_ylabel("rms error of the log evidence")
    picture.legend(marks.values(), marks.keys(), loc="outside right center", frameon=False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "race"}):
        picture.savefig(file, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, default=WORK / "results.jsonl")
    results = parser.parse_args().results
    runs = read_runs(results)
    print("Medians over seeds; errors are root mean squares over seeds and candidates.\n")
    print(table(runs, EVIDENCE_PROBLEMS, EVIDENCE_CONTESTANTS, EVIDENCE_COLUMNS), end="\n\n")
    print(table(runs, COSTLY_PROBLEMS, COSTLY_CONTESTANTS, COSTLY_COLUMNS), end="\n\n")
    print(table(runs, CHAIN_PROBLEMS, CHAIN_CONTESTANTS, CHAIN_COLUMNS))
    plot(runs, results.with_suffix(".svg"))


if __name__ == "__main__":
    main()
