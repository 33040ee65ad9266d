import functools
import os
import signal
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from line_model import (
    MEAN,
    NO_CLOSED_FORM,
    QUICK,
    assert_truth,
    broken,
    line,
    line_elsewhere,
    numbers,
    problem,
)

import retrodict
from retrodict import LogLikelihood, Simulator

MU = {"mu": 2}


def test_one_point_and_vectorized_give_the_same_right_answer():
    by_point = retrodict.run(problem(Simulator(line, MU)))
    assert_truth(by_point)
    assert numbers(by_point) == numbers(
        retrodict.run(problem(Simulator(line, MU, vectorized=True)))
    )


@pytest.mark.parametrize("vectorized", [False, True])
def test_vectors_several_outputs_and_a_jacobian(vectorized):
    matrix = np.array([[1.0, 2, 0], [0, 1, 3], [1, 0, -1], [2, 1, 1]])
    y = np.array([1.0, -2, 0.5, 3])

    def model(v, s):
        out = v @ matrix[:, :2].T + s * matrix[:, 2]
        return {"last": out[..., 3], "first": out[..., :3]}

    def jacobian(v, s):
        return np.broadcast_to(matrix, (*v.shape[:-1], 4, 3))

    outputs = {"first": 3, "last": 1}
    tables = {
        "data": {"y": y[:3], "z": y[3]},
        "simulator": Simulator(model, outputs, vectorized=vectorized, jacobian=jacobian),
        "likelihood": {"y": "normal(first, 1)", "z": "normal(last, 1)"},
        "prior": {"v": {"dist": "normal(0, 1)", "size": 2}, "s": "normal(0, 1)"},
    }
    result = retrodict.run(tables, method="map")
    covariance = np.linalg.inv(matrix.T @ matrix + np.eye(3))
    found = [numbers(result)["prior"]["optimum"][name] for name in ("v[1]", "v[2]", "s")]
    assert [best["value"] for best in found] == pytest.approx(covariance @ matrix.T @ y)
    assert [best["se"] for best in found] == pytest.approx(np.sqrt(np.diag(covariance)))
    assert result.summary["evaluations"]["gradient"] > 0


def test_a_log_likelihood_may_be_minus_infinity():
    def inside(a):
        return np.where((a > 0) & (a < 1), 0.0, -np.inf)

    likelihood = LogLikelihood(inside, vectorized=True)
    result = retrodict.run({"likelihood": likelihood, "prior": {"a": "uniform(0, 4)"}})
    assert_truth(result, np.log(0.25), 0.5)


@pytest.mark.parametrize("method", ["auto", "nuts", "map", "smc", "laplace"])
def test_an_exception_comes_back_with_its_traceback(method):
    with pytest.raises(ZeroDivisionError, match="a bug") as caught:
        retrodict.run(problem(Simulator(broken, MU)), method=method)
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "broken"


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_listed_exception_fails_only_its_own_point(vectorized):
    def fussy(a):
        if np.any(a < -1.5):
            raise ValueError("too far left")
        return line(a)

    result = retrodict.run(
        problem(Simulator(fussy, MU, vectorized=vectorized, failures=ValueError))
    )
    assert_truth(result)
    assert result.summary["evaluations"]["failed"] > 0
    assert "ValueError: too far left" in str(result.summary)


@pytest.mark.parametrize(
    ("function", "words"),
    [(lambda a: line(a).T, "shape"), (lambda a: a, "shape"), (lambda a: None, "None")],
)
def test_a_wrong_answer_is_named(function, words):
    with pytest.raises(retrodict.InputError, match=words):
        retrodict.run(problem(Simulator(function, MU, vectorized=True)))


def assert_spreads(executor, **kind):
    options = {"executor": executor, "threads": 2}
    remote = functools.partial(line_elsewhere, parent=os.getpid())
    spread = retrodict.run(problem(Simulator(remote, MU, **kind)), **options, **QUICK)
    assert numbers(spread) == numbers(retrodict.run(problem(Simulator(line, MU, **kind)), **QUICK))
    with pytest.raises(ZeroDivisionError):
        retrodict.run(problem(Simulator(broken, MU, **kind)), **options)


@pytest.mark.parametrize("kind", [{}, {"vectorized": True}, {"costly": True}])
def test_a_process_pool_spreads_the_runs(kind):
    with ProcessPoolExecutor(2) as pool:
        assert_spreads(pool, **kind)


def test_a_dask_cluster_spreads_the_runs():
    from distributed import Client

    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as dask:
        assert_spreads(dask.get_executor(pure=False), vectorized=True)


def test_a_result_outlives_its_executor():
    with ThreadPoolExecutor(2) as pool:
        result = retrodict.run(problem(Simulator(line, MU)), executor=pool, **QUICK)
    result.save("out")
    assert retrodict.load("out").summary == result.summary


KILLED_RUN = """
import os, signal, retrodict
from line_model import QUICK, line, problem
from test_functions import MU, mortal
retrodict.run(problem(retrodict.Simulator(mortal, MU, identity="1")), out="out", **QUICK)
"""
calls = [0]


def mortal(a):
    calls[0] += 1
    if calls[0] == int(os.environ.get("DIE_AT", 0)):
        os.kill(os.getpid(), signal.SIGKILL)
    return line(a)


def test_a_killed_run_resumes_from_its_store():
    environment = {**os.environ, "DIE_AT": "101", "PYTHONPATH": os.path.dirname(__file__)}
    killed = subprocess.run([sys.executable, "-c", KILLED_RUN], env=environment, check=False)
    assert killed.returncode == -signal.SIGKILL
    tables = problem(Simulator(mortal, MU, identity="1"))
    resumed = retrodict.run(tables, out="out", **QUICK)
    whole = retrodict.run(tables, **QUICK)
    assert numbers(resumed) == numbers(whole)
    assert resumed.summary["evaluations"]["model"] == whole.summary["evaluations"]["model"] - 100


def test_another_function_does_not_get_the_stored_runs():
    retrodict.run(problem(Simulator(line, MU, identity="1")), out="out", **QUICK)
    flipped = Simulator(lambda a: -line(a), MU, identity="1")
    assert_truth(retrodict.run(problem(flipped), out="out", **QUICK), mean=-MEAN)


@pytest.mark.parametrize("kind", ["formula", "function", "executor"])
def test_ctrl_c_gives_what_is_known(kind):
    """The signal comes from another thread, which could not run unless the GIL were released."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    started = threading.Event()

    def press_ctrl_c():
        started.wait()
        os.kill(os.getpid(), signal.SIGINT)

    def progress(stage, fraction, evaluations, seconds):
        if evaluations > 2000:
            started.set()

    function = Simulator(line, MU, vectorized=True)
    tables = problem(model=NO_CLOSED_FORM) if kind == "formula" else problem(function)
    threading.Thread(target=press_ctrl_c, daemon=True).start()
    with ThreadPoolExecutor(2) as pool, pytest.raises(retrodict.Interrupted) as caught:
        executor = pool if kind == "executor" else None
        retrodict.run(tables, ess=2e6, executor=executor, progress=progress)
    result = caught.value.result
    assert not result.reliable
    assert result.summary["posterior"]["a"]["mean"] == pytest.approx(MEAN, abs=0.1)


@pytest.mark.filterwarnings("ignore:the result is unreliable")
@pytest.mark.parametrize(
    "masked",
    [
        lambda a: np.ma.masked_where([a < 0] * 2, line(a)),
        lambda a: [np.ma.masked] * 2 if a < 0 else line(a),
        lambda a: [pd.NA] * 2 if a < 0 else line(a),
    ],
)
def test_a_masked_output_is_nan(masked):
    expected = retrodict.run(
        problem(Simulator(lambda a: line(a if a >= 0 else np.nan), MU)), **QUICK
    )
    assert numbers(retrodict.run(problem(Simulator(masked, MU)), **QUICK)) == numbers(expected)


@pytest.mark.parametrize("option", [{"costly": True}, {"identity": "one"}])
def test_a_costly_function_is_run_thriftily(option):
    def runs(**options):
        found = retrodict.run(problem(Simulator(line, MU, **option)), **QUICK, **options)
        return found.summary["evaluations"]["model"]

    assert runs() == runs(thrifty=True) < runs(thrifty=False)


def test_float32_costs_no_more_runs():
    x = np.linspace(0, 5, 20)

    def runs(dtype, **option):
        decay = Simulator(
            lambda a, k: (a * np.exp(-k * x)).astype(dtype), {"mu": 20}, costly=True, **option
        )
        tables = problem(
            decay,
            data={"y": 2 * np.exp(-0.7 * x)},
            likelihood={"y": "normal(mu, 0.02)"},
            prior={"a": "normal(2, 1)", "k": "lognormal(0, 1)"},
        )
        tables["run"] = {"auto": {"emulator": False}}
        return retrodict.run(tables).summary["evaluations"]["model"]

    assert max(runs(np.float32), runs(np.float32, precision=1e-7)) < 1.5 * runs(np.float64)


def test_precision_suits_the_differences_to_float32():
    def single(a):
        return line(a).astype(np.float32)

    found = retrodict.run(problem(Simulator(single, MU, precision=1e-7)), method="map")
    best = numbers(found)["prior"]["optimum"]["a"]
    assert (best["value"], best["se"]) == pytest.approx((MEAN, 6**-0.5), rel=2e-3)
    with pytest.warns(RuntimeWarning) as warned:
        retrodict.run(problem(Simulator(single, MU)), method="map")
    assert "precision=1e-07" in str(warned[0].message)
    with pytest.raises(retrodict.InputError, match="precision"):
        retrodict.run(problem(Simulator(single, MU, precision=0)))
