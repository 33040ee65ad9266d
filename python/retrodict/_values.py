"""Python objects as the values of a problem."""

import numbers
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._core import InputError, Stop, Value
from ._priors import is_distribution, prior_value

_DEEPEST = 20


def to_value(item: Any, path: tuple[str, ...], stop: Stop) -> Value:
    """`path` is the keys that lead to `item`, for messages."""
    if len(path) > _DEEPEST:
        raise InputError(f"{path[0]}: its tables and lists are nested more than {_DEEPEST} deep")
    if isinstance(item, bool | np.bool_):
        return Value.flag(bool(item))
    if isinstance(item, numbers.Real):
        return Value.number(float(item))
    if isinstance(item, str | os.PathLike):
        return Value.text(os.fspath(item))
    if (keys := _table_keys(item, path)) is not None:
        return Value.table([(str(k), to_value(item[k], (*path, str(k)), stop)) for k in keys])
    if is_distribution(item):
        return prior_value(item, ".".join(path), stop)
    if isinstance(item, list | tuple | range) or hasattr(item, "__array__"):
        return _array_value(item, path, stop)
    hint = "; a function goes under 'simulator', as a Simulator" if callable(item) else ""
    raise InputError(f"{'.'.join(path)}: a {type(item).__name__} cannot stand here{hint}")


def _table_keys(item: Any, path: tuple[str, ...]) -> list[Any] | None:
    """The keys of a mapping, a data frame or a structured array; None for anything else."""
    if isinstance(item, Mapping):
        return list(item)
    if isinstance(item, np.ndarray):
        return list(item.dtype.names) if item.dtype.names else None
    if not hasattr(item, "columns"):
        return None
    keys = list(item.columns)
    if len(set(keys)) < len(keys):
        raise InputError(f"{'.'.join(path)}: two columns have the same name")
    return keys


def _array_value(item: Any, path: tuple[str, ...], stop: Stop) -> Value:
    if isinstance(item, list | tuple) and any(_is_nested(element) for element in item):
        return Value.sequence([to_value(x, (*path, str(i)), stop) for i, x in enumerate(item, 1)])
    array = _plain_array(item)
    if array.ndim == 0 and array.dtype.kind != "O":
        return to_value(array.item(), path, stop)
    if array.ndim > 1:
        return _array_value(list(array), path, stop)
    if array.dtype.kind in "biuf":
        return Value.numbers(np.ascontiguousarray(array, dtype=np.float64))
    if array.dtype.kind in "UT":
        return Value.sequence([Value.text(text) for text in array.tolist()])
    raise InputError(f"{'.'.join(path)}: an array must hold real numbers, texts or dates")


def _is_nested(element: Any) -> bool:
    return isinstance(element, list | tuple | Mapping | np.ndarray)


def _plain_array(item: Any) -> Any:
    """An array of numbers or of texts. A gap is NaN or empty; dates are days since the first."""
    if getattr(getattr(item, "dtype", None), "tz", None):
        item = item.to_numpy(dtype="datetime64[ns]")
    elif hasattr(item, "isna") and np.asarray(item).dtype.kind == "O":
        item = np.where(item.isna(), np.asarray(None), np.asarray(item))
    elif np.ma.is_masked(item):
        item = item.tolist()
    array = np.asarray(item)
    if array.dtype.kind == "O" and array.ndim == 1:
        array = _from_objects(array.tolist())
    elif array.dtype.kind == "O" and array.ndim > 1:
        array = array.astype(np.float64)
    if array.dtype.kind == "M" and array.size:
        array = array - np.nanmin(array)
    return array / np.timedelta64(1, "D") if array.dtype.kind == "m" else array


def _from_objects(cells: list[Any]) -> Any:
    filled = [cell for cell in cells if cell is not None]
    if filled and all(hasattr(cell, "toordinal") for cell in filled):
        return np.array(cells, dtype="datetime64[us]")
    if all(hasattr(cell, "__float__") for cell in filled):
        return np.array(cells, dtype=np.float64)
    return np.array(["" if cell is None else str(cell) for cell in cells])
