"""What is raced, and the form in which a contestant reports."""

import csv
import resource
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
WORK = ROOT / "build-race"
REFERENCE = ROOT / "tests" / "reference"

EVIDENCE_PROBLEMS = ["rosenbrock", "bimodal", "puromycin", "predator-prey"]
EVIDENCE_CONTESTANTS = [
    "retrodict",
    "retrodict-thrifty",
    "dynesty",
    "pymc-smc",
    "pocomc",
    "nautilus",
]
CHAIN_PROBLEMS = [
    "linear-gaussian",
    "eight-sites",
    "distant-trend",
    "five-slopes",
    "wages",
    "predator-prey",
]
CHAIN_CONTESTANTS = ["retrodict-nuts", "stan", "stan-dense", "nutpie", "nutpie-low-rank"]

# Half of the chains that start at random end in a mode of no mass, so the peers' start near the
# right one. retrodict is given no start.
PREDATOR_PREY_START = [0.55, 0.028, 0.8, 0.024, 34.0, 6.0, 0.25, 0.25]


def file_of(problem: str) -> Path:
    return REFERENCE / "problems" / f"{problem}.toml"


def description(problem: str) -> dict[str, Any]:
    return tomllib.loads(file_of(problem).read_text())


def true_evidences() -> dict[str, dict[str, list[float]]]:
    """The log evidence and its error, by problem and candidate."""
    cases = {}
    for file in REFERENCE.glob("cases/*.toml"):
        cases |= tomllib.loads(file.read_text())
    as_written = {"rosenbrock": "rosenbrock-1-1", "bimodal": "bimodal-0.5"}
    return {name: cases[as_written.get(name, name)]["evidence"] for name in EVIDENCE_PROBLEMS}


def columns(problem: str) -> dict[str, list[float]]:
    """The problem's numeric data, by column."""
    table = file_of(problem).parent / description(problem)["data"]["file"]
    with table.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row.pop("state", "treated") == "treated"]
    return {name: [float(row[name]) for row in rows] for name in rows[0]}


@dataclass
class Finish:
    """One run. The times here leave out imports and compiling."""

    seconds: float = 0.0
    cpu_seconds: float = 0.0
    evaluations: int = 0
    evidence: dict[str, tuple[float, float]] = field(default_factory=dict)  # log, reported error
    ess: float | None = None  # the least bulk ESS over the parameters
    divergences: int | None = None
    compile_seconds: float | None = None  # where that happens outside the timed process
    flagged: bool = False

    @contextmanager
    def timed(self) -> Iterator[None]:
        wall, cpu = time.perf_counter(), cpu_time()
        yield
        self.seconds += time.perf_counter() - wall
        self.cpu_seconds += cpu_time() - cpu


def cpu_time() -> float:
    """Of this process and its finished children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
