"""A Python function as the forward model, or as the log-likelihood."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from ._core import InputError


@dataclass(frozen=True)
class Simulator:
    """A forward model, for the key "simulator" of a problem.

    Attributes:
        function: Takes the inputs by name and returns the outputs: an array if there is one, or
            else a dict or a tuple of arrays.
        outputs: The length of each output, by name.
        inputs: Parameters or formulas, passed in this order. By default they are the function's
            arguments that have no default.
        vectorized: The function takes n points at once. Each input then has the shape
            (n, length), a scalar (n, 1), and each output likewise.
        jacobian: Takes the same arguments and returns d outputs / d inputs, of the shape
            (outputs, inputs), or (n, outputs, inputs) if vectorized.
        failures: Exceptions that mean the model fails at this point, which then has zero
            likelihood. Any other ends the run.
        costly: Spend CPU time to save its runs, as `thrifty` does, and never run it merely to draw
            the report.
        identity: Makes it costly, and keeps its runs in `out` for later runs to reuse. Change it
            whenever the model changes; only an edit to the function's own source is noticed.
        precision: The outputs' relative error, which sets the step of finite differences. Give
            1e-7 for float32, or the tolerance of a solver inside the function. For a costly model
            it is measured, unless it is given.
    """

    function: Callable[..., Any]
    outputs: Mapping[str, int]
    _: KW_ONLY
    inputs: Sequence[str] | None = None
    vectorized: bool = False
    jacobian: Callable[..., Any] | None = None
    failures: type[Exception] | tuple[type[Exception], ...] = ()
    costly: bool = False
    identity: str | None = None
    precision: float | None = None


@dataclass(frozen=True)
class LogLikelihood(Simulator):
    """A function that returns the log-likelihood, for the key "likelihood" of a problem.

    Its options are a Simulator's, and its `jacobian` is the gradient.
    """

    outputs: Mapping[str, int] = field(default_factory=lambda: {"log_likelihood": 1}, init=False)


def input_names(simulator: Simulator) -> tuple[list[str], bool]:
    """The inputs, and whether they are passed by name."""
    if simulator.inputs is not None:
        given = simulator.inputs
        return [given] if isinstance(given, str) else list(given), False
    try:
        arguments = list(inspect.signature(simulator.function).parameters.values())
    except ValueError:  # some compiled functions have no signature
        arguments = []
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    needed = [a for a in arguments if a.default is a.empty and a.kind not in variadic]
    if not needed:
        raise InputError("the function names no arguments: list its inputs in inputs=[...]")
    return [a.name for a in needed], all(a.kind != a.POSITIONAL_ONLY for a in needed)


def stored_identity(simulator: Simulator) -> str:
    if not simulator.identity:
        return ""
    import hashlib

    try:
        source = inspect.getsource(simulator.function)
    except (OSError, TypeError):  # typed at a prompt, compiled, or a callable object
        source = ""
    return f"{simulator.identity} {hashlib.sha256(source.encode()).hexdigest()[:16]}"
