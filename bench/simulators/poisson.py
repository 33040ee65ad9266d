#!/usr/bin/env python3
"""Each method's error by its solves, on examples/poisson.

An error is the distance of a log stiffness's posterior mean from that in poisson_reference.csv, in
posterior standard deviations. The table has their root mean square and their median.
"""

import argparse
import csv
import ctypes
import math
import statistics
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
POISSON = EXAMPLES / "poisson"
sys.path.insert(0, str(EXAMPLES))
from summaries import summary_of  # noqa: E402

REFERENCE = Path(__file__).with_name("poisson_reference.csv")
TEST_CASE_TOLERANCE = 1e-9


def rows_of(file: Path) -> list[list[float]]:
    with file.open(newline="") as stream:
        return [[float(cell) for cell in row[1:]] for row in list(csv.reader(stream))[1:]]


def worst_test_case_error(data: Path) -> float:
    library = ctypes.CDLL(str(POISSON / "libpoisson.so"))
    errors: list[float] = []
    cases = zip(rows_of(data / "test_theta.csv"), rows_of(data / "test_z.csv"), strict=True)
    for theta, published in cases:
        ours = (ctypes.c_double * len(published))()
        library.retrodict_evaluate(1, (ctypes.c_double * len(theta))(*theta), ours)
        errors += [abs(a / b - 1) for a, b in zip(ours, published, strict=True)]
    return max(errors)


def report(method: str, budget: int, seed: int, threads: int) -> None:
    options = {
        "--method": method,
        "--max-evaluations": budget,
        "--seed": seed,
        "--threads": threads,
    }
    summary = summary_of(POISSON / "poisson.toml", *(f"{k}={v}" for k, v in options.items()))
    found = summary["posterior"] or {}
    errors = [
        abs((found.get(f"log_theta[{k}]", {}).get("mean") or math.nan) - mean) / sd
        for k, (mean, sd, _) in enumerate(rows_of(REFERENCE), 1)
    ]
    counts = summary["evaluations"]
    print(
        f"| {method} | {seed} | {counts['model']} | {counts['gradient']} "
        f"| {math.hypot(*errors) / math.sqrt(len(errors)):.3f} | {statistics.median(errors):.3f} "
        f"| {'no' if summary['reliable'] else 'yes'} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--test-cases",
        type=Path,
        metavar="FOLDER",
        help="first check the model against Aristoff and Bangerth's test cases: test_theta.csv and "
        "test_z.csv, each with a heading, then a label and the numbers of one case on each row",
    )
    parser.add_argument(
        "--methods", nargs="*", default=["metropolis", "pcn", "nuts", "uki", "auto"]
    )
    parser.add_argument("--budgets", nargs="+", type=int, default=[10_000, 100_000])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()

    subprocess.run(["make", "-s", "-C", POISSON], check=True)
    if arguments.test_cases:
        worst = worst_test_case_error(arguments.test_cases)
        print(f"Largest relative error over the test cases: {worst:.1e}\n")
        if not worst < TEST_CASE_TOLERANCE:
            raise SystemExit(1)
    print("| Method | Seed | Solves | With derivatives | Error | Median error | Flagged |")
    print("|---|---|---|---|---|---|---|")
    for method in arguments.methods:
        for budget in arguments.budgets:
            for seed in arguments.seeds:
                report(method, budget, seed, arguments.threads)


if __name__ == "__main__":
    main()
