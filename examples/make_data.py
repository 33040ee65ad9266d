#!/usr/bin/env python3
"""Writes the synthetic data of the examples that name this script.

Build poisson/ and darcy/ first, and put mf6 on the PATH.
"""

import ctypes
import math
import random
import re
import runpy
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent


def write(name: str, header: str, rows: Iterable[Sequence[float]]) -> None:
    lines = [",".join(f"{value:.4g}" for value in row) for row in rows]
    (HERE / name).write_text("\n".join([header, *lines] if header else lines) + "\n")


def residue(noise: random.Random) -> None:
    days = range(0, 60, 3)
    levels = [8 * 0.5 ** (day / 9) * noise.lognormvariate(0, 0.25) for day in days]
    rows = [(day, max(level, 0.5)) for day, level in zip(days, levels, strict=True)]
    write("detection-limits/residue.csv", "day,level", rows)


def activation(noise: random.Random) -> None:
    course = [(t, noise.gauss(math.exp(-0.08 * t), 0.02)) for t in range(2, 26, 2)]
    write("two-experiments/course.csv", "minutes,remaining", course)
    oven = [
        (kelvin, noise.lognormvariate(math.log(0.08) - 55 / 0.008314 * (1 / kelvin - 1 / 300), 0.1))
        for kelvin in range(310, 360, 10)
    ]
    write("two-experiments/oven.csv", "kelvin,rate", oven)


def transect(noise: random.Random) -> None:
    rows = [
        (x, noise.gauss(math.sin(x / 7) + 0.5 * math.cos(x / 13), 0.15)) for x in range(0, 60, 5)
    ]
    write("smooth-field/transect.csv", "metres,reading", rows)


def blurred(noise: random.Random) -> None:
    def bump(x: float, centre: float, width: float) -> float:
        return math.exp(-0.5 * ((x - centre) / width) ** 2)

    grid = [(i + 0.5) / 40 for i in range(40)]
    signal = [bump(x, 0.3, 0.06) - 0.7 * bump(x, 0.65, 0.1) for x in grid]
    kernels = [[bump(x, (i + 0.5) / 20, 0.05) for x in grid] for i in range(20)]
    blur = [[round(weight / sum(kernel), 4) for weight in kernel] for kernel in kernels]
    seen = [sum(w * s for w, s in zip(row, signal, strict=True)) for row in blur]
    write("deblurring/grid.csv", "x", [(x,) for x in grid])
    write("deblurring/blur.csv", "", blur)
    write("deblurring/blurred.csv", "seen", [(noise.gauss(value, 0.02),) for value in seen])


def pendulum(noise: random.Random) -> None:
    angles = runpy.run_path(str(HERE / "persistent-command/pendulum.py"))["swing"](0.8, 0.3)
    rows = [(0.25 * i, noise.gauss(angle, 0.02)) for i, angle in enumerate(angles, 1)]
    write("persistent-command/angles.csv", "seconds,angle", rows)


def fin(noise: random.Random) -> None:
    m = math.sqrt(2 * 25 / (200 * 0.004))
    places = [0.025 * i for i in range(1, 9)]
    exact = [(x, 20 + 70 * math.cosh(m * (0.2 - x)) / math.cosh(m * 0.2)) for x in places]
    rows = [(x, noise.gauss(celsius, 0.5)) for x, celsius in exact]
    write("template-files/thermocouples.csv", "metres,celsius", rows)


def membrane(noise: random.Random) -> None:
    patches = dict.fromkeys((13, 14, 21, 22), 0.2) | dict.fromkeys((41, 42, 49, 50), 5.0)
    stiffness = (ctypes.c_double * 64)(*(patches.get(k, 1.0) for k in range(64)))
    deflection = (ctypes.c_double * 169)()
    ctypes.CDLL(str(HERE / "poisson/libpoisson.so")).retrodict_evaluate(1, stiffness, deflection)
    write("poisson/measurements.csv", "z_hat", [(noise.gauss(z, 0.05),) for z in deflection])


def outbreak(noise: random.Random) -> None:
    susceptible, infectious, rows = 200_000 - 40.0, 40.0, []
    for tick in range(1, 7801):  # hundredths of a day
        contacts = 1 if tick <= 3000 else 0.55
        infections = contacts * 2.4 / 6 * susceptible * infectious / 200_000
        susceptible -= 0.01 * infections
        infectious += 0.01 * (infections - infectious / 6)
        if tick % 300 == 0:
            mean, beds = 0.02 * infectious * noise.gammavariate(100, 1 / 100), 0
            while (mean := mean - noise.expovariate(1)) > 0:  # a Poisson count
                beds += 1
            rows.append((tick / 100, beds))
    write("epidemic/beds.csv", "day,beds", rows)


def courses(noise: random.Random) -> None:
    half_life = {1: 6, 2: 10}
    given = [(1, t, 200) for t in range(0, 48, 8)] + [(2, 0, 400), (2, 12, 250), (2, 36, 250)]
    rows = []
    for patient, hours in half_life.items():
        for t in (1, 4, 8, 13, 20, 24, 37, 44, 56):
            left = [
                mg * 0.5 ** ((t - at) / hours) for p, at, mg in given if p == patient and at < t
            ]
            rows.append((patient, t, sum(left) / 20 * noise.lognormvariate(0, 0.1)))
    write("doses/given.csv", "patient,hours,mg", given)
    write("doses/levels.csv", "patient,hours,level", rows)


def trial(noise: random.Random) -> None:
    ka, k, volume, rows = 1.2, 3 / 30, 30, []
    for subject, mg in enumerate((100, 100, 200, 200), 1):
        rows.append(f"{subject},0,{mg},1,12,3,1,.")
        for t in (0.5, 1, 2, 6, 12, 36, 38, 48, 60):
            ages = [t - at for at in (0, 12, 24, 36) if at < t]
            level = sum(math.exp(-k * age) - math.exp(-ka * age) for age in ages)
            level *= mg / volume * ka / (ka - k) * noise.lognormvariate(0, 0.1)
            rows.append(f"{subject},{t},.,2,.,.,0,{level:.3g}")
    lines = ["ID,TIME,AMT,CMT,II,ADDL,MDV,DV", *rows, ""]
    (HERE / "dosing-table/trial.csv").write_text("\n".join(lines))


def patients(noise: random.Random) -> None:
    back, rows = 3 / 25, []  # Q / V_tissue
    for subject in range(1, 101):
        kg, mg = round(70 * noise.lognormvariate(0, 0.2)), noise.choice((100, 200))
        a, b = noise.gauss(0, 1), noise.gauss(0, 1)
        clearance = 6 * math.exp(0.3 * a) * (kg / 70) ** 0.75
        volume = 30 * math.exp(0.25 * (0.6 * a + 0.8 * b))
        ka = 1.2 * noise.lognormvariate(0, 0.3)
        half = ((clearance + 3) / volume + back) / 2
        root = math.sqrt(half**2 - back * clearance / volume)
        rates = (ka, half + root, half - root)
        shares = [(back - r) / math.prod(s - r for s in rates if s != r) for r in rates]
        rows.append(f"{subject},{kg},0,{mg},12,2,1,.")
        for t in (0.5, 1.5, 4, 11, 25, 30, 42, 60):
            level = sum(
                share * math.exp(-rate * (t - at))
                for share, rate in zip(shares, rates, strict=True)
                for at in (0, 12, 24)
                if at < t
            )
            level *= mg * ka / volume * noise.lognormvariate(0, 0.15)
            rows.append(f"{subject},{kg},{t},.,.,.,0,{max(level, 0.1):.3g}")
    lines = ["ID,WT,TIME,AMT,II,ADDL,MDV,DV", *rows, ""]
    (HERE / "population/patients.csv").write_text("\n".join(lines))


def returns(noise: random.Random) -> None:
    variance, rows = 1.0, []
    for day in range(1, 201):
        rows.append((day, noise.gauss(0, math.sqrt(variance))))
        variance = 0.2 + 0.4 * rows[-1][1] ** 2 + 0.5 * variance
    write("time-series/returns.csv", "day,change", rows)


def pond(noise: random.Random) -> None:
    rain = [round(noise.expovariate(1 / 8), 1) * (noise.random() < 0.35) for _ in range(31)]
    water = [60.0]
    for tick in range(30_000):  # thousandths of a day
        day, part = divmod(tick, 1000)
        falling = rain[day] + (rain[day + 1] - rain[day]) * part / 1000
        water.append(water[-1] + 0.001 * (6 * falling - water[-1] / 4))
    depths = [(day, noise.gauss(water[1000 * day], 3)) for day in range(2, 31, 4)]
    flows = [(day, water[1000 * day] / 4 * noise.lognormvariate(0, 0.1)) for day in range(1, 30, 3)]
    write("forcing/rain.csv", "day,mm", enumerate(rain))
    write("forcing/depth.csv", "day,depth", depths)
    write("forcing/weir.csv", "day,outflow", flows)


def valley(noise: random.Random) -> None:
    truth = {"k_sand": 12, "k_clay": 0.004, "k_gravel": 40, "recharge": 180 * 2.738e-6}
    truth |= {"kv_sand": 1.2, "kv_gravel": 4, "river_bed": 500}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(HERE / "modflow", Path(scratch, "run")))
        for template in folder.glob("*.tpl"):
            body = template.read_text().partition("\n")[2]
            filled = re.sub(r"~(\w+) *~", lambda space: str(truth[space[1]]), body)
            (folder / "model" / template.stem).write_text(filled)
        subprocess.run(["mf6"], cwd=folder, check=True, capture_output=True)
        periods = (folder / "heads.csv").read_text().splitlines()[1:]
    lines = [
        f"{well}_{period},{noise.gauss(float(head), 0.05):.2f}\n"
        for period, row in zip(("rest", "test"), periods, strict=False)
        for well, head in zip(
            ("ws", "wg", "ms", "mg", "es", "eg"), row.split(",")[1:], strict=False
        )
    ]
    (HERE / "modflow/readings.csv").write_text("".join(["name,measured\n", *lines]))


def receptor(noise: random.Random) -> None:
    lines = ["observableId\texperimentId\ttime\tmeasurement\n"]
    for experiment, before, after in (("low", 0.3, 0.3), ("pulse", 3, 0)):
        free, bound = 1.0, 0.0
        for step in range(40_000):  # Euler's, of a thousandth of a minute
            binding = 0.4 * (before if step < 10_000 else after) * free
            free, bound = (
                free + (0.06 * (1 - free - bound) - binding) / 1000,
                bound + (binding - 0.25 * bound) / 1000,
            )
            if (minutes := (step + 1) / 1000) not in (1, 2, 4, 7, 10, 15, 25, 40):
                continue
            for name, level in (("surface", free + bound), ("active", bound)):
                lines.append(f"{name}\t{experiment}\t{minutes:g}\t{noise.gauss(level, 0.03):.3f}\n")
    (HERE / "petab/measurements.tsv").write_text("".join(lines))


def write_sparse(name: str, rows: Sequence[dict[int, float]], columns: int) -> None:
    entries = [
        f"{i + 1} {j + 1} {value:.4g}" for i, row in enumerate(rows) for j, value in row.items()
    ]
    head = [
        "%%MatrixMarket matrix coordinate real general",
        f"{len(rows)} {columns} {len(entries)}",
    ]
    (HERE / name).write_text("\n".join([*head, *entries, ""]))


def matern32(noise: random.Random) -> Callable[[float, float], float]:
    """A field of sd 1 and length 1, as waves from its spectrum, which is Student's t with 3 df."""
    waves = []
    for _ in range(1000):
        spread = math.sqrt(3 / noise.gammavariate(1.5, 2))
        waves.append((noise.gauss(0, spread), noise.gauss(0, spread), noise.uniform(0, math.tau)))
    height = math.sqrt(2 / len(waves))
    return lambda x, y: height * sum(math.cos(a * x + b * y + phase) for a, b, phase in waves)


def flood_plain(noise: random.Random) -> None:
    field = matern32(noise)
    sites = [(noise.randrange(5, 960, 10), noise.randrange(5, 640, 10)) for _ in range(200)]
    rows = [(x, y, noise.gauss(6 + 0.8 * field(x / 150, y / 150), 0.1)) for x, y in sites]
    write("kriging/samples.csv", "east,north,log_zinc", rows)


def boreholes(noise: random.Random) -> None:
    field, pieces, rays = matern32(noise), 2400, []
    slowness = [0.5 + 0.05 * field(k % 24 / 16, k // 24 / 3) for k in range(24 * 24)]
    for source in range(1, 24, 3):
        for receiver in range(1, 24, 2):
            shares = ((k + 0.5) / pieces for k in range(pieces))
            cells = Counter(
                int(24 * t) + 24 * int(source + t * (receiver - source)) for t in shares
            )
            piece = math.hypot(24, receiver - source) / pieces
            rays.append({cell: count * piece for cell, count in cells.items()})
    times = [sum(slowness[cell] * length for cell, length in ray.items()) for ray in rays]
    write_sparse("tomography/rays.mtx", rays, 24 * 24)
    write("tomography/times.csv", "milliseconds", [(noise.gauss(t, 0.02),) for t in times])


def photograph(noise: random.Random) -> None:
    def scene(x: int, y: int) -> float:
        ring = math.exp(-((math.hypot(x - 32, y - 32) - 20) ** 2) / 8)
        return ring + sum(math.exp(-((x - at) ** 2 + (y - 34) ** 2) / 6) for at in (29, 36))

    weights = dict(zip(range(-2, 3), (0.15, 0.22, 0.26, 0.22, 0.15), strict=True))
    blur = [{i + d: w for d, w in weights.items() if 0 <= i + d < 64} for i in range(64)]
    seen = [
        sum(u * v * scene(x, y) for x, u in across.items() for y, v in down.items())
        for down in blur
        for across in blur
    ]
    write_sparse("image-deblurring/blur.mtx", blur, 64)
    write_sparse("image-deblurring/differences.mtx", [{i: -1, i + 1: 1} for i in range(63)], 64)
    write("image-deblurring/pixels.csv", "seen", [(round(noise.gauss(v, 0.02), 3),) for v in seen])


def aquifer(noise: random.Random) -> None:
    field, heads = matern32(noise), (ctypes.c_double * 49)()
    cells = (ctypes.c_double * 1024)(*(field(k % 32 / 12.8, k // 32 / 12.8) for k in range(1024)))
    ctypes.CDLL(str(HERE / "darcy/libdarcy.so")).retrodict_evaluate(1, cells, heads)
    write("darcy/heads.csv", "measured", [(noise.gauss(head, 0.02),) for head in heads])


if __name__ == "__main__":
    formulas = (residue, activation, transect, blurred, trial, patients, returns, receptor)
    fields = (flood_plain, boreholes, photograph, aquifer)
    for make in (*formulas, *fields, outbreak, courses, pond, pendulum, fin, membrane, valley):
        make(random.Random(make.__name__))
