import datetime
import re
import tomllib

import numpy as np
import pandas as pd
import pytest
from line_model import MEAN, NO_CLOSED_FORM, assert_truth, numbers, problem
from scipy import integrate, sparse, stats

import retrodict


def test_the_examples_in_the_docs_run(docs):
    examples = re.findall(r"```python\n(.*?)```", (docs / "python.md").read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


def test_a_dict_with_a_data_frame_gives_the_numbers_of_the_file():
    with open("puromycin.toml", "rb") as file:
        tables = tomllib.load(file)
    tables["data"] = {**pd.read_csv("puromycin.csv"), "where": tables["data"]["where"]}
    assert numbers(retrodict.run(tables, seed=3)) == numbers(
        retrodict.run("puromycin.toml", seed=3)
    )


@pytest.mark.parametrize(
    "y",
    [
        [1, 3, None],
        np.array([1, 3, np.nan], dtype=np.float32),
        np.array([1, 0, 3, 0, np.nan])[::2],
        np.ma.array([1, 3, 99], mask=[0, 0, 1]),
        pd.Series([1, 3, None], dtype="Int64", index=[7, 5, 6]),
        pd.Series([1, 3, pd.NA], dtype=object),
        [1, 3, pd.NA],
        [1, 3, np.ma.masked],
        [datetime.timedelta(1), pd.Timedelta(hours=72), pd.NaT],
        [np.timedelta64(24, "h"), np.timedelta64(3, "D"), None],
        np.ma.array(np.array([1, 3, 99], dtype="timedelta64[D]"), mask=[0, 0, 1]),
    ],
)
def test_every_kind_of_gap_is_a_missing_observation(y):
    assert_truth(retrodict.run(problem(data={"y": y}, model={"mu": "a * [1, 2, 5]"})))
    tables = problem(data={"y": [0, 0, 0]}, model={"mu": "a * [1, 2, 5]"})
    assert_truth(retrodict.run(tables, set={"y": y}))


@pytest.mark.parametrize(
    "t",
    [
        pd.Series(pd.to_datetime(["2024-02-29", "2024-03-01"])),
        pd.Series(pd.to_datetime(["2024-02-29", "2024-03-01"]).tz_localize("Asia/Tokyo")),
        [datetime.date(2024, 2, 29), datetime.date(2024, 3, 1)],
        np.array([0, 24], dtype="timedelta64[h]"),
    ],
)
def test_dates_become_days(t):
    assert_truth(retrodict.run(problem(data={"y": [1, 3], "t": t}, model={"mu": "a * (t + 1)"})))


def test_a_data_frame_may_have_columns_that_no_formula_could_name():
    frame = pd.DataFrame({"y": [1, 3], "my notes": ["a", None], "file": ["p", "q"], 7: [0, 0]})
    assert_truth(retrodict.run(problem(data=frame)))


def test_set_replaces_a_datum():
    assert_truth(retrodict.run(problem(data={"y": [0, 0]}), set={"y": np.array([1, 3])}))


@pytest.mark.parametrize(
    "prior",
    [
        stats.norm(1, scale=2),
        stats.cauchy(1, 2),
        stats.laplace(1, 2),
        stats.logistic(1, 2),
        stats.uniform(-1, 3),
        stats.t(4, 1, 2),
        stats.truncnorm(-0.5, np.inf, 1, 2),
        stats.halfnorm(scale=2),
        stats.halfcauchy(0, 2),
        stats.expon(scale=2),
        stats.lognorm(s=0.7, scale=2),
        stats.gamma(2, scale=3),
        stats.invgamma(2, scale=3),
        stats.weibull_min(2, scale=3),
        stats.loguniform(0.1, 3, scale=2),
        stats.beta(2, 3),
        stats.expon(loc=0.5),
        stats.skewnorm(3),
    ],
    ids=lambda prior: prior.dist.name,
)
def test_a_scipy_prior_gives_the_evidence_of_quadrature(prior):
    def moment(power):
        def integrand(a):
            return a**power * prior.pdf(a) * np.exp(-((1 - a) ** 2 + (3 - 2 * a) ** 2) / 2)

        return integrate.quad(integrand, *np.clip(prior.support(), -4, 6))[0] / (2 * np.pi)

    result = retrodict.run(problem(prior={"a": prior}))
    assert_truth(result, np.log(moment(0)), moment(1) / moment(0))


def test_a_multivariate_normal_prior():
    prior = {"v": stats.multivariate_normal([0, 0], [[1, 0.5], [0.5, 2]])}
    tables = problem(prior=prior, model={"mu": "v[1] * [1, 2]"}, derived={"a": "v[1]"})
    assert_truth(retrodict.run(tables))


def test_a_multivariate_normal_prior_may_be_large():
    lags = np.abs(np.subtract.outer(np.arange(100), np.arange(100)))
    prior = {"v": stats.multivariate_normal(np.zeros(100), np.exp(-lags / 7))}
    found = retrodict.run(problem(prior=prior, model={"mu": "v[1] * [1, 2]"}), method="map")
    best = found.summary["candidates"]["prior"]["optimum"]
    assert best["v[8]"]["value"] == pytest.approx(MEAN / np.e, abs=1e-4)


def test_verbose_prints_the_decisions(capsys):
    retrodict.run(problem())
    assert capsys.readouterr().err == ""
    result = retrodict.run(problem(), verbose=True)
    printed = capsys.readouterr()
    assert printed.out == ""
    made = numbers(result)["prior"]["decisions"]
    lines = ["prior: {step}: {choice} ({reason})".format(**decision) for decision in made]
    assert lines and printed.err.splitlines() == lines


@pytest.mark.parametrize(
    ("tables", "options", "words"),
    [
        ({"prior": {"a": "norml(0, 1)"}}, {}, "prior.a.*normal"),
        ({"prior": {"a": stats.poisson(3)}}, {}, "prior.a.*continuous"),
        ({"prior": {"a": stats.norm(0, -1)}}, {}, "prior.a.*valid"),
        ({"prior": {"a": stats.gamma}}, {}, "prior.a.*freeze"),
        ({"model": {"mu": np.sin}}, {}, "model.mu.*Simulator"),
        ({"data": {"y": np.array([1j, 3])}}, {}, "data.y.*real"),
        ({"priors": {}}, {}, "priors.*'prior'"),
        ({}, {"set": {"y": "abc"}}, "y.*abc"),
        ({}, {"seed": -1}, "seed"),
        ({}, {"method": "nut"}, "nuts"),
        ({}, {"tolerance": -1}, "tolerance"),
    ],
)
def test_bad_input_is_named(tables, options, words):
    with pytest.raises(retrodict.InputError, match=words):
        retrodict.run(problem(**tables), **options)


def test_an_unreliable_result_warns():
    with pytest.warns(RuntimeWarning, match="unreliable"):
        assert not retrodict.run(
            problem(model=NO_CLOSED_FORM), max_evaluations=1e3, ess=1e5
        ).reliable


def test_a_scipy_matrix_is_a_sparse_constant():
    precision = sparse.diags([-1, 2.5, -1], [-1, 0, 1], (300, 300), format="csr")
    rays = sparse.random(4, 300, density=0.1, random_state=1)
    y = np.array([0.5, -1, 2, 0])
    result = retrodict.run(
        {
            "constants": {"Q": precision, "rays": rays},
            "data": {"y": y},
            "likelihood": {"y": "normal(rays @ f, 1)"},
            "prior": {"f": "multi_normal_precision(0, Q)"},
        }
    )
    covariance = rays @ np.linalg.solve(precision.toarray(), rays.T.toarray()) + np.eye(4)
    exact = stats.multivariate_normal(cov=covariance).logpdf(y)
    assert result.summary["candidates"]["prior"]["log_evidence"] == pytest.approx(exact, abs=1e-9)
