"""A candidate's evidence and posterior, by ever finer rules until two in a row agree."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from .axes import Axis
from .distributions import Array
from .integrand import Integrand
from .lattice import BATCH, Quadrature, Unresolved, integrate
from .problem import Entries, Problem

FINENESSES = (1.0, 1.3, 1.9, 2.9)  # no rule shares its nodes with the last
EVIDENCE_ERROR = 0.001  # the most by which two rules may differ
MOMENT_ERROR = 0.01  # likewise, in posterior sds
# Up to this kurtosis, the sd of 2,000 draws has a standard error under 20% / 4.5.
TAME_KURTOSIS = 16.0
# Each reported quantile must lie between the true ones at the outer levels. These are 4.5 standard
# errors of 2,000 draws, and 0.01 to 0.02 more, from the middle one.
LEVELS = {"q05": (0.018, 0.05, 0.085), "q50": (0.43, 0.5, 0.57), "q95": (0.915, 0.95, 0.982)}
ALL_LEVELS = np.ravel(list(LEVELS.values()))


@dataclass(frozen=True)
class Marginal:
    mean: float | None  # None where the rules disagree, as when the moments do not exist
    sd: float | None
    quantiles: dict[str, list[float]] | None  # at LEVELS, wherever the kurtosis is not tame


@dataclass(frozen=True)
class Answer:
    log_evidence: float
    error: float
    posterior: dict[str, Marginal]


def axis_quantiles(rule: Quadrature, index: int, axis: Axis) -> Array:
    centres, cell = np.unique(rule.nodes[index, rule.refined], return_inverse=True)
    mass = np.bincount(cell, rule.weights[rule.refined])
    if axis.smooth:  # from the density at a cell's centre to its mean over the cell
        mass = np.maximum(mass + np.diff(np.pad(mass, 1), 2) / 24, 0)
    below = np.append(0, np.cumsum(mass)) / mass.sum()
    i = np.searchsorted(below, ALL_LEVELS) - 1
    points = np.array([below[i], ALL_LEVELS, below[i + 1]])
    if axis.smooth:  # exact for a Gaussian
        points = special.ndtri(np.clip(points, 1e-6, 1 - 1e-6))
    within = (points[1] - points[0]) / (points[2] - points[0])
    return axis.place(centres[i] + (within - 0.5) / rule.counts[index])[0]


def mixture_quantiles(weights: Array, means: Array, variances: Array) -> Array:
    """Of a mixture of normals, thinned to 500 of equal weight, by bisection."""
    order = np.argsort(means)
    chosen = order[np.searchsorted(np.cumsum(weights[order]), (np.arange(500) + 0.5) / 500)]
    means, sds = means[chosen], np.sqrt(variances[chosen])
    low = np.full(len(ALL_LEVELS), (means - 3 * sds).min())
    step = (means + 3 * sds).max() - low
    for _ in range(24):
        step /= 2
        below = special.ndtr(((low + step)[:, None] - means) / sds).mean(axis=1)
        low += step * (below < ALL_LEVELS)
    return low


class Estimate:
    """What one rule gives."""

    def __init__(self, integrand: Integrand, rule: Quadrature) -> None:
        self.integrand, self.rule = integrand, rule
        starts = range(0, len(rule.weights), BATCH)
        parts = [integrand.conditionals(rule.nodes[:, i : i + BATCH]) for i in starts]
        self.given = {name: np.hstack([part[name] for part in parts]) for name in parts[0]}

    def moments(self, name: str) -> tuple[float, float, float]:
        """The mean, sd and kurtosis."""
        weights, (means, variances) = self.rule.weights, self.given[name]
        mean = weights @ means
        squares = (means - mean) ** 2
        second = weights @ (squares + variances)
        fourth = weights @ (squares**2 + 6 * squares * variances + 3 * variances**2)
        return float(mean), float(np.sqrt(second)), float(fourth / second**2)

    def quantiles(self, name: str) -> Array:
        if name not in self.integrand.names:
            return mixture_quantiles(self.rule.weights, *self.given[name]).reshape(3, 3)
        index = self.integrand.names.index(name)
        return axis_quantiles(self.rule, index, self.integrand.axes[index]).reshape(3, 3)


def agreed_marginal(name: str, rough: Estimate, fine: Estimate) -> Marginal | None:
    rough_mean, rough_sd, rough_kurtosis = rough.moments(name)
    mean, sd, kurtosis = fine.moments(name)
    settled = max(abs(mean - rough_mean), abs(sd - rough_sd)) < MOMENT_ERROR * sd
    if max(kurtosis, rough_kurtosis) < TAME_KURTOSIS:
        return Marginal(mean, sd, None) if settled else None
    quantiles = fine.quantiles(name)
    low, middle, high = quantiles.T
    if not (np.abs(rough.quantiles(name)[:, 1] - middle) < (high - low) / 3).all():
        return None
    by_name = dict(zip(LEVELS, quantiles.tolist(), strict=True))
    return Marginal(mean, sd, by_name) if settled else Marginal(None, None, by_name)


def closed_form(integrand: Integrand) -> Answer:
    node = np.empty((0, 1))
    posterior = {
        name: Marginal(float(mean[0]), math.sqrt(variance[0]), None)
        for name, (mean, variance) in integrand.conditionals(node).items()
    }
    return Answer(float(integrand(node)[0]), 0.0, posterior)


@np.errstate(all="ignore")
def solve(problem: Problem, candidate: Entries) -> Answer:
    integrand = Integrand(problem, candidate)
    if not integrand.axes:
        return closed_form(integrand)
    rough = Estimate(integrand, integrate(integrand, integrand.axes))
    for fineness in FINENESSES[1:]:
        rule = integrate(integrand, integrand.axes, fineness, rough.rule.halvings)
        fine = Estimate(integrand, rule)
        unrefined = float(rule.weights[~rule.refined].sum())
        error = abs(rule.log_integral - rough.rule.log_integral) + unrefined
        if error < EVIDENCE_ERROR:
            agreed = {name: m for name in fine.given if (m := agreed_marginal(name, rough, fine))}
            if len(agreed) == len(fine.given):
                return Answer(rule.log_integral, error, agreed)
        rough = fine
    raise Unresolved("the rules disagree")
