#!/usr/bin/env python3
"""Shows the posterior becoming Gaussian as c1, and then c2, falls from 1 to 0.001."""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
from summaries import summary_of  # noqa: E402


def print_row(constant: str, value: float) -> None:
    arguments = (HERE / "rosenbrock.toml", "--set", f"{constant}={value}")
    exact = summary_of(*arguments)
    gaussian = summary_of(*arguments, "--method", "laplace", quiet=True)  # a poor fit is flagged
    moments = [
        "{mean:.3f} ± {sd:.3f}".format(**exact["posterior"][name]) for name in ("theta1", "theta2")
    ]
    distance = gaussian["candidates"]["prior"]["audit"]["distance"]
    print(f"{value:<8}{moments[0]:>16}{moments[1]:>16}{distance:>28.2f}")


def main() -> None:
    for constant in ("c1", "c2"):
        print(f"{constant:8}{'theta1':>16}{'theta2':>16}{'distance from Laplace fit':>28}")
        for value in (1, 0.1, 0.01, 0.001):
            print_row(constant, value)
        print()


if __name__ == "__main__":
    main()
