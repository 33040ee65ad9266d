"""Synthetic data for each problem, with the shape and about the effects of the published set."""

import math
import random
from collections.abc import Callable, Iterator

Rows = Iterator[tuple[float | str, ...]]


def chance(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


def poisson(rng: random.Random, mean: float) -> int:
    count, waited = 0, rng.expovariate(1)
    while waited < mean:
        count, waited = count + 1, waited + rng.expovariate(1)
    return count


def toenail(rng: random.Random) -> Rows:
    yield "patient", "severe", "terbinafine", "months"
    for patient in range(294):
        treated, effect = patient % 2, rng.gauss(-1.6, 4)
        for months in 0, 1, 2, 3, 6, 9, 12:
            severe = rng.random() < chance(effect - (0.4 + 0.14 * treated) * months)
            yield f"p{patient}", int(severe), treated, months


def population(rng: random.Random) -> Rows:
    yield "id", "kg", "hours", "level"
    for subject in range(1, 201):
        kg = round(rng.lognormvariate(math.log(70), 0.2))
        ka, volume = rng.lognormvariate(0.4, 0.4), rng.lognormvariate(3.5, 0.2)
        ke = rng.lognormvariate(1, 0.3) * (kg / 70) ** 0.75 / volume
        for hours in 0.25, 0.5, 1, 2, 4, 8, 12, 24:
            body = 300 * ka / (ka - ke) * (math.exp(-ke * hours) - math.exp(-ka * hours))
            yield subject, kg, hours, round(body / volume * rng.lognormvariate(0, 0.15), 4)


def counts(rng: random.Random) -> Rows:
    yield "site", "x", "y"
    for site in range(1, 10_001):
        effect = rng.gauss(0.5, 0.8)
        for _ in range(4):
            x = round(rng.gauss(0, 1), 1)
            yield site, x, poisson(rng, math.exp(effect + 0.3 * x))


def ratings(rng: random.Random) -> Rows:
    yield "student", "lecturer", "rating"
    students = [rng.gauss(0, 0.33) for _ in range(2972)]
    lecturers = [rng.gauss(0, 0.52) for _ in range(1128)]
    for row in range(73_421):
        student = row * len(students) // 73_421
        # Most courses are in a student's own department, which keeps the factor sparse.
        near = student * len(lecturers) / len(students) + rng.gauss(0, 40)
        lecturer = int(near) % 1128 if rng.random() < 0.9 else rng.randrange(1128)
        rating = rng.gauss(3.2 + students[student] + lecturers[lecturer], 1.18)
        yield student + 1, lecturer + 1, round(rating, 1)


def items(rng: random.Random) -> Rows:
    yield "y", "item", "person"
    abilities = [rng.gauss(0, 1) for _ in range(100)]
    for item in range(1, 21):
        slope, difficulty = rng.lognormvariate(0, 0.5), rng.gauss(-1, 2)
        for person, ability in enumerate(abilities, 1):
            yield int(rng.random() < chance(slope * (ability - difficulty))), item, person


def surgical(rng: random.Random) -> Rows:
    yield "r", "n"
    for _ in range(12):
        operations, risk = rng.randrange(50, 400), chance(rng.gauss(-2.5, 0.4))
        yield sum(rng.random() < risk for _ in range(operations)), operations


def pilots(rng: random.Random) -> Rows:
    yield "g", "s", "y"
    for scenario in range(1, 9):
        effect = rng.gauss(0.45, 0.35)
        for group in range(1, 6):
            yield group, scenario, round(rng.gauss(effect, 0.23), 3)


TABLES: dict[str, Callable[[random.Random], Rows]] = {
    "toenail.csv": toenail,
    "population-200.csv": population,
    "counts-10000.csv": counts,
    "insteval.csv": ratings,
    "irt_2pl.csv": items,
    "surgical.csv": surgical,
    "pilots.csv": pilots,
}
