"""Where a result's content comes from: a run in this process, or a results folder."""

import csv
import io
import json
import math
import os
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import InputError

Array = NDArray[np.float64]
Pointwise = tuple[str, Array, Array]
"""An observed name, its data, and its log-likelihoods: a row for each datum."""
Elements = tuple[Array, Array, list[str]]
"""A long vector's statistics and its draws, a row for each, and its labels."""

_VECTOR_FILE = re.compile(r"vectors/\w+(\.\w+)+")
_FILES = ("draws.csv", "predictions.csv", "report.html", "summary.json")
_LEADING_COLUMNS = [".candidate", ".chain", ".draw", ".log_likelihood", ".log_prior"]


@dataclass
class Draws:
    """One candidate's draws: `chains` runs of equal length, one after another."""

    values: dict[str, Array] = field(default_factory=dict)
    log_likelihood: Array = field(default_factory=lambda: np.empty(0))
    log_prior: Array = field(default_factory=lambda: np.empty(0))
    chains: int = 1

    def columns(self) -> dict[str, Any]:
        count = len(self.log_likelihood)
        chain, draw = np.divmod(np.arange(count), max(math.ceil(count / self.chains), 1))
        leading = (chain + 1, draw + 1, self.log_likelihood, self.log_prior)
        return {**dict(zip(_LEADING_COLUMNS[1:], leading, strict=True)), **self.values}


class FreshRun:
    def __init__(self, native: _core.Result) -> None:
        self._native = native

    def summary_json(self) -> str:
        return self._native.summary_json()

    def text(self) -> str:
        return self._native.text().rstrip()

    def draws(self, candidate: str) -> Draws:
        names, values, log_likelihood, log_prior, chains = self._native.draws(candidate)
        if not names:
            return Draws()
        rows = dict(zip(names, values.reshape(len(names), -1), strict=True))
        return Draws(rows, log_likelihood, log_prior, chains)

    def vector(self, name: str, candidate: str | None, paths: dict[str, Any]) -> Elements:
        statistics, draws, labels = self._native.vector(name, candidate)
        return np.array(statistics), draws, labels

    def pointwise(self, candidate: str) -> list[Pointwise]:
        found = self._native.pointwise(candidate)
        return [(name, data, terms.reshape(len(data), -1)) for name, data, terms in found]

    def save(self, folder: Path) -> None:
        self._native.save(folder)

    def __reduce__(self) -> tuple[type["SavedRun"], tuple[dict[str, bytes], str]]:
        """It is pickled as the files that it would save."""
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder))
            return SavedRun, (read_results(Path(folder)), "a pickled result")


def read_results(folder: Path) -> dict[str, bytes]:
    """All at once, since a later run may replace them."""
    present = [name for name in _FILES if name == "summary.json" or (folder / name).exists()]
    files = {name: (folder / name).read_bytes() for name in present}
    if (folder / "vectors").is_dir():
        summary = json.loads(files["summary.json"].decode("utf-8-sig"))
        for holder in (summary, *summary["candidates"].values()):
            for paths in holder.get("vectors", {}).values():
                for name in (paths.get(part, "") for part in ("statistics", "draws", "labels")):
                    if _VECTOR_FILE.fullmatch(name) and (folder / name).exists():
                        files[name] = (folder / name).read_bytes()
    return files


class SavedRun:
    def __init__(self, files: dict[str, bytes], origin: str) -> None:
        self._files = files
        self._origin = origin
        self._draws: dict[str, Draws] | None = None

    def summary_json(self) -> str:
        return self._files["summary.json"].decode("utf-8-sig")

    def draws(self, candidate: str) -> Draws:
        if self._draws is None:
            try:
                self._draws = _read_draws(self._files["draws.csv"].decode("utf-8-sig"))
            except (KeyError, ValueError, csv.Error) as error:
                message = f"{self._origin}: draws.csv is missing or has been changed ({error})"
                raise InputError(message) from error
        return self._draws.get(candidate, Draws())

    def vector(self, name: str, candidate: str | None, paths: dict[str, Any]) -> Elements:
        def array(part: str) -> Array:
            found: Array = np.load(io.BytesIO(self._files[paths[part]]))
            return found

        try:
            text = self._files[paths["labels"]].decode("utf-8-sig") if "labels" in paths else ""
            rows = list(csv.reader(io.StringIO(text, newline="")))[1:]
            labels = [label.removeprefix("'") for _, label in rows]
            return array("statistics"), array("draws") if "draws" in paths else np.empty(0), labels
        except (KeyError, ValueError, EOFError, csv.Error) as error:
            message = f"{self._origin}: a file of '{name}' is missing or has been changed ({error})"
            raise InputError(message) from error

    def pointwise(self, candidate: str) -> list[Pointwise]:
        return []

    def save(self, folder: Path) -> None:
        for name in {*_FILES, *self._files}:
            target = folder / name
            if os.path.lexists(target) and target.read_bytes() != self._files.get(name):
                raise InputError(f"{target} is in the way: save a loaded result to a new folder")
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            for name in sorted(self._files, key=lambda name: name == "summary.json"):
                (folder / name).parent.mkdir(exist_ok=True)
                Path(staging, "file").write_bytes(self._files[name])
                Path(staging, "file").replace(folder / name)


def _read_draws(text: str) -> dict[str, Draws]:
    # An apostrophe keeps a spreadsheet from taking a name for a formula.
    header, *rows = csv.reader(line + "\n" for line in text.removesuffix("\n").split("\n"))
    if header[: len(_LEADING_COLUMNS)] != _LEADING_COLUMNS:
        raise ValueError("its header is not retrodict's")
    names = [name.removeprefix("'") for name in header[len(_LEADING_COLUMNS) :]]
    by_candidate: dict[str, list[list[float]]] = {}
    for candidate, *cells in rows:
        numbers = [float(cell or "nan") for cell in cells]
        by_candidate.setdefault(candidate.removeprefix("'"), []).append(numbers)
    draws = {}
    for candidate, table in by_candidate.items():
        chain, _, log_likelihood, log_prior, *columns = np.array(table).T
        values = {n: c for n, c in zip(names, columns, strict=True) if not np.isnan(c).all()}
        draws[candidate] = Draws(values, log_likelihood, log_prior, int(chain.max()))
    return draws
