"""Runs the command on a problem file."""

import json
import subprocess
from pathlib import Path
from typing import Any


def call(binary: str, subcommand: str, problem: Path, arguments: list[str]) -> dict[str, Any]:
    """The JSON that it prints. A result that is flagged counts as a result."""
    command = [binary, subcommand, str(problem), "--json", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 3):
        raise RuntimeError(f"{' '.join(command)}: {done.stderr.strip()}")
    answer: dict[str, Any] = json.loads(done.stdout)
    return answer
