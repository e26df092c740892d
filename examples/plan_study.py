"""Find from simulated experiments how the precision of lambda depends on the number of trials."""

import egs_ppl as egs

truth = {"change_probability": 0.4, "phi": 10, "theta": 4, "priority_noise": 0.3, "mu1": 60}
study = egs.recover(
    "priming-of-popout", ["decaying"], simulations=10, trials=500, sizes=[(1, 2000)], truth=truth
)
print("Width of the 90% interval", study.precision["change_probability"].round(2), sep="\n")
