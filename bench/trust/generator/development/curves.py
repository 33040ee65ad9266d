"""Curves with normal noise, whose posteriors have ridges, steps and plateaus."""

import math

import numpy as np

from ..axes import Hint
from ..dice import Dice, by_name, dist, short
from ..problem import Entries, Problem


def two_exponentials(d: Dice) -> Problem:
    slow, sigma = d.scale(0.05, 2), d.scale(0.02, 0.2)
    fast, a, b = slow * d.scale(2, 20), d.scale(0.5, 3), d.scale(0.5, 3)
    rate = d.positive(math.sqrt(slow * fast))
    both: Entries = {"b": d.gaussian(b, 2), "k2": d.pick(rate, d.positive(fast))}
    return Problem(
        "normal(a * exp(-k1 * t) + b * exp(-k2 * t), sigma)",
        {"t": np.geomspace(0.2 / fast, d.uniform(1, 4) / slow, d.count(8, 25))},
        {"a": a, "b": b, "k1": slow, "k2": fast, "sigma": sigma},
        {"a": d.gaussian(a, 2), "k1": rate, "sigma": sigma},
        d.pick([both], [both, {"y": "normal(a * exp(-k1 * t), sigma)"}]),
    )


def product(d: Dice) -> Problem:
    a, b = d.scale(0.3, 5), d.scale(0.3, 5)
    sigma = short(a * b * d.scale(0.02, 0.5))
    prior = d.pick(d.positive, d.heavy, lambda value: d.gaussian(value, value))
    return Problem(
        "normal(a * b * x, sigma)",
        {"x": d.design(d.count(3, 12), 0.2, 2)},
        {"a": a, "b": b, "sigma": sigma},
        {"a": d.pick(d.gaussian(a, a), d.gaussian(a, a), d.positive(a)), "sigma": sigma},
        d.rivals("b", prior, b),
    )


def ratio(d: Dice) -> Problem:
    dose, volume = d.scale(1, 100), d.scale(0.5, 20)
    sigma = short(dose / volume * d.scale(0.03, 0.5))
    return Problem(
        "normal(dose / volume * x, sigma)",
        {"x": d.design(d.count(4, 12), 0.5, 2)},
        {"dose": dose, "volume": volume, "sigma": sigma},
        {"dose": d.gaussian(dose, 0.4 * dose), "sigma": d.noise(sigma)},
        d.rivals("volume", d.pick(d.positive, d.heavy), volume),
    )


def change_point(d: Dice) -> Problem:
    t, sigma = d.design(d.count(15, 80), 0, 100).round(3), d.scale(0.3, 3)
    jump = d.sign() * sigma * d.scale(0.5, 6)
    change: Entries = {"jump": d.gaussian(0, abs(jump)), "when": "uniform(0, 100)"}
    return Problem(
        "normal(level + jump * (t > when), sigma)",
        {"t": t},
        {"level": 10.0, "jump": jump, "when": d.uniform(5, 95), "sigma": sigma},
        {"level": d.gaussian(10, 3 * sigma), "sigma": d.noise(sigma)},
        d.pick([change], [change, {"y": "normal(level, sigma)"}]),
        {"when": Hint(steps=t)},
    )


def threshold(d: Dice) -> Problem:
    onset, slope, sigma = d.uniform(1, 9), d.sign() * d.scale(0.2, 3), d.scale(0.1, 1.5)
    return Problem(
        "normal(level + slope * max(x - onset, 0), sigma)",
        {"x": d.design(d.count(8, 35), 0, 10)},
        {"level": 2.0, "slope": slope, "onset": onset, "sigma": sigma},
        {"level": d.gaussian(2, 2), "slope": d.gaussian(slope, 2), "sigma": d.noise(sigma)},
        d.rivals("onset", lambda value: d.real(value, 2), onset),
    )


def spectral_line(d: Dice) -> Problem:
    rows, sigma = d.count(30, 90), d.scale(0.1, 1)
    width, height = short(100 / rows * d.uniform(0.7, 2.5)), sigma * d.scale(1.5, 12)
    line: Entries = {
        "height": d.gaussian(height, height),
        "centre": "uniform(400, 500)",
        "width": d.pick(width, dist("lognormal", math.log(width), d.uniform(0.2, 0.5))),
    }
    truth = {"height": height, "centre": d.uniform(405, 495), "width": width}
    return Problem(
        "normal(level + height * exp(-0.5 * ((x - centre) / width)^2), sigma)",
        {"x": np.linspace(400, 500, rows)},
        truth | {"level": 1.0, "sigma": sigma},
        {"level": d.gaussian(1, 1), "sigma": sigma},
        d.pick([line], [line, {"y": "normal(level, sigma)"}]),
        {"centre": Hint(5 * rows), "width": Hint(12)},
    )


def dose_response(d: Dice) -> Problem:
    ec50, hill, sigma = d.scale(0.01, 100), d.uniform(0.7, 2.5), d.scale(3, 15)
    highest = ec50 * d.scale(0.7, 50)
    slope = d.pick(hill, dist("lognormal", 0, d.uniform(0.3, 0.6)))
    return Problem(
        "normal(top / (1 + (ec50 / dose)^hill), sigma)",
        {"dose": np.geomspace(highest / d.scale(30, 1000), highest, d.count(6, 16))},
        {"top": d.uniform(50, 120), "ec50": ec50, "hill": hill, "sigma": sigma},
        {"top": d.gaussian(90, 40), "hill": slope, "sigma": sigma},
        d.rivals("ec50", d.heavy, ec50),
    )


def michaelis_menten(d: Dice) -> Problem:
    top, half = d.scale(1, 300), d.scale(0.05, 20)
    sigma = short(top * d.scale(0.02, 0.12))
    return Problem(
        "normal(top * x / (half + x), sigma)",
        {"x": d.design(d.count(6, 20), 0.05 * half, half * d.scale(0.7, 12))},
        {"top": top, "half": half, "sigma": sigma},
        {"top": d.positive(top), "sigma": d.pick(sigma, d.noise(sigma))},
        d.rivals("half", d.positive, half),
    )


def rise_to_plateau(d: Dice) -> Problem:
    top, rate = d.scale(5, 300), d.scale(0.05, 2)
    sigma = short(top * d.scale(0.03, 0.15))
    size = d.pick(d.positive(top), d.heavy(top), d.gaussian(top, top))
    return Problem(
        "normal(top * (1 - exp(-rate * t)), sigma)",
        {"t": np.linspace(0.15, 1, d.count(5, 12)) * d.scale(0.7, 5) / rate},
        {"top": top, "rate": rate, "sigma": sigma},
        {"top": size, "sigma": d.pick(sigma, d.noise(sigma))},
        d.rivals("rate", d.pick(d.positive, d.heavy), rate)[:2],
    )


def power_law(d: Dice) -> Problem:
    a, power = d.scale(0.1, 30), d.sign() * d.uniform(0.3, 2)
    x = np.geomspace(1, d.scale(5, 300), d.count(6, 25)) * d.scale(0.3, 5)
    sigma = short(a * (x**power).max() * d.scale(0.02, 0.2))
    return Problem(
        "normal(a * x^power, sigma)",
        {"x": x},
        {"a": a, "power": power, "sigma": sigma},
        {"a": d.gaussian(a, a), "sigma": d.noise(sigma)},
        d.rivals("power", lambda value: d.gaussian(value, 0.7), power),
    )


def logistic_growth(d: Dice) -> Problem:
    capacity, rate, middle = d.scale(10, 1000), d.scale(0.3, 1.2), d.uniform(6, 14)
    sigma = short(capacity * d.scale(0.02, 0.1))
    return Problem(
        "normal(capacity * inv_logit(rate * (t - middle)), sigma)",
        {"t": d.design(d.count(8, 25), 0, middle * d.uniform(0.9, 2.2))},
        {"capacity": capacity, "rate": rate, "middle": middle, "sigma": sigma},
        {
            "capacity": d.gaussian(capacity, capacity / 2),
            "middle": d.gaussian(middle, 3),
            "sigma": sigma,
        },
        d.rivals("rate", d.positive, rate)[:2],
    )


KINDS = by_name(
    two_exponentials,
    product,
    ratio,
    change_point,
    threshold,
    spectral_line,
    dose_response,
    michaelis_menten,
    rise_to_plateau,
    power_law,
    logistic_growth,
)
