"""The main job."""

import os
import sys
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

from . import _core
from ._core import InputError
from ._evaluation import Evaluator
from ._result import Result
from ._server_config import with_config_as_text
from ._simulator import LogLikelihood, Simulator
from ._sources import FreshRun
from ._values import Converter, toml_value

Path = str | os.PathLike[str]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run. `result` is what was known by then."""

    def __init__(self, result: Result) -> None:
        super().__init__("the run was interrupted; this exception's result has what was known")
        self.result = result


def run(
    problem: Path | Mapping[str, Any],
    *,
    method: str | None = None,
    loo: bool | None = None,
    loo_by: str | None = None,
    tolerance: float | None = None,
    ess: float | None = None,
    max_evaluations: int | None = None,
    max_seconds: float | None = None,
    round_size: int | None = None,
    thrifty: bool | None = None,
    seed: int | None = None,
    threads: int | None = None,
    out: Path | None = None,
    data: Path | None = None,
    set: Mapping[str, Any] | None = None,
    simulator: Simulator | None = None,
    executor: Executor | None = None,
    progress: Callable[[str, float, int, float], object] | None = None,
    verbose: bool = False,
) -> Result:
    """Rank the candidate priors and give the posterior.

    The options from `method` to `threads` are the command's. One that is not given comes from the
    problem's [run], or has its default.

    Args:
        problem: A problem file, or a dict with the same tables.
        out: A folder for the results and for a simulator's store. By default nothing is written.
        data: A file in place of the problem's data file.
        set: Values in place of constants or inline data, by name.
        simulator: A function in place of the problem's [simulator].
        executor: Spreads the runs of a Python function.
        progress: Called with the stage, the fraction done, the model runs and the seconds so far.
        verbose: Print each decision of the method `auto` to standard error.

    Raises:
        InputError: The problem, its data or an option is at fault.
        Interrupted: Ctrl-C was pressed.

    A result that is flagged as unreliable also gives a RuntimeWarning.
    """
    stop = _core.Stop()
    native, simulator = _read_problem(problem, simulator, stop)
    if data is not None:
        if not isinstance(data, str | os.PathLike):
            raise InputError("data= takes a file; put arrays or a data frame in the problem's dict")
        native.replace_data_file(data)
    for name, value in (set or {}).items():
        native.replace(name, toml_value(value, name))

    options = _core.Options()
    options.method = method
    options.tolerance, options.ess, options.max_seconds = tolerance, ess, max_seconds
    options.max_evaluations = _whole("max_evaluations", max_evaluations)
    options.round_size = _whole("round_size", round_size)
    options.seed, options.threads = _whole("seed", seed), _whole("threads", threads)
    options.thrifty = None if thrifty is None else bool(thrifty)
    options.loo = None if loo is None else bool(loo)
    options.loo_by = loo_by
    options.store = out or ""
    options.stop_on(stop)
    if progress:
        options.report_to(progress, stop)
    if verbose:
        options.explain_to(_print_decision, stop)

    if simulator:
        found = _run_with_function(
            native, options, Evaluator(simulator, executor, options.threads, stop), stop
        )
    elif executor:
        raise InputError(
            "executor= spreads the runs of a Python function, and this problem has none"
        )
    else:
        found = _run_aside(native, options, stop)
    return _deliver(Result(FreshRun(found)), out, stop)


def _print_decision(decision: str) -> None:
    print(_core.printable(decision), file=sys.stderr, flush=True)


def _whole(name: str, value: Any) -> int | None:
    if value is None or (0 <= value < 2**64 and value == int(value)):
        return value if value is None else int(value)
    raise InputError(f"{name} must be a whole number, not {value}")


def _read_problem(
    problem: Path | Mapping[str, Any], simulator: Simulator | None, stop: _core.Stop
) -> tuple[_core.Problem, Simulator | None]:
    """The problem without its Python function, and that function."""
    tables = dict(problem) if isinstance(problem, Mapping) else {}
    native = _core.Problem() if isinstance(problem, Mapping) else _core.Problem.from_file(problem)
    if isinstance(tables.get("simulator"), Mapping):
        tables["simulator"] = with_config_as_text(tables["simulator"])
    if callable(tables.get("likelihood")):
        tables["likelihood"] = LogLikelihood(tables["likelihood"])
    functions = [
        tables.pop(k) for k in ("simulator", "likelihood") if isinstance(tables.get(k), Simulator)
    ]
    if len(functions) > 1:
        raise InputError("a problem may have one Python function: a Simulator or a LogLikelihood")
    converter = Converter(stop)
    for name, table in tables.items():
        native.set([name], converter.value(table, (name,)))
    for name, constant in converter.constants.items():
        native.set(["constants", name], constant)
    simulator = simulator or next(iter(functions), None)
    if simulator is not None and not isinstance(simulator, Simulator):
        raise InputError("simulator= takes a retrodict.Simulator, which names the outputs")
    if isinstance(simulator, LogLikelihood):
        native.set(["likelihood", "log_density"], _core.Value.text("log_likelihood"))
    return native, simulator


def _run_with_function(
    problem: _core.Problem, options: _core.Options, evaluator: Evaluator, stop: _core.Stop
) -> _core.Result:
    problem.simulator(evaluator.native())
    if evaluator.executor is None:
        return _core.run(problem, options)  # Ctrl-C is raised inside the function
    try:
        # A pool that forks must do so now, before this process has more threads and an open store.
        evaluator.executor.submit(int).result()
        return _run_aside(problem, options, stop)
    finally:
        evaluator.executor = None  # the result outlives it


def _run_aside(problem: _core.Problem, options: _core.Options, stop: _core.Stop) -> _core.Result:
    """Runs on another thread, so that this one is free to hear Ctrl-C."""
    running: Future[_core.Result] = Future()  # made first: Ctrl-C may come as the thread starts

    def work() -> None:
        if running.set_running_or_notify_cancel():
            try:
                running.set_result(_core.run(problem, options))
            except BaseException as failure:
                running.set_exception(failure)

    with ThreadPoolExecutor(1, "retrodict") as thread:
        try:
            thread.submit(work)
            return running.result()
        except KeyboardInterrupt:
            stop.requested = True
            if running.cancel() or running.exception():
                raise
            return running.result()
        except BaseException:  # such as a time-out raised by a signal's handler
            stop.requested = True
            raise


def _deliver(result: Result, out: Path | None, stop: _core.Stop) -> Result:
    if out:
        try:
            result.save(out)
        except (RuntimeError, InputError) as failure:  # a full disk must not cost the result
            warnings.warn(f"the result was not saved: {failure}", RuntimeWarning, stacklevel=3)
    if stop.requested:
        raise Interrupted(result)
    if not result.reliable:
        causes = "; ".join(warning["message"] for warning in result.summary["warnings"])
        warnings.warn(
            f"the result is unreliable: {_core.printable(causes)}", RuntimeWarning, stacklevel=3
        )
    return result
