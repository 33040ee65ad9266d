"""Lists, arrays and series as plain arrays of numbers or of texts.

Dates stay texts, so that the library reads them as it reads a file's, and counts the days of every
table from one origin.
"""

import datetime
import math
from typing import Any

import numpy as np

from ._core import InputError

_LARGEST_EXACT_WHOLE = 2**53
_DURATIONS = (datetime.timedelta, np.timedelta64)


def plain_array(item: Any, place: str) -> Any:
    """Floats, with NaN for a gap and durations in days; or else texts, with "" for a gap."""
    if isinstance(item, list | tuple):
        if not any(map(is_array, item)):
            return _from_cells(list(item), place)
        rows = [plain_array(row, place) for row in item]
        if len({row.shape for row in rows}) > 1:
            raise InputError(f"{place}: its rows differ in length")
        return np.array(rows)
    if getattr(getattr(item, "dtype", None), "tz", None):
        item = item.to_numpy(dtype="datetime64[ns]")  # in UTC
    elif hasattr(item, "isna") and not isinstance(getattr(item, "dtype", None), np.dtype):
        item = item.astype(object)  # one of pandas' own types, such as a category
    array = np.asarray(item)
    if np.ma.is_masked(item):
        filled = ~np.ma.getmaskarray(item)
        cells = plain_array(array[filled], place)
        array = np.full(array.shape, "" if is_text(cells) else np.nan, dtype=cells.dtype)
        array[filled] = cells
        return array
    return _from_array(array, place)


def plain_column(item: Any, place: str) -> Any:
    """A table's column. Whole numbers too long for a float may be identifiers, so stay texts."""
    array = plain_array(item, place)
    if array.ndim != 1 or is_text(array) or not (np.abs(array) >= _LARGEST_EXACT_WHOLE).any():
        return array
    if all(is_gap(cell) or isinstance(cell, int | np.integer) for cell in item):
        return np.array(["" if is_gap(cell) else str(cell) for cell in item])
    return array


def is_array(item: Any) -> bool:
    return isinstance(item, list | tuple | range) or getattr(item, "ndim", 0) > 0


def is_text(array: Any) -> bool:
    return array.dtype.kind in "UT"


def is_gap(cell: Any) -> bool:
    if cell is None or cell is np.ma.masked or type(cell).__name__ in ("NAType", "NaTType"):
        return True
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return bool(np.isnat(cell))
    return isinstance(cell, float | np.floating) and math.isnan(cell)


def _from_array(array: Any, place: str) -> Any:
    kind = array.dtype.kind
    if kind == "O":
        return _from_cells(array.ravel().tolist(), place).reshape(array.shape)
    if kind == "M":
        dates = array.astype(np.promote_types(array.dtype, "datetime64[D]"))
        return np.where(np.isnat(dates), "", np.datetime_as_string(dates, unit="auto"))
    if kind == "m":
        return np.asarray(array / np.timedelta64(1, "D"))
    if kind in "biuf":
        return array.astype(np.float64)
    if kind in "UT":
        return array
    raise InputError(f"{place}: an array must hold real numbers, texts, dates or durations")


def _from_cells(cells: list[Any], place: str) -> Any:
    cells = [None if is_gap(cell) else cell for cell in cells]
    filled = [cell for cell in cells if cell is not None]
    if any(isinstance(cell, complex | np.complexfloating) for cell in filled):
        raise InputError(f"{place}: an array must hold real numbers, texts, dates or durations")
    if durations := sum(isinstance(cell, _DURATIONS) for cell in filled):
        if durations < len(filled):
            raise InputError(f"{place}: durations are mixed with other values")
        return np.array([np.nan if cell is None else _days(cell) for cell in cells])
    if all(map(_is_number, filled)):
        return np.array([np.nan if cell is None else float(cell) for cell in cells])
    return np.array([_text(cell, place) for cell in cells])


def _is_number(cell: Any) -> bool:
    return hasattr(cell, "__float__") and not isinstance(cell, str | np.datetime64)


def _days(duration: Any) -> float:
    day = np.timedelta64(1, "D") if isinstance(duration, np.generic) else datetime.timedelta(1)
    return float(duration / day)


def _text(cell: Any, place: str) -> str:
    if isinstance(cell, datetime.datetime) and cell.tzinfo is None:
        cell = np.datetime64(cell)
    if isinstance(cell, np.datetime64):
        return str(_from_array(np.asarray(cell), place))
    return "" if cell is None else str(cell)
