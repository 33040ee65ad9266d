"""Priors that are mistaken, vague or bounded, or that need a start."""

import math

import numpy as np

from ..axes import Hint, focused
from ..dice import Dice, by_name, dist, short
from ..problem import Entries, Problem


def prior_conflict(d: Dice) -> Problem:
    """Heavy-tailed noise lets the prior keep a mode of its own, far from the data's."""
    rows, df, sigma = d.count(3, 20), d.pick(2, 3, 5, 10), d.scale(0.03, 0.6)
    value = d.sign() * d.uniform(4, 25)
    rivals: list[Entries] = [{"value": "normal(0, 1)"}, {"value": d.real(0, 1.5)}]
    return Problem(
        f"student_t({df}, value, sigma)",
        {"row": np.arange(rows)},
        {"value": value, "sigma": sigma},
        {"sigma": d.pick(sigma, d.positive(sigma))},
        rivals[: d.pick(1, 2)],
        {"value": Hint(500), "sigma": Hint(48, reach=abs(value))},
    )


def wrong_units(d: Dice) -> Problem:
    """The prior expects another rate, and the noise can grow to cover the difference."""
    rate, sigma = d.scale(0.2, 2), d.scale(0.02, 0.2)

    def mistaken(value: float) -> str:
        return dist("lognormal", math.log(value) + d.sign() * d.uniform(2, 5), d.uniform(0.3, 0.8))

    return Problem(
        "normal(a * exp(-rate * t), sigma)",
        {"t": d.design(d.count(8, 30), 0, 4 / rate)},
        {"a": 3.0, "rate": rate, "sigma": sigma},
        {"a": d.gaussian(3, 1), "sigma": d.heavy(sigma)},
        d.rivals("rate", mistaken, rate),
        {"rate": Hint(300)},
    )


def vague_priors(d: Dice) -> Problem:
    a, tau, width = d.scale(1, 100), d.scale(0.5, 50), d.scale(1e3, 1e6)
    sigma, small = short(a * d.scale(0.01, 0.1)), d.pick(0.001, 0.01, 0.1)
    wide = dist("normal", 0, width)
    return Problem(
        "normal(level + a * exp(-t / tau), sigma)",
        {"t": d.design(d.count(10, 40), 0, tau * d.uniform(3, 8))},
        {"level": a * d.uniform(-1, 1), "a": a, "tau": tau, "sigma": sigma},
        {
            "level": wide,
            "a": wide,
            "tau": d.pick(dist("log_uniform", 1 / width, width), dist("lognormal", 0, 5)),
            "sigma": d.pick(sigma, dist("log_uniform", small * sigma, width)),
        },
    )


def near_bound(d: Dice) -> Problem:
    rows, sigma = d.count(5, 30), d.scale(0.02, 0.5)
    error = 3 * sigma / math.sqrt(rows)

    def bounded(_: float) -> str:
        width = d.scale(0.3, 5)
        truncated = f"normal({short(width / 2)}, {width}, lower=0)"
        return d.pick(d.proportion(), dist("half_normal", width), truncated)

    return Problem(
        "normal(level + share * x, sigma)",
        {"x": d.design(rows, 0, 1)},
        {"level": 1.0, "share": d.pick(0, 0, 1) + error * d.uniform(-3, 3), "sigma": sigma},
        {"level": d.gaussian(1, 1), "sigma": d.noise(sigma)},
        d.rivals("share", bounded, 0),
        {"share": Hint(200)},
    )


def unknown_noise(d: Dice) -> Problem:
    sigma, slope = d.scale(0.01, 3), d.uniform(-3, 3)
    return Problem(
        "normal(level + slope * x, sigma)",
        {"x": d.design(d.count(3, 7), 0, 5)},
        {"level": 2.0, "slope": slope, "sigma": sigma},
        {"level": d.gaussian(2, 5), "slope": d.gaussian(slope, 3)},
        d.rivals("sigma", d.heavy, sigma),
    )


def window_with_start(d: Dice) -> Problem:
    """Rounding errors are bounded, so the likelihood is zero outside a narrow window."""
    value, half = d.uniform(-20, 20), d.scale(0.002, 0.3)
    y = (value + d.rng.uniform(-0.98 * half, 0.98 * half, d.count(2, 12))).round(6)
    return Problem(
        f"uniform(value - {half}, value + {half})",
        {"y": y},
        {"value": value},
        {},
        d.rivals("value", lambda value: d.real(value, 15), value),
        {"value": Hint(steps=[y.max() - half, y.min() + half])},
        start={"value": value},
    )


def dip_with_start(d: Dice) -> Problem:
    """The data cover a sliver of the prior's range, outside which the likelihood is flat."""
    when, width, sigma = d.uniform(100, 900), d.scale(0.01, 1), d.scale(0.1, 0.35)
    return Problem(
        f"normal(1 - depth * exp(-0.5 * ((t - when) / {width})^2), sigma)",
        {"t": when + width * d.design(d.count(12, 30), -5, 5)},
        {"when": when, "depth": d.uniform(0.4, 1), "sigma": sigma},
        {"when": "uniform(0, 1000)", "sigma": sigma},
        d.rivals("depth", lambda value: d.gaussian(value, 0.4), 0.7),
        {"when": Hint(coordinate=focused(when, 5 * width))},
        start={"when": round(when + width * d.uniform(-0.5, 0.5), 4)},
    )


KINDS = by_name(
    prior_conflict,
    wrong_units,
    vague_priors,
    near_bound,
    unknown_noise,
    window_with_start,
    dip_with_start,
)
