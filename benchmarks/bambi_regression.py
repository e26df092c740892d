"""What users would otherwise run: bambi's hierarchical ex-Gaussian regression on a change of colour.

It takes a trial table and prints one line of JSON. It needs bambi, and nothing of this project.
"""

import json
import sys
import time

import arviz
import bambi
import numpy as np
import pandas as pd


def main() -> None:
    trials = pd.read_csv(sys.argv[1], dtype={"participant": str})
    last = trials.groupby(["participant", "session"])["target_color"].shift()
    trials = trials.assign(switch=(trials["target_color"] != last) - 0.5, rt=trials["rt"] / 1000)
    trials = trials[trials["correct"] & trials["rt"].between(0.15, 10) & last.notna()]

    started = time.perf_counter()
    likelihood = bambi.Likelihood("ExGaussian", params=["mu", "sigma", "nu"], parent="mu")
    family = bambi.PriorSpec("exgaussian", likelihood, {"mu": "identity", "sigma": "log", "nu": "log"})
    formula = bambi.Formula(
        "rt ~ switch + (switch|participant)", "sigma ~ (1|participant)", "nu ~ (1|participant)"
    )

    def normal(mean: float, sd: float) -> bambi.Prior:
        return bambi.Prior("Normal", mu=mean, sigma=sd)

    def by_person(sd: float) -> bambi.Prior:
        return bambi.Prior("Normal", mu=0, sigma=bambi.Prior("HalfNormal", sigma=sd))

    priors = {"Intercept": normal(0.45, 0.2), "switch": normal(0, 0.1)}
    priors |= {"1|participant": by_person(0.1), "switch|participant": by_person(0.05)}
    for name, typical in (("sigma", 0.05), ("nu", 0.1)):
        priors[name] = {"Intercept": normal(np.log(typical), 0.7), "1|participant": by_person(0.5)}
    model = bambi.Model(formula, trials, family=family, priors=priors)
    posterior = model.fit(draws=500, tune=500, chains=2, cores=2, random_seed=0, progressbar=False).posterior
    seconds = time.perf_counter() - started

    population = posterior[[name for name in posterior.data_vars if posterior[name].ndim == 2]]
    ess, r_hat = (measure(population).to_array() for measure in (arviz.ess, arviz.rhat))
    print(json.dumps({"seconds": seconds, "ess": float(ess.min()), "r_hat": float(r_hat.max())}))


if __name__ == "__main__":
    main()
