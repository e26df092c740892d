"""Simulate priming of pop-out, and rank the observer against a regression and a custom rival."""

import numpyro
import numpyro.distributions as dist

import egs_ppl as egs


def lognormal(trials, rt):
    """A change of colour multiplies RT, by the same factor for everyone."""
    changed = (trials["target_color"] != trials["target_color"].shift()).to_numpy()
    log_median = numpyro.sample("log_median", dist.Normal(6.3, 0.5))
    cost = numpyro.sample("cost", dist.Normal(0, 0.2))
    log_sd = numpyro.sample("log_sd", dist.HalfNormal(0.5))
    numpyro.sample("rt", dist.LogNormal(log_median + cost * changed, log_sd), obs=rt)


trials = egs.simulate("priming-of-popout", participants=6, trials=400, mu1=70, seed=0)
comparison = egs.compare(trials, ["decaying", "one-back", lognormal])
print(comparison)
comparison.report("results/example/comparison.html")
