"""Runs retrodict for the examples' scripts."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

BUILT = Path(__file__).resolve().parent.parent / "build" / "retrodict"
PROGRAM = os.environ.get("RETRODICT", str(BUILT) if BUILT.exists() else "retrodict")
FLAGGED = 3


def summary_of(problem: Path, *options: str, quiet: bool = False) -> Any:
    """The summary.json of one run, whose files are not kept. `quiet` hides its warnings."""
    with tempfile.TemporaryDirectory() as results:
        command = [PROGRAM, "run", str(problem), "--json", "--out", results, *options]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
    failed = run.returncode not in (0, FLAGGED)
    if failed or not quiet:
        sys.stderr.write(run.stderr)
    if failed:
        raise SystemExit(run.returncode)
    return json.loads(run.stdout)
