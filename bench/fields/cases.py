"""Writes each case into a folder: its synthetic data, and problem.toml."""

import ctypes
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import io, sparse, spatial, special
from scipy.sparse.linalg import spsolve

Array = NDArray[np.float64]
DARCY = Path(__file__).resolve().parents[2] / "examples/darcy/darcy.c"
KRIGING_LENGTHS = (0.07, 0.1, 0.15)
TOMOGRAPHY_LENGTHS = {"matern12": 0.3, "matern32": 0.2, "matern52": 0.15}
PINES_LENGTHS = {"published": 1 / 33, "longer": 0.08}
PINES_VARIANCE, PINES_TREES = 1.91, 126


def centres(side: int) -> Array:
    line = (np.arange(side) + 0.5) / side
    return np.column_stack([np.tile(line, side), np.repeat(line, side)])


def correlation(kernel: str, r: Array) -> Array:
    s = r * {"matern12": 1, "matern32": 3**0.5, "matern52": 5**0.5}[kernel]
    factor = 1 if kernel == "matern12" else 1 + s if kernel == "matern32" else 1 + s + s * s / 3
    return factor * np.exp(-s)


def true_field(points: Array, length: float, freedom: int = 3) -> Array:
    """One Matérn field, whatever the grid, as waves from its spectrum: Student's t."""
    random = np.random.default_rng(1)
    waves = random.normal(size=(500, 2)) / np.sqrt(random.chisquare(freedom, (500, 1)) / freedom)
    phases = random.uniform(0, 2 * np.pi, 500)
    return (
        sum(np.cos(points @ w / length + p) for w, p in zip(waves, phases, strict=True)) / 250**0.5
    )


def write(folder: Path, side: int | None, problem: str, **columns: Array) -> None:
    table = np.column_stack(list(columns.values()))
    np.savetxt(folder / "data.csv", table, "%.9g", ",", header=",".join(columns), comments="")
    line = f"linspace(0.5, {side} - 0.5, {side}) / {side}"
    points = f'model.points = "grid({line}, {line})"\n' if side else ""
    (folder / "problem.toml").write_text(f'data.file = "data.csv"\n{points}{problem}')


def noise(sd: float, count: int) -> Array:
    return np.random.default_rng(2).normal(0, sd, count)


def kriging(folder: Path, side: int, sensors: int, hyper: bool = False) -> None:
    cells = np.random.default_rng(3).choice(side * side, sensors, replace=False)
    listed = f"sd = 1\nsigma = 0.1\nlength.each = {list(KRIGING_LENGTHS)}"
    random = 'sd = "half_normal(2)"\nsigma = "half_normal(0.5)"\nlength = "lognormal(log(0.1), 1)"'
    problem = f"""likelihood.y = "normal(f[cell], sigma)"
        [prior]
        f = "multi_normal(0, matern32(points, sd, length))"
        {random if hyper else listed}"""
    y = true_field(centres(side)[cells], 0.1) + noise(0.1, sensors)
    write(folder, side, problem, cell=cells + 1, y=y)


def tomography(folder: Path, side: int, rays: int) -> None:
    pieces = 20 * side
    ends = np.random.default_rng(3).uniform(size=(rays, 2, 1))
    along = np.broadcast_to((np.arange(pieces) + 0.5) / pieces, (rays, pieces))
    across = ends[:, 0] + along * (ends[:, 1] - ends[:, 0])
    upright = (np.arange(rays) % 2 == 0)[:, None]
    x, y = np.where(upright, across, along), np.where(upright, along, across)
    cells = (side * x).astype(int) + side * (side * y).astype(int)
    lengths = np.repeat(np.hypot(1, ends[:, 1] - ends[:, 0]) / pieces, pieces)
    rows = np.repeat(np.arange(rays), pieces)
    paths = sparse.csr_array((lengths, (rows, cells.ravel())), (rays, side * side))
    io.mmwrite(folder / "paths.mtx", paths)
    problem = """constants.paths.file = "paths.mtx"
        likelihood.y = "normal(paths @ f, 0.005)"
        prior.sd.tune = [0.02, 7]
        """ + "".join(
        f'candidates.{kernel}.f = "multi_normal(0, {kernel}(points, sd, {length}))"\n'
        for kernel, length in TOMOGRAPHY_LENGTHS.items()
    )
    y = paths @ (0.3 * true_field(centres(side), 0.15, 5)) + noise(0.005, rays)
    write(folder, side, problem, y=y)


def mesh(folder: Path, nodes: int) -> None:
    random = np.random.default_rng(3)
    starts, neighbours = spatial.Delaunay(random.uniform(size=(nodes, 2))).vertex_neighbor_vertices
    edges = sparse.csr_array((np.ones(len(neighbours)), neighbours, starts))
    laplacian = sparse.csgraph.laplacian(edges)
    io.mmwrite(folder / "laplacian.mtx", laplacian, symmetry="symmetric")
    truth = spsolve((laplacian + 0.1 * sparse.identity(nodes)).tocsc(), random.normal(size=nodes))
    seen = np.arange(0, nodes, 3)
    problem = f"""constants.laplacian.file = "laplacian.mtx"
        likelihood.y = "normal(f[node], 0.3)"
        prior.tau = "lognormal(1, 2)"
        prior.f = "multi_normal_precision(0, tau * (laplacian + 0.01 * identity({nodes})))" """
    write(folder, None, problem, node=seen + 1, y=truth[seen] + noise(0.3, len(seen)))


def deblurring(folder: Path, side: int, kernel: bool = False) -> None:
    """A blur of 5 × 5 pixels, and a prior that resists slopes, or else a kernel."""
    line = sparse.diags([0.15, 0.22, 0.26, 0.22, 0.15], range(-2, 3), (side, side))
    steps = sparse.diags([-1.0, 1.0], [0, 1], (side - 1, side))
    blur = sparse.kron(line, line, "csr")
    io.mmwrite(folder / "blur.mtx", blur)
    io.mmwrite(folder / "laplacian.mtx", sparse.kronsum(steps.T @ steps, steps.T @ steps))
    precision = f"""prior.strength.tune = [1, 10000]
        model.unit = "laplacian + 0.01 * identity({side**2})"
        prior.f.dist = "multi_normal_precision(0, strength * unit)"
        prior.f.points = "points" """
    matern = 'prior = { sd.tune = [0.05, 10], f = "multi_normal(0, matern32(points, sd, 0.05))" }'
    problem = f"""constants = {{ blur.file = "blur.mtx", laplacian.file = "laplacian.mtx" }}
        likelihood.y = "normal(blur @ f, 0.02)"
        {matern if kernel else precision}"""
    y = blur @ np.tanh(3 * true_field(centres(side), 0.1)) + noise(0.02, side * side)
    write(folder, side, problem, y=y)


def pines(folder: Path, counts: Path | None) -> None:
    if counts:
        y = np.loadtxt(counts, skiprows=1)
    else:
        field = PINES_VARIANCE**0.5 * true_field(centres(40), PINES_LENGTHS["published"], 1)
        y = np.random.default_rng(2).poisson(
            PINES_TREES / 1600 * np.exp(field - PINES_VARIANCE / 2)
        )
    problem = f"""likelihood.y = "poisson({PINES_TREES} / 1600 * exp(f - {PINES_VARIANCE} / 2))"
        derived.average = "mean(f)"
        prior.sd = {PINES_VARIANCE**0.5}
        """ + "".join(
        f'candidates.{name}.f = "multi_normal(0, matern12(points, sd, {length}))"\n'
        for name, length in PINES_LENGTHS.items()
    )
    write(folder, 40, problem, y=y)


def darcy_solver(folder: Path) -> Callable[[Array], Array]:
    """From fields to heads, a row for each."""
    library = ctypes.CDLL(str(folder / "model.so"))

    def heads(fields: Array) -> Array:
        fields, found = np.ascontiguousarray(fields), np.empty((len(fields), 49))
        library.retrodict_evaluate(len(fields), *map(np.ctypeslib.as_ctypes, (fields, found)))
        return found

    return heads


def darcy(folder: Path, side: int, lengths: str = "{ each = [0.15, 0.3, 0.9] }") -> None:
    compiler = ["cc", "-O3", "-shared", "-fPIC", f"-DN={side}"]
    subprocess.run([*compiler, "-o", folder / "model.so", DARCY, "-lm"], check=True)
    problem = f"""likelihood.y = "normal(head, 0.02)"
        simulator = {{ library = "./model.so", inputs = ["f"], outputs.head = 49 }}
        prior.f = "multi_normal(0, matern32(points, 1, length))"
        prior.length = {lengths}"""
    y = darcy_solver(folder)(true_field(centres(side), 0.3)[None])[0] + noise(0.02, 49)
    write(folder, side, problem, y=y)


def binary(folder: Path, scale: float | None) -> float:
    """40 outcomes, each of its own element of a white field. Gives the log evidence, by quadrature.

    With no scale given, it is random.
    """
    ones, zeros = 26, 14
    (folder / "problem.toml").write_text(f"""data.y = {[1] * ones + [0] * zeros}
        likelihood.y = "bernoulli(inv_logit(f[1:40]))"
        prior.f = "multi_normal_precision(1, identity(210) / u^2)"
        prior.u = {scale or '"lognormal(0, 1)"'}""")
    z = np.linspace(-8, 8, 2001)
    weights = special.softmax(-z * z / 2)
    p = special.expit(1 + np.outer(np.full_like(z, scale) if scale else np.exp(z), z)) @ weights
    return float(np.log(weights @ (p**ones * (1 - p) ** zeros)))
