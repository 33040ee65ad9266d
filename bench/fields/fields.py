#!/usr/bin/env python3
"""The tables on fields in docs/performance.md, on two threads. Run it with `make bench-fields`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cases
import numpy as np
import peers

HERE = Path(__file__).resolve().parent
PROGRAM = os.environ.get("RETRODICT", HERE.parents[1] / "build/retrodict")
THREADS = {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
VERIFIED = ("--tolerance=0.1", "--ess=200", "--max-evaluations=500000")


@dataclass
class Measured:
    output: Any
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.1f} s), {self.megabytes:.0f} MB"

    def figures(self, key: str) -> list[Any]:
        return [candidate[key] for candidate in self.output["candidates"].values()]

    def solves(self) -> int:
        return self.output["evaluations"]["model"] + self.output["evaluations"]["gradient"]

    def evidences(self) -> str:
        keys = ("log_evidence", "log_evidence_se", "approximate_log_evidence")
        return ", ".join(
            f"about {rough:.2f}" if value is None else f"{value:.3f} ± {error:.3f}"
            for value, error, rough in zip(*map(self.figures, keys), strict=True)
        )


def measured(*command: str | Path) -> Measured:
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.monotonic()
        timed = ["time", "--quiet", "--format=%U %S %M", f"--output={usage.name}", *command]
        run = subprocess.run(timed, env=os.environ | THREADS, capture_output=True, check=False)
        seconds = time.monotonic() - start
        if run.returncode not in (0, 3):
            raise SystemExit(run.stderr.decode())
        user, system, kilobytes = map(float, usage.read().split())
    return Measured(json.loads(run.stdout), seconds, user + system, kilobytes / 1024)


def ours(folder: Path, *options: str) -> Measured:
    results = tempfile.mkdtemp(dir=folder)
    problem = folder / "problem.toml"
    run = measured(PROGRAM, "run", problem, "--json", "--threads=2", "--out", results, *options)
    run.output["folder"] = Path(results)
    return run


def theirs(name: str, folder: Path, *numbers: int) -> Measured:
    return measured(sys.executable, "-B", HERE / "peers.py", name, folder, *map(str, numbers))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def linear(folder: Path, arguments: argparse.Namespace) -> None:
    table: list[tuple[str, str, int, Callable[[], None]]] = [
        ("kriging-256", "kriging", 256, lambda: cases.kriging(folder, 256, 400)),
        ("tomography-96", "tomography", 96, lambda: cases.tomography(folder, 96, 600)),
        ("mesh-10000", "mesh", 10_000, lambda: cases.mesh(folder, 10_000)),
        ("kriging-hyper", "kriging_hyper", 128, lambda: cases.kriging(folder, 128, 300, True)),
        ("deblurring-256", "deblurring", 256, lambda: cases.deblurring(folder, 256)),
        ("kriging-million", "kriging", 1000, lambda: cases.kriging(folder, 1000, 1000)),
    ]
    heading("Case", "retrodict", "NumPy and SciPy", "Largest gap in log evidence")
    for name, peer, size, make in table[: 4 if arguments.quick else None]:
        make()
        own, other = ours(folder), theirs(peer, folder, size)
        gap = np.abs(np.subtract(own.figures("log_evidence"), other.output)).max()
        row(name + ("" if own.output["reliable"] else ", flagged"), own, other, f"{gap:.0e}")


def iterative(folder: Path, _: argparse.Namespace) -> None:
    heading("Many observations under a kernel", "retrodict", "Log evidences")
    cases.kriging(folder, 256, 30_000)
    row("30,000 sensors on 256², three priors", own := ours(folder), own.evidences())
    cases.deblurring(folder, 256, kernel=True)
    row("Deblurring 256², its sd tuned", own := ours(folder), own.evidences())


def scaling(folder: Path, arguments: argparse.Namespace) -> None:
    heading("Unknowns, with 400 sensors", "retrodict")
    for side in (100, 316) if arguments.quick else (100, 316, 1000):
        cases.kriging(folder, side, 400)
        row(side * side, ours(folder))


def counts(folder: Path, arguments: argparse.Namespace) -> None:
    cases.pines(folder, arguments.pines)
    heading("pines-40", "Whole process", "Mean of the field, first prior", "Log evidences")
    for seed in (1,) if arguments.quick else (1, 2, 3):
        own = ours(folder, *VERIFIED, f"--seed={seed}")
        average = own.figures("posterior")[0]["average"]["mean"]
        row("retrodict", own, f"{average:.3f}, ESS {own.figures('ess')[0]:.0f}", own.evidences())
        if not arguments.quick:
            other = theirs("pines", folder, 40, seed)
            seconds, average, ess = other.output.values()
            whole = f"{other}; sampling, {seconds:.1f} s"
            row("nutpie", whole, f"{average:.3f}, ESS {ess:.0f}", "none")


def darcy(folder: Path, arguments: argparse.Namespace) -> None:
    heading("Darcy flow", "Solves, adjoints included", "Whole process", "Store", "Log evidences")
    runs = [(side, ("--max-evaluations=1000",)) for side in (32, 64, 128)] + [(32, VERIFIED)]
    for side, options in runs[: 2 if arguments.quick else None]:
        with tempfile.TemporaryDirectory(dir=folder) as own:  # a loaded library is never reloaded
            cases.darcy(Path(own), side)
            run = ours(Path(own), *options)
            store = (run.output["folder"] / "store.sqlite").stat().st_size / 2**20
        row(f"{side}², `{options[0]}`", run.solves(), run, f"{store:.0f} MB", run.evidences())


def ensembles(folder: Path, arguments: argparse.Namespace) -> None:
    def maps(*options: str) -> Any:
        return np.load(ours(folder, *options).output["folder"] / "vectors/f.1.npy")[:2]

    cases.darcy(folder, 32, "0.3")
    mean, sd = maps("--tolerance=0.1", "--ess=400", "--max-evaluations=500000")
    contestants: dict[str, Callable[[int], Any]] = {
        f"`{method}`": lambda seed, method=method: maps(f"--method={method}", f"--seed={seed}")
        for method in ("es-mda", "eki")
    } | {
        kind: lambda seed, kind=kind: peers.smoothed(folder, 32, kind, seed)
        for kind in ("ESMDA", "AdaptiveESMDA")
    }
    heading("100 members, 8 rounds", "Error of the mean, in sds", "Spread over the true one")
    for name, solve in contestants.items():
        found = np.array([solve(seed) for seed in range(1, 2 if arguments.quick else 6)])
        error = np.sqrt((((found[:, 0] - mean) / sd) ** 2).mean())
        row(name, f"{error:.2f}", f"{np.median(found[:, 1] / sd):.2f}")


def error_bars(folder: Path, arguments: argparse.Namespace) -> None:
    def judge(name: str, truth: float | None = None) -> None:
        seeds = range(1, 4 if arguments.quick else 21)
        runs = [ours(folder, *VERIFIED, f"--seed={seed}") for seed in seeds]
        passed = [run for run in runs if run.output["reliable"]]
        values, errors = (
            np.array([run.figures(key)[0] for run in passed])
            for key in ("log_evidence", "log_evidence_se")
        )
        gaps = values - (values.mean() if truth is None else truth)
        score = np.sqrt(np.mean((gaps / errors) ** 2))
        row(name, f"{len(passed)} of {len(runs)}", f"{gaps.mean():.3f}", f"{score:.2f}")

    heading("Problem", "Not flagged", "Mean error", "Root mean square error, in standard errors")
    for scale in (2, 5, 15, None):
        judge(f"Binary, with a scale of {scale or 'random size'}", cases.binary(folder, scale))
    for length in ("0.15", "0.3"):
        cases.darcy(folder, 16, length)
        judge(f"Darcy flow on 16², length {length}, against the seeds' mean")


def main() -> None:
    every = (linear, iterative, scaling, counts, darcy, ensembles, error_bars)
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--quick", action="store_true", help="leave out the slowest cases")
    parser.add_argument(
        "--pines",
        type=Path,
        metavar="CSV",
        help="a heading and 40 × 40 counts, one on each line, in place of synthetic ones",
    )
    arguments = parser.parse_args()
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), arguments)


if __name__ == "__main__":
    main()
