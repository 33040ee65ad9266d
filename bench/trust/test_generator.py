"""The generator's answers against closed forms, and the verdicts against made-up summaries."""

import math

import numpy as np
import pytest
from generator import cases, development
from generator.answers import ALL_LEVELS, Answer, Marginal, solve
from generator.axes import Hint
from generator.dice import scan
from generator.formulas import evaluate
from generator.lattice import Unresolved
from generator.problem import Effects, Problem
from scipy import special, stats
from verdict import judge

X = np.array([0.0, 1, 2, 3, 5])
Y = np.array([1.2, 1.9, 3.4, 3.8, 6.3])


def answer(likelihood, prior, hints=None, **data):
    columns = {name: np.array(column) for name, column in data.items()}
    return solve(Problem(likelihood, columns, {}, prior, hints=hints or {}), {})


def assert_matches(found, log_evidence, **posterior):
    assert found.log_evidence == pytest.approx(log_evidence, abs=1e-3)
    for name, (mean, sd) in posterior.items():
        assert found.posterior[name].mean == pytest.approx(mean, abs=0.01 * sd)
        assert found.posterior[name].sd == pytest.approx(sd, rel=0.01)


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("normal(1, 2)", stats.norm(1, 2)),
        ("normal(1, 2, lower=0)", stats.truncnorm(-0.5, math.inf, 1, 2)),
        ("student_t(3, 1, 2)", stats.t(3, 1, 2)),
        ("cauchy(1, 2)", stats.cauchy(1, 2)),
        ("logistic(1, 2)", stats.logistic(1, 2)),
        ("half_normal(2)", stats.halfnorm(0, 2)),
        ("half_cauchy(2)", stats.halfcauchy(0, 2)),
        ("lognormal(1, 2)", stats.lognorm(2, 0, math.e)),
        ("exponential(2)", stats.expon(0, 0.5)),
        ("gamma(3, 2)", stats.gamma(3, 0, 0.5)),
        ("inverse_gamma(3, 2)", stats.invgamma(3, 0, 2)),
        ("weibull(3, 2)", stats.weibull_min(3, 0, 2)),
        ("uniform(1, 3)", stats.uniform(1, 2)),
        ("log_uniform(1, 3)", stats.loguniform(1, 3)),
        ("beta(2, 3)", stats.beta(2, 3)),
    ],
)
def test_densities_and_quantiles(text, reference):
    x = reference.ppf(ALL_LEVELS)
    assert evaluate(text, {}).quantile(ALL_LEVELS) == pytest.approx(x)
    assert evaluate(text, {}).log_density(x) == pytest.approx(reference.logpdf(x))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("poisson(2.5)", stats.poisson(2.5).logpmf(X)),
        ("binomial(5, 0.3)", stats.binom(5, 0.3).logpmf(X)),
        ("negative_binomial(6, 2)", stats.nbinom(2, 0.25).logpmf(X)),
        (
            "censored(normal(1, 2), lower=0, upper=5)",
            [special.log_ndtr(-0.5), *stats.norm(1, 2).logpdf(X[1:4]), special.log_ndtr(-2)],
        ),
    ],
)
def test_probabilities(text, expected):
    assert evaluate(text, {}).log_density(X) == pytest.approx(expected)


# The second form hides the linearity, so that the grid must follow a thin ridge.
@pytest.mark.parametrize("mean", ["a + b * x", "log(exp(a + b * x))"])
def test_a_line(mean):
    design, centre, prior = np.c_[np.ones(5), X + 20], np.array([1, 0]), np.diag([900, 4])
    spread = design @ prior @ design.T + 0.04 * np.eye(5)
    gain = prior @ design.T @ np.linalg.inv(spread)
    means = centre + gain @ (Y - design @ centre)
    sds = np.sqrt(np.diag(prior - gain @ design @ prior))
    priors = {"a": "normal(1, 30)", "b": "normal(0, 2)"}
    assert_matches(
        answer(f"normal({mean}, 0.2)", priors, x=X + 20, y=Y),
        stats.multivariate_normal(design @ centre, spread).logpdf(Y),
        a=(means[0], sds[0]),
        b=(means[1], sds[1]),
    )


def test_a_mode_far_beyond_the_prior():
    found = answer("normal(log(exp(m)), 0.01)", {"m": "normal(0, 1)"}, y=[20.0])
    spread = math.hypot(1, 0.01)
    assert_matches(found, stats.norm(0, spread).logpdf(20), m=(20 / spread**2, 0.01 / spread))


def test_hundreds_of_narrow_peaks():
    # 600 crossings of sin(2 pi f) = 0, each with a mass of 1 / (2 pi), to first order in the noise.
    prior = {"f": "uniform(0.25, 300.25)"}
    found = answer("normal(sin(2 * pi * f), 0.01)", prior, {"f": scan(600)}, y=[0.0])
    assert_matches(found, -math.log(math.pi), f=(150.25, 300 / math.sqrt(12)))


def test_unknown_noise():
    half, squares = 5 / 2, Y @ Y / 2
    found = answer("normal(0 * y, sigma)", {"sigma": "log_uniform(1e-3, 1e5)"}, y=Y)
    log_integral = math.lgamma(half) - half * math.log(2 * math.pi * squares) - math.log(2)
    assert found.log_evidence == pytest.approx(log_integral - math.log(math.log(1e8)), abs=1e-3)
    levels = stats.invgamma(half, 0, squares).cdf(
        np.ravel(list(found.posterior["sigma"].quantiles.values())) ** 2
    )
    assert levels == pytest.approx(ALL_LEVELS, abs=0.003)


def test_mass_against_a_bound():
    found = answer("binomial(200, p)", {"p": "uniform(0, 1)"}, y=[0])
    assert_matches(found, -math.log(201), p=(stats.beta(1, 201).mean(), stats.beta(1, 201).std()))


def test_a_window():
    hints = {"m": Hint(steps=[2.992, 3.01])}
    found = answer("uniform(m - 0.01, m + 0.01)", {"m": "uniform(0, 50)"}, hints, y=[3, 3.002])
    assert_matches(found, math.log(0.018 / 50 / 0.02**2), m=(3.001, 0.018 / math.sqrt(12)))


def test_a_hierarchy():
    prior = {"mu": "normal(0, 3)", "effect": Effects("normal(mu, 2)", 2)}
    group = np.array([1, 1, 2, 2, 2])
    spread = 9 + 4 * (group[:, None] == group) + np.eye(5)
    shared = 9 + 4 * (group == 2)
    gain = np.linalg.solve(spread, shared)
    assert_matches(
        answer("normal(effect[group], 1)", prior, group=group, y=Y),
        stats.multivariate_normal(np.zeros(5), spread).logpdf(Y),
        **{"effect[2]": (gain @ Y, math.sqrt(13 - gain @ shared))},
    )


def test_an_integral_out_of_reach_is_refused():
    with pytest.raises(Unresolved):
        answer("normal(sin(1e7 * f), 0.001)", {"f": "uniform(0, 1)"}, y=[0.0])


def test_the_cache_gives_back_what_was_made(tmp_path):
    kind = next(iter(development.KINDS))
    assert cases.load(kind, 3, tmp_path) == cases.make(kind, 3) != cases.make(kind, 4)


@pytest.mark.parametrize(
    ("change", "right"),
    [
        ({}, True),
        ({"log_evidence": -0.96}, True),
        ({"log_evidence": -0.95}, False),
        ({"log_evidence": None}, False),
        ({"mean": 0.2}, False),
        ({"sd": 0.75}, False),
    ],
)
@pytest.mark.parametrize("reliable", [True, False])
def test_verdicts(change, right, reliable):
    marginal = {"mean": 0, "sd": 1, "mcse": 0.02, "q05": -1.6, "q50": 0, "q95": 1.6} | change
    found = {"log_evidence": -1, "log_evidence_se": 0.01, "posterior": {"m": marginal}} | change
    summary = {"reliable": reliable, "warnings": [], "seconds": 0, "evaluations": {"model": 0}}
    known = {"first": Answer(-1, 0, {"m": Marginal(0, 1, None)})}
    verdict = judge(summary | {"candidates": {"first": found}}, known)
    assert (verdict.right, verdict.wrong) == (reliable and right, reliable and not right)
