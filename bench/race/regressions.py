"""The data of the linear models among the chain problems, as matrices."""

from typing import Any

import numpy as np
from course import columns, description


def linear_gaussian() -> dict[str, Any]:
    problem = description("linear-gaussian")
    given = problem["constants"]
    return {
        "y": np.array(problem["data"]["y"]),
        "X": np.array(given["A"]),
        "noise_factor": np.linalg.cholesky(given["Sigma_eta"]),
        "prior_mean": np.array(given["r0"]),
        "prior_factor": np.linalg.cholesky(given["Sigma0"]),
    }


def regression(problem: str) -> dict[str, Any]:
    """A prior scale of zero stands for a flat prior."""
    data = {name: np.array(values) for name, values in columns(problem).items()}
    if problem == "five-slopes":
        y, inputs = data.pop("y"), list(data.values())
        mean, sd, noise = [0.0] * 5, [10.0] * 5, 10.0
    elif problem == "distant-trend":
        y, inputs = data["y"], [np.ones_like(data["x"]), data["x"]]
        mean, sd, noise = [9.0, 0.0], [100, 1 / 30], 0.0
    else:
        y, inputs = np.log(data["earn"]), [np.ones_like(data["height"]), data["height"]]
        mean, sd, noise = [0.0, 0.0], [0.0, 0.0], 0.0
    return {
        "y": y,
        "X": np.column_stack(inputs),
        "prior_mean": np.array(mean),
        "prior_sd": np.array(sd),
        "noise_sd": noise,
    }
