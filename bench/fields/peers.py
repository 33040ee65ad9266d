"""Usage: peers.py CASE FOLDER SIZE [SEED]. Solves a case without retrodict; prints its figures.

The linear ones are solved as one would with NumPy and SciPy. Each gives the evidence and a map of
the mean. Those under a fixed kernel give a map of the sd too, and none gives draws or a report.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import cases
import numpy as np
from cases import Array, centres, correlation
from scipy import fft, io, linalg, optimize, sparse, special
from scipy.sparse.linalg import splu
from scipy.spatial.distance import cdist

LOG_TWO_PI = np.log(2 * np.pi)


def columns(folder: Path) -> Array:
    return np.loadtxt(folder / "data.csv", delimiter=",", skiprows=1, unpack=True)


def log_density(lower: Array, y: Array) -> float:
    white = linalg.solve_triangular(lower, y, lower=True)
    return -0.5 * (white @ white + len(y) * LOG_TWO_PI) - np.log(lower.diagonal()).sum()


def maps(lower: Array, y: Array, cross: Array, variance: float) -> Array:
    solved = linalg.solve_triangular(lower, cross, lower=True, check_finite=False)
    mean = linalg.solve_triangular(lower, y, lower=True) @ solved
    return np.stack([mean, np.sqrt(variance - np.einsum("ij,ij->j", solved, solved))])


def kriging(folder: Path, side: int) -> list[float]:
    cells, y = columns(folder)
    points = centres(side)
    sensors, evidences = points[cells.astype(int) - 1], []
    for length in cases.KRIGING_LENGTHS:
        among = correlation("matern32", cdist(sensors, sensors) / length)
        lower = linalg.cholesky(among + 0.01 * np.eye(len(y)), lower=True)
        evidences.append(log_density(lower, y))
        parts = [
            maps(lower, y, correlation("matern32", cdist(part, sensors).T / length), 1)
            for part in np.array_split(points, len(points) // 2048)
        ]
        np.save(folder / f"peer-{length}.npy", np.hstack(parts))
    return evidences


def kriging_hyper(folder: Path, side: int) -> list[float]:
    """The evidence alone, on a lattice in the logs, with one spectrum for each length."""
    cells, y = columns(folder)
    sensors = centres(side)[cells.astype(int) - 1]
    gaps = cdist(sensors, sensors)
    lengths, sds, sigmas = (
        np.geomspace(*ends, 80) for ends in ((0.03, 0.4), (0.3, 4), (1e-4, 0.5))
    )
    sd, sigma = np.meshgrid(sds, sigmas)
    prior = np.log(2 / np.pi * sd * sigma) - sd**2 / 8 - 2 * sigma**2
    terms = []
    for length in lengths:
        values, vectors = linalg.eigh(correlation("matern32", gaps / length))
        variances = sd[..., None] ** 2 * values + sigma[..., None] ** 2
        fit = -0.5 * ((y @ vectors) ** 2 / variances + np.log(variances) + LOG_TWO_PI).sum(-1)
        terms.append(fit + prior - 0.5 * (np.log(length / 0.1) ** 2 + LOG_TWO_PI))
    cell = np.prod([np.log(axis[1] / axis[0]) for axis in (lengths, sds, sigmas)])
    return [special.logsumexp(terms) + np.log(cell)]


def highest(function: Callable[[float], float], low: float, high: float) -> tuple[float, float]:
    found = optimize.minimize_scalar(
        lambda x: -function(np.exp(x)), bounds=np.log([low, high]), options={"xatol": 1e-4}
    )
    return np.exp(found.x), -found.fun


def tomography(folder: Path, side: int) -> list[float]:
    y, paths = columns(folder), io.mmread(folder / "paths.mtx").tocsr()
    torus, lags = (2 * side, 2 * side), fft.fftfreq(2 * side, 0.5)
    spectra = fft.rfft2(paths.toarray().reshape(-1, side, side), torus, workers=2)

    def solve(kernel: str, length: float) -> float:
        spectrum = fft.rfft2(correlation(kernel, np.hypot(lags, lags[:, None]) / length)).real
        cross = fft.irfft2(spectra * spectrum, workers=2)[:, :side, :side].reshape(len(y), -1)
        among = paths @ cross.T

        def factor(sd: float) -> Array:
            return linalg.cholesky(sd**2 * among + 0.005**2 * np.eye(len(y)), lower=True)

        sd, evidence = highest(lambda sd: log_density(factor(sd), y), 0.02, 7)
        np.save(folder / f"peer-{kernel}.npy", maps(factor(sd), y, sd**2 * cross, sd**2))
        return evidence

    return [solve(*candidate) for candidate in cases.TOMOGRAPHY_LENGTHS.items()]


def sparse_evidence(
    folder: Path, seen: sparse.sparray, y: Array, sd: float
) -> Callable[[float], float]:
    """As a function of the precision's strength. Each call saves the mean."""

    def factorised(matrix: sparse.sparray) -> tuple[Callable[[Array], Array], float]:
        lu = splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        return lu.solve, np.log(lu.U.diagonal()).sum()

    size = seen.shape[1]
    unit = io.mmread(folder / "laplacian.mtx") + 0.01 * sparse.identity(size)
    gram, pull, of_unit = seen.T @ seen / sd**2, seen.T @ y / sd**2, factorised(unit)[1]

    def evidence(strength: float) -> float:
        solve, determinant = factorised(strength * unit + gram)
        np.save(folder / "peer.npy", mean := solve(pull))
        misfit = y @ y / sd**2 - pull @ mean + len(y) * (LOG_TWO_PI + 2 * np.log(sd))
        return -0.5 * (misfit + determinant - of_unit - size * np.log(strength))

    return evidence


def mesh(folder: Path, nodes: int) -> list[float]:
    seen, y = columns(folder)
    evidence = sparse_evidence(
        folder, sparse.identity(nodes, format="csr")[seen.astype(int) - 1], y, 0.3
    )

    def joint(tau: float) -> float:
        return evidence(tau) - 0.5 * ((np.log(tau) - 1) ** 2 / 4 + LOG_TWO_PI + np.log(4))

    best, top = highest(joint, 0.01, 1000)
    step = 0.01 / np.sqrt(2 * top - joint(best * np.exp(0.01)) - joint(best * np.exp(-0.01)))
    return [
        special.logsumexp([joint(best * np.exp(k * step)) for k in range(-5, 6)]) + np.log(step)
    ]


def deblurring(folder: Path, _: int) -> list[float]:
    blur = io.mmread(folder / "blur.mtx").tocsr()
    return [highest(sparse_evidence(folder, blur, columns(folder), 0.02), 1, 10_000)[1]]


def pines(folder: Path, side: int, seed: int) -> dict[str, float]:
    """nutpie on the whitened field, under the first prior alone."""
    import time

    import arviz
    import nutpie
    import pymc as pm

    gaps = cdist(centres(side), centres(side)) / cases.PINES_LENGTHS["published"]
    lower = linalg.cholesky(cases.PINES_VARIANCE * correlation("matern12", gaps), lower=True)
    with pm.Model() as model:
        field = pm.math.dot(lower, pm.Normal("white", shape=side * side))
        rate = cases.PINES_TREES / side**2 * pm.math.exp(field - cases.PINES_VARIANCE / 2)
        pm.Poisson("y", rate, observed=columns(folder))
    compiled, start = nutpie.compile_pymc_model(model), time.monotonic()
    trace = nutpie.sample(compiled, draws=200, chains=2, cores=2, seed=seed, progress_bar=False)
    seconds = time.monotonic() - start
    average = trace.posterior["white"].values @ lower.mean(0)
    return {"seconds": seconds, "average": average.mean(), "ess": float(arviz.ess(average))}


def smoothed(folder: Path, side: int, kind: str, seed: int) -> tuple[Array, Array]:
    """The mean and sd from iterative_ensemble_smoother, with 100 members and 8 rounds."""
    from iterative_ensemble_smoother import esmda, esmda_adaptive

    random, heads = np.random.default_rng(seed), cases.darcy_solver(folder)
    prior = correlation("matern32", cdist(centres(side), centres(side)) / 0.3)
    members = linalg.cholesky(prior, lower=True) @ random.normal(size=(side * side, 100))
    maker = getattr(esmda if kind == "ESMDA" else esmda_adaptive, kind)
    smoother = maker(np.full(49, 0.02**2), columns(folder), alpha=8, seed=random)
    for _ in range(smoother.num_assimilations()):
        smoother.prepare_assimilation(Y=heads(members.T).T)
        members = smoother.assimilate_batch(X=members)
    return members.mean(1), members.std(1, ddof=1)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]), *map(int, sys.argv[3:]))))
