"""Periodic signals, whose posteriors have many narrow peaks."""

import math
from dataclasses import replace

import numpy as np

from ..axes import RECIPROCAL, Hint
from ..dice import Dice, by_name, dist, scan, short
from ..distributions import Array
from ..problem import Entries, Problem


def period_search(d: Dice, t: Array, shortest: float, longest: float) -> Problem:
    period, sigma = d.scale(1.05 * shortest, 0.8 * longest), d.scale(0.3, 5)
    amplitude, phase = sigma * d.scale(0.7, 6), d.uniform(0, 6.28)
    truth = {"a": amplitude * math.cos(phase), "b": amplitude * math.sin(phase), "level": 0.0}
    size = dist("normal", 0, amplitude * d.scale(0.7, 4))
    family = d.pick("log_uniform", "log_uniform", "uniform")
    signal: Entries = {"a": size, "b": size, "period": dist(family, shortest, longest)}
    return Problem(
        "normal(level + a * cos(2 * pi * t / period) + b * sin(2 * pi * t / period), sigma)",
        {"t": t},
        truth | {"period": period, "sigma": sigma},
        {"level": d.pick(0.0, d.gaussian(0, 2 * sigma)), "sigma": d.noise(sigma)},
        d.pick([signal], [signal, {"y": "normal(level, sigma)"}]),
        {"period": replace(scan(np.ptp(t) / shortest), coordinate=RECIPROCAL)},
    )


def uneven_period(d: Dice) -> Problem:
    span = d.scale(20, 1000)
    return period_search(
        d, d.uneven(d.count(12, 50), 0, span), short(span / d.scale(15, 500)), span
    )


def nightly_period(d: Dice) -> Problem:
    nights, rows = d.count(30, 250), d.count(12, 30)
    t = np.sort(d.rng.choice(nights, rows, replace=False)) + d.rng.normal(
        0, d.scale(0.01, 0.1), rows
    )
    return period_search(d, t, d.uniform(0.4, 1.5), nights)


def two_periods(d: Dice) -> Problem:
    highest, sigma = d.uniform(0.4, 1), d.scale(0.15, 0.6)
    band, size = dist("uniform", 0.05, highest), dist("normal", 0, d.scale(1, 3))
    truth = {"f": d.uniform(0.1, highest), "g": d.uniform(0.1, highest), "sigma": sigma}
    both: Entries = {"b": size, "g": d.pick(band, dist("log_uniform", 0.06, highest))}
    return Problem(
        "normal(a * sin(2 * pi * f * t) + b * sin(2 * pi * g * t), sigma)",
        {"t": d.uneven(d.count(14, 30), 0, 10)},
        truth | {"a": d.uniform(0.8, 2), "b": d.uniform(0.3, 1.2)},
        {"a": size, "f": band, "sigma": sigma},
        d.pick([both], [both, {"y": "normal(a * sin(2 * pi * f * t), sigma)"}]),
        {"f": scan(12 * highest), "g": scan(15 * highest)},
    )


def wave_with_phase(d: Dice) -> Problem:
    span, highest, amplitude = d.scale(5, 20), d.scale(2, 6), d.scale(0.5, 5)
    sigma = short(amplitude * d.scale(0.2, 0.8))
    truth = {"w": d.uniform(0.5, highest), "phase": d.uniform(0, 6.28), "amplitude": amplitude}
    return Problem(
        "normal(amplitude * sin(w * t + phase), sigma)",
        {"t": d.uneven(d.count(8, 24), 0, span)},
        truth | {"sigma": sigma},
        {
            "amplitude": d.positive(amplitude),
            "w": dist("uniform", 0.2, highest),
            "phase": "uniform(0, 6.283185)",
            "sigma": sigma,
        },
        hints={"w": scan(highest * span / 6.28), "amplitude": Hint(14), "phase": Hint(14)},
    )


def damped_wave(d: Dice) -> Problem:
    highest, tau, sigma = d.scale(4, 40), d.scale(2, 15), d.scale(0.04, 0.4)
    return Problem(
        "normal(a * exp(-t / tau) * cos(w * t), sigma)",
        {"t": d.design(d.count(12, 40), 0, 10)},
        {"a": d.uniform(0.8, 2), "tau": tau, "w": d.uniform(1, highest), "sigma": sigma},
        {"a": d.gaussian(1, 1), "w": dist("uniform", 0.5, highest), "sigma": sigma},
        d.rivals("tau", d.positive, tau),
        {"w": scan(highest * 10 / 6.28), "tau": Hint(20)},
    )


def chirp(d: Dice) -> Problem:
    highest, fastest, sigma = d.scale(4, 12), d.scale(3, 10), d.scale(0.2, 0.8)
    truth = {"f": d.uniform(1, highest), "drift": d.uniform(0, fastest), "sigma": sigma}
    return Problem(
        "normal(a * sin(2 * pi * (f * t + drift * t^2)), sigma)",
        {"t": d.design(d.count(18, 40), 0, 1)},
        truth | {"a": d.uniform(0.8, 1.5)},
        {
            "a": d.gaussian(1, 1),
            "f": dist("uniform", 0.5, highest),
            "drift": dist("uniform", 0, fastest),
            "sigma": sigma,
        },
        hints={"f": scan(highest), "drift": scan(fastest)},
    )


KINDS = by_name(uneven_period, nightly_period, two_periods, wave_with_phase, damped_wave, chirp)
