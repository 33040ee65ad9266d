"""The random choices that kinds share: sizes, designs, and priors such as people write."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from .axes import Hint
from .distributions import Array
from .problem import Entries, Problem

T = TypeVar("T")


def short(value: float) -> float:
    return float(f"{value:.4g}")


def dist(family: str, *arguments: float) -> str:
    return f"{family}({', '.join(f'{argument:.6g}' for argument in arguments)})"


def scan(cycles: float) -> Hint:
    """For a parameter over whose range the model's phase moves by that many cycles."""
    return Hint(cells=math.ceil(10 * cycles) + 10)


class Dice:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def uniform(self, low: float, high: float) -> float:
        return short(self.rng.uniform(low, high))

    def scale(self, low: float, high: float) -> float:
        return short(math.exp(self.rng.uniform(math.log(low), math.log(high))))

    def count(self, low: int, high: int) -> int:
        return round(self.scale(low, high))

    def pick(self, *choices: T) -> T:
        return choices[self.rng.integers(len(choices))]

    def sign(self) -> int:
        return self.pick(-1, 1)

    def uneven(self, rows: int, low: float, high: float) -> Array:
        return np.sort(self.rng.uniform(low, high, rows))

    def design(self, rows: int, low: float, high: float) -> Array:
        return self.pick(np.linspace(low, high, rows), self.uneven(rows, low, high))

    def gaussian(self, value: float, scale: float) -> str:
        """A normal prior, of about that scale, under which the value is plausible."""
        sd = short(scale * self.scale(0.5, 4))
        guess = short(value + 0.8 * sd * self.rng.normal())
        return dist("normal", self.pick(guess, 0) if abs(value) < 2 * sd else guess, sd)

    def real(self, value: float, scale: float) -> str:
        width = short(scale * self.scale(0.5, 4))
        guess = value + width * self.uniform(-1.5, 1.5)
        return self.pick(
            dist("normal", guess, width),
            dist("normal", guess, width),
            dist("student_t", self.pick(3, 4, 7), guess, width),
            dist("cauchy", guess, width),
            dist("logistic", guess, width),
            dist("uniform", guess - 3 * width, guess + 3 * width),
        )

    def positive(self, value: float) -> str:
        spread, shape = self.uniform(0.4, 1.6), self.uniform(1.5, 5)
        guess = value * math.exp(spread * self.uniform(-1, 1))
        return self.pick(
            dist("lognormal", math.log(guess), spread),
            dist("lognormal", math.log(guess), spread),
            dist("gamma", shape, shape / guess),
            dist("half_normal", 2 * guess),
            dist("exponential", 1 / guess),
            dist("half_cauchy", guess),
            dist("uniform", 0, value * self.scale(2, 20)),
            dist("log_uniform", value / self.scale(3, 100), value * self.scale(3, 100)),
        )

    def heavy(self, value: float) -> str:
        """A prior for a positive value that leaves its magnitude open."""
        guess = value * self.scale(0.1, 10)
        return self.pick(
            dist("half_cauchy", guess),
            dist("lognormal", math.log(guess), self.uniform(1.5, 3)),
            dist("inverse_gamma", self.uniform(0.7, 2), value * self.scale(0.2, 2)),
            dist("log_uniform", guess / 1000, guess * 1000),
        )

    def proportion(self) -> str:
        return self.pick("uniform(0, 1)", dist("beta", self.uniform(1, 3), self.uniform(1, 5)))

    def noise(self, sd: float) -> str | float:
        """Known, or as often not."""
        return self.pick(sd, self.positive(sd))

    def rivals(self, name: str, prior: Callable[[float], str], value: float) -> list[Entries]:
        """One to three candidates, with different priors for that parameter."""
        return [{name: prior(value)} for _ in range(self.pick(1, 1, 2, 2, 3))]


Kind = Callable[[Dice], Problem]


def by_name(*kinds: Kind) -> dict[str, Kind]:
    return {kind.__name__.replace("_", "-"): kind for kind in kinds}
