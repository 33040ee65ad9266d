#!/usr/bin/env python3
"""The evidence of published models, to 0.05, from several seeds."""

import time

from collection import parser, problem_file, run

QUICKER = ["Perelson", "Bertozzi", "Bruno", "Blasi", "Boehm", "Rahman", "Armistead"]
SLOWER = ["Crauste", "Sneyd", "Elowitz", "Fujita", "Zheng", "Brannmark"]


def main() -> None:
    arguments = parser(__doc__, QUICKER + SLOWER)
    arguments.add_argument("--seconds", type=float, default=300, help="the limit of each run")
    arguments.add_argument("--threads", type=int, default=2)
    given = arguments.parse_args()
    options = ["--tolerance", 0.05, "--max-seconds", given.seconds, "--threads", given.threads]
    print("| Model | Seed | Route | Log evidence | Seconds | Processor seconds | Flags |")
    print("|---" * 7 + "|")
    for model in given.models:
        for seed in given.seeds:
            problem, began = problem_file(given.folder, model), time.monotonic()
            found, seconds = run(given.bin, problem, "--seed", seed, *options)
            value, error = found["log_evidence"], found["log_evidence_se"]
            evidence = "" if value is None else f"{value:.3f} ± {error:.3f}"
            times = f"{time.monotonic() - began:.1f}", f"{seconds:.1f}"
            cells = [model, seed, found["route"], evidence, *times, found["flags"]]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
