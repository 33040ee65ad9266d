"""The compiled simulators against NumPy, and what stays in the problem file."""

import ctypes
import tomllib

import numpy as np
import pytest
from black_box import Unsuited, hide
from generator.formulas import evaluate
from generator.problem import Effects, Problem

DATA = {"x": np.array([0.5, 1, 3]), "group": np.array([2, 1, 2]), "y": np.ones(3)}
PRIOR = {"a": "normal(0, 1)", "b": Effects("normal(0, 1)", 2), "c": 0.25, "s": "half_normal(1)"}
POINT = {"a": 0.7, "b": np.array([-1.5, 2.0]), "c": 0.25}


def hidden(folder, likelihood, prior=PRIOR, candidates=({},)):
    return tomllib.loads(hide(Problem(likelihood, DATA, {}, prior, list(candidates)), folder))


@pytest.mark.parametrize(
    "mean",
    [
        "-a^2 * x^-c + 1 / 2",
        "max(abs(a - x), c) * inv_logit(a) + expm1(sin(pi * x))",
        "(x > a) / ((x <= 3) * 2)",
        "a * x + b[group]",
        "(a * b)[group]",
        "sqrt(a)",
    ],
)
def test_the_library_computes_the_mean(tmp_path, mean):
    simulator = hidden(tmp_path, f"normal({mean}, s)")["simulator"]
    inputs = np.hstack([POINT[name] for name in simulator["inputs"]])
    found = np.empty(simulator["outputs"]["simulated_1"])
    ctypes.CDLL(simulator["library"]).retrodict_evaluate(1, inputs.ctypes, found.ctypes)
    expected = evaluate(mean.replace("[group]", "[group - 1]"), DATA | POINT)
    assert found == pytest.approx(np.atleast_1d(expected))


def test_noise_and_constants_are_no_inputs(tmp_path):
    file = hidden(tmp_path, "censored(student_t(3, a * x + c, s^2 * (a * x + c)), lower=0)")
    assert file["simulator"]["inputs"] == ["a"]
    expected = "censored(student_t(3, simulated_1, s ^ 2 * simulated_1), lower=0)"
    assert file["likelihood"]["y"] == expected


def test_a_rival_has_its_own_output_and_fixes_what_it_lacks(tmp_path):
    rivals = [{"k": "uniform(1, 3)"}, {"y": "normal(a * x, 1)"}]
    file = hidden(tmp_path, "normal(a * x^k, 1)", {"a": "normal(0, 1)"}, rivals)
    assert file["simulator"]["outputs"] == {"simulated_1": 3, "simulated_2": 3}
    assert file["candidates"]["second"] == {"k": 2, "likelihood": {"y": "normal(simulated_2, 1)"}}


def test_a_bare_parameter_is_no_model(tmp_path):
    with pytest.raises(Unsuited):
        hidden(tmp_path, "normal(a, s)")
