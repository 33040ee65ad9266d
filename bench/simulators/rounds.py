#!/usr/bin/env python3
"""The emulator's own time between two rounds, on the aquifers, whose model takes microseconds."""

import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests" / "reference"))
from catalogue import all_cases  # noqa: E402
from trial import beside_its_library  # noqa: E402

BUDGETS = {"costly-aquifer-10": 500, "costly-aquifer-20": 1000}


def report(problem: Path, budget: int) -> None:
    """The targets are out of reach, so that the whole budget is spent."""
    command = [ROOT / "build" / "retrodict", "run", problem, "--verbose", "--threads", "1"]
    command += ["--max-evaluations", str(budget), "--ess", "20000"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
        moments = [time.perf_counter() for line in run.stderr or () if b" more runs (" in line]
    longest = max(later - earlier for earlier, later in itertools.pairwise(moments))
    print(
        f"{problem.stem}, {budget} runs: {longest:.1f} s for the longest round, "
        f"{time.perf_counter() - moments[-1]:.1f} s after the last"
    )


def main() -> None:
    for case in all_cases():
        if case.name in BUDGETS:
            with tempfile.TemporaryDirectory() as scratch:
                report(beside_its_library(case, Path(scratch)), BUDGETS[case.name])


if __name__ == "__main__":
    main()
