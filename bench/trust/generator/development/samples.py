"""Outliers, counts, censoring and groups."""

import math

import numpy as np

from ..axes import Hint
from ..dice import Dice, by_name, dist, short
from ..problem import Effects, Entries, Problem


def robust_line(d: Dice) -> Problem:
    x, slope, sigma = d.design(d.count(6, 20), -2, 2), d.uniform(-2, 2), d.scale(0.1, 1)
    wild = d.rng.random(len(x)) < d.uniform(0.1, 0.35)
    y = 1 + slope * x + sigma * (d.rng.normal(size=len(x)) + wild * d.sign() * d.scale(5, 25))
    prior: Entries = {"level": d.gaussian(1, 2), "slope": d.real(slope, 1.5), "sigma": sigma}
    return Problem(
        f"student_t({d.pick(1, 2, 3, 4)}, level + slope * x, sigma)",
        {"x": x, "y": y},
        {"level": 1.0, "slope": slope},
        prior,
        d.pick([{}], [{}, {"y": "normal(level + slope * x, sigma)", "sigma": d.heavy(sigma)}]),
        {"level": Hint(90), "slope": Hint(90)},
    )


def discordant_measurements(d: Dice) -> Problem:
    rows, sigma = d.count(3, 10), d.scale(0.05, 1)
    gap = sigma * d.scale(5, 80)
    y = 5 + gap * (d.rng.random(rows) < 0.45) + sigma * d.rng.normal(size=rows)
    return Problem(
        "cauchy(value, sigma)",
        {"y": y},
        {"value": 5.0},
        {"sigma": d.pick(sigma, dist("lognormal", math.log(sigma), 0.5))},
        d.rivals("value", lambda value: d.real(value, gap), 5 + gap / 2),
        {"value": Hint(1200), "sigma": Hint(12)},
    )


def contaminated_sample(d: Dice) -> Problem:
    sigma, share = d.scale(0.2, 2), d.uniform(0.1, 0.5)
    wide, value = short(sigma * d.scale(5, 40)), d.uniform(-4, 4) * sigma
    return Problem(
        f"mixture(1 - share, normal(value, sigma), share, normal(0, {wide}))",
        {"row": np.arange(d.count(5, 25))},
        {"value": value, "sigma": sigma, "share": share},
        {"sigma": sigma, "share": d.pick(share, d.proportion())},
        d.rivals("value", lambda value: d.gaussian(value, wide / 2), value),
        {"value": Hint(math.ceil(20 * wide / sigma)), "share": Hint(12)},
    )


def decay_counts(d: Dice) -> Problem:
    initial, rate = d.scale(8, 500), d.scale(0.05, 2)
    background = short(initial * d.scale(0.01, 0.2))
    return Problem(
        "poisson(initial * exp(-rate * t) + background)",
        {"t": np.linspace(0, d.uniform(2, 7) / rate, d.count(6, 16))},
        {"initial": initial, "rate": rate, "background": background},
        {"initial": d.positive(initial), "rate": d.positive(rate)},
        d.pick(
            [{"background": background}],
            [{"background": background}, {"background": 0.0}],
            [{"background": d.positive(background)}, {"background": 0.0}],
        ),
    )


def bioassay(d: Dice) -> Problem:
    rows, offset, slope = d.count(4, 9), d.uniform(-1.5, 1.5), d.scale(1, 10)
    return Problem(
        "binomial(animals, inv_logit(offset + slope * x))",
        {"x": np.linspace(-1, 1, rows), "animals": np.full(rows, d.count(3, 40))},
        {"offset": offset, "slope": slope},
        {"offset": d.real(offset, 2)},
        d.rivals("slope", d.pick(d.positive, lambda value: d.real(value, 4)), slope),
    )


def detection_limit(d: Dice) -> Problem:
    level, spread = d.uniform(-2, 3), d.uniform(0.4, 1.5)
    limit = short(math.exp(level + spread * d.uniform(-1, 1.3)))
    return Problem(
        f"censored(lognormal(level, spread), lower={limit})",
        {"row": np.arange(d.count(6, 30))},
        {"level": level, "spread": spread},
        {"level": d.gaussian(level, 1.5)},
        d.rivals("spread", d.positive, spread),
    )


def meta_analysis(d: Dice, mean: str, effect: str) -> Problem:
    groups, tau = d.count(4, 12), d.scale(0.1, 5)
    se = d.rng.uniform(0.6, 1.6, groups) * d.scale(0.5, 2)
    return Problem(
        f"normal({mean}, se)",
        {"se": se, "y": 3 + np.hypot(tau, se) * d.rng.normal(size=groups)},
        {"tau": tau},
        {"mu": d.gaussian(3, 4), "effect": Effects(effect, groups)},
        d.rivals("tau", d.pick(d.positive, d.heavy), tau),
        {"tau": Hint(100)},
    )


def centred_hierarchy(d: Dice) -> Problem:
    return meta_analysis(d, "effect", "normal(mu, tau)")


def noncentred_hierarchy(d: Dice) -> Problem:
    return meta_analysis(d, "mu + tau * effect", "normal(0, 1)")


def pooled_rates(d: Dice) -> Problem:
    groups, mean, shape = d.count(4, 10), d.scale(0.2, 5), d.scale(1, 10)
    return Problem(
        "poisson(rate * exposure)",
        {"exposure": d.rng.uniform(1, 10, groups) * d.scale(0.5, 5)},
        {"rate": d.rng.gamma(shape, mean / shape, groups), "typical": mean, "shape": shape},
        {"typical": d.positive(mean), "rate": Effects("gamma(shape, shape / typical)", groups)},
        d.rivals("shape", lambda value: dist("lognormal", math.log(value), d.scale(0.4, 1)), shape),
        marginal="negative_binomial(typical * exposure, shape)",
    )


KINDS = by_name(
    robust_line,
    discordant_measurements,
    contaminated_sample,
    decay_counts,
    bioassay,
    detection_limit,
    centred_hierarchy,
    noncentred_hierarchy,
    pooled_rates,
)
