"""What is raced, and the form in which a contestant reports."""

import csv
import os
import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
WORK = ROOT / "build-race"
REFERENCE = Path(os.environ.get("RETRODICT_REFERENCE", ROOT.parent / "shared" / "reference"))

EVIDENCE_PROBLEMS = ["rosenbrock", "bimodal", "puromycin", "lynx-hare"]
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
    "eight-schools-nuts",
    "kilpisjarvi",
    "regression-nuts",
    "earnings-nuts",
    "lynx-hare",
]
CHAIN_CONTESTANTS = ["retrodict-nuts", "stan", "stan-dense", "nutpie", "nutpie-low-rank"]

DATA_FILES = {
    "puromycin": "r-datasets/puromycin.csv",
    "lynx-hare": "posteriordb/hudson_lynx_hare.csv",
    "eight-schools-nuts": "posteriordb/eight_schools.csv",
    "kilpisjarvi": "posteriordb/kilpisjarvi_mod.csv",
    "regression-nuts": "posteriordb/sblrc.csv",
    "earnings-nuts": "posteriordb/earnings.csv",
}

# Half of the chains that start at random end in a mode of no mass, so the peers' start near the
# right one. retrodict is given no start.
LYNX_HARE_START = [0.55, 0.028, 0.8, 0.024, 34.0, 6.0, 0.25, 0.25]


def columns(problem: str) -> dict[str, list[float]]:
    """The problem's numeric data, by column."""
    with (REFERENCE / "data" / DATA_FILES[problem]).open(newline="") as file:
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
