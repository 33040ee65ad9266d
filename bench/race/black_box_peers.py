"""The peers that take a likelihood function, each with its default settings unless noted."""

from collections.abc import Callable

import numpy as np
from course import Finish
from likelihoods import PRIORS, Array, Prior, log_likelihood, over_rows
from scipy import special, stats

MOST_SCORE = 8  # beyond it, a normal score's probability rounds to 1


def from_unit_cube(priors: list[Prior]) -> Callable[[Array], Array]:
    return lambda u: np.array([prior.quantile(x) for prior, x in zip(priors, u.T, strict=True)]).T


def counted_batches(problem: str, finish: Finish) -> Callable[[Array], Array]:
    batch = over_rows(log_likelihood(problem))
    batch(np.ones((2, len(next(iter(PRIORS[problem].values()))))))

    def counted(points: Array) -> Array:
        finish.evaluations += len(points)
        return batch(np.ascontiguousarray(points, dtype=np.float64))

    return counted


def run_dynesty(problem: str, seed: int) -> Finish:
    import dynesty

    finish = Finish()
    likelihood = log_likelihood(problem)
    for name, priors in PRIORS[problem].items():
        likelihood(np.ones(len(priors)))
        with finish.timed():
            sampler = dynesty.NestedSampler(
                likelihood,
                from_unit_cube(priors),
                len(priors),
                sample="rwalk" if problem == "predator-prey" else "auto",  # far quicker there
                rstate=np.random.default_rng(seed),
            )
            sampler.run_nested(print_progress=False)
        finish.evaluations += int(sampler.ncall)
        finish.evidence[name] = (sampler.results.logz[-1], sampler.results.logzerr[-1])
    return finish


def run_nautilus(problem: str, seed: int) -> Finish:
    import nautilus

    finish = Finish()
    likelihood = counted_batches(problem, finish)
    for name, priors in PRIORS[problem].items():
        with finish.timed():
            sampler = nautilus.Sampler(
                from_unit_cube(priors), likelihood, n_dim=len(priors), vectorized=True, seed=seed
            )
            sampler.run(discard_exploration=True)  # as advised for unbiased results
        finish.evidence[name] = (sampler.log_z, sampler.n_eff**-0.5)
    return finish


def run_pocomc(problem: str, seed: int) -> Finish:
    import pocomc

    finish = Finish()
    likelihood = counted_batches(problem, finish)
    for name, priors in PRIORS[problem].items():
        with finish.timed():
            sampler = pocomc.Sampler(
                pocomc.Prior([prior.frozen() for prior in priors]),
                likelihood,
                vectorize=True,
                random_state=seed,
            )
            sampler.run(progress=False)
            value, error = sampler.evidence()
        finish.evidence[name] = (float(value), float(error))
    return finish


def run_pyvbmc(problem: str, seed: int) -> Finish:
    """Its evidence is the ELBO, with the ELBO's standard deviation as the error.

    It takes no prior that is bounded on one side, so it works in the priors' normal scores.
    """
    from pyvbmc import VBMC

    finish = Finish()
    likelihood = log_likelihood(problem)
    for name, priors in PRIORS[problem].items():
        likelihood(np.array([prior.quantile(0.5) for prior in priors]))
        ones, values = np.ones(len(priors)), from_unit_cube(priors)

        def at_scores(scores: Array, values: Callable[[Array], Array] = values) -> float:
            return likelihood(
                values(special.ndtr(np.clip(np.ravel(scores), -MOST_SCORE, MOST_SCORE)))
            )

        with finish.timed():
            _, results = VBMC(
                at_scores,
                0 * ones,
                -np.inf * ones,
                np.inf * ones,
                -ones,
                ones,
                prior=[stats.norm() for _ in priors],
                options={"display": "off", "show_tips": False},
                seed=seed,
            ).optimize()
        finish.evaluations += int(results["func_count"])
        finish.evidence[name] = (float(results["elbo"]), float(results["elbo_sd"]))
        finish.flagged |= not results["success_flag"]
    return finish
