"""The models of the PEtab benchmark collection, and one run of the command on them."""

import argparse
import json
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


def parser(description: str | None, models: list[str]) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("folder", type=Path, help="the collection's folder of models")
    made.add_argument("--models", nargs="+", default=models, help="by their first authors")
    made.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    made.add_argument("--bin", type=Path, default=ROOT / "build" / "retrodict")
    return made


def problem_file(folder: Path, author: str) -> Path:
    (problem,) = folder.glob(f"{author}_*/*.yaml")
    return problem


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(program: Path, problem: Path, *options: object) -> tuple[dict[str, Any], float]:
    """The summary's one candidate with its flags, and the processor time of the whole run."""
    before = processor_seconds()
    with tempfile.TemporaryDirectory() as scratch:
        command = [program, "run", problem, "--json", "--out", scratch, *options]
        ended = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=False)
    summary = json.loads(ended.stdout)
    (candidate,) = summary["candidates"].values()
    warnings = summary["warnings"] + candidate.get("warnings", [])
    candidate["flags"] = ", ".join(sorted({one["code"] for one in warnings if one["flags"]}))
    return candidate, processor_seconds() - before
