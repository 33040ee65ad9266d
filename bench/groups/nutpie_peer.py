"""nutpie under one prior: nutpie_peer.py PROBLEM DATA.csv SEED. Prints its CPU time as JSON.

Compiling is left out. Four chains run at the default lengths, and the time after the warm-up is
scaled to the effective sample size at which retrodict stops.
"""

import json
import sys
import time

import arviz
import numpy as np
import nutpie
import pandas as pd
import pymc as pm

WANTED_ESS = 2000


def toenail(data: pd.DataFrame) -> None:
    patient, labels = pd.factorize(data.patient)
    a, drug, trend, extra = pm.Normal("beta", 0, [5, 2, 1, 1])
    u = pm.HalfNormal("tau", 5) * pm.Normal("z", shape=len(labels))
    treated, months = data.terbinafine.to_numpy(), data.months.to_numpy()
    logit = a + drug * treated + (trend + extra * treated) * months + u[patient]
    pm.Bernoulli("y", logit_p=logit, observed=data.severe)


def population(data: pd.DataFrame) -> None:
    """Centred, since each subject's data are strong."""
    subject, labels = pd.factorize(data.id)
    mu, sd = pm.Normal("mu", [0.5, 1, 3.5], 0.5), pm.HalfNormal("sd", 0.5, shape=3)
    own = pm.math.exp(pm.Normal("own", mu, sd, shape=(len(labels), 3)))
    ka, clearance, volume = (own[:, k][subject] for k in range(3))
    power, hours = pm.Normal("power", 0.75, 0.5), data.hours.to_numpy()
    ke = clearance * pm.math.exp(power * np.log(data.kg.to_numpy() / 70)) / volume
    body = 300 * ka / (ka - ke) * (pm.math.exp(-ke * hours) - pm.math.exp(-ka * hours))
    pm.LogNormal("y", pm.math.log(body / volume), pm.HalfNormal("sigma", 0.5), observed=data.level)


def test_items(data: pd.DataFrame) -> None:
    item, person = data["item"].to_numpy() - 1, data.person.to_numpy() - 1
    spread = pm.HalfCauchy("spread", 2, shape=3)
    theta = pm.Normal("theta", 0, spread[0], shape=data["person"].nunique())
    a = pm.LogNormal("a", 0, spread[1], shape=data["item"].nunique())
    b = pm.Normal("b", pm.Normal("mu_b", 0, 5), spread[2], shape=data["item"].nunique())
    pm.Bernoulli("y", logit_p=a[item] * (theta[person] - b[item]), observed=data.y)


MODELS = {"toenail": toenail, "population-200-formula": population, "test-items": test_items}


def main() -> None:
    with pm.Model() as model:
        MODELS[sys.argv[1]](pd.read_csv(sys.argv[2]))
    compiled = nutpie.compile_pymc_model(model)
    started = time.process_time()
    trace = nutpie.sample(compiled, chains=4, cores=1, seed=int(sys.argv[3]), progress_bar=False)
    seconds = time.process_time() - started
    ess = min(float(values.min()) for values in arviz.ess(trace).values())
    warm_up = int(trace.warmup_sample_stats.n_steps.sum())
    sampling = int(trace.sample_stats.n_steps.sum())
    scaled = seconds * (warm_up + sampling * WANTED_ESS / ess) / (warm_up + sampling)
    print(json.dumps({"seconds": scaled, "measured_seconds": seconds, "ess": ess}))


if __name__ == "__main__":
    main()
