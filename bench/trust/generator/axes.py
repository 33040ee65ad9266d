"""Coordinates in which a parameter's posterior is smooth and falls away at both ends."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .distributions import Array, Distribution, StudentT

# The first grid leaves out this much of an unbounded prior at each end. Later ones may go further.
PRIOR_TAIL = 1e-5


@dataclass(frozen=True)
class Coordinate:
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    log_jacobian: Callable[[Array], Array]  # of the inverse


IDENTITY = Coordinate(lambda x: x, lambda v: v, lambda v: 0.0)
RECIPROCAL = Coordinate(lambda x: -1 / x, lambda v: -1 / v, lambda v: -2 * np.log(-v))


def logarithmic(lower: float = 0.0) -> Coordinate:
    return Coordinate(lambda x: np.log(x - lower), lambda v: lower + np.exp(v), lambda v: v)


def focused(centre: float, width: float) -> Coordinate:
    """Linear within that width of the centre, and logarithmic beyond."""
    return Coordinate(
        lambda x: np.arcsinh((x - centre) / width),
        lambda v: centre + width * np.sinh(v),
        lambda v: np.log(width * np.cosh(v)),
    )


@dataclass(frozen=True)
class Hint:
    """What a kind knows about the likelihood along one parameter."""

    cells: int | None = None  # enough for the first grid to put several on every peak
    coordinate: Coordinate | None = None
    steps: Array = None  # it is constant between these values
    reach: float | None = None  # a mode may lie as far out as this


@dataclass(frozen=True)
class SmoothAxis:
    """Maps u in [0, 1] to the first grid's range."""

    coordinate: Coordinate
    low: float
    high: float
    bounded: bool
    cells: int
    smooth = True

    def count(self, fineness: float) -> int:
        return math.ceil(self.cells * fineness)

    def place(self, u: Array) -> tuple[Array, Array]:
        """The parameter, and the logarithm of its derivative by u."""
        log_slope = math.log(self.high - self.low)
        if self.bounded:
            # Sidi's sin^2 map flattens the integrand at a bound, so the rule keeps a high order.
            log_slope = log_slope + np.log(2 * np.sin(np.pi * u) ** 2)
            u = u - np.sin(2 * np.pi * u) / (2 * np.pi)
        v = self.low + (self.high - self.low) * u
        return self.coordinate.inverse(v), log_slope + self.coordinate.log_jacobian(v)


@dataclass(frozen=True)
class SteppedAxis:
    """Gives each interval between the edges the same whole number of cells."""

    edges: Array
    bounded = True
    smooth = False

    def count(self, fineness: float) -> int:
        return (len(self.edges) - 1) * math.ceil(8 * fineness)

    def place(self, u: Array) -> tuple[Array, Array]:
        widths = np.diff(self.edges)
        position = u * len(widths)
        interval = np.clip(position.astype(int), 0, len(widths) - 1)
        x = self.edges[interval] + (position - interval) * widths[interval]
        return x, np.log(widths[interval] * len(widths))


Axis = SmoothAxis | SteppedAxis


def natural_coordinate(prior: Distribution) -> Coordinate:
    if isinstance(prior, StudentT):
        return focused(prior.location, prior.scale)
    if prior.upper < math.inf:
        return logarithmic() if prior.upper > 20 * prior.lower > 0 else IDENTITY
    return logarithmic(prior.lower) if prior.lower > -math.inf else IDENTITY


def make_axis(prior: Distribution, hint: Hint, truth: float | None, cells: int) -> Axis:
    """It covers the prior, and the value that made the data, however far out that is."""
    bounded = bool(prior.upper < math.inf)
    ends = [prior.lower, prior.upper]
    if not bounded:
        ends = [prior.quantile(PRIOR_TAIL), prior.quantile(1 - PRIOR_TAIL)]
    if hint.steps is not None:
        return SteppedAxis(np.unique(np.clip([*ends, *hint.steps], *ends)))
    coordinate = hint.coordinate or natural_coordinate(prior)
    low, high = (float(coordinate.forward(end)) for end in ends)
    for value in truth, hint.reach:
        if not bounded and value is not None and value > prior.lower:
            at = float(coordinate.forward(value))
            low, high = min(low, at - 0.1 * (high - at)), max(high, at + 0.1 * (at - low))
    return SmoothAxis(coordinate, low, high, bounded, hint.cells or cells)
