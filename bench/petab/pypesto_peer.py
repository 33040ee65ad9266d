"""Starts of pyPESTO with AMICI and fides, until one reaches a log-likelihood.

Arguments: the problem, the seed, that log-likelihood, and the most processor seconds. Prints the
seconds taken, without those of compiling and loading the model, and the best log-likelihood.
"""

import logging
import os
import sys
import time
from pathlib import Path

import numpy as np
import petab.v1 as petab
import pypesto.optimize
import pypesto.petab

COMPILED = Path(__file__).resolve().parents[2] / "build-petab"


def load(path: Path) -> pypesto.Problem:
    tables = petab.Problem.from_yaml(path)
    importer = pypesto.petab.PetabImporter(
        tables, output_folder=str(COMPILED / path.stem), model_name=path.stem
    )
    return importer.create_problem()


def main() -> None:
    path, seed, goal, limit = sys.argv[1], int(sys.argv[2]), *map(float, sys.argv[3:5])
    problem = load(Path(path))
    np.random.seed(seed)  # noqa: NPY002 (pyPESTO draws its starts from the global stream)
    began, best = time.process_time(), -np.inf
    evaluate = type(problem.objective).__call__

    def watched(objective, *arguments, **options):  # type: ignore[no-untyped-def]
        """The clock stops at the first point that is good enough, not at the end of its start."""
        nonlocal best
        found = evaluate(objective, *arguments, **options)
        value = found["fval"] if isinstance(found, dict) else found
        best = np.fmax(best, -(value[0] if isinstance(value, tuple) else value))
        seconds = time.process_time() - began
        if best >= goal or seconds > limit:
            print(seconds, best, flush=True)
            os._exit(0)  # pyPESTO would catch an exception, and go on to its next start
        return found

    type(problem.objective).__call__ = watched
    optimizer = pypesto.optimize.FidesOptimizer(verbose=logging.ERROR)
    while True:
        pypesto.optimize.minimize(problem, optimizer, n_starts=1, progress_bar=False)


if __name__ == "__main__":
    main()
