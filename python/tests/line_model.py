"""y = (1, 3) = (a, 2a) + unit noise, with a ~ normal(0, 1). Worker processes import this."""

import math
import os

import numpy as np

MEAN = 7 / 6
LOG_EVIDENCE = -math.log(2 * math.pi * math.sqrt(6)) - 0.5 * (10 - 49 / 6)
QUICK = {"tolerance": 0.05, "ess": 300}
NO_CLOSED_FORM = {"mu": "a * [1, 2] + 1e-9 * a^3"}  # the same answer, which must now be sampled


def line(a):
    return a * np.array([1.0, 2.0])


def line_elsewhere(a, parent):
    assert os.getpid() != parent
    return line(a)


def broken(a):
    raise ZeroDivisionError("a bug in the model")


def problem(simulator=None, **tables):
    model = {"simulator": simulator} if simulator else {"model": {"mu": "a * [1, 2]"}}
    return {
        "data": {"y": [1, 3]},
        **model,
        "likelihood": {"y": "normal(mu, 1)"},
        "prior": {"a": "normal(0, 1)"},
        **tables,
    }


def assert_truth(result, log_evidence=LOG_EVIDENCE, mean=MEAN):
    found = result.summary["candidates"]["prior"]
    assert result.reliable
    assert abs(found["log_evidence"] - log_evidence) <= 4.5 * found["log_evidence_se"] + 1e-9
    assert (
        abs(found["posterior"]["a"]["mean"] - mean) <= 4.5 * found["posterior"]["a"]["mcse"] + 1e-9
    )


def numbers(result):
    return result.summary["candidates"]
