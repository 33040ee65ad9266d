"""One candidate's prior times likelihood, with its linear Gaussian parameters integrated out."""

import math
from typing import Any

import numpy as np

from .axes import Hint, make_axis
from .distributions import LOG_SQRT_2PI, Array, Normal
from .formulas import Affine, evaluate
from .problem import Effects, Entries, Problem

FIRST_CELLS = {1: 1000, 2: 56, 3: 18, 4: 10}  # along each axis, by the number of axes
NOISE = "sigma"
NOISE_CELLS = 14  # a normal likelihood has one broad peak along its sd


def sweep(matrix: Array) -> Array:
    """Turns [[A, b], [b', c]] into [[-inv(A), inv(A) b], [.., c - b' inv(A) b]], in place.

    The last axis runs over the nodes. Returns log det A. A - I must be positive semidefinite.
    """
    log_determinant = 0.0
    for j in range(len(matrix) - 1):
        pivot = np.maximum(matrix[j, j], 1)
        row = matrix[j] / pivot
        matrix -= matrix[j][:, None] * row
        matrix[j] = matrix[:, j] = row
        matrix[j, j] = -1 / pivot
        log_determinant = log_determinant + np.log(pivot)
    return log_determinant


class Integrand:
    def __init__(self, problem: Problem, candidate: Entries) -> None:
        entries = problem.prior | candidate
        self.likelihood = problem.marginal or str(entries.pop("y", problem.likelihood))
        self.y = problem.data["y"]
        self.known = problem.data | {n: e for n, e in entries.items() if isinstance(e, int | float)}
        self.effects = {
            n: e for n, e in entries.items() if isinstance(e, Effects) and not problem.marginal
        }
        self.priors = {n: evaluate(e, {}) for n, e in entries.items() if isinstance(e, str)}
        self.linear: list[str] = []
        for name, prior in self.priors.items():
            if isinstance(prior, Normal) and self.is_gaussian([*self.linear, name]):
                self.linear.append(name)
        self.gaussian = self.is_gaussian(self.linear)
        # The noise comes last, so that nodes which share the model's values lie together.
        self.names = sorted((n for n in self.priors if n not in self.linear), key=NOISE.__eq__)
        self.free_noise = (
            self.gaussian
            and NOISE in self.names
            and self.likelihood.endswith(f", {NOISE})")
            and self.likelihood.count(NOISE) == 1
        )
        cells = FIRST_CELLS[max(len(self.names) - self.free_noise, 1)]
        self.axes = [
            make_axis(
                self.priors[name],
                problem.hints.get(name, Hint()),
                problem.truth.get(name),
                NOISE_CELLS if self.free_noise and name == NOISE else cells,
            )
            for name in self.names
        ]

    def bind(self, values: dict[str, Array], linear: list[str]) -> tuple[dict[str, Any], int]:
        """Every name's value, in terms of standard normal variables, and the number of those."""
        bound = self.known | {name: value[:, None] for name, value in values.items()}
        for j, name in enumerate(linear):
            bound[name] = Affine(self.priors[name].location, {j: self.priors[name].scale})
        size = len(linear)
        for name, effects in self.effects.items():
            prior = evaluate(effects.dist, bound)
            standard = Affine(0.0, dict(enumerate(np.eye(effects.size), size)))
            bound[name] = standard * prior.scale + prior.location
            size += effects.size
        return bound, size

    def is_gaussian(self, linear: list[str]) -> bool:
        values = {name: np.ones(1) for name in self.priors if name not in linear}
        try:
            likelihood = evaluate(self.likelihood, self.bind(values, linear)[0])
        except TypeError:
            return False
        return isinstance(likelihood, Normal) and not isinstance(likelihood.scale, Affine)

    def place(self, nodes: Array) -> tuple[dict[str, Array], Array]:
        """The parameters at the nodes, and the prior's log density there."""
        values, log_prior = {}, np.zeros(nodes.shape[1])
        for name, axis, u in zip(self.names, self.axes, nodes, strict=True):
            values[name], log_jacobian = axis.place(u)
            log_prior += self.priors[name].log_density(values[name]) + log_jacobian
        return values, log_prior

    def regress(self, nodes: Array, values: dict[str, Array]) -> tuple[Array, Array]:
        """The log marginal likelihood at each node, and the swept normal equations."""
        new, noise = np.ones(nodes.shape[1], dtype=bool), 1.0
        if self.free_noise:
            new[1:] = (nodes[:-1, 1:] != nodes[:-1, :-1]).any(axis=0)
            noise = values[NOISE]
            values = {name: value[new] for name, value in values.items()} | {NOISE: np.ones(1)}
        bound, size = self.bind(values, self.linear)
        likelihood = evaluate(self.likelihood, bound)
        residual = Affine(self.y, {}) - likelihood.location
        columns = np.zeros((new.sum(), size + 1, len(self.y)))
        for j, slope in residual.slopes.items():
            columns[:, j] = slope / -likelihood.scale
        columns[:, size] = residual.offset / likelihood.scale
        log_scale = (np.log(likelihood.scale) + np.zeros((1, len(self.y)))).sum(axis=1)
        which = np.cumsum(new) - 1
        gram = (columns @ columns.transpose(0, 2, 1)).transpose(1, 2, 0)
        matrix = np.take(gram, which, axis=2) / noise**2
        # Where rounding rules the misfit, it must not pass for a perfect fit.
        rounding = 1e-14 * matrix[size, size]
        matrix[range(size), range(size)] += 1
        misfit = sweep(matrix) + np.abs(matrix[size, size]) + rounding
        constant = np.broadcast_to(log_scale, len(columns))[which]
        return -0.5 * misfit - constant - len(self.y) * (np.log(noise) + LOG_SQRT_2PI), matrix

    def __call__(self, nodes: Array) -> Array:
        values, log_prior = self.place(nodes)
        if self.gaussian:
            return log_prior + self.regress(nodes, values)[0]
        likelihood = evaluate(self.likelihood, self.bind(values, [])[0])
        return log_prior + likelihood.log_density(self.y).sum(axis=-1)

    def conditionals(self, nodes: Array) -> dict[str, tuple[Array, Array]]:
        """The mean and variance of each parameter, given those at each node."""
        values, _ = self.place(nodes)
        count = nodes.shape[1]
        result = {name: (value, np.zeros(count)) for name, value in values.items()}
        if not self.linear and not self.effects:
            return result
        matrix = self.regress(nodes, values)[1]
        bound, _ = self.bind(values, self.linear)
        forms = {name: bound[name] for name in self.linear}
        for name, effects in self.effects.items():
            forms |= {
                f"{name}[{i}]": bound[name][np.array([i])] for i in range(1, effects.size + 1)
            }
        for name, form in forms.items():
            slopes = {j: np.ravel(s) for j, s in form.slopes.items() if np.any(s)}
            mean = np.ravel(form.offset) + sum(s * matrix[j, -1] for j, s in slopes.items())
            variance = -sum(slopes[i] * slopes[j] * matrix[i, j] for i in slopes for j in slopes)
            result[name] = mean, np.clip(variance, 0, math.inf)
        return result
