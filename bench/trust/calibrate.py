#!/usr/bin/env python3
"""Simulation-based calibration of the posteriors and of the posterior beliefs.

Each trial draws a candidate by its prior belief, parameters from that prior and data from the
model, and then runs on those data. If the inference is right, each true value's rank among its
posterior's draws is uniform, and a candidate is the true one as often as its belief says. Other
options go to `retrodict run`.
"""

import argparse
import csv
import math
import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from runner import call

BELIEFS = {"first": 0.6, "second": 0.4}
CANDIDATES = "".join(f"candidates.{name}.belief = {belief}\n" for name, belief in BELIEFS.items())
PROBLEMS = {
    "saturation": """
        data = { x = [0.1, 0.3, 1, 3, 10], y = [0, 0, 0, 0, 0] }
        likelihood.y = "normal(top * x / (half + x), noise)"
        prior = { top = "lognormal(0, 0.5)", noise = "half_normal(0.2)" }
        candidates.first.half = "lognormal(-1, 0.7)"
        candidates.second.half = "half_cauchy(3)"
    """,
    "two-modes": """
        data.y = [0, 0]
        likelihood.y = "normal([(a - b)^2, b], [0.3, 2])"
        prior.b = "normal(0, 1)"
        candidates.first.a = "normal(0.5, 1)"
        candidates.second.a = "student_t(3, -2, 1)"
    """,
    "counts": """
        data = { t = [0, 1, 2, 4, 8], y = [0, 0, 0, 0, 0] }
        likelihood.y = "poisson(initial * exp(-rate * t) + background)"
        prior = { initial = "gamma(3, 0.3)", rate = "uniform(0, 2)" }
        candidates.first.background = 0
        candidates.second.background = "exponential(1)"
    """,
    "hierarchy": """
        data.y = [0, 0, 0, 0, 0]
        likelihood.y = "normal(effect, 1)"
        prior.effect = { dist = "normal(0, spread)", size = 5 }
        candidates.first.spread = "half_normal(0.5)"
        candidates.second.spread = "lognormal(0.5, 0.5)"
    """,
}
LEAST_P = 0.001


def uniformity(ranks: list[float]) -> float:
    """The p-value of the Kolmogorov-Smirnov test, by its asymptotic law."""
    count = len(ranks)
    gap = max(abs(rank - (i + 0.5) / count) for i, rank in enumerate(sorted(ranks))) + 0.5 / count
    terms = ((-1) ** (k - 1) * math.exp(-2 * count * (k * gap) ** 2) for k in range(1, 100))
    return min(1.0, 2 * sum(terms))


def belief_tests(trials: list[tuple[float, bool]]) -> dict[str, float]:
    """P-values: whether the beliefs lean to one candidate, and whether they are too sure."""
    tests = {}
    for name, tilt in (("beliefs, lean", lambda p: 1.0), ("beliefs, sureness", lambda p: p - 0.5)):
        excess = sum((true - p) * tilt(p) for p, true in trials)
        variance = sum(p * (1 - p) * tilt(p) ** 2 for p, _ in trials)
        tests[name] = math.erfc(abs(excess) / math.sqrt(2 * variance))
    return tests


def calibrate(binary: str, file: Path, trials: int, arguments: list[str]) -> dict[str, float]:
    ranks: dict[str, list[float]] = defaultdict(list)
    beliefs: list[tuple[float, bool]] = []
    results = file.with_suffix(".results")
    chosen = random.Random(1).choices(list(BELIEFS), list(BELIEFS.values()), k=trials)
    flagged = 0
    for trial, candidate in enumerate(chosen):
        seed = ["--seed", str(trial)]
        truth = call(binary, "simulate", file, ["--candidate", candidate, *seed])["sets"][0]
        data = f"y={truth['observations']['y']}"
        summary = call(binary, "run", file, ["--set", data, *seed, *arguments])
        flagged += not summary["reliable"]
        beliefs.append((summary["candidates"]["first"]["posterior_belief"], candidate == "first"))
        with (results / "draws.csv").open() as draws:
            rows = [row for row in csv.DictReader(draws) if row[".candidate"] == candidate]
        for name, value in truth["parameters"].items():
            ranks[name].append(sum(float(row[name]) < value for row in rows) / len(rows))
    print(f"{file.stem}: {trials} trials, {flagged} flagged")
    return {name: uniformity(values) for name, values in ranks.items()} | belief_tests(beliefs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--bin", default="build/retrodict")
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--only", action="append", choices=PROBLEMS)
    options, run_options = parser.parse_known_args()
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only or PROBLEMS:
            file = Path(scratch) / f"{name}.toml"
            file.write_text(CANDIDATES + PROBLEMS[name])
            for test, p in calibrate(options.bin, file, options.trials, run_options).items():
                print(f"  {test:<20} p = {p:.3f}{'  FAILS' if p < LEAST_P else ''}", flush=True)
                failures += p < LEAST_P
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
