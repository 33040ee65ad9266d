"""The fields that each method writes in summary.json."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
QUICK = ("--tolerance", "0.05", "--ess", "200", "--seed", "1")


def run(program: str, problem: Path, results: Path, *options: str) -> dict[str, Any]:
    command = [program, "run", str(problem), "--out", str(results), *QUICK, *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr)
    summary: dict[str, Any] = json.loads((results / "summary.json").read_text())
    return summary


def fields_of(value: Any, path: str = "") -> Iterator[str]:
    """The path of every member, such as /evaluations/model. A list's items share its path."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield f"{path}/{key}"
            yield from fields_of(member, f"{path}/{key}")
    elif isinstance(value, list):
        for item in value:
            yield from fields_of(item, path)


def fields_written(program: str, method: str, results: Path) -> set[str]:
    summary = run(program, HERE / "curve.toml", results, "--method", method)
    summary["warnings"] = []  # whether a method warns here is no part of the format
    return set(fields_of(summary))
