"""The midpoint rule on a regular grid, of which only the cells that matter are visited.

For a smooth integrand that falls away, the rule's error shrinks exponentially once the spacing is
below the width of the peaks (Trefethen and Weideman 2014). So the whole range is scanned, and
then the spacing is halved wherever there is mass, or room between the nodes for a peak to hide.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .axes import Axis
from .distributions import Array

DEPTH = 18.0  # a cell this far below the total, in the logarithm, is not refined
REMEMBERED = 32.0  # down to here it still counts, since a distant speck can rule a variance
ALIASING = 5e-4  # the estimated relative error at which an axis is fine enough
MARGIN = 3  # an unbounded axis may grow by this many times its first range, on each side
MOST_NODES = 1_500_000
BATCH = 4096  # nodes whose rows of data fit the processor's cache
NOTHING = -1e300  # for log(0), so that differences are defined


class Unresolved(Exception):
    """The integral cannot be made accurate at a reasonable cost."""


def log_sum(logs: Array) -> float:
    top = logs.max()
    return float(top + np.log(np.exp(logs - top).sum()))


@dataclass(frozen=True)
class Quadrature:
    log_integral: float
    nodes: Array  # one row for each axis
    weights: Array  # they sum to 1
    refined: Array  # whether each node belongs to the last grid
    counts: Array  # that grid's cells for a unit of each axis
    halvings: Array


class Grid:
    """The visited cells, as sorted keys, and the logarithms of their masses."""

    def __init__(self, log_integrand: Callable[[Array], Array], axes: Sequence[Axis]) -> None:
        self.log_integrand = log_integrand
        self.bounded = np.array([axis.bounded for axis in axes])
        self.spent = 0

    def reset(self, counts: Array, cells: Array) -> None:
        self.counts = counts
        self.origin = MARGIN * counts * ~self.bounded + 2
        self.shape = counts + 2 * self.origin
        if np.prod(self.shape, dtype=float) > 2.0**62:
            raise Unresolved("too fine")
        self.strides = np.append(np.cumprod(self.shape[:0:-1])[::-1], 1)
        self.keys = np.sort(self.strides @ (cells + self.origin[:, None]))
        self.logs = self.weigh(self.keys)

    def cells(self, keys: Array) -> Array:
        return np.array(np.unravel_index(keys, self.shape)) - self.origin[:, None]

    def nodes(self, keys: Array) -> Array:
        return (self.cells(keys) + 0.5) / self.counts[:, None]

    def weigh(self, keys: Array) -> Array:
        self.spent += len(keys) + 300  # a call costs as much as some hundreds of nodes
        if self.spent > MOST_NODES:
            raise Unresolved("too many nodes")
        nodes = self.nodes(keys)
        if (np.abs(nodes - 0.5) > MARGIN + 0.5).any():
            raise Unresolved("mass far beyond the range")
        batches = range(0, len(keys), BATCH)
        logs = np.concatenate([self.log_integrand(nodes[:, i : i + BATCH]) for i in batches])
        logs[(np.abs(nodes[self.bounded] - 0.5) > 0.5).any(axis=0)] = NOTHING
        return np.fmax(logs - np.log(self.counts).sum(), NOTHING)

    def find(self, keys: Array) -> tuple[Array, Array]:
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return at, self.keys[at] == keys

    def flood(self) -> None:
        """Visits the neighbours of cells with mass, and theirs, to the far end of every ridge."""
        keys, logs, total = self.keys, self.logs, log_sum(self.logs)
        if total <= NOTHING:
            raise Unresolved("no mass")
        steps = np.concatenate([self.strides, -self.strides])[:, None]
        while True:
            around = (keys[logs > total - DEPTH] + steps).ravel()
            keys = np.sort(around[~self.find(around)[1]])
            if not len(keys):
                return
            keys = keys[np.append(True, keys[1:] != keys[:-1])]
            logs = self.weigh(keys)
            total = np.logaddexp(total, log_sum(logs))
            at = np.searchsorted(self.keys, keys)
            self.keys, self.logs = np.insert(self.keys, at, keys), np.insert(self.logs, at, logs)

    def survey(self, axis: int) -> tuple[Array, Array, Array]:
        """Each cell's neighbours, its curvature, and how far a peak within it could rise."""
        own = np.arange(len(self.keys))
        after, found = self.find(self.keys + self.strides[axis])
        before = own.copy()
        before[after[found]] = own[found]
        after = np.where(found, after, own)
        back, ahead = self.logs - self.logs[before], self.logs - self.logs[after]
        curvature = np.where(found & (before != own), np.abs(back + ahead), 0)
        # A parabola rises by at most an eighth of the falls on both sides of its top two nodes.
        # The lesser fall is taken, so that the edge of a cliff does not pass for a peak.
        fall = np.where(
            back > ahead, np.minimum(back, ahead[after]), np.minimum(ahead, back[before])
        )
        peak = (back > 0) & (ahead > 0) & (fall < -NOTHING / 2)
        return np.array([before, after]), curvature, np.where(peak, np.maximum(fall, 0) / 5, 0)


def integrate(
    log_integrand: Callable[[Array], Array],
    axes: Sequence[Axis],
    fineness: float = 1.0,
    least_halvings: Array = 0,
) -> Quadrature:
    grid = Grid(log_integrand, axes)
    counts = np.array([axis.count(fineness) for axis in axes])
    cells = np.indices(counts).reshape(len(axes), -1)
    halvings = np.zeros(len(axes), dtype=int)
    left_nodes, left_logs = [], []
    while True:
        grid.reset(counts, cells)
        grid.flood()
        total = log_sum(grid.logs)
        surveys = {i: grid.survey(i) for i, axis in enumerate(axes) if axis.smooth}
        ceiling = grid.logs - total + sum(rise for _, _, rise in surveys.values())
        live = ceiling > -DEPTH
        share = np.exp(np.minimum(ceiling[live], 0))
        coarse, kept = halvings < least_halvings, live.copy()
        for i, (neighbours, curvature, _) in surveys.items():
            # A Gaussian's error is 2 exp(-2 pi^2 / curvature); 8 allows for heavier tails.
            coarse[i] |= share @ np.exp(-8 / (curvature[live] + 0.1)) > ALIASING
            kept[neighbours[:, live]] = True
        if not coarse.any():
            break
        left = ~kept & (grid.logs > total - REMEMBERED)
        left_nodes.append(grid.nodes(grid.keys[left]))
        left_logs.append(grid.logs[left])
        split = 1 + coarse
        children = np.indices(split).reshape(len(axes), -1, 1)
        parents = grid.cells(grid.keys[kept]) * split[:, None]
        cells = (parents[:, None] + children).reshape(len(axes), -1)
        counts, halvings = counts * split, halvings + coarse
    logs = np.concatenate([grid.logs, *left_logs])
    nodes = np.concatenate([grid.nodes(grid.keys), *left_nodes], axis=1)
    refined = np.arange(len(logs)) < len(grid.logs)
    total = log_sum(logs)
    if not math.isfinite(total):
        raise Unresolved("infinite")
    kept = logs > total - REMEMBERED
    weights = np.exp(logs[kept] - total)
    return Quadrature(total, nodes[:, kept], weights, refined[kept], counts, halvings)
