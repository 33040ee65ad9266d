import json
import pickle
from pathlib import Path

import arviz
import numpy as np
import pandas as pd
import pytest
from line_model import problem
from scipy import stats

import retrodict


def test_arviz_agrees_on_the_same_chains():
    result = retrodict.run("puromycin.toml", method="nuts", ess=400, tolerance=0.05)
    theirs = arviz.summary(result.to_arviz(), round_to="none")
    for name, ours in result.summary["candidates"][result.selected]["posterior"].items():
        assert theirs["r_hat"][name] == pytest.approx(ours["rhat"], abs=1e-4)
        assert theirs["ess_bulk"][name] == pytest.approx(ours["ess"], rel=0.01)


def test_loo_matches_its_closed_form():
    y = np.array([0.3, -1.2, 0.8, np.nan, 0.1, 1.5, -0.4, 0.9, 0.2])
    result = retrodict.run(problem(data={"y": y}, model={"mu": "a"}))
    seen = y[~np.isnan(y)]
    exact = stats.norm((seen.sum() - seen) / 8, np.sqrt(1 + 1 / 8)).logpdf(seen).sum()
    loo = arviz.loo(result.to_arviz())
    assert loo.n_data_points == 8
    assert (loo.elpd_loo if hasattr(loo, "elpd_loo") else loo.elpd) == pytest.approx(exact, abs=0.2)


def test_loo_agrees_with_arviz_where_pareto_k_is_low():
    random = np.random.default_rng(3)
    x = np.linspace(-1, 1, 40)
    tables = {
        "data": {"x": x, "y": random.poisson(np.exp(1 + 0.5 * x))},
        "likelihood": {"y": "poisson(exp(a + b * x))"},
        "prior": {"a": "normal(0, 2)", "b": "normal(0, 2)"},
    }
    result = retrodict.run(tables, loo=True, ess=8000, out="out")
    ours = result.summary["candidates"]["prior"]["loo"]
    theirs = arviz.loo(result.to_arviz(), pointwise=True)
    assert float(theirs.pareto_k.max()) < 0.5 and ours["refits"] == 0
    elpd = theirs.elpd_loo if hasattr(theirs, "elpd_loo") else theirs.elpd
    # ArviZ has only the resampled draws, whose error is up to twice ours.
    assert ours["elpd"] == pytest.approx(elpd, abs=4 * np.hypot(1, 2) * ours["mcse"])
    assert ours["se"] == pytest.approx(theirs.se, rel=0.03)  # it divides by n, and not n - 1
    assert "leave-one-out" in repr(retrodict.load("out"))


def test_a_recurrence_learns_a_matrix_of_transitions():
    tables = {
        "data": {"y": np.array([1, 1, 1, 2, 1, 1, 2, 2])},
        "functions": {"row(k)": "ifelse(k == 1, P[1], P[2])"},
        "recurrence": {"states": {"p": {"initial": [0.5, 0.5], "next": "row(y)"}}},
        "likelihood": {"y": "categorical(p)"},
        "prior": {"P": {"dist": "dirichlet([1, 1])", "rows": 2}},
    }
    result = retrodict.run(tables)
    found = result.summary["candidates"]["prior"]
    exact = np.log(1 / 2 * 1 / 60 * 1 / 6)  # the first row, B(4, 3) and B(2, 2)
    assert found["log_evidence"] == pytest.approx(exact, abs=4.5 * found["log_evidence_se"])
    stays = result.to_arviz().posterior["P"].sel(P_dim="1,1")
    assert float(stays.mean()) == pytest.approx(4 / 7, abs=0.02)


def test_a_labelled_vector_is_one_variable_in_arviz():
    tables = problem(
        data=pd.DataFrame({"y": [10, -10], "site": pd.Categorical(["north", "south"])}),
        model={"mu": "a[site]"},
        prior={"a": {"dist": "normal(0, 1)", "by": "site"}},
    )
    a = retrodict.run(tables).to_arviz().posterior["a"]
    assert a.dims == ("chain", "draw", "a_dim")
    assert float(a.sel(a_dim="south").mean()) == pytest.approx(-5, abs=0.1)


def test_arviz_keeps_quantities_that_are_named_like_its_dimensions():
    tables = problem(
        prior={"draw": "normal(0, 1)", "chain": {"dist": "normal(0, 1)", "size": 2}},
        model={"mu": "draw + chain"},
        derived={"chain__dim": "2 * draw"},
    )
    result = retrodict.run(tables)
    posterior = result.to_arviz().posterior
    assert set(posterior.data_vars) == {"draw_", "chain_", "chain__dim"}
    assert (posterior["draw_"].values.ravel() == result.draws()["draw"]).all()


@pytest.mark.filterwarnings("ignore:the result is unreliable")
def test_an_unfinished_result_is_shown_as_such():
    fresh = retrodict.run("puromycin.toml", out="out", max_evaluations=60)
    loaded = retrodict.load("out")
    found = fresh.summary["candidates"]["informed"]
    assert found["log_evidence"] is None and found["posterior_belief"] is None
    for result in (fresh, loaded):
        assert (result.selected, result.favoured) == (None, "informed")
        assert (result.draws()["Vm"] == result.draws("informed")["Vm"]).all()
        attributes = result.to_arviz().posterior.attrs
        assert "log_evidence" not in attributes and attributes["approximate_posterior"]
    for shown in (repr(loaded), fresh._repr_html_()):
        assert "±" not in shown and "highest" not in shown
        assert f"about {found['approximate_log_evidence']:.1f}" in shown
        for words in (
            "favour informed",
            "posterior under informed",
            "approximation",
            "% of a prior",
        ):
            assert words in shown
    assert "<li>route: importance (" in fresh._repr_html_()


@pytest.mark.filterwarnings("ignore:the result is unreliable")
def test_a_result_that_knows_nothing_is_shown():
    result = retrodict.run("puromycin.toml", out="out", max_evaluations=1)
    assert result.selected is None
    for shown in (result._repr_html_(), repr(retrodict.load("out"))):
        assert "UNRELIABLE" in shown and "±" not in shown


def test_a_summary_without_the_newer_fields_is_shown():
    summary = retrodict.run("puromycin.toml", out="out", tolerance=0.1).summary
    del summary["favoured"]
    for found in summary["candidates"].values():
        for key in ("approximate_log_evidence", "approximate_posterior", "unsearched", "decisions"):
            del found[key]
    Path("out/summary.json").write_text(json.dumps(summary))
    result = retrodict.load("out")
    assert result.favoured == "informed" and "log_evidence" in result.to_arviz().posterior.attrs
    assert "informed has the highest" in result._repr_html_()


def test_a_saved_result_loads_as_it_was():
    candidates = {'=odd, "name"\n<b>': {"a": "normal(0, 1)", "b": 1}, "NA": {"a": 0}}
    result = retrodict.run(problem(candidates=candidates, prior={}), out="first")
    retrodict.load("first").save("second")
    for copy in (retrodict.load("second"), pickle.loads(pickle.dumps(result))):
        assert copy.summary == result.summary
        pd.testing.assert_frame_equal(copy.to_pandas(), result.to_pandas())
        assert copy.to_arviz().posterior["a"].shape == result.to_arviz().posterior["a"].shape
        assert "highest posterior belief" in repr(copy)
    assert "&lt;b&gt;" in result._repr_html_() and "<b>" not in result._repr_html_()


def test_to_pandas_is_draws_csv():
    result = retrodict.run("puromycin.toml", out="out")
    saved = pd.read_csv("out/draws.csv")
    pd.testing.assert_frame_equal(result.to_pandas(), saved)


def test_an_optimum_has_no_draws():
    result = retrodict.run(problem(), method="map", out="out")
    assert "1.17" in result._repr_html_() and "1.17" in repr(retrodict.load("out"))
    with pytest.raises(ValueError, match="no draws"):
        result.to_arviz()


def test_files_of_others_are_left_alone():
    result = retrodict.run(problem(), out="out")
    Path("mine").mkdir()
    Path("mine/draws.csv").write_text("precious")
    for source in (result, retrodict.load("out")):
        with pytest.raises(retrodict.InputError, match="draws.csv"):
            source.save("mine")
    assert Path("mine/draws.csv").read_text() == "precious"


@pytest.mark.parametrize("summary", [None, "", "[]", '{"format": 2, "candidates": {}}'])
def test_load_refuses_what_it_cannot_read(summary):
    if summary is not None:
        Path("summary.json").write_text(summary)
    with pytest.raises(retrodict.InputError, match="summary.json"):
        retrodict.load(".")


def test_a_long_vector_is_the_same_fresh_loaded_and_read_by_numpy():
    result = retrodict.run(
        problem(derived={"long": "reshape(a * linspace(1, 6000, 6000), 2, 3000)"})
    )
    result.save("long.results")
    retrodict.load("long.results").save("copy.results")
    fresh, loaded = result.vector("long"), retrodict.load("copy.results").vector("long")
    assert fresh["draws"].shape == (100, 2, 3000)
    for key, values in fresh.items():
        np.testing.assert_array_equal(values, loaded[key])
    np.testing.assert_array_equal(np.load("long.results/vectors/long.npy")[1], fresh["sd"].ravel())
    assert not any(name.startswith("long") for name in result.draws())
    assert len(result.vector("long", ".averaged")["draws"]) == 0
