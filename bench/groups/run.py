#!/usr/bin/env python3
"""Times hierarchies on one thread, beside lme4 and nutpie: CPU seconds, as medians over seeds.

retrodict's time is the whole command's, for all the candidates. A peer's is that of one fit, and is
saved under build-groups/ for later runs on the same data.
"""

import argparse
import csv
import fnmatch
import hashlib
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from tables import TABLES

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WORK = ROOT / "build-groups"
PEERS = {
    "lme4": ["Rscript", HERE / "lme4.R"],
    "nutpie": [WORK / "venv" / "bin" / "python", HERE / "nutpie_peer.py"],
}
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "NUMBA")}
PEER_SEEDS = (1, 2, 3)  # lme4 draws nothing, so for it these are repeats
SPREAD_SEEDS = 20
PATIENCE = 3  # a run is stopped at this many times its target, but not within a minute


@dataclass(frozen=True)
class Case:
    name: str
    target: float | None = None  # seconds; with none, the spread over seeds is what counts
    peers: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    example: str = ""

    def file(self) -> Path:
        return ROOT / "examples" / self.example if self.example else WORK / f"{self.name}.toml"


CASES = [
    Case("toenail", 1, ("lme4", "nutpie")),
    Case("population-200-formula", 3, ("nutpie",)),
    Case("population-200-ode", 8),
    Case("counts-1000", 2, ("lme4",)),
    Case("counts-10000", 20, ("lme4",)),
    Case("course-ratings", 12, ("lme4",)),
    Case("test-items", 15, ("nutpie",), ("--tolerance", "0.05")),
    Case("theophylline", 1, example="theophylline/theophylline.toml"),
    Case("population", 60, example="population/population.toml"),
    Case("surgical"),
    Case("pilots"),
]


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    reliable: bool


def write_problems(data: Path | None) -> None:
    shutil.copytree(HERE / "problems", WORK, dirs_exist_ok=True)
    for name, rows in TABLES.items():
        if data and (given := next(data.rglob(name), None)):
            shutil.copyfile(given, WORK / name)
            continue
        if data:
            print(f"{data} has no {name}, so those data are synthetic")
        with (WORK / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows(random.Random(1)))
    lines = (WORK / "counts-10000.csv").read_text().splitlines(keepends=True)
    (WORK / "counts-1000.csv").write_text("".join(lines[: 1 + len(lines) // 10]))
    problem = (WORK / "counts-10000.toml").read_text()
    (WORK / "counts-1000.toml").write_text(problem.replace("counts-10000", "counts-1000"))


def run_once(program: Path, case: Case, seed: int) -> Run:
    limit = max(60, PATIENCE * (case.target or 0))
    with tempfile.TemporaryDirectory() as out:
        command = ["time", "-f", "%U %S %M", program, "run", case.file(), "--out", out]
        command += ["--threads", "1", "--seed", str(seed), "--max-seconds", str(limit)]
        done = subprocess.run([*command, *case.options], capture_output=True, text=True)
        if not Path(out, "summary.json").exists():
            raise SystemExit(f"{case.name} gave no result:\n{done.stderr}")
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    return Run(user + system, kilobytes / 1024, done.returncode == 0)


def peer_seconds(peer: str, case: Case, mode: str) -> float | None:
    data = WORK / tomllib.loads(case.file().read_text())["data"]["file"]
    digest = hashlib.sha256(data.read_bytes()).hexdigest()[:8]
    times = []
    for seed in PEER_SEEDS:
        saved = WORK / f"{peer}-{case.name}-{digest}-{seed}.json"
        if mode == "fresh" or (mode == "missing" and not saved.exists()):
            command = [*PEERS[peer], case.name, data, str(seed)]
            saved.write_bytes(subprocess.check_output(command, env=os.environ | ONE_THREAD))
        if saved.exists():
            times.append(json.loads(saved.read_text())["seconds"])
    return statistics.median(times) if times else None


def row(case: Case, runs: list[Run], peers: str) -> str:
    times = [run.seconds for run in runs]
    median = statistics.median(times)
    cells = [
        f"`{case.name}`",
        f"{median:.2f}",
        f"{case.target:g}" if case.target else "",
        f"{max(times) / median:.1f}" if len(runs) > 1 else "",
        f"{max(run.megabytes for run in runs):.0f}",
        f"{sum(not run.reliable for run in runs)} of {len(runs)}",
    ]
    for peer in PEERS:
        seconds = peer_seconds(peer, case, peers) if peer in case.peers else None
        cells.append(f"{seconds:.1f} ({seconds / median:.1f}×)" if seconds else "")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["*"], help="patterns of names")
    parser.add_argument("--bin", type=Path, default=ROOT / "build" / "retrodict")
    parser.add_argument(
        "--data", type=Path, help="a folder with real tables, named as in tables.py"
    )
    parser.add_argument("--quick", action="store_true", help="one seed for each time, not five")
    parser.add_argument(
        "--peers",
        choices=["fresh", "missing", "saved"],
        default="missing",
        help="run them all, those with no saved time (the default), or none",
    )
    options = parser.parse_args()
    write_problems(options.data)
    print("| Case | Seconds | Target | Slowest / median | MB | Flagged | lme4 | nutpie |")
    print("|---" * 8 + "|")
    for case in CASES:
        if any(fnmatch.fnmatch(case.name, pattern) for pattern in options.cases):
            seeds = SPREAD_SEEDS if case.target is None else 1 if options.quick else 5
            runs = [run_once(options.bin, case, seed + 1) for seed in range(seeds)]
            print(row(case, runs, options.peers), flush=True)


if __name__ == "__main__":
    main()
