"""Rank priors by the data, and solve nonlinear inverse problems.

>>> result = retrodict.run("problem.toml", seed=2)
>>> result.selected, result.summary["posterior"]
"""

from . import _core
from ._core import InputError
from ._result import Result, load
from ._run import Interrupted, run
from ._simulator import LogLikelihood, Simulator

__all__ = ["InputError", "Interrupted", "LogLikelihood", "Result", "Simulator", "load", "run"]
__version__ = _core.version()
InputError.__module__ = __name__
