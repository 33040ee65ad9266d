"""Evaluates the kinds' own formulas with NumPy, so that each model is written once."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType
from typing import Any

import numpy as np
from scipy import special

from .distributions import DISTRIBUTIONS, Array

NAMES = (
    DISTRIBUTIONS
    | {name: getattr(np, name) for name in ("exp", "expm1", "log", "sqrt", "abs", "sin", "cos")}
    | {"max": np.maximum, "inv_logit": special.expit, "pi": np.pi}
)


@functools.cache
def compiled(formula: str) -> CodeType:
    return compile(formula.replace("^", "**"), formula, "eval")


def evaluate(formula: str, values: dict[str, Any]) -> Any:
    return eval(compiled(formula), NAMES | values)


@dataclass
class Affine:
    """offset + the sum of slopes[j] * z[j], for standard normal z.

    A formula that is not linear in it raises TypeError. The last axis runs along a vector.
    """

    offset: Array
    slopes: dict[int, Array]
    __array_ufunc__ = None

    def map(self, function: Callable[[Array], Array]) -> "Affine":
        return Affine(function(self.offset), {j: function(s) for j, s in self.slopes.items()})

    def __add__(self, other: Array) -> "Affine":
        if not isinstance(other, Affine):
            return Affine(self.offset + other, self.slopes)
        summed = {j: self.slopes.get(j, 0) + slope for j, slope in other.slopes.items()}
        return Affine(self.offset + other.offset, self.slopes | summed)

    def __mul__(self, other: Array) -> "Affine":
        if isinstance(other, Affine):
            raise TypeError("a product of linear parameters")
        return self.map(lambda part: part * other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Affine":
        return self * -1.0

    def __sub__(self, other: Array) -> "Affine":
        return self + -1.0 * other

    def __rsub__(self, other: Array) -> "Affine":
        return -self + other

    def __truediv__(self, other: Array) -> "Affine":
        return self * (1 / other)

    def __getitem__(self, positions: Array) -> "Affine":
        def select(part: Array) -> Array:
            return part if np.shape(part)[-1:] in ((), (1,)) else part[..., positions - 1]

        return self.map(select)
