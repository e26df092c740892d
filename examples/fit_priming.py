"""Simulate priming of pop-out in four participants, fit it, and write a report."""

import egs_ppl as egs

trials = egs.simulate("priming-of-popout", participants=4, trials=600, mu1=60, mu0_spread=50, seed=0)
fit = egs.fit(trials, priors={"change_probability": "Beta(1, 1)"}, seed=0)

print(fit.convergence.verdict)
print(fit.summary().loc[["change_probability", "mu0", "mu1"], ["mean", "lower", "upper", "unit"]])
fit.save("results/example/fit.nc")
fit.report("results/example/report.html")
