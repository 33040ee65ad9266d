"""CmdStan, with four chains of its default length, one after another."""

import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from course import HERE, PREDATOR_PREY_START, WORK, Finish, columns

PREFIX = WORK / "stan"
PROGRAMS = {
    "linear-gaussian": "linear_gaussian",
    "eight-sites": "sites",
    "predator-prey": "pelts",
}
CHAINS = 4
WARM_UP = 1000


def program_of(problem: str) -> Path:
    return WORK / "stan-models" / PROGRAMS.get(problem, "regression")


def compile_program(problem: str) -> None:
    """Once, keeping the time that it took beside the program."""
    program = program_of(problem)
    source = HERE / "stan" / f"{program.name}.stan"
    if program.exists() and program.stat().st_mtime > source.stat().st_mtime:
        return
    program.parent.mkdir(exist_ok=True)
    shutil.copy(source, program.parent)
    make = ["make", "-s", "-C", str(PREFIX / "bin" / "cmdstan"), "STANCFLAGS=--O1"]
    make += ["STAN_CPP_OPTIMS=true", "STAN_NO_RANGE_CHECKS=true", str(program)]
    started = time.perf_counter()
    subprocess.run(["micromamba", "run", "--prefix", str(PREFIX), *make], check=True)
    program.with_suffix(".seconds").write_text(str(time.perf_counter() - started))


def data_of(problem: str) -> dict[str, Any]:
    from regressions import linear_gaussian, regression

    if problem in ("eight-sites", "predator-prey"):
        table = columns(problem)
        return {**table, "N": len(next(iter(table.values())))}
    data = linear_gaussian() if problem == "linear-gaussian" else regression(problem)
    return {**data, "N": data["X"].shape[0], "K": data["X"].shape[1]}


def run_stan(problem: str, seed: int, dense: bool) -> Finish:
    import arviz
    import numpy as np
    import pandas as pd

    program = program_of(problem)
    finish = Finish(compile_seconds=float(program.with_suffix(".seconds").read_text()))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "data.json").write_text(json.dumps(data_of(problem), default=np.ndarray.tolist))
        command = [str(program), "sample", f"num_chains={CHAINS}", "save_warmup=true"]
        command += ["algorithm=hmc", f"metric={'dense_e' if dense else 'diag_e'}"]
        command += ["data", "file=data.json", "random", f"seed={seed}"]
        command += ["output", "file=draws.csv", "refresh=0"]
        if problem == "predator-prey":
            x = PREDATOR_PREY_START
            start = {"rates": x[:4], "first": x[4:6], "noise": x[6:]}
            (folder / "start.json").write_text(json.dumps(start))
            command.append("init=start.json")
        with finish.timed():
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        chains = [pd.read_csv(file, comment="#") for file in sorted(folder.glob("draws*.csv"))]

    finish.evaluations = int(sum(chain["n_leapfrog__"].sum() for chain in chains))
    finish.divergences = int(sum(chain["divergent__"][WARM_UP:].sum() for chain in chains))
    finish.ess = min(
        float(arviz.ess(np.array([chain[name][WARM_UP:] for chain in chains])))
        for name in chains[0]
        if not name.endswith("__")
    )
    return finish
