"""The problem file's distributions in NumPy. Arguments are numbers or arrays that broadcast."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

Array = Any
LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)


class Distribution:
    lower: Array = -math.inf
    upper: Array = math.inf

    def log_density(self, x: Array) -> Array:
        raise NotImplementedError

    def quantile(self, p: Array) -> Array:
        raise NotImplementedError

    def log_below(self, x: Array) -> Array:
        raise NotImplementedError

    def log_above(self, x: Array) -> Array:
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return self.quantile(rng.random(size))


@dataclass
class Normal(Distribution):
    location: Array
    scale: Array

    def log_density(self, x: Array) -> Array:
        return -0.5 * ((x - self.location) / self.scale) ** 2 - (np.log(self.scale) + LOG_SQRT_2PI)

    def quantile(self, p: Array) -> Array:
        return self.location + self.scale * special.ndtri(p)

    def log_below(self, x: Array) -> Array:
        return special.log_ndtr((x - self.location) / self.scale)

    def log_above(self, x: Array) -> Array:
        return special.log_ndtr((self.location - x) / self.scale)


@dataclass
class StudentT(Distribution):
    df: Array
    location: Array
    scale: Array

    def log_density(self, x: Array) -> Array:
        constant = special.betaln(self.df / 2, 0.5) + np.log(np.sqrt(self.df) * self.scale)
        squared = ((x - self.location) / self.scale) ** 2
        return -(self.df + 1) / 2 * np.log1p(squared / self.df) - constant

    def quantile(self, p: Array) -> Array:
        return self.location + self.scale * special.stdtrit(self.df, p)


@dataclass
class Logistic(Distribution):
    location: Array
    scale: Array

    def log_density(self, x: Array) -> Array:
        z = np.abs(x - self.location) / self.scale
        return -z - 2 * np.log1p(np.exp(-z)) - np.log(self.scale)

    def quantile(self, p: Array) -> Array:
        return self.location + self.scale * special.logit(p)


@dataclass
class Uniform(Distribution):
    lower: Array
    upper: Array

    def log_density(self, x: Array) -> Array:
        inside = (self.lower <= x) & (x <= self.upper)
        return np.where(inside, -np.log(self.upper - self.lower), -math.inf)

    def quantile(self, p: Array) -> Array:
        return self.lower + p * (self.upper - self.lower)


@dataclass
class Exponentiated(Distribution):
    log: Distribution

    def __post_init__(self) -> None:
        self.lower, self.upper = np.exp(self.log.lower), np.exp(self.log.upper)

    def log_density(self, x: Array) -> Array:
        return self.log.log_density(np.log(x)) - np.log(x)

    def quantile(self, p: Array) -> Array:
        return np.exp(self.log.quantile(p))

    def log_below(self, x: Array) -> Array:
        return self.log.log_below(np.log(x))


@dataclass
class Folded(Distribution):
    """The positive half of a distribution that is symmetric about 0."""

    whole: Distribution
    lower = 0.0

    def log_density(self, x: Array) -> Array:
        return self.whole.log_density(x) + math.log(2)

    def quantile(self, p: Array) -> Array:
        return self.whole.quantile((1 + p) / 2)


@dataclass
class Gamma(Distribution):
    shape: Array
    rate: Array
    lower = 0.0

    def log_density(self, x: Array) -> Array:
        scaled = self.rate * x
        return self.shape * np.log(scaled) - scaled - np.log(x) - special.gammaln(self.shape)

    def quantile(self, p: Array) -> Array:
        return special.gammaincinv(self.shape, p) / self.rate


@dataclass
class InverseGamma(Distribution):
    shape: Array
    scale: Array
    lower = 0.0

    def log_density(self, x: Array) -> Array:
        return Gamma(self.shape, self.scale).log_density(1 / x) - 2 * np.log(x)

    def quantile(self, p: Array) -> Array:
        return 1 / Gamma(self.shape, self.scale).quantile(1 - p)


@dataclass
class Weibull(Distribution):
    shape: Array
    scale: Array
    lower = 0.0

    def log_density(self, x: Array) -> Array:
        power = self.shape * np.log(x / self.scale)
        return np.log(self.shape / x) + power - np.exp(power)

    def quantile(self, p: Array) -> Array:
        return self.scale * (-np.log1p(-p)) ** (1 / self.shape)

    def log_above(self, x: Array) -> Array:
        return -((x / self.scale) ** self.shape)


@dataclass
class Beta(Distribution):
    a: Array
    b: Array
    lower = 0.0
    upper = 1.0

    def log_density(self, x: Array) -> Array:
        kernel = special.xlogy(self.a - 1, x) + special.xlog1py(self.b - 1, -x)
        return kernel - special.betaln(self.a, self.b)

    def quantile(self, p: Array) -> Array:
        return special.betaincinv(self.a, self.b, p)


@dataclass
class Poisson(Distribution):
    mean: Array

    def log_density(self, x: Array) -> Array:
        return special.xlogy(x, self.mean) - self.mean - special.gammaln(x + 1)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return rng.poisson(self.mean, size)


@dataclass
class Binomial(Distribution):
    trials: Array
    p: Array

    def log_density(self, x: Array) -> Array:
        ways = -np.log(self.trials + 1) - special.betaln(x + 1, self.trials - x + 1)
        return ways + special.xlogy(x, self.p) + special.xlog1py(self.trials - x, -self.p)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return rng.binomial(np.asarray(self.trials, dtype=int), self.p, size)


@dataclass
class NegativeBinomial(Distribution):
    mean: Array
    dispersion: Array

    def log_density(self, x: Array) -> Array:
        k = self.dispersion
        ways = -special.betaln(x + 1, k) - np.log(x + k)
        return ways - k * np.log1p(self.mean / k) + special.xlogy(x, self.mean / (self.mean + k))

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return rng.poisson(rng.gamma(self.dispersion, self.mean / self.dispersion, size))


@dataclass
class Mixture(Distribution):
    """Of two parts, whose weights sum to 1."""

    weight: Array
    part: Distribution
    other_weight: Array
    other_part: Distribution

    def log_density(self, x: Array) -> Array:
        first = np.log(self.weight) + self.part.log_density(x)
        return np.logaddexp(first, np.log(self.other_weight) + self.other_part.log_density(x))

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        first = rng.random(size) < self.weight
        return np.where(first, self.part.draw(rng, size), self.other_part.draw(rng, size))


@dataclass
class Censored(Distribution):
    whole: Distribution
    lower: float = -math.inf
    upper: float = math.inf

    def log_density(self, x: Array) -> Array:
        result = self.whole.log_density(x)
        if self.lower > -math.inf:
            result = np.where(x <= self.lower, self.whole.log_below(self.lower), result)
        if self.upper < math.inf:
            result = np.where(x >= self.upper, self.whole.log_above(self.upper), result)
        return result

    def quantile(self, p: Array) -> Array:
        return np.clip(self.whole.quantile(p), self.lower, self.upper)


@dataclass
class TruncatedBelow(Distribution):
    whole: Distribution
    lower: float

    def log_density(self, x: Array) -> Array:
        return self.whole.log_density(x) - self.whole.log_above(self.lower)

    def quantile(self, p: Array) -> Array:
        return self.whole.quantile(1 - (1 - p) * np.exp(self.whole.log_above(self.lower)))


def normal(mean: Array, sd: Array, lower: float | None = None) -> Distribution:
    return Normal(mean, sd) if lower is None else TruncatedBelow(Normal(mean, sd), lower)


DISTRIBUTIONS = {
    "normal": normal,
    "student_t": StudentT,
    "cauchy": lambda location, scale: StudentT(1, location, scale),
    "logistic": Logistic,
    "half_normal": lambda sd: Folded(Normal(0, sd)),
    "half_cauchy": lambda scale: Folded(StudentT(1, 0, scale)),
    "lognormal": lambda log_mean, log_sd: Exponentiated(Normal(log_mean, log_sd)),
    "exponential": lambda rate: Gamma(1, rate),
    "gamma": Gamma,
    "inverse_gamma": InverseGamma,
    "weibull": Weibull,
    "uniform": Uniform,
    "log_uniform": lambda lower, upper: Exponentiated(Uniform(np.log(lower), np.log(upper))),
    "beta": Beta,
    "poisson": Poisson,
    "binomial": Binomial,
    "negative_binomial": NegativeBinomial,
    "mixture": Mixture,
    "censored": Censored,
}
