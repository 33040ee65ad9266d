#!/usr/bin/env python3
"""Makes synthetic twins of five well-known data sets, and works out their answers.

It writes data/NAME.csv and cases/twins.toml, and needs NumPy and SciPy but not retrodict. The
models restate the problem files, in logarithms where a parameter is positive.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

Array = NDArray[np.float64]
HERE = Path(__file__).resolve().parent
SEED = 1
ROUNDS, DRAWS_A_ROUND, ELITE = 30, 2000, 400
BATCHES, DRAWS_A_BATCH = 100, 10_000
STEPS_A_YEAR = 16  # doubling them moves the log evidence by under 1e-4
TARGET_ESS, MOST_STANDARD_ERRORS = 2000, 4.5  # of the runs that are judged


@dataclass(frozen=True)
class Twin:
    name: str
    columns: dict[str, Array]
    truth: dict[str, float]  # the parameters that made the data
    positive: list[str]
    log_joint: Callable[[Array], Array]  # of points whose first axis runs over the parameters
    cases: dict[str, tuple[str, str]]  # the group and the arguments, by the ending of the name
    proper: bool = True


def log_normal(x: Array, mean: Array | float, sd: Array | float) -> Array:
    return -0.5 * ((x - mean) / sd) ** 2 - np.log(sd) - 0.5 * math.log(2 * math.pi)


def log_lognormal(x: Array, mean: Array | float, sd: Array | float) -> Array:
    return log_normal(np.log(x), mean, sd) - np.log(x)


def populations(x: Array, years: int) -> Array:
    """Lotka and Volterra's equations by fourth-order Runge-Kutta: year x species x point."""
    alpha, beta, gamma, delta = x[:4]

    def rate(n: Array) -> Array:
        return n * np.array([alpha - beta * n[1], delta * n[0] - gamma])

    h, n, path = 1 / STEPS_A_YEAR, x[4:6], [x[4:6]]
    for _ in range(years - 1):
        for _ in range(STEPS_A_YEAR):
            k1 = rate(n)
            k2 = rate(n + h / 2 * k1)
            k3 = rate(n + h / 2 * k2)
            n = n + h / 6 * (k1 + 2 * k2 + 2 * k3 + rate(n + h * k3))
        path.append(n)
    return np.array(path)


def predator_prey(random: np.random.Generator) -> Twin:
    """After the Hudson's Bay lynx and hare pelts."""
    truth = {"alpha": 0.55, "beta": 0.028, "gamma": 0.8, "delta": 0.024}
    truth |= {"prey0": 34, "predator0": 6, "sigma_hare": 0.25, "sigma_lynx": 0.25}
    exact = populations(np.array(list(truth.values())), 21)
    counts = (exact * random.lognormal(0, 0.25, exact.shape)).round(1)

    def log_joint(x: Array) -> Array:
        total = log_lognormal(counts[..., None], np.log(populations(x, 21)), x[6:]).sum((0, 1))
        for rate, (mean, sd) in zip(x[:4], [(1, 0.5), (0.05, 0.05)] * 2, strict=True):
            total += log_normal(rate, mean, sd) - special.log_ndtr(mean / sd)
        return total + (log_lognormal(x[4:6], math.log(10), 1) + log_lognormal(x[6:], -1, 1)).sum(0)

    columns = {"t": np.arange(21.0), "hare": counts[:, 0], "lynx": counts[:, 1]}
    cases = {"": ("ode", ""), "-nuts": ("mcmc", "--method nuts")}
    return Twin("predator-prey", columns, truth, list(truth), log_joint, cases)


def eight_sites(random: np.random.Generator) -> Twin:
    """After the eight schools. The sites' own effects are integrated out in closed form."""
    truth = {"mu": 5.0, "tau": 4.0}
    sigma = random.integers(9, 19, 8).astype(float)
    y = random.normal(truth["mu"], np.hypot(truth["tau"], sigma)).round()

    def log_joint(x: Array) -> Array:
        prior = log_normal(x[0], 0, 5) + stats.halfcauchy(0, 5).logpdf(x[1])
        return prior + log_normal(y[:, None], x[0], np.hypot(x[1], sigma[:, None])).sum(0)

    columns = {"site": np.arange(1.0, 9), "y": y, "sigma": sigma}
    cases = {"": ("large", ""), "-nuts": ("mcmc", "--method nuts")}
    return Twin("eight-sites", columns, truth, ["tau"], log_joint, cases)


def log_regression(y: Array, inputs: list[Array], x: Array) -> Array:
    """Of the coefficients, then the noise's scale."""
    design, beta, sigma = np.column_stack(inputs), x[:-1], x[-1]
    best = np.linalg.lstsq(design, y)[0]
    away = np.linalg.qr(design).R @ (beta - best[:, None])
    squares = np.sum((y - design @ best) ** 2) + np.sum(away**2, axis=0)
    return -0.5 * squares / sigma**2 - len(y) * np.log(sigma * math.sqrt(2 * math.pi))


def distant_trend(random: np.random.Generator) -> Twin:
    """After the Kilpisjärvi temperatures: x is so far from 0 that the coefficients form a ridge."""
    truth = {"alpha": -70.0, "beta": 0.02, "sigma": 1.1}
    year = 3950 + np.arange(62.0)
    y = random.normal(truth["alpha"] + truth["beta"] * year, truth["sigma"]).round(1)

    def log_joint(x: Array) -> Array:
        prior = log_normal(x[0], 9, 100) + log_normal(x[1], 0, 1 / 30)
        return prior + log_regression(y, [np.ones(62), year], x)

    cases = {"": ("mcmc", ""), "-nuts": ("mcmc", "--method nuts")}
    return Twin("distant-trend", {"y": y, "x": year}, truth, ["sigma"], log_joint, cases, False)


def wages(random: np.random.Generator) -> Twin:
    """After Gelman and Hill's earnings by height, with flat priors."""
    truth = {"beta[1]": 5.8, "beta[2]": 0.06, "sigma": 0.9}
    height = random.normal(67, 3.8, 1192).round()
    earn = random.lognormal(truth["beta[1]"] + truth["beta[2]"] * height, truth["sigma"]).round()

    def log_joint(x: Array) -> Array:
        return log_regression(np.log(earn), [np.ones_like(height), height], x)

    cases = {"-nuts": ("mcmc", "--method nuts")}
    columns = {"earn": earn, "height": height}
    return Twin("wages", columns, truth, ["sigma"], log_joint, cases, False)


def five_slopes(random: np.random.Generator) -> Twin:
    """After posteriordb's sblrc: correlated inputs, and slopes far narrower than their prior."""
    truth = {f"beta[{k}]": 1.0 for k in range(1, 6)} | {"sigma": 1.0}
    raw = random.normal(0, 220, (5, 100))
    inputs = (raw - 0.85 * raw.mean(0)).round(1)
    y = random.normal(inputs.sum(0), truth["sigma"]).round(2)

    def log_joint(x: Array) -> Array:
        return log_normal(x, 0, 10).sum(0) + math.log(2) + log_regression(y, list(inputs), x)

    columns = {"y": y} | {f"x{k}": column for k, column in enumerate(inputs, 1)}
    cases = {"": ("mcmc", ""), "-nuts": ("mcmc", "--method nuts")}
    return Twin("five-slopes", columns, truth, ["sigma"], log_joint, cases)


def importance_sample(twin: Twin, random: np.random.Generator) -> tuple[Array, Array]:
    """Points and log weights, from a Student t that was first fitted to the posterior."""
    positive = np.isin(list(twin.truth), twin.positive)

    def draw(mean: Array, shape: Array, count: int) -> tuple[Array, Array, Array]:
        factor = np.linalg.cholesky(shape)
        standard = stats.multivariate_t(np.zeros(len(mean)), df=5, seed=random)
        z = standard.rvs(count)
        u = mean[:, None] + factor @ z.T
        log_proposal = standard.logpdf(z) - np.log(np.diag(factor)).sum()
        with np.errstate(all="ignore"):  # far out in the tails, a model may overflow
            x = np.where(positive[:, None], np.exp(u), u)
            log_weights = twin.log_joint(x) + u[positive].sum(0) - log_proposal
        return u, x, np.where(np.isnan(log_weights), -np.inf, log_weights)

    mean = np.array(list(twin.truth.values()), dtype=float)
    mean[positive] = np.log(mean[positive])
    shape = 0.05**2 * np.eye(len(mean))
    for _ in range(ROUNDS):
        u, _, log_weights = draw(mean, shape, DRAWS_A_ROUND)
        # Clipping the heaviest weights keeps a poor first proposal from collapsing onto one draw.
        weights = special.softmax(np.minimum(log_weights, np.sort(log_weights)[-ELITE]))
        mean, shape = u @ weights, np.cov(u, aweights=weights)
    _, points, log_weights = zip(
        *(draw(mean, shape, DRAWS_A_BATCH) for _ in range(BATCHES)), strict=True
    )
    return np.hstack(points), np.hstack(log_weights)


def answers(twin: Twin, points: Array, log_weights: Array) -> list[str]:
    weights = special.softmax(log_weights)
    ess = 1 / np.sum(weights**2)
    lines = [f"# From {len(weights):,} importance draws, worth {ess:,.0f} independent ones"]
    if twin.proper:
        log_evidence = special.logsumexp(log_weights) - math.log(len(weights))
        error = math.sqrt(1 / ess - 1 / len(weights))
        lines.append(f"evidence.prior = [{log_evidence:.5f}, {error:.2g}]")
    points, weights = points[:, weights > 0], weights[weights > 0]
    reach = MOST_STANDARD_ERRORS * math.sqrt(1 / TARGET_ESS + 1 / ess)
    for name, values in zip(twin.truth, points, strict=True):
        mean = weights @ values
        sd = math.sqrt(weights @ (values - mean) ** 2)
        kurtosis = weights @ ((values - mean) / sd) ** 4
        lines.append(f'near."posterior/{name}/mean" = [{mean:.7g}, {reach * sd:.3g}]')
        allowed = reach * sd * math.sqrt(kurtosis - 1) / 2
        lines.append(f'near."posterior/{name}/sd" = [{sd:.5g}, {allowed:.3g}]')
    return lines


def main() -> None:
    lines = ["# Written by ../twins.py."]
    for make in predator_prey, eight_sites, distant_trend, wages, five_slopes:
        random = np.random.default_rng(SEED)
        twin = make(random)
        table, header = np.column_stack(list(twin.columns.values())), ",".join(twin.columns)
        file = HERE / "data" / f"{twin.name}.csv"
        np.savetxt(file, table, "%.9g", ",", header=header, comments="")
        known = answers(twin, *importance_sample(twin, random))
        for ending, (group, args) in twin.cases.items():
            lines += ["", f"[{twin.name}{ending}]", f'group = "{group}"']
            lines += [f'problem = "{twin.name}"', f'args = "{args}"'] if args else []
            lines += [line for line in known if not (args and line.startswith("evidence"))]
    (HERE / "cases" / "twins.toml").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
