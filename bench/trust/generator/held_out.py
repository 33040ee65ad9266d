"""The kinds of problem that are kept for the report.

Do not read on, or run them, while working on a method. A kind that has guided a change belongs in
development/, and a new one takes its place here.
"""

import math
from dataclasses import replace

import numpy as np

from .axes import RECIPROCAL, Hint
from .dice import Dice, by_name, dist, scan, short
from .problem import Effects, Entries, Problem


def overtone(d: Dice) -> Problem:
    span, sigma = d.scale(10, 200), d.scale(0.2, 0.8)
    shortest, size = short(span / d.scale(10, 80)), dist("normal", 0, d.scale(0.7, 3))
    first = "a * sin(2 * pi * t / period) + b * cos(2 * pi * t / period)"
    truth = {name: float(d.rng.normal()) for name in "abce"}
    both: Entries = {"c": size, "e": size}
    return Problem(
        f"normal({first} + c * sin(4 * pi * t / period) + e * cos(4 * pi * t / period), sigma)",
        {"t": d.uneven(d.count(15, 40), 0, span)},
        truth | {"period": d.scale(1.1 * shortest, span / 3), "sigma": sigma},
        {"a": size, "b": size, "period": dist("log_uniform", shortest, span), "sigma": sigma},
        d.pick([both], [both, {"y": f"normal({first}, sigma)"}]),
        {"period": replace(scan(2 * span / shortest), coordinate=RECIPROCAL)},
    )


def rabi_oscillation(d: Dice) -> Problem:
    rows, highest, contrast = d.count(8, 25), d.scale(20, 300), d.uniform(0.5, 0.95)
    return Problem(
        "binomial(shots, 0.5 - 0.5 * contrast * cos(w * t))",
        {"t": d.uneven(rows, 0, 1), "shots": np.full(rows, d.count(5, 60))},
        {"w": d.uniform(3, highest), "contrast": contrast},
        {"w": dist("uniform", 1, highest), "contrast": d.pick(contrast, d.proportion())},
        hints={"w": scan(highest / 4), "contrast": Hint(12)},
    )


def thin_film(d: Dice) -> Problem:
    thickest, sigma = d.scale(3, 60), d.scale(0.01, 0.08)
    return Problem(
        "normal(level + swing * cos(4 * pi * 1.46 * thickness / wavelength), sigma)",
        {"wavelength": d.design(d.count(12, 40), 0.5, d.uniform(0.58, 0.9))},
        {"level": 0.3, "swing": 0.1, "thickness": d.uniform(0.5, thickest), "sigma": sigma},
        {
            "level": d.gaussian(0.3, 0.2),
            "swing": d.gaussian(0.1, 0.08),
            "thickness": dist("uniform", 0.1, thickest),
            "sigma": d.noise(sigma),
        },
        hints={"thickness": scan(6 * thickest)},
    )


def oral_dose(d: Dice) -> Problem:
    out, level = d.scale(0.05, 0.5), d.scale(2, 50)
    into, sigma = out * d.scale(2, 12), short(level * d.scale(0.02, 0.1))
    spread = d.uniform(0.7, 1.5)
    return Problem(
        "normal(level * ka / (ka - ke) * (exp(-ke * t) - exp(-ka * t)), sigma)",
        {"t": np.geomspace(0.3 / into, 3 / out, d.count(6, 14))},
        {"level": level, "ka": into, "ke": out, "sigma": sigma},
        {
            "level": d.gaussian(level, level),
            "ke": dist("lognormal", math.log(out * d.scale(0.7, 3)), spread),
            "sigma": sigma,
        },
        d.rivals("ka", d.positive, into)[:2],
    )


def arrhenius(d: Dice) -> Problem:
    energy, kelvin = d.uniform(20, 90), d.design(d.count(5, 14), 290, d.uniform(310, 380))
    log_factor = energy / (0.008314 * kelvin.max()) + d.uniform(-1, 1)
    sigma = d.scale(0.02, 0.12)
    return Problem(
        "normal(exp(log_factor - energy / (0.008314 * kelvin)), sigma)",
        {"kelvin": kelvin},
        {"log_factor": log_factor, "energy": energy, "sigma": sigma},
        {"log_factor": d.gaussian(log_factor, 4), "sigma": sigma},
        d.rivals("energy", lambda value: d.gaussian(value, 12), energy)[:2],
        {"log_factor": Hint(120), "energy": Hint(120)},
    )


def stretched_exponential(d: Dice) -> Problem:
    tau, stretch, sigma = d.scale(0.1, 100), d.uniform(0.35, 0.95), d.scale(0.01, 0.1)
    free: Entries = {"stretch": d.proportion()}
    return Problem(
        "normal(a * exp(-(t / tau)^stretch), sigma)",
        {"t": tau * np.geomspace(d.scale(0.02, 0.4), d.scale(1, 10), d.count(7, 22))},
        {"a": 1.0, "tau": tau, "stretch": stretch, "sigma": sigma},
        {"a": d.gaussian(1, 0.6), "tau": d.heavy(tau), "sigma": sigma},
        d.pick([free], [free, {"stretch": 1.0}]),
    )


def doublet(d: Dice) -> Problem:
    width, sigma, first = d.uniform(0.25, 0.6), d.scale(0.05, 0.3), d.uniform(2, 8)
    line, size = f"a / (1 + ((x - u) / {width})^2)", d.gaussian(1, 0.8)
    both: Entries = {"b": size, "v": "uniform(0, 10)"}
    truth = {"u": first, "v": first + d.sign() * d.scale(0.3, 2), "sigma": sigma}
    return Problem(
        f"normal({line} + b / (1 + ((x - v) / {width})^2), sigma)",
        {"x": np.linspace(0, 10, d.count(25, 45))},
        truth | {"a": d.uniform(0.8, 2), "b": d.uniform(0.2, 1.2)},
        {"a": size, "u": "uniform(0, 10)", "sigma": sigma},
        d.pick([both], [both, {"y": f"normal({line}, sigma)"}]),
        {"u": Hint(90), "v": Hint(90)},
    )


def rate_change(d: Dice) -> Problem:
    years, before = d.count(10, 30), d.scale(1, 12)
    after = before * d.scale(1.4, 4) ** d.sign()
    rate = dist("gamma", 2, 2 / math.sqrt(before * after))
    change: Entries = {"after": rate, "when": dist("uniform", 0, years)}
    return Problem(
        "poisson(before * (t <= when) + after * (t > when))",
        {"t": np.arange(years)},
        {"before": before, "after": after, "when": d.uniform(2, years - 2)},
        {"before": rate},
        d.pick([change], [change, {"y": "poisson(before)"}]),
        {"when": Hint(steps=np.arange(years)), "before": Hint(10), "after": Hint(10)},
    )


def survival(d: Dice) -> Problem:
    shape, life = d.scale(0.7, 4), d.scale(5, 2000)
    return Problem(
        f"censored(weibull(shape, life), upper={short(life * d.scale(0.5, 1.6))})",
        {"row": np.arange(d.count(6, 35))},
        {"shape": shape, "life": life},
        {"shape": dist("lognormal", d.uniform(0, 0.7), d.uniform(0.4, 0.9))},
        d.rivals("life", d.pick(d.positive, d.heavy), life),
    )


def overdispersed_counts(d: Dice) -> Problem:
    mean, dispersion = d.scale(1, 100), d.scale(0.4, 20)
    clumped: Entries = {"dispersion": d.heavy(dispersion)}
    return Problem(
        "negative_binomial(density * area, dispersion)",
        {"area": d.design(d.count(6, 25), 0.5, 2)},
        {"density": mean, "dispersion": dispersion},
        {"density": d.positive(mean)},
        d.pick([clumped], [clumped, {"y": "poisson(density * area)"}]),
    )


def imperfect_test(d: Dice) -> Problem:
    prevalence, false_alarms = d.scale(0.005, 0.3), d.scale(0.005, 0.08)
    sensitivity, known = d.uniform(0.7, 0.95), d.scale(10, 200)
    return Problem(
        "binomial(tested, prevalence * sensitivity + (1 - prevalence) * false_alarms)",
        {"tested": np.full(d.count(2, 4), d.count(50, 2000))},
        {"prevalence": prevalence, "sensitivity": sensitivity, "false_alarms": false_alarms},
        {
            "sensitivity": d.pick(
                sensitivity, dist("beta", 30 * sensitivity, 31 - 30 * sensitivity)
            ),
            "false_alarms": dist("beta", 1 + known * false_alarms, known),
        },
        d.rivals("prevalence", lambda _: d.proportion(), prevalence)[:2],
    )


def variance_components(d: Dice) -> Problem:
    groups, tau, sigma = d.count(3, 7), d.scale(0.1, 4), d.scale(0.5, 2)
    batch = np.repeat(np.arange(groups), d.rng.integers(2, 5, groups))
    y = 20 + tau * d.rng.normal(size=groups)[batch] + sigma * d.rng.normal(size=len(batch))
    return Problem(
        "normal(effect[batch], sigma)",
        {"batch": batch + 1, "y": y},
        {"tau": tau, "sigma": sigma},
        {
            "mu": d.gaussian(20, 5),
            "effect": Effects("normal(mu, tau)", groups),
            "sigma": d.positive(sigma),
        },
        d.rivals("tau", d.positive, tau)[:2],
        {"tau": Hint(40)},
    )


def random_slopes(d: Dice) -> Problem:
    groups, visits, tau, sigma = d.count(3, 8), d.count(2, 5), d.scale(0.05, 2), d.scale(0.2, 2)
    subject, t = np.repeat(np.arange(groups), visits), np.tile(np.arange(1, visits + 1), groups)
    y = 5 + (1 + tau * d.rng.normal(size=groups)[subject]) * t + sigma * d.rng.normal(size=len(t))
    return Problem(
        "normal(level + (slope + tau * z[subject]) * t, sigma)",
        {"subject": subject + 1, "t": t, "y": y},
        {"tau": tau},
        {
            "level": d.gaussian(5, 3),
            "slope": d.gaussian(1, 1),
            "z": Effects("normal(0, 1)", groups),
            "sigma": sigma,
        },
        d.rivals("tau", d.pick(d.positive, d.heavy), tau),
        {"tau": Hint(100)},
    )


def trilateration(d: Dice) -> Problem:
    rows, sigma, reach = d.count(2, 6), d.scale(0.05, 0.8), d.uniform(6, 15)
    anywhere = d.pick(dist("uniform", -2 * reach, 2 * reach), dist("normal", 0, reach))
    return Problem(
        "normal(sqrt((east - x)^2 + (north - z)^2), sigma)",
        {"x": d.uneven(rows, -5, 5), "z": d.rng.normal(0, d.scale(0.05, 2), rows)},
        {"east": d.uniform(-8, 8), "north": d.sign() * d.uniform(2, 10), "sigma": sigma},
        {"east": anywhere, "sigma": sigma},
        d.rivals("north", lambda value: d.gaussian(value, reach / 2), 0)[:2],
        {"east": Hint(100), "north": Hint(100)},
    )


def sceptical_prior(d: Dice) -> Problem:
    effect, width = d.sign() * d.scale(0.3, 10), d.scale(0.005, 0.2)
    se = abs(effect) / d.uniform(1.5, 5) * d.rng.uniform(1, 2, d.count(2, 6))
    sceptics = [dist("cauchy", 0, width), dist("student_t", 3, 0, width), dist("normal", 0, width)]
    return Problem(
        "normal(effect, se)",
        {"se": se},
        {"effect": effect},
        {},
        [{"effect": prior} for prior in sceptics[: d.pick(1, 2, 3)]],
    )


def stock_and_recruits(d: Dice) -> Problem:
    growth, crowding, spread = d.scale(1.5, 10), d.scale(0.001, 0.1), d.uniform(0.15, 0.6)
    saturating: Entries = {"y": "lognormal(log(growth * stock / (1 + crowding * stock)), spread)"}
    return Problem(
        "lognormal(log(growth * stock) - crowding * stock, spread)",
        {"stock": d.uneven(d.count(8, 25), 0.1, d.uniform(0.8, 3)) / crowding},
        {"growth": growth, "crowding": crowding, "spread": spread},
        {"growth": d.positive(growth), "crowding": d.positive(crowding), "spread": spread},
        d.pick([{}], [{}, saturating]),
    )


KINDS = by_name(
    overtone,
    rabi_oscillation,
    thin_film,
    oral_dose,
    arrhenius,
    stretched_exponential,
    doublet,
    rate_change,
    survival,
    overdispersed_counts,
    imperfect_test,
    variance_components,
    random_slopes,
    trilateration,
    sceptical_prior,
    stock_and_recruits,
)
