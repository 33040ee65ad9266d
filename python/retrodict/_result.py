"""What a run found."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._conversions import inference_data
from ._core import InputError
from ._display import summary_html, summary_text
from ._sources import Draws, FreshRun, SavedRun, read_results

if TYPE_CHECKING:
    import pandas

_FORMAT = 1
_STATISTICS = ("mean", "sd", "mcse", "q05", "q50", "q95")


class Result:
    """What `run` and `load` return. `summary` is the content of summary.json."""

    def __init__(self, source: FreshRun | SavedRun) -> None:
        self._source = source
        self.summary: dict[str, Any] = json.loads(source.summary_json())

    @property
    def reliable(self) -> bool:
        """False where a check failed; `summary["warnings"]` says which, and what to try."""
        return bool(self.summary["reliable"])

    @property
    def selected(self) -> str | None:
        """The candidate of highest posterior belief; None where the run could not rank them."""
        name: str | None = self.summary["selected"]
        return name

    @property
    def favoured(self) -> str | None:
        """The candidate that the best figures favour, approximate or not; `selected`, if any is."""
        name: str | None = self.summary.get("favoured") or self.selected
        return name

    def draws(self, candidate: str | None = None) -> dict[str, NDArray[np.float64]]:
        """Equally weighted draws of each quantity, by default for the favoured candidate."""
        return {name: row.copy() for name, row in self._draws(candidate).values.items()}

    def vector(self, name: str, candidate: str | None = None) -> dict[str, NDArray[Any]]:
        """A field, or a vector of over 5,000 elements, by default for the favoured candidate.

        It has `mean`, `sd`, `mcse`, `q05`, `q50` and `q95`, each in the vector's shape; `draws`, a
        thinned set along a first axis; and `labels`, where its elements have any. The candidate
        ".averaged" is the average by posterior belief, which has no draws.
        """
        own = None if candidate == ".averaged" else self._name(candidate)
        known = (self.summary["candidates"][own] if own else self.summary).get("vectors", {})
        if name not in known:
            raise KeyError(f"the fields and long vectors are: {', '.join(known) or 'none'}")
        statistics, draws, labels = self._source.vector(name, own, known[name])
        shape = known[name]["shape"]
        found = dict(zip(_STATISTICS, statistics.reshape(-1, *shape), strict=True))
        found["draws"] = draws.reshape(-1, *shape)
        if labels:
            found["labels"] = np.array(labels).reshape(shape)
        return found

    def to_pandas(self, candidate: str | None = None) -> "pandas.DataFrame":
        """The draws with the columns of draws.csv, by default for every candidate."""
        import pandas

        names = list(self.summary["candidates"]) if candidate is None else [self._name(candidate)]
        frames = [
            pandas.DataFrame({".candidate": name, **self._source.draws(name).columns()})
            for name in names
        ]
        return pandas.concat(frames, ignore_index=True)

    def to_arviz(self, candidate: str | None = None) -> Any:
        """One candidate's draws by chain and draw, by default the favoured one's.

        It has pointwise log-likelihoods, for `arviz.loo`, where the observations are independent.
        A results folder does not keep those. A quantity called `chain` or `draw` gets a `_` added.
        """
        name = self._name(candidate)
        found = self.summary["candidates"][name]
        return inference_data(self._draws(name), self._source.pointwise(name), found)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write summary.json, draws.csv and report.html. Others' files are never replaced."""
        self._source.save(Path(folder))

    def __repr__(self) -> str:
        if isinstance(self._source, FreshRun):
            return self._source.text()
        return summary_text(self.summary)

    def _repr_html_(self) -> str:
        return summary_html(self.summary)

    def _name(self, candidate: str | None) -> str:
        names = list(self.summary["candidates"])
        if candidate is None:
            candidate = names[0] if len(names) == 1 else self.favoured
        if candidate is None or candidate not in names:
            raise KeyError(f"name one of the candidates: {', '.join(names)}")
        return candidate

    def _draws(self, candidate: str | None) -> Draws:
        draws = self._source.draws(self._name(candidate))
        if not draws.values:
            raise ValueError(f"this run of {self.summary['method']} gave no draws")
        return draws


def load(folder: str | os.PathLike[str]) -> Result:
    """Read a results folder, whether the command, C++ or Python wrote it."""
    file = Path(folder, "summary.json")
    try:
        result = Result(SavedRun(read_results(Path(folder)), str(folder)))
        version = result.summary["format"]
        known = version == _FORMAT and isinstance(result.summary["candidates"], dict)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} cannot be read as a summary of results: {error}") from error
    if not known:
        raise InputError(f"{file} has format {version}, but this version reads format {_FORMAT}")
    return result
