"""PyMC's SMC and nutpie, with four chains of their default lengths, one after another."""

import math
import time
from typing import Any

import arviz
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from course import PREDATOR_PREY_START, Finish, columns, cpu_time
from likelihoods import PRIORS, Array, Prior, compiled, log_likelihood, pelts_with_gradient
from pytensor.graph import Op
from regressions import linear_gaussian, regression

CHAINS = 4


def random_variable(name: str, prior: Prior) -> Any:
    match prior.family:
        case "normal":
            return pm.Normal(name, prior.a, prior.b)
        case "positive_normal" if prior.a == 0:
            return pm.HalfNormal(name, prior.b)
        case "positive_normal":
            return pm.TruncatedNormal(name, prior.a, prior.b, lower=0)
        case "lognormal":
            return pm.LogNormal(name, prior.a, prior.b)
        case "half_cauchy":
            return pm.HalfCauchy(name, prior.b)
        case _:
            return pm.Uniform(name, prior.a, prior.b)


class Pelts(Op):
    """The compiled solver, which is far quicker than PyMC's own."""

    itypes, otypes = [pt.dvector], [pt.dscalar]  # noqa: RUF012

    def __init__(self) -> None:
        self.likelihood = log_likelihood("predator-prey")
        self.likelihood(np.array(PREDATOR_PREY_START))

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        outputs[0][0] = np.array(self.likelihood(inputs[0]))


def evidence_model(problem: str, priors: list[Prior]) -> pm.Model:
    with pm.Model() as model:
        x = [random_variable(f"x{i}", prior) for i, prior in enumerate(priors)]
        if problem == "rosenbrock":
            pm.Normal("y", pt.stack([x[1] - x[0] ** 2, x[0]]), [0.1, 1], observed=[0.0, 1.0])
        elif problem == "bimodal":
            pm.Normal("y", (x[0] - x[1]) ** 2, 1, observed=4.0)
        elif problem == "puromycin":
            data = columns(problem)
            conc = np.array(data["conc"])
            pm.Normal("y", x[0] * conc / (x[1] + conc), x[2], observed=data["rate"])
        else:
            pm.Potential("y", Pelts()(pt.stack(x)))
    return model


def run_smc(problem: str, seed: int) -> Finish:
    finish = Finish()
    estimates: list[float] = []

    class CountedKernel(pm.smc.kernels.IMH):
        def __init__(self, **options: Any) -> None:
            wall, cpu = time.perf_counter(), cpu_time()
            super().__init__(**options)  # this compiles, inside the timed call
            finish.seconds -= time.perf_counter() - wall
            finish.cpu_seconds -= cpu_time() - cpu
            finish.evaluations += CHAINS * self.draws

        def mutate(self) -> None:
            super().mutate()
            finish.evaluations += self.n_steps * self.draws
            if self.beta == 1:
                estimates.append(float(self.log_marginal_likelihood))

    for name, priors in PRIORS[problem].items():
        estimates.clear()
        with evidence_model(problem, priors), finish.timed():
            pm.sample_smc(
                kernel=CountedKernel,
                chains=CHAINS,
                cores=1,
                random_seed=seed,
                progressbar=False,
                compute_convergence_checks=False,
                return_inferencedata=False,
            )
        # It reports no error, so the chains' spread stands for one.
        finish.evidence[name] = (np.mean(estimates), np.std(estimates, ddof=1) / math.sqrt(CHAINS))
    return finish


def chain_model(problem: str) -> pm.Model:
    with pm.Model() as model:
        if problem == "linear-gaussian":
            data = linear_gaussian()
            beta = pm.MvNormal("beta", data["prior_mean"], chol=data["prior_factor"])
            pm.MvNormal("y", data["X"] @ beta, chol=data["noise_factor"], observed=data["y"])
        elif problem == "eight-sites":
            data = columns(problem)
            effect = pm.Normal("mu", 0, 5) + pm.HalfCauchy("tau", 5) * pm.Normal("eta", shape=8)
            pm.Normal("y", effect, data["sigma"], observed=data["y"])
        else:
            data = regression(problem)
            if data["prior_sd"].any():
                beta = pm.Normal("beta", data["prior_mean"], data["prior_sd"])
            else:
                beta = pm.Flat("beta", shape=len(data["prior_mean"]))
            scale = data["noise_sd"]
            sigma = pm.HalfNormal("sigma", scale) if scale else pm.HalfFlat("sigma")
            pm.Normal("y", data["X"] @ beta, sigma, observed=data["y"])
    return model


def compiled_pelts_posterior() -> Any:
    """In the parameters' logarithms."""
    from nutpie.compiled_pyfunc import from_pyfunc

    likelihood = pelts_with_gradient()
    priors = PRIORS["predator-prey"]["prior"]
    centre, scale = np.array([p.a for p in priors]), np.array([p.b for p in priors])

    @compiled
    def with_gradient(u: Array) -> tuple[float, Array]:
        x, gradient = np.exp(u), np.empty(len(u))
        value = likelihood(x, gradient)
        for i in range(len(u)):
            is_rate = i < 4  # normal priors, with a Jacobian; the others are lognormal
            z = ((x[i] if is_rate else u[i]) - centre[i]) / scale[i]
            value += -0.5 * z * z + (u[i] if is_rate else 0)
            gradient[i] *= x[i]
            gradient[i] += 1 - z * x[i] / scale[i] if is_rate else -z / scale[i]
        return value, gradient

    start = np.log(PREDATOR_PREY_START)
    with_gradient(start)
    return from_pyfunc(
        len(start),
        lambda: with_gradient,
        lambda *_: lambda u: {"x": np.exp(u)},
        [np.dtype(float)],
        [start.shape],
        ["x"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).normal(start, 0.05),
    )


def run_nutpie(problem: str, seed: int, low_rank: bool) -> Finish:
    import nutpie

    if problem == "predator-prey":
        model = compiled_pelts_posterior()
    else:
        model = nutpie.compile_pymc_model(chain_model(problem))
    finish = Finish()
    with finish.timed():
        trace = nutpie.sample(
            model,
            chains=CHAINS,
            cores=1,
            seed=seed,
            progress_bar=False,
            low_rank_modified_mass_matrix=low_rank,
        )
    finish.evaluations = int(
        trace.sample_stats.n_steps.sum() + trace.warmup_sample_stats.n_steps.sum()
    )
    finish.divergences = int(trace.sample_stats.diverging.sum())
    finish.ess = min(float(ess.min()) for ess in arviz.ess(trace).values())
    return finish
