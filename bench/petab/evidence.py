#!/usr/bin/env python3
"""The evidence of published models, to 0.05, from several seeds."""

from collection import parser, problem_file, run

QUICKER = ["Perelson", "Bertozzi", "Bruno", "Blasi", "Boehm", "Rahman", "Armistead", "Sneyd"]
SLOWER = ["Crauste", "Elowitz", "Fujita", "Zheng", "Brannmark"]


def main() -> None:
    arguments = parser(__doc__, QUICKER + SLOWER)
    arguments.add_argument("--seconds", type=float, default=300, help="the limit of each run")
    arguments.add_argument("--threads", type=int, default=2)
    given = arguments.parse_args()
    options = ["--tolerance", 0.05, "--max-seconds", given.seconds, "--threads", given.threads]
    print("| Model | Seed | Route | Log evidence | Processor seconds | Flags |")
    print("|---|---|---|---|---|---|")
    for model in given.models:
        for seed in given.seeds:
            problem = problem_file(given.folder, model)
            found, seconds = run(given.bin, problem, "--seed", seed, *options)
            value, error = found["log_evidence"], found["log_evidence_se"]
            evidence = "" if value is None else f"{value:.3f} ± {error:.3f}"
            cells = [model, seed, found["route"], evidence, f"{seconds:.1f}", found["flags"]]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
