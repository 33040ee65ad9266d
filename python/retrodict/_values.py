"""Python objects as the values of a problem."""

import contextlib
import datetime
import json
import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._arrays import is_array, is_gap, is_text, plain_array, plain_column
from ._core import InputError, Stop, Value
from ._priors import is_distribution, prior_value

_DEEPEST = 20
_COLUMN_DEPTHS = {"data": 2, "predict": 2, "tables": 3}  # the keys that lead to a column
_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


@dataclass
class Converter:
    """Converts the tables of one problem. `constants` are those that its priors need."""

    stop: Stop
    constants: dict[str, Value] = field(default_factory=dict)

    def value(self, item: Any, path: tuple[str, ...]) -> Value:
        """`path` is the keys that lead to `item`, for messages."""
        place = ".".join(path)
        if len(path) > _DEEPEST:
            raise InputError(
                f"{path[0]}: its tables and lists are nested more than {_DEEPEST} deep"
            )
        if isinstance(item, bool | np.bool_):
            return Value.flag(bool(item))
        if isinstance(item, _TIMES) or (item is not None and is_gap(item)):
            return _array_value(plain_array(item, place))
        if isinstance(item, numbers.Real):
            return Value.number(float(item))
        if isinstance(item, str | os.PathLike):
            return Value.text(os.fspath(item))
        if hasattr(item, "tocoo"):
            return _sparse_value(item.tocoo(), path)
        if (keys := _table_keys(item, place)) is not None:
            return Value.table([(str(k), self.value(item[k], (*path, str(k)))) for k in keys])
        if is_distribution(item):
            return prior_value(item, place, self.stop, self._constant)
        if isinstance(item, list | tuple) and any(map(_is_nested, item)):
            return Value.sequence([self.value(x, (*path, str(i))) for i, x in enumerate(item, 1)])
        if isinstance(item, np.ndarray) and item.ndim == 0 and item.dtype.kind in "bU":
            return self.value(item.item(), path)
        if is_array(item) or hasattr(item, "__array__"):
            is_column = len(path) == _COLUMN_DEPTHS.get(path[0])
            return _array_value((plain_column if is_column else plain_array)(item, place))
        hint = "; a function goes under 'simulator', as a Simulator" if callable(item) else ""
        raise InputError(f"{place}: a {type(item).__name__} cannot stand here{hint}")

    def _constant(self, role: str, array: Any) -> str:
        name = f"_{role}_{len(self.constants) + 1}"
        self.constants[name] = _array_value(plain_array(array, name))
        return name


def toml_value(item: Any, name: str) -> str:
    """For `set`, which takes what would stand in a problem file."""
    if isinstance(item, str):
        with contextlib.suppress(ValueError):
            item = float(item)
    array = plain_array(item, f"set {name}")
    if is_text(array):
        return json.dumps(np.atleast_1d(array).tolist(), ensure_ascii=False)
    return repr(array.tolist())


def _table_keys(item: Any, place: str) -> list[Any] | None:
    """The keys of a mapping, a data frame or a structured array; None for anything else."""
    if isinstance(item, Mapping):
        return list(item)
    if isinstance(item, np.ndarray):
        return list(item.dtype.names) if item.dtype.names else None
    if not hasattr(item, "columns"):
        return None
    keys = list(item.columns)
    if len(set(keys)) < len(keys):
        raise InputError(f"{place}: two columns have the same name")
    return keys


def _array_value(array: Any) -> Value:
    if array.ndim > 1:
        return Value.sequence([_array_value(row) for row in array])
    if is_text(array):
        return Value.sequence([Value.text(text) for text in np.atleast_1d(array).tolist()])
    return Value.numbers(np.ascontiguousarray(array)) if array.ndim else Value.number(float(array))


def _sparse_value(matrix: Any, path: tuple[str, ...]) -> Value:
    """A SciPy matrix in coordinate form, as the table that lists its entries."""
    place = ".".join(path)
    if len(path) != 2 or path[0] != "constants" or len(matrix.shape) != 2:
        raise InputError(f"{place}: a sparse array must be a matrix, under 'constants'")
    if np.iscomplexobj(matrix.data):
        raise InputError(f"{place}: the matrix must be real")
    entries = (matrix.row + 1.0, matrix.col + 1.0, matrix.data) if matrix.nnz else ([1], [1], [0])
    lists = zip(("shape", "i", "j", "values"), (matrix.shape, *entries), strict=True)
    return Value.table([(key, _array_value(np.asarray(part, dtype=float))) for key, part in lists])


def _is_nested(element: Any) -> bool:
    return isinstance(element, Mapping) or is_array(element)
