"""Draws as ArviZ takes them."""

from typing import Any

import numpy as np

from ._sources import Array, Draws, Pointwise

_ATTRIBUTES = (
    "log_evidence",
    "log_evidence_se",
    "approximate_log_evidence",
    "approximate_posterior",
    "unsearched",
)


def inference_data(draws: Draws, pointwise: list[Pointwise], candidate: dict[str, Any]) -> Any:
    """`candidate` is its part of the summary."""
    import arviz

    def by_chain(rows: Array) -> Array:
        """From (elements, draws) to (chain, draw, element), and likewise for one element."""
        return rows.T.reshape(draws.chains, -1, *rows.shape[:-1])

    groups: dict[str, dict[str, Array]] = {
        "posterior": {},
        "log_likelihood": {},
        "observed_data": {},
    }
    dims: dict[str, list[str]] = {}
    coords: dict[str, list[Any]] = {}
    vectors = _by_vector(draws.values)
    # xarray has one set of names for variables and dimensions, and drops a variable that clashes.
    taken = {"chain", "draw", *vectors, *(name for name, _, _ in pointwise)}

    def unused(name: str) -> str:
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    def variable(name: str) -> str:
        return unused(name) if name in ("chain", "draw") else name

    def add_dimension(name: str, labels: list[Any]) -> None:
        dimension = unused(f"{name}_dim")
        dims[name], coords[dimension] = [dimension], labels

    for stem, elements in vectors.items():
        name = variable(stem)
        if None in elements:
            groups["posterior"][name] = by_chain(elements[None])
        else:
            groups["posterior"][name] = by_chain(np.array(list(elements.values())))
            add_dimension(name, _coordinates(list(elements)))
    for stem, data, terms in pointwise:
        name = variable(stem)
        observed = ~np.isnan(data)
        if observed.any() and not np.isnan(terms[observed]).any():
            groups["log_likelihood"][name] = by_chain(terms[observed])
            groups["observed_data"][name] = data[observed]
            add_dimension(name, (np.flatnonzero(observed) + 1).tolist())
    groups["sample_stats"] = {"lp": by_chain(draws.log_likelihood + draws.log_prior)}

    filled = {name: group for name, group in groups.items() if group}
    if arviz.__version__.startswith("0."):
        converted = arviz.from_dict(**filled, coords=coords, dims=dims)
    else:
        converted = arviz.from_dict(filled, coords=coords, dims=dims)
    for key in _ATTRIBUTES:
        if (value := candidate.get(key)) is not None:  # NetCDF holds neither nulls nor flags
            converted["posterior"].attrs[key] = int(value) if isinstance(value, bool) else value
    return converted


def _by_vector(values: dict[str, Array]) -> dict[str, dict[str | None, Array]]:
    """Gathers "eta[1]" and "eta[2]" under "eta". A scalar has the one label None."""
    vectors: dict[str, dict[str | None, Array]] = {}
    for name, row in values.items():
        stem, bracket, label = name.partition("[")
        vectors.setdefault(stem, {})[label[:-1] if bracket else None] = row
    return vectors


def _coordinates(labels: list[Any]) -> list[Any]:
    is_position = all(label.isdecimal() and str(int(label)) == label for label in labels)
    return [int(label) for label in labels] if is_position else labels
