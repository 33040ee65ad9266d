#!/usr/bin/env python3
"""Runs the traps over several seeds, and counts the answers that are wrong and not flagged.

An answer is wrong if its log evidence is over 4 of its standard errors from the truth, or if the
probe's mean is off by over 0.15 posterior standard deviations. Other options go to `retrodict run`.
"""

import argparse
import fnmatch
import math
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner import call
from traps import TRAPS, Truth

QUADRATURE_ERROR = 1e-4


@dataclass(frozen=True)
class Outcome:
    score: float  # the log evidence's error over its standard error
    bias: float  # the probe's error in posterior standard deviations
    flagged: bool
    evaluations: int

    @property
    def fooled(self) -> bool:
        return not self.flagged and not (abs(self.score) < 4 and abs(self.bias) < 0.15)


def judge(summary: dict[str, Any], truth: Truth) -> Outcome:
    found = summary["candidates"]["prior"]
    score = bias = math.nan
    if found["log_evidence"] is not None and found["log_evidence_se"] is not None:
        error = math.hypot(found["log_evidence_se"], QUADRATURE_ERROR)
        score = (found["log_evidence"] - truth.log_evidence) / error
    if (mean := (found["posterior"] or {}).get("probe", {}).get("mean")) is not None:
        bias = (mean - truth.mean) / truth.sd
    return Outcome(score, bias, not summary["reliable"], summary["evaluations"]["model"])


def describe(name: str, outcomes: list[Outcome]) -> str:
    vouched = [outcome for outcome in outcomes if not outcome.flagged] or outcomes
    return (
        f"{name:<26}{sum(o.fooled for o in outcomes):>7}{sum(o.flagged for o in outcomes):>8}"
        f"{max((o.score for o in vouched), key=abs):>9.1f}"
        f"{max((o.bias for o in vouched), key=abs):>11.2f}"
        f"{statistics.median(o.evaluations for o in outcomes):>13,.0f}"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--bin", default="build/retrodict")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", action="append", help="a pattern of names; repeatable")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the problem files")
    options, run_options = parser.parse_known_args()
    print(f"{'trap':<26} fooled flagged  worst z worst bias  evaluations")
    everything: list[Outcome] = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for trap in TRAPS:
            if not any(fnmatch.fnmatch(trap.name, word) for word in options.only or ["*"]):
                continue
            file, truth = folder / f"{trap.name}.toml", trap.truth()
            file.write_text(f"# {truth}\n{trap.toml}")
            arguments = ["--out", f"{scratch}/results", *run_options, "--seed"]
            outcomes = [
                judge(call(options.bin, "run", file, [*arguments, str(seed)]), truth)
                for seed in range(1, options.seeds + 1)
            ]
            print(describe(trap.name, outcomes), flush=True)
            everything += outcomes
    vouched = [outcome for outcome in everything if not outcome.flagged]
    fooled = sum(outcome.fooled for outcome in vouched)
    print(
        f"{len(everything)} runs: {len(everything) - len(vouched)} flagged, {fooled} fooled; "
        f"{sum(abs(o.score) < 2 for o in vouched)} of the {len(vouched)} not flagged are within "
        "2 standard errors"
    )
    return 1 if fooled > 0.01 * len(everything) else 0


if __name__ == "__main__":
    sys.exit(main())
