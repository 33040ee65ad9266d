"""A problem as a kind states it, and as a problem file."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .axes import Hint
from .distributions import Array
from .formulas import evaluate


@dataclass(frozen=True)
class Effects:
    """A vector with an element for each group."""

    dist: str
    size: int


# A distribution, a fixed value or a vector. A candidate's entry "y" is its own likelihood.
Entries = dict[str, str | float | Effects]


def rounded(values: Array, digits: int = 8) -> Array:
    if np.asarray(values).dtype.kind == "i":
        return np.asarray(values)
    return np.array([float(f"{value:.{digits}g}") for value in values])


def toml_entry(name: str, entry: str | float | Effects) -> str:
    if isinstance(entry, Effects):
        return f'{name} = {{ dist = "{entry.dist}", size = {entry.size} }}'
    is_likelihood = name == "y" and isinstance(entry, str)
    return f"{'likelihood.y' if is_likelihood else name} = {json.dumps(entry)}"


@dataclass
class Problem:
    likelihood: str  # of the column y
    data: dict[str, Array]
    truth: dict[str, Any]  # the values that make y, if the data lack it
    prior: Entries
    candidates: list[Entries] = field(default_factory=lambda: [{}])
    hints: dict[str, Hint] = field(default_factory=dict)
    start: dict[str, float] = field(default_factory=dict)
    marginal: str | None = None  # the likelihood without the effects, where they are not normal

    def observe(self, rng: np.random.Generator) -> None:
        """Completes the data, and rounds them to what the file will hold."""
        self.data = {name: rounded(column) for name, column in self.data.items()}
        if "y" not in self.data:
            rows = len(next(iter(self.data.values())))
            source = evaluate(self.likelihood, self.data | self.truth)
            self.data["y"] = rounded(source.draw(rng, rows))

    def named_candidates(self) -> dict[str, Entries]:
        return dict(zip(("first", "second", "third"), self.candidates, strict=False))

    def toml(self) -> str:
        tables = {
            "data": {name: column.tolist() for name, column in self.data.items()},
            "prior": self.prior,
            "start": self.start,
        } | {f"candidates.{name}": entries for name, entries in self.named_candidates().items()}
        lines = [toml_entry("y", self.likelihood)]
        for table, entries in tables.items():
            if entries or table.startswith("candidates"):
                lines += ["", f"[{table}]", *(toml_entry(*entry) for entry in entries.items())]
        return "\n".join(lines) + "\n"
