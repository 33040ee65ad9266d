"""The evidence problems for the black-box peers: compiled likelihoods, and the candidate priors."""

import ctypes
import math
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numba
import numpy as np
from course import black_box, columns
from numpy.typing import NDArray
from scipy import special, stats

Array = NDArray[np.float64]
HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)
RULED_OUT = -1e100  # not every peer takes minus infinity
STEPS_A_YEAR = 8  # of fourth-order Runge-Kutta


@dataclass(frozen=True)
class Prior:
    family: str
    a: float
    b: float

    def quantile(self, u: Any) -> Any:
        """Written out, since a frozen SciPy distribution costs more than any likelihood here."""
        match self.family:
            case "normal":
                return self.a + self.b * special.ndtri(u)
            case "positive_normal":
                return self.a - self.b * special.ndtri((1 - u) * special.ndtr(self.a / self.b))
            case "lognormal":
                return np.exp(self.a + self.b * special.ndtri(u))
            case "half_cauchy":
                return self.b * np.tan(np.pi / 2 * u)
            case "beta":
                return special.betaincinv(self.a, self.b, u)
            case _:
                return self.a + (self.b - self.a) * u

    def frozen(self) -> Any:
        if self.family == "beta":
            return stats.beta(self.a, self.b)
        return {
            "normal": stats.norm(self.a, self.b),
            "positive_normal": stats.truncnorm(-self.a / self.b, np.inf, self.a, self.b),
            "lognormal": stats.lognorm(self.b, scale=math.exp(self.a)),
            "half_cauchy": stats.halfcauchy(0, self.b),
            "uniform": stats.uniform(self.a, self.b - self.a),
        }[self.family]


NOISE = Prior("positive_normal", 0, 20)
FLOW_NOISE = Prior("positive_normal", 0, 1)
PRIORS = {
    "rosenbrock": {"prior": [Prior("normal", 0, 10)] * 2},
    "bimodal": {"prior": [Prior("normal", 0.5, 1), Prior("normal", 0, 1)]},
    "puromycin": {
        "literature": [Prior("normal", 200, 20), Prior("lognormal", -3, 0.5), NOISE],
        "vague": [Prior("half_cauchy", 0, 500), Prior("half_cauchy", 0, 1), NOISE],
        "box": [Prior("uniform", 0, 1000), Prior("uniform", 0, 2), NOISE],
        "mistaken": [Prior("normal", 150, 10), Prior("lognormal", -2, 0.3), NOISE],
    },
    "predator-prey": {
        "prior": [Prior("positive_normal", 1, 0.5), Prior("positive_normal", 0.05, 0.05)] * 2
        + [Prior("lognormal", math.log(10), 1)] * 2
        + [Prior("lognormal", -1, 1)] * 2
    },
    "catchment": {
        "ranges": [
            Prior("uniform", 1, 500),
            Prior("uniform", 0.1, 2),
            Prior("uniform", 0.1, 0.99),
            Prior("uniform", 0.001, 0.1),
            Prior("uniform", 0.1, 0.99),
            FLOW_NOISE,
        ],
        "regional": [
            Prior("lognormal", 5.5, 0.4),
            Prior("lognormal", -0.7, 0.5),
            Prior("beta", 6, 4),
            Prior("beta", 2, 60),
            Prior("beta", 8, 8),
            FLOW_NOISE,
        ],
        "flashy": [
            Prior("lognormal", 5, 0.5),
            Prior("lognormal", 0, 0.5),
            Prior("beta", 8, 2),
            Prior("beta", 2, 30),
            Prior("beta", 10, 6),
            FLOW_NOISE,
        ],
    },
}

compiled = numba.njit(error_model="numpy")


@compiled
def log_normal(x: float, mean: float, sd: float) -> float:
    return -0.5 * ((x - mean) / sd) ** 2 - math.log(sd) - HALF_LOG_TWO_PI


@compiled
def one_year(x: Array, prey: float, predator: float, slopes: Array) -> tuple[float, float]:
    """Advances the populations and, in place, their derivatives in the first parameters.

    `slopes` is 3 x 2 x parameters: the derivatives, then two layers of working room.
    """
    birth, predation, death, growth = x[0], x[1], x[2], x[3]
    h = 1 / STEPS_A_YEAR
    for _ in range(STEPS_A_YEAR):
        u, v = next_prey, next_predator = prey, predator
        for j in range(slopes.shape[2]):
            for k in range(2):
                slopes[1, k, j] = slopes[2, k, j] = slopes[0, k, j]
        for weight, reach in ((h / 6, h / 2), (h / 3, h / 2), (h / 3, h), (h / 6, 0.0)):
            rise_u, rise_v = birth - predation * v, growth * u - death
            direct_u, direct_v = (u, -u * v, 0.0, 0.0, 0.0, 0.0), (0.0, 0.0, -v, u * v, 0.0, 0.0)
            for j in range(slopes.shape[2]):
                su = rise_u * slopes[1, 0, j] - predation * u * slopes[1, 1, j] + direct_u[j]
                sv = growth * v * slopes[1, 0, j] + rise_v * slopes[1, 1, j] + direct_v[j]
                slopes[0, 0, j] += weight * su
                slopes[0, 1, j] += weight * sv
                slopes[1, 0, j] = slopes[2, 0, j] + reach * su
                slopes[1, 1, j] = slopes[2, 1, j] + reach * sv
            next_prey += weight * rise_u * u
            next_predator += weight * rise_v * v
            u, v = prey + reach * rise_u * u, predator + reach * rise_v * v
        prey, predator = next_prey, next_predator
    return prey, predator


def pelts_with_gradient() -> Callable[[Array, Array], float]:
    """Of the four rates, the two first populations and the two noise scales.

    The second argument receives the gradient, unless it is empty.
    """
    data = columns("predator-prey")
    logs = np.log([data["hare"], data["lynx"]])
    constant = logs.sum()

    @compiled
    def pelts(x: Array, gradient: Array) -> float:
        slopes = np.zeros((3, 2, min(len(gradient), 6)))
        if len(gradient) > 0:
            gradient[:] = 0
            slopes[0, 0, 4] = slopes[0, 1, 5] = 1
        populations, total = (x[4], x[5]), -constant
        for year in range(logs.shape[1]):
            if year > 0:
                populations = one_year(x, populations[0], populations[1], slopes)
            for k in range(2):
                if not 0 < populations[k] < np.inf:
                    return RULED_OUT
                z = (logs[k, year] - math.log(populations[k])) / x[6 + k]
                total -= 0.5 * z * z
                for j in range(slopes.shape[2]):
                    gradient[j] += z / x[6 + k] * slopes[0, k, j] / populations[k]
                if len(gradient) > 0:
                    gradient[6 + k] += (z * z - 1) / x[6 + k]
        return total - logs.shape[1] * (math.log(x[6] * x[7]) + 2 * HALF_LOG_TWO_PI)

    return pelts


def catchment() -> Callable[[Array], float]:
    """Of the simulator's five inputs, then the noise's scale."""
    with tempfile.TemporaryDirectory() as scratch:
        library = ctypes.CDLL(str(black_box("catchment", Path(scratch)).with_name("model.so")))
    measured = np.array(columns("catchment")["flow"])

    def flows(x: Array) -> float:
        inputs, simulated = np.array(x[:-1], dtype=np.float64), np.empty_like(measured)
        library.retrodict_evaluate(1, inputs.ctypes, simulated.ctypes)
        return float(stats.norm.logpdf(measured, simulated, x[-1]).sum())

    return flows


def log_likelihood(problem: str) -> Callable[[Array], float]:
    """Of one point."""
    if problem == "rosenbrock":
        return compiled(lambda x: log_normal(0, x[1] - x[0] ** 2, 0.1) + log_normal(1, x[0], 1))
    if problem == "bimodal":
        return compiled(lambda x: log_normal(4, (x[0] - x[1]) ** 2, 1))
    if problem == "catchment":
        return catchment()
    if problem == "predator-prey":
        pelts = pelts_with_gradient()
        return compiled(lambda x: pelts(x, np.empty(0)))
    data = columns(problem)
    conc, rate = np.array(data["conc"]), np.array(data["rate"])

    @compiled
    def enzyme(x: Array) -> float:
        total = 0.0
        for i in range(len(rate)):
            total += log_normal(rate[i], x[0] * conc[i] / (x[1] + conc[i]), x[2])
        return total

    return enzyme


def over_rows(function: Callable[[Array], float]) -> Callable[[Array], Array]:
    @compiled
    def batch(points: Array) -> Array:
        values = np.empty(len(points))
        for i in range(len(points)):
            values[i] = function(points[i])
        return values

    return batch
