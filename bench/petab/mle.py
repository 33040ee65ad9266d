#!/usr/bin/env python3
"""Processor seconds on one thread to the best known optimum, beside pyPESTO with AMICI.

pyPESTO's clock starts once the model is loaded, and stops at its first point that is good enough.
retrodict's is that of the shortest whole command that is, with --max-seconds raised by half each
time. Its own run goes on, to decide for itself when to stop. requirements.txt has the peer's
packages.
"""

import math
import os
import subprocess
from pathlib import Path

from collection import parser, problem_file, run

# The log-likelihoods at the collection's nominal values.
BEST_KNOWN = {"Boehm": -138.222, "Crauste": -190.964, "Sneyd": 319.792, "Zheng": 278.334}
SLACK = 0.05


def race_peer(python: Path, problem: Path, seed: int, goal: float, limit: float) -> list[float]:
    command = [python, Path(__file__).with_name("pypesto_peer.py"), problem, seed, goal, limit]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    ended = subprocess.run(
        list(map(str, command)), env=one_thread, capture_output=True, text=True, check=True
    )
    return [float(word) for word in ended.stdout.split()[-2:]]


def first_arrival(program: Path, problem: Path, options: list[object], goal: float) -> float:
    limit = 0.1
    while True:
        found, seconds = run(program, problem, *options, "--max-seconds", limit)
        if (found["log_likelihood"] or -math.inf) >= goal:
            return seconds
        if "budget-spent" not in found["flags"]:
            return math.inf
        limit *= 1.5


def main() -> None:
    arguments = parser(__doc__, list(BEST_KNOWN))
    arguments.add_argument("--peer", type=Path, help="a Python that has pyPESTO")
    arguments.add_argument("--patience", type=float, default=60, help="the peer's most seconds")
    given = arguments.parse_args()
    print("| Model | Seed | Arrival | Whole run | Log-likelihood | pyPESTO | Its log-likelihood |")
    print("|---|---|---|---|---|---|---|")
    for model in given.models:
        problem, goal = problem_file(given.folder, model), BEST_KNOWN[model] - SLACK
        for seed in given.seeds:
            options = ["--method", "mle", "--threads", 1, "--seed", seed]
            found, seconds = run(given.bin, problem, *options)
            arrival = min(seconds, first_arrival(given.bin, problem, options, goal))
            peer = "|"
            if given.peer:
                taken, best = race_peer(given.peer, problem, seed, goal, given.patience)
                peer = f"{'' if best >= goal else 'over '}{taken:.1f} | {best:.2f}"
            own = f"{arrival:.2f} | {seconds:.1f} | {found['log_likelihood']:.2f}"
            print(f"| {model} | {seed} | {own} | {peer} |", flush=True)


if __name__ == "__main__":
    main()
