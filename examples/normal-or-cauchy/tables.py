#!/usr/bin/env python3
"""Prints each prior's evidence at four observations, and the beliefs that follow."""

import math
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
from summaries import summary_of  # noqa: E402

OBSERVATIONS = (0, 4.5, 6, 10)
PRIORS = ("normal", "cauchy")


def evidences_at(x: float) -> dict[str, float]:
    summary = summary_of(HERE / "normal-or-cauchy.toml", "--set", f"x={x}", "--tolerance", "0.001")
    return {name: math.exp(summary["candidates"][name]["log_evidence"]) for name in PRIORS}


def beliefs_after(evidences: dict[str, float], before: dict[str, float]) -> dict[str, float]:
    total = sum(before[name] * evidences[name] for name in PRIORS)
    return {name: before[name] * evidences[name] / total for name in PRIORS}


def print_table(title: str, columns: list[dict[str, float]]) -> None:
    print(title)
    print(f"{'x':8}" + "".join(f"{x:>11}" for x in OBSERVATIONS))
    for name in PRIORS:
        print(f"{name:8}" + "".join(f"{column[name]:>#11.3g}" for column in columns))
    print()


def main() -> None:
    evidences = [evidences_at(x) for x in OBSERVATIONS]
    print_table("Table 1. Evidence", evidences)
    for number, normal, cauchy in ((2, 0.3, 0.7), (3, 0.7, 0.3)):
        print_table(
            f"Table {number}. Posterior belief, from {normal} in normal and {cauchy} in cauchy",
            [beliefs_after(column, {"normal": normal, "cauchy": cauchy}) for column in evidences],
        )


if __name__ == "__main__":
    main()
