#!/usr/bin/env python3
"""How busy 32 workers are kept, and what one persistent evaluation costs beyond the model."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "examples"))
from summaries import summary_of  # noqa: E402

WORKERS = 32
PROBLEM = """
data.y = [0.5, 0.2]
likelihood.y = "normal(g, 0.1)"
prior = { a = "normal(1, 0.7)", b = "normal(0, 1)" }
simulator = { command = "./parabola", persistent = true, inputs = ["a", "b"], outputs.g = 2 }
"""


def report_overhead(problem: Path, method: str, ess: int) -> None:
    """The model takes microseconds, so the whole run, the method included, counts as overhead."""
    summary = summary_of(problem, "--method", method, "--ess", str(ess), "--threads", "1")
    runs = summary["evaluations"]["model"]
    print(f"{method}: {1e3 * summary['seconds'] / runs:.3f} ms for each of {runs} evaluations")


def report_use(problem: Path, emulator: str) -> None:
    log = problem.with_name(f"log-{emulator}")
    problem.write_text(f"{PROBLEM}run.auto.emulator = {emulator}\n")
    os.environ.update(LOG=str(log), SLEEP="50 150")
    summary = summary_of(problem, "--threads", str(WORKERS))
    events = [line.split() for line in log.read_text().splitlines()]
    busy = sum(float(time) if event == "end" else -float(time) for _, event, time in events)
    share = busy / (WORKERS * summary["seconds"])
    print(
        f"emulator = {emulator}: {WORKERS} workers were {share:.1%} busy over "
        f"{len(events) // 2} evaluations and {summary['seconds']:.1f} s"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        problem = Path(folder) / "problem.toml"
        problem.write_text(PROBLEM)
        model = ROOT / "tests/simulator/models/parabola.c"
        subprocess.run(["cc", "-O2", "-o", problem.with_name("parabola"), model], check=True)
        report_overhead(problem, "importance", 20_000)
        report_overhead(problem, "metropolis", 2_000)
        report_use(problem, "false")
        report_use(problem, "true")


if __name__ == "__main__":
    main()
