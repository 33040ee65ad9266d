#!/usr/bin/env python3
"""Times whole commands, from start-up to the written report: medians over seeds."""

import argparse
import json
import math
import random
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "tests" / "reference"
PROBLEMS = ["rosenbrock", "bimodal", "puromycin", "predator-prey", "deblurring-100d"]
ROWS_PROBLEM = """
data.file = "{name}.csv"
likelihood.rate = "normal(Vm * conc / (K + conc), sigma)"
prior = {{ Vm = "normal(200, 50)", K = "lognormal(-3, 1)", sigma = "half_normal(20)" }}
"""
FIELD_PROBLEM = """
data = {{ cell = {cells}, y = {values} }}
constants.points = {points}
likelihood.y = "normal(field[cell], 0.1)"
prior = {{ field = "multi_normal(0, matern32(points, 1, length))", length.each = [2, 5, 12] }}
"""
SERIES_PROBLEM = """
data.y = {values}
recurrence.states.forecast = {{ initial = "0", next = "phi * y + theta * (y - forecast)" }}
likelihood.y = "normal(forecast, sigma)"
prior = {{ phi = "uniform(-1, 1)", theta = "uniform(-1, 1)", sigma = "half_normal(2)" }}
"""


def run_once(program: Path, problem: Path, options: list[str]) -> tuple[float, float, int]:
    """Seconds, peak megabytes and model runs."""
    with tempfile.TemporaryDirectory() as out:
        command = ["time", "-f", "%M", program, "run", problem, "--out", out, *options]
        started = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        seconds = time.perf_counter() - started
        runs = json.loads(Path(out, "summary.json").read_text())["evaluations"]["model"]
    return seconds, int(done.stderr.split()[-1]) / 1024, runs


def report(program: Path, problem: Path, seeds: int, *options: str) -> None:
    runs = [run_once(program, problem, [*options, "--seed", str(s + 1)]) for s in range(seeds)]
    seconds, megabytes, evaluations = map(statistics.median, zip(*runs, strict=True))
    name = " ".join([problem.stem, *options])
    print(f"{name:<46}{1e3 * seconds:>9,.0f} ms{megabytes:>6.0f} MB{evaluations:>10,.0f} runs")


def problem_with_rows(folder: Path, rows: int) -> Path:
    generator, name = random.Random(rows), f"rows-{rows}"
    inputs = (generator.random() for _ in range(rows))
    lines = [f"{c:.6f},{generator.gauss(210 * c / (0.06 + c), 10):.3f}" for c in inputs]
    (folder / f"{name}.csv").write_text("\n".join(["conc,rate", *lines]))
    (folder / f"{name}.toml").write_text(ROWS_PROBLEM.format(name=name))
    return folder / f"{name}.toml"


def field_problem(folder: Path) -> Path:
    """A field of 32 by 32, seen at every fifth cell, under three priors."""
    generator = random.Random(1)
    points = [[i % 32, i // 32] for i in range(1024)]
    values = [generator.gauss(math.sin(x / 4) * math.cos(y / 6), 0.1) for x, y in points[::5]]
    text = FIELD_PROBLEM.format(cells=list(range(1, 1025, 5)), values=values, points=points)
    (folder / "field-1024.toml").write_text(text)
    return folder / "field-1024.toml"


def series_problem(folder: Path, rows: int) -> Path:
    generator, forecast, values = random.Random(rows), 0.0, []
    for _ in range(rows):
        shock = generator.gauss(0, 1)
        values.append(round(forecast + shock, 3))
        forecast = 0.7 * values[-1] + 0.3 * shock
    (folder / f"arma-{rows}.toml").write_text(SERIES_PROBLEM.format(values=values))
    return folder / f"arma-{rows}.toml"


def with_one_prior(folder: Path, problem: Path) -> Path:
    text = problem.read_text().replace('file = "', f'file = "{problem.parent}/')
    (folder / "one-of-them.toml").write_text(re.sub(r"each = \[.*\]", "each = [20]", text))
    return folder / "one-of-them.toml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=ROOT / "build" / "retrodict")
    program = parser.parse_args().bin
    problems = REFERENCE / "problems"
    for name in PROBLEMS:
        report(program, problems / f"{name}.toml", 11)
    for name in PROBLEMS[:4]:
        report(program, problems / f"{name}.toml", 11, "--thrifty")
    with tempfile.TemporaryDirectory() as scratch:
        sixteen = problems / "puromycin-16-priors.toml"
        for problem in sixteen, with_one_prior(Path(scratch), sixteen):
            report(program, problem, 11)
            report(program, problem, 11, "--thrifty")
        report(program, field_problem(Path(scratch)), 3)
        for rows in 10_000, 100_000:
            report(program, problem_with_rows(Path(scratch), rows), 5)
            report(program, series_problem(Path(scratch), rows), 3)
    for threads in "1", "2":
        options = ["--tolerance", "0.001", "--threads", threads]
        report(program, problems / "predator-prey.toml", 3, *options)
    report(program, ROOT / "examples" / "time-series" / "returns.toml", 11)


if __name__ == "__main__":
    main()
