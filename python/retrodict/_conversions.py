"""Draws as ArviZ takes them."""

from typing import Any

import numpy as np

from ._sources import Array, Draws, Pointwise


def inference_data(draws: Draws, pointwise: list[Pointwise]) -> Any:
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
    for name, elements in _by_vector(draws.values).items():
        if None in elements:
            groups["posterior"][name] = by_chain(elements[None])
        else:
            groups["posterior"][name] = by_chain(np.array(list(elements.values())))
            dims[name], coords[f"{name}_dim"] = [f"{name}_dim"], _coordinates(list(elements))
    for name, data, terms in pointwise:
        observed = ~np.isnan(data)
        if observed.any() and not np.isnan(terms[observed]).any():
            groups["log_likelihood"][name] = by_chain(terms[observed])
            groups["observed_data"][name] = data[observed]
            dims[name], coords[f"{name}_dim"] = (
                [f"{name}_dim"],
                (np.flatnonzero(observed) + 1).tolist(),
            )
    groups["sample_stats"] = {"lp": by_chain(draws.log_likelihood + draws.log_prior)}

    filled = {name: group for name, group in groups.items() if group}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**filled, coords=coords, dims=dims)
    return arviz.from_dict(filled, coords=coords, dims=dims)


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
