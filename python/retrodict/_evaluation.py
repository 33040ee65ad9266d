"""Batches of points through a Python function, here or on an executor."""

import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import plain_array
from ._core import InputError
from ._simulator import Simulator, input_names, stored_identity

Array = NDArray[np.float64]
Ports = list[tuple[str, int, bool]]
Answer = tuple[Array, Array, list[tuple[int, str]]]
"""Outputs and Jacobians, a row for each point, and the points that failed, with their causes."""

_USUAL_WORKERS = 64  # of an executor that does not tell
_TASKS_PER_WORKER = 4  # so that runs of unequal length even out
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class _Task:
    """What a worker needs in order to answer for some points."""

    simulator: Simulator
    ports: Ports
    by_name: bool
    wants_jacobians: bool

    def answer(self, points: Array, stopping: Callable[[], bool] = bool) -> Answer | None:
        """None if it gave up because the run is stopping."""
        count, size = len(points), sum(self.simulator.outputs.values())
        outputs = np.full((count, size), np.nan)
        jacobians = np.zeros((count, size * points.shape[1] * self.wants_jacobians))
        failures: list[tuple[int, str]] = []
        # A vectorized call that fails is halved until the points at fault stand alone.
        spans = [(0, count)] if self.simulator.vectorized else [(i, i + 1) for i in range(count)]
        for first, last in spans:
            if stopping():
                return None
            cause = self._fill(points[first:last], outputs[first:last], jacobians[first:last])
            if cause and last - first == 1:
                failures.append((first, cause))
            elif cause:
                spans += [(first, (first + last) // 2), ((first + last) // 2, last)]
        return outputs, jacobians, failures

    def _fill(self, points: Array, outputs: Array, jacobians: Array) -> str | None:
        """Returns the cause, if the model failed."""
        simulator = self.simulator
        jacobian = simulator.jacobian if self.wants_jacobians else None
        try:
            returned = self._call(simulator.function, points)
            slopes = jacobian and self._call(jacobian, points)
        except simulator.failures as failure:
            return _core.printable(f"{type(failure).__name__}: {failure}"[:500])
        first = 0
        for name, value in self._by_output(returned).items():
            size = simulator.outputs[name]
            outputs[:, first : first + size] = self._shaped(value, len(points), (size,), name)
            first += size
        if jacobian:
            shape = (outputs.shape[1], points.shape[1])
            jacobians[:] = self._shaped(slopes, len(points), shape, "the Jacobian")
        return None

    def _call(self, function: Callable[..., Any], points: Array) -> Any:
        arguments: dict[str, Any] = {}
        first = 0
        for name, size, scalar in self.ports:
            if self.simulator.vectorized:
                arguments[name] = points[:, first : first + size].copy()
            else:
                arguments[name] = (
                    points[0, first] if scalar else points[0, first : first + size].copy()
                )
            first += size
        return function(**arguments) if self.by_name else function(*arguments.values())

    def _by_output(self, returned: Any) -> dict[str, Any]:
        names = list(self.simulator.outputs)
        if isinstance(returned, Mapping) and all(name in returned for name in names):
            return {name: returned[name] for name in names}
        if len(names) == 1 and not isinstance(returned, Mapping):
            return {names[0]: returned}
        if isinstance(returned, tuple | list) and len(returned) == len(names):
            return dict(zip(names, returned, strict=True))
        raise InputError(f"the function must return a dict or a tuple of {', '.join(names)}")

    def _shaped(self, value: Any, count: int, shape: tuple[int, ...], name: str) -> Array:
        """Axes of length 1 may come and go, but no array is transposed or spread."""
        array = np.asarray(_unmasked(value))
        if value is None or array.dtype.kind not in "biufO":
            kind = "None" if value is None else array.dtype.name
            raise InputError(f"the function gave {kind} for {name}, in place of real numbers")
        if array.dtype.kind == "O":
            array = plain_array(array, f"the function's {name}")
        elif array.dtype.kind == "f" and array.itemsize < 8:
            self._doubt_precision(array.dtype)
        wanted = (count, *shape) if self.simulator.vectorized else shape
        if array.shape != wanted and array.squeeze().shape != tuple(n for n in wanted if n != 1):
            raise InputError(f"the function gave the shape {array.shape} for {name}, not {wanted}")
        return array.reshape(count, -1)

    def _doubt_precision(self, dtype: np.dtype[Any]) -> None:
        given = self.simulator
        if given.precision is None and not (given.jacobian or given.costly or given.identity):
            warnings.warn(
                f"the function gives {dtype.name}, too coarse for the usual finite differences; "
                f"set precision={np.finfo(dtype).eps:.0e} to save many of its runs",
                RuntimeWarning,
                stacklevel=1,
            )


def _unmasked(value: Any) -> Any:
    """With NaN for what is masked: `np.asarray` would give the number that lies under the mask."""
    if isinstance(value, list | tuple):
        return [x if isinstance(x, float) else _unmasked(x) for x in value]
    if isinstance(value, np.ma.MaskedArray) and value.dtype.kind in "biufO":
        return np.where(np.ma.getmaskarray(value), np.nan, value.data)
    return value


def _answer_quietly(
    task: _Task, points: Array, stopping: Callable[[], bool] = bool
) -> Answer | None:
    """Points far out in a prior overflow as a matter of course, and the run counts them."""
    warned = {kind: "ignore" for kind, action in np.geterr().items() if action == "warn"}
    with np.errstate(**warned):  # type: ignore[arg-type]
        return task.answer(points, stopping)


class Evaluator:
    """The batch function that the library calls."""

    def __init__(
        self, simulator: Simulator, executor: Executor | None, threads: int | None, stop: _core.Stop
    ) -> None:
        self.executor = executor
        self._simulator = simulator
        self._stop = stop
        self._inputs, self._by_name = input_names(simulator)
        self._workers = getattr(executor, "_max_workers", None) or threads or _USUAL_WORKERS

    def native(self) -> _core.Simulator:
        simulator = self._simulator
        native = _core.Simulator()
        native.inputs = self._inputs
        for name, size in _checked_outputs(simulator.outputs):
            native.add_output(name, size)
        native.has_jacobians = simulator.jacobian is not None
        native.thread_safe = self.executor is not None
        native.costly = bool(simulator.costly)
        native.identity = stored_identity(simulator)
        native.workers = self._workers
        if simulator.precision is not None:
            native.precision = simulator.precision
        if not simulator.vectorized:
            native.batch_size = 1
        native.set_batch(self, self._stop)
        return native

    def __call__(
        self,
        inputs: Array,
        count: int,
        ports: Ports,
        wants_jacobians: bool,
        stopping: Callable[[], bool],
    ) -> Answer | None:
        """Here, unlike elsewhere in this module, arrays have a column for each point."""
        task = _Task(self._simulator, ports, self._by_name, wants_jacobians)
        points = inputs.reshape(-1, count).T
        if self.executor:
            answer = self._spread(self.executor, task, points, stopping)
        else:
            answer = _answer_quietly(task, points, stopping)
        return answer and (answer[0].T.copy(), answer[1].T.copy(), answer[2])

    def _spread(
        self, executor: Executor, task: _Task, points: Array, stopping: Callable[[], bool]
    ) -> Answer | None:
        # The store has already shared out a costly model's points.
        shared_out = self._simulator.costly or self._simulator.identity
        tasks = self._workers * (1 if self._simulator.vectorized else _TASKS_PER_WORKER)
        shares = np.array_split(points, 1 if shared_out else min(len(points), tasks))
        futures: list[Future[Answer | None]] = []
        answers: list[Answer] = []
        try:
            futures.extend(executor.submit(_answer_quietly, task, share) for share in shares)
            for future in futures:
                while not wait([future], _POLL_SECONDS).done:
                    if stopping():
                        return None
                answers.extend(filter(None, [future.result()]))
        except Exception:
            if self._stop.requested:  # Ctrl-C has reached the workers too
                return None
            raise
        finally:
            for future in futures:
                future.cancel()
        outputs, jacobians, failures = zip(*answers, strict=True)
        starts = np.cumsum([0, *map(len, shares)]).tolist()
        placed = [(starts[k] + i, cause) for k, some in enumerate(failures) for i, cause in some]
        return np.concatenate(outputs), np.concatenate(jacobians), placed


def _checked_outputs(outputs: Any) -> list[tuple[str, int]]:
    if (
        isinstance(outputs, Mapping)
        and outputs
        and all(
            isinstance(name, str) and isinstance(size, int | np.integer) and size > 0
            for name, size in outputs.items()
        )
    ):
        return [(name, int(size)) for name, size in outputs.items()]
    raise InputError("outputs must give the length of each output by name, as in {'mu': 12}")
