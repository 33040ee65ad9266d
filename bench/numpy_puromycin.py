"""Times Puromycin's four priors with a vectorized NumPy model. Imports are left out.

Run it with the package installed: build/venv/bin/python bench/numpy_puromycin.py
"""

import csv
import statistics
import time
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

import retrodict

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "puromycin"


def main() -> None:
    with open(EXAMPLE / "puromycin.csv", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["state"] == "treated"]
    conc, rate = (np.array([float(row[name]) for row in rows]) for name in ("conc", "rate"))

    def michaelis_menten(Vm: Any, K: Any) -> Any:
        return Vm * conc / (K + conc)

    problem = tomllib.loads((EXAMPLE / "puromycin.toml").read_text())
    del problem["model"]
    problem["data"] = {"rate": rate}
    problem["simulator"] = retrodict.Simulator(michaelis_menten, {"expected": 12}, vectorized=True)

    seconds, runs = [], []
    for seed in range(1, 12):
        start = time.perf_counter()
        result = retrodict.run(problem, seed=seed)
        seconds.append(time.perf_counter() - start)
        runs.append(result.summary["evaluations"]["model"])
        if not result.reliable:
            raise SystemExit(f"seed {seed} was flagged")
    print(
        f"median {statistics.median(seconds):.3f} s, slowest {max(seconds):.3f} s, "
        f"median {statistics.median(runs)} model runs, over {len(seconds)} seeds"
    )


if __name__ == "__main__":
    main()
