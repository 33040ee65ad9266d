#!/usr/bin/env python3
"""Writes poisson_reference.csv: the posterior of examples/poisson, found without retrodict.

It is plain Hamiltonian Monte Carlo over the log stiffnesses, with a dense metric. It needs NumPy,
and takes some minutes.
"""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
HERE = Path(__file__).resolve().parent
POISSON = HERE.parents[1] / "examples" / "poisson"
CELLS, NOISE, PRIOR_MEAN, PRIOR_SD = 64, 0.05, 4, 2  # as in poisson.toml
WARM_UP_STAGES, DRAWS, BATCHES = (100, 200, 400, 800, 200), 12_000, 30
MOST_STEPS, ACCEPTANCE = 80, 0.85


class Chain:
    def __init__(self) -> None:
        self.model = ctypes.CDLL(str(POISSON / "libpoisson.so"))
        self.measured = np.loadtxt(POISSON / "measurements.csv", skiprows=1)
        self.random = np.random.default_rng(1)
        self.position, self.factor, self.step = np.zeros(CELLS), np.eye(CELLS), 0.01

    def potential(self, u: Array) -> tuple[float, Array]:
        """The negative log posterior, and its gradient."""
        theta, deflection, slope = np.exp(u), np.empty_like(self.measured), np.zeros(CELLS)
        if self.model.retrodict_evaluate(1, theta.ctypes, deflection.ctypes):
            return np.inf, slope
        misfit, z = (deflection - self.measured) / NOISE, (u - PRIOR_MEAN) / PRIOR_SD
        self.model.retrodict_adjoint(1, theta.ctypes, misfit.ctypes, slope.ctypes)
        return (misfit @ misfit + z @ z) / 2, theta * slope / NOISE + z / PRIOR_SD

    def move(self) -> float:
        """One trajectory of random length and step. Returns its chance of acceptance."""
        u, momentum = self.position, self.random.normal(size=CELLS)
        step = self.step * self.random.uniform(0.5, 1.5)
        value, gradient = self.potential(u)
        energy = value + momentum @ momentum / 2
        for _ in range(self.random.integers(1, MOST_STEPS + 1)):
            momentum = momentum - step / 2 * gradient @ self.factor
            u = u + step * self.factor @ momentum
            value, gradient = self.potential(u)
            if not np.isfinite(value):
                return 0
            momentum = momentum - step / 2 * gradient @ self.factor
        chance = float(np.nan_to_num(np.exp(min(energy - value - momentum @ momentum / 2, 0))))
        if self.random.random() < chance:
            self.position = u
        return chance

    def draws(self, count: int, adapt: bool) -> Array:
        positions = []
        for i in range(count):
            chance = self.move()
            if adapt:
                self.step *= np.exp((chance - ACCEPTANCE) / np.sqrt(i + 1))
            positions.append(self.position)
        return np.array(positions)


def main() -> None:
    subprocess.run(["make", "-s", "-C", POISSON], check=True)
    np.seterr(all="ignore")  # a diverging trajectory overflows, and is rejected
    chain = Chain()
    for count in WARM_UP_STAGES[:-1]:
        covariance = np.cov(chain.draws(count, adapt=True).T)
        shrunk = count * covariance + CELLS * np.diag(np.diag(covariance))
        chain.factor = np.linalg.cholesky(shrunk / (count + CELLS))
    chain.draws(WARM_UP_STAGES[-1], adapt=True)
    draws = chain.draws(DRAWS, adapt=False)
    error = draws.reshape(BATCHES, -1, CELLS).mean(1).std(0, ddof=1) / np.sqrt(BATCHES)
    table = np.column_stack([np.arange(1, CELLS + 1), draws.mean(0), draws.std(0), error])
    file = HERE / "poisson_reference.csv"
    np.savetxt(file, table, "%.4g", ",", header="cell,mean,sd,mcse", comments="")


if __name__ == "__main__":
    main()
