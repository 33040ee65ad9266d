"""SciPy's distributions as priors. SciPy itself is never imported."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ._core import InputError, Stop, Value

# The built-in family that equals each of SciPy's, from its shapes, location and scale. It is far
# quicker, and gives the same numbers as a problem file would.
_FAMILIES: dict[str, Callable[..., str | bool]] = {
    "norm": lambda loc, scale: f"normal({loc}, {scale})",
    "cauchy": lambda loc, scale: f"cauchy({loc}, {scale})",
    "laplace": lambda loc, scale: f"laplace({loc}, {scale})",
    "logistic": lambda loc, scale: f"logistic({loc}, {scale})",
    "uniform": lambda loc, scale: f"uniform({loc}, {loc + scale})",
    "t": lambda df, loc, scale: math.isfinite(df) and f"student_t({df}, {loc}, {scale})",
    "truncnorm": lambda a, b, loc, scale: (
        f"normal({loc}, {scale}, lower={loc + a * scale}, upper={loc + b * scale})"
    ),
    "halfnorm": lambda loc, scale: loc == 0 and f"half_normal({scale})",
    "halfcauchy": lambda loc, scale: loc == 0 and f"half_cauchy({scale})",
    "expon": lambda loc, scale: loc == 0 and f"exponential({1 / scale})",
    "lognorm": lambda s, loc, scale: loc == 0 and f"lognormal({math.log(scale)}, {s})",
    "gamma": lambda a, loc, scale: loc == 0 and f"gamma({a}, {1 / scale})",
    "invgamma": lambda a, loc, scale: loc == 0 and f"inverse_gamma({a}, {scale})",
    "weibull_min": lambda c, loc, scale: loc == 0 and f"weibull({c}, {scale})",
    "loguniform": lambda a, b, loc, scale: loc == 0 and f"log_uniform({a * scale}, {b * scale})",
    "beta": lambda a, b, loc, scale: loc == 0 and scale == 1 and f"beta({a}, {b})",
}

# Log density, cdf, quantile, survival and inverse survival, in SciPy's two interfaces.
_METHODS = (("logpdf", "cdf", "ppf", "sf", "isf"), ("logpdf", "cdf", "icdf", "ccdf", "iccdf"))


def is_distribution(item: Any) -> bool:
    return hasattr(item, "logpdf") or hasattr(item, "logpmf")


def prior_value(prior: Any, place: str, stop: Stop, constant: Callable[[str, Any], str]) -> Value:
    """`constant` gives a name to an array, which as formula text might be too long."""
    if type(prior).__name__ == "multivariate_normal_frozen":
        mean, covariance = constant("mean", prior.mean), constant("covariance", prior.cov)
        return Value.text(f"multi_normal({mean}, {covariance})")
    names = next((m for m in _METHODS if all(hasattr(prior, name) for name in m)), None)
    if names is None or _is_discrete(prior):
        raise InputError(f"{place}: a SciPy prior must be continuous and of one variable")
    if getattr(prior, "numargs", 0):
        raise InputError(f"{place}: call the distribution with its parameters, to freeze it")
    lower, upper = prior.support()
    if np.ndim(lower) or not lower < upper:
        raise InputError(
            f"{place}: the distribution's parameters must be valid single numbers; "
            "for a vector, write {'dist': distribution, 'size': n}"
        )
    if formula := _built_in(prior):
        return Value.text(formula)
    return Value.distribution([_quiet(getattr(prior, n)) for n in names], lower, upper, stop)


def _is_discrete(prior: Any) -> bool:
    family = type(getattr(prior, "dist", prior))
    return any("discrete" in base.__name__.lower() for base in family.__mro__)


def _built_in(prior: Any) -> str | None:
    family = getattr(prior, "dist", None)
    if family is None or not type(family).__module__.startswith("scipy.stats._continuous_distns"):
        return None
    if family.name not in _FAMILIES:
        return None
    order = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {"loc": 0, "scale": 1, **dict(zip(order, prior.args, strict=False)), **prior.kwds}
    formula = _FAMILIES[family.name](*(float(given[name]) for name in order))
    return formula if isinstance(formula, str) else None


def _quiet(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def over_array(values: Any) -> Any:
        with np.errstate(all="ignore"):
            return np.ascontiguousarray(function(values), dtype=np.float64)

    return over_array
