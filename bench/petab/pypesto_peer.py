"""Starts of pyPESTO's default optimiser on libroadrunner, until one reaches a log-likelihood.

Arguments: the problem, the seed, that log-likelihood, and the most processor seconds. Prints the
seconds taken, without those of loading the model, and the best log-likelihood.
"""

import sys
import time

import numpy as np
import pypesto.optimize
import pypesto.petab


def main() -> None:
    path, seed, goal, limit = sys.argv[1], int(sys.argv[2]), *map(float, sys.argv[3:5])
    importer = pypesto.petab.PetabImporter.from_yaml(path, simulator_type="roadrunner")
    problem = importer.create_problem()
    np.random.seed(seed)  # noqa: NPY002 (pyPESTO draws its starts from the global stream)
    began, best = time.process_time(), -np.inf
    evaluate = type(problem.objective).__call__

    def watched(objective, *arguments, **options):  # type: ignore[no-untyped-def]
        """The clock stops at the first point that is good enough, not at the end of its start."""
        nonlocal best
        value = evaluate(objective, *arguments, **options)
        best = np.fmax(best, -value)
        seconds = time.process_time() - began
        if best >= goal or seconds > limit:
            print(seconds, best)
            sys.exit()
        return value

    type(problem.objective).__call__ = watched
    while True:
        pypesto.optimize.minimize(problem, n_starts=1, progress_bar=False)


if __name__ == "__main__":
    main()
