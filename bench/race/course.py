"""What is raced, and the form in which a contestant reports."""

import csv
import resource
import sys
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
# For each problem, the reference case that has it as a compiled simulator.
BLACK_BOXES = {
    "rosenbrock": "costly-rosenbrock",
    "bimodal": "library-bimodal",
    "puromycin": "costly-puromycin",
    "predator-prey": "costly-predator-prey",
    "catchment": "costly-catchment",
}
COSTLY_PROBLEMS = list(BLACK_BOXES)
COSTLY_CONTESTANTS = ["retrodict-emulator", "pyvbmc"]
CHAIN_PROBLEMS = [
    "linear-gaussian",
    "eight-sites",
    "distant-trend",
    "five-slopes",
    "wages",
    "predator-prey",
]
CHAIN_CONTESTANTS = ["retrodict-nuts", "stan", "stan-dense", "nutpie", "nutpie-low-rank"]
EVENTS = [
    (EVIDENCE_PROBLEMS, EVIDENCE_CONTESTANTS),
    (COSTLY_PROBLEMS, COSTLY_CONTESTANTS),
    (CHAIN_PROBLEMS, CHAIN_CONTESTANTS),
]

# Half of the chains that start at random end in a mode of no mass, so the peers' start near the
# right one. retrodict is given no start.
PREDATOR_PREY_START = [0.55, 0.028, 0.8, 0.024, 34.0, 6.0, 0.25, 0.25]


def file_of(problem: str) -> Path:
    name = "costly-catchment" if problem == "catchment" else problem  # it has no formula
    return REFERENCE / "problems" / f"{name}.toml"


def black_box(problem: str, scratch: Path) -> Path:
    """The problem file that has a simulator, copied beside a newly compiled model.so."""
    sys.path.append(str(REFERENCE))
    from catalogue import all_cases
    from trial import beside_its_library

    case = next(case for case in all_cases() if case.name == BLACK_BOXES[problem])
    return beside_its_library(case, scratch)


def description(problem: str) -> dict[str, Any]:
    return tomllib.loads(file_of(problem).read_text())


def true_evidences() -> dict[str, dict[str, list[float]]]:
    """The log evidence and its error, by problem and candidate."""
    cases = {}
    for file in REFERENCE.glob("cases/*.toml"):
        cases |= tomllib.loads(file.read_text())
    return {problem: cases[case]["evidence"] for problem, case in BLACK_BOXES.items()}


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
    rounds: int | None = None  # the waits for runs that go side by side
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
