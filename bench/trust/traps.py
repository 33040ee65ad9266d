"""Posteriors that are built to mislead a sampler, each reduced to closed forms or one integral."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

Function = Callable[[float], float]


@dataclass(frozen=True)
class Truth:
    log_evidence: float
    mean: float  # of the derived quantity `probe`
    sd: float

    def copies(self, count: int) -> "Truth":
        """For that many independent copies, with the probe in the first."""
        return replace(self, log_evidence=count * self.log_evidence)


@dataclass(frozen=True)
class Trap:
    name: str
    toml: str
    truth: Callable[[], Truth]


def normal(x: float, mean: float, sd: float) -> float:
    return math.exp(-0.5 * ((x - mean) / sd) ** 2) / (sd * math.sqrt(2 * math.pi))


def cauchy(x: float, location: float, scale: float) -> float:
    return scale / (math.pi * (scale**2 + (x - location) ** 2))


def integrate(joint: Function, low: float, high: float, probe: Function = float) -> Truth:
    """By the midpoint rule. `joint` is prior times likelihood, with all else integrated out."""
    count = 200_000
    width = (high - low) / count
    nodes = [low + (i + 0.5) * width for i in range(count)]
    masses = [joint(x) for x in nodes]
    total = math.fsum(masses)
    mean = math.fsum(m * probe(x) for m, x in zip(masses, nodes, strict=True)) / total
    spread = math.fsum(m * (probe(x) - mean) ** 2 for m, x in zip(masses, nodes, strict=True))
    return Truth(math.log(total * width), mean, math.sqrt(spread / total))


def two_masses(first: float, second: float) -> Truth:
    """The probe says whether a point belongs to the first."""
    share = first / (first + second)
    return Truth(math.log(first + second), share, math.sqrt(share * (1 - share)))


def problem(data: object, likelihood: str, probe: str, **priors: str | tuple[str, int]) -> str:
    """With no data, `likelihood` is a log density."""
    lines = [f'likelihood.log_density = "{likelihood}"']
    if data is not None:
        lines = [f"data.y = {data}", f'likelihood.y = "{likelihood}"']
    for name, prior in priors.items():
        if isinstance(prior, str):
            lines.append(f'prior.{name} = "{prior}"')
        else:
            lines.append(f'prior.{name} = {{ dist = "{prior[0]}", size = {prior[1]} }}')
    return "\n".join([*lines, f'derived.probe = "{probe}"', ""])


def funnel_in_prior(size: int) -> Trap:
    data = [round(1.3 * math.sin(2.4 * i), 2) for i in range(size)]

    def joint(v: float) -> float:
        sd = math.sqrt(1 + math.exp(v))
        return normal(v, 0, 3) * math.prod(normal(y, 0, sd) for y in data)

    toml = problem(data, "normal(x, 1)", "v", v="normal(0, 3)", x=("normal(0, exp(v / 2))", size))
    return Trap(f"funnel-in-prior-{size + 1}", toml, lambda: integrate(joint, -20, 12))


def funnel_in_likelihood(size: int) -> Trap:
    def joint(v: float) -> float:
        return normal(v, 0, 2) * normal(0, 0, math.sqrt(25 + math.exp(v))) ** size

    toml = problem(
        [0] * size, "normal(x, exp(v / 2))", "v", v="normal(0, 2)", x=("normal(0, 5)", size)
    )
    return Trap(f"funnel-in-likelihood-{size + 1}", toml, lambda: integrate(joint, -15, 15))


def lone_datum() -> Trap:
    def joint(s: float) -> float:
        return normal(1, 0, math.hypot(3, math.exp(s))) / math.log(1e5)

    toml = problem(1, "normal(m, s)", "log(s)", m="normal(0, 3)", s="log_uniform(0.0001, 10)")
    return Trap("lone-datum", toml, lambda: integrate(joint, math.log(1e-4), math.log(10)))


def ridge(name: str, formula: str, curve: Function, width: float, pairs: int = 1) -> Trap:
    """Each b lies within `width` of a curve in its own a."""

    def joint(a: float) -> float:
        return normal(a, 0.3, 1) * normal(curve(a), 0, math.hypot(3, width))

    toml = problem(
        [0] * pairs,
        f"normal(b - {formula}, {width})",
        "a[1]",
        b=("normal(0, 3)", pairs),
        a=("normal(0.3, 1)", pairs),
    )
    return Trap(f"{name}-{2 * pairs}", toml, lambda: integrate(joint, -9, 9).copies(pairs))


def hyperbola() -> Trap:
    def joint(a: float) -> float:
        return normal(a, 0.5, 1) * normal(1, 0.2 * a, math.hypot(2 * a, 0.01))

    toml = problem(1, "normal(a * b, 0.01)", "a", a="normal(0.5, 1)", b="normal(0.2, 2)")
    return Trap("hyperbola", toml, lambda: integrate(joint, -9, 9))


def shell(size: int, width: float) -> Trap:
    def joint(r: float) -> float:
        chi = r ** (size - 1) * math.exp(-r * r / 2) / (2 ** (size / 2 - 1) * math.gamma(size / 2))
        return chi * normal(2, r, width)

    def truth() -> Truth:
        squared = integrate(joint, 1, 3, lambda r: r * r)
        return Truth(squared.log_evidence, 0, math.sqrt(squared.mean / size))

    toml = problem(2, f"normal(sqrt(sum(x^2)), {width})", "x[1]", x=("normal(0, 1)", size))
    return Trap(f"shell-{size}", toml, truth)


def two_bumps(name: str, size: int, at: float, width: float, other_at: float) -> Trap:
    """A bump of that width beside one of width 1, scaled so that it holds 30% of the mass."""
    wide = normal(other_at, 0, math.hypot(3, 1)) ** size
    narrow = 3 / 7 * wide
    log_height = math.log(narrow) - size * math.log(normal(at, 0, math.hypot(3, width)))
    constant = -0.5 * size * math.log(2 * math.pi)
    first = f"{log_height + constant - size * math.log(width)} - sum((x - {at})^2) / {2 * width**2}"
    second = f"{constant} - sum((x - {other_at})^2) / 2"
    toml = problem(
        None,
        f"logaddexp({first}, {second})",
        f"inv_logit(({first}) - ({second}))",
        x=("normal(0, 3)", size),
    )
    return Trap(f"{name}-{size}", toml, lambda: two_masses(narrow, wide))


def sign_flips(size: int) -> Trap:
    def joint(x: float) -> float:
        return normal(x, 0.4, 1.5) * normal(4, x * x, 0.2)

    toml = problem([4] * size, "normal(x^2, 0.2)", "x[1]", x=("normal(0.4, 1.5)", size))
    return Trap(f"sign-flips-{size}", toml, lambda: integrate(joint, -4, 4).copies(size))


def aliases() -> Trap:
    times = [1.0, 2.03, 2.98, 4.01, 5.0, 6.02]
    data = [round(math.sin(17 * t), 2) for t in times]

    def joint(w: float) -> float:
        terms = (normal(y, math.sin(w * t), 0.2) for y, t in zip(data, times, strict=True))
        return math.prod(terms) / 100

    toml = problem(data, f"normal(sin(w * {times}), 0.2)", "w", w="uniform(0, 100)")
    return Trap("aliases", toml, lambda: integrate(joint, 0, 100))


def cauchy_conflict(size: int) -> Trap:
    def truth() -> Truth:
        # The posterior is symmetric about 15.
        return Truth(size * math.log(cauchy(30, 0, 2)), 0.5, 0.5)

    toml = problem([30] * size, "cauchy(x, 1)", "x[1] > 15", x=("cauchy(0, 1)", size))
    return Trap(f"cauchy-conflict-{size}", toml, truth)


def heavy_tails(size: int) -> Trap:
    def joint(angle: float) -> float:  # x = tan(angle) makes the likelihood flat
        return cauchy(math.tan(angle), 0, 100) / math.pi

    def truth() -> Truth:
        beyond = integrate(joint, -math.pi / 2, math.pi / 2, lambda a: abs(math.tan(a)) > 5)
        return beyond.copies(size)

    toml = problem([0] * size, "cauchy(x, 1)", "abs(x[1]) > 5", x=("cauchy(0, 100)", size))
    return Trap(f"heavy-tails-{size}", toml, truth)


def against_bound(size: int) -> Trap:
    def truth() -> Truth:
        return integrate(lambda x: normal(-0.2, x, 0.05), 0, 1).copies(size)

    toml = problem([-0.2] * size, "normal(x, 0.05)", "x[1]", x=("uniform(0, 1)", size))
    return Trap(f"against-bound-{size}", toml, truth)


def against_wall() -> Trap:
    """The model fails beyond a + b = 0, where the data would like to be."""

    def joint(total: float) -> float:
        return normal(total, 0, math.sqrt(2)) * normal(0.5, total, 0.2)

    likelihood = "normal(a + b + 0 * sqrt(-a - b), 0.2)"
    toml = problem(0.5, likelihood, "a + b", a="normal(0, 1)", b="normal(0, 1)")
    return Trap("against-wall", toml, lambda: integrate(joint, -4, 0))


def sparse_counts(size: int, shape: float) -> Trap:
    data = [(0, 0, 1, 0, 3)[i % 5] for i in range(size)]
    log_evidence = sum(
        math.lgamma(y + shape) - math.lgamma(shape) - math.lgamma(y + 1) - (y + shape) * math.log(2)
        for y in data
    )
    toml = problem(data, "poisson(x)", "x[1]", x=(f"gamma({shape}, 1)", size))
    truth = Truth(log_evidence, shape / 2, math.sqrt(shape) / 2)
    return Trap(f"sparse-counts-{size}", toml, lambda: truth)


def random_walk(size: int) -> Trap:
    data = [round(3 * math.sin(i / 4), 2) for i in range(size)]

    def truth() -> Truth:  # by the Kalman filter
        log_evidence = mean = variance = 0.0
        for y in data:
            variance += 1
            log_evidence += math.log(normal(y, mean, math.sqrt(variance + 1e-4)))
            gain = variance / (variance + 1e-4)
            mean, variance = mean + gain * (y - mean), (1 - gain) * variance
        return Truth(log_evidence, mean, math.sqrt(variance))

    toml = problem(data, "normal(cumsum(x), 0.01)", "sum(x)", x=("normal(0, 1)", size))
    return Trap(f"random-walk-{size}", toml, truth)


def staircase(size: int) -> Trap:
    def joint(x: float) -> float:
        return normal(x, 0, 3) * normal(4.4, math.floor(x), 0.3)

    toml = problem([4.4] * size, "normal(floor(x), 0.3)", "x[1]", x=("normal(0, 3)", size))
    return Trap(f"staircase-{size}", toml, lambda: integrate(joint, 0, 10).copies(size))


TRAPS = [
    funnel_in_prior(9),
    funnel_in_prior(39),
    funnel_in_likelihood(3),
    funnel_in_likelihood(14),
    lone_datum(),
    ridge("thin-parabola", "a^2", lambda a: a * a, 0.002),
    ridge("sine-ridge", "2 * sin(3 * a)", lambda a: 2 * math.sin(3 * a), 0.03),
    ridge("parabolas", "a^2", lambda a: a * a, 0.2, 5),
    ridge("parabolas", "a^2", lambda a: a * a, 0.2, 15),
    ridge("exponentials", "exp(a)", math.exp, 0.2, 10),
    hyperbola(),
    shell(2, 0.005),
    shell(8, 0.05),
    two_bumps("distant-needle", 2, 5, 0.02, -2),
    two_bumps("distant-narrow-mode", 6, 3, 0.3, -2),
    two_bumps("distant-mode", 25, 1.5, 0.8, -1),
    two_bumps("spike-on-slab", 10, 0.5, 0.05, 0.5),
    two_bumps("mode-in-prior-tail", 2, 18, 0.5, 0),
    sign_flips(4),
    sign_flips(8),
    aliases(),
    cauchy_conflict(1),
    cauchy_conflict(5),
    heavy_tails(3),
    heavy_tails(20),
    against_bound(3),
    against_bound(30),
    against_wall(),
    sparse_counts(5, 0.05),
    sparse_counts(40, 0.5),
    random_walk(50),
    staircase(4),
]
