"""Compare, by LOO, the two branches of prior_bias on which priming can have the same size."""

import warnings

import numpy as np

import egs_ppl as egs
from egs_ppl.analysis.comparison.scoring import leave_one_out
from inference.common import build_study_parser, load_data_set, select_participants

BRANCHES = {"lower": "TruncatedNormal(0.5, 0.19, 0, 0.577)", "upper": "TruncatedNormal(0.5, 0.19, 0.577, 1)"}
DATA_SETS = ("gokce2014", "buetti2016_4", "chetverikov2016", "wolfe2010_conjunction")


def main() -> None:
    parser = build_study_parser("prior_branches", __doc__, writes=False)
    parser.add_argument("--only", choices=DATA_SETS, nargs="+", default=DATA_SETS)
    parser.add_argument("--participants", type=int, default=4)
    parser.add_argument("--trials", type=int, default=900, help="the first so many of each participant")
    options = parser.parse_args()
    warnings.simplefilter("ignore", egs.ConvergenceWarning)
    for data_set in options.only:
        trials = select_participants(load_data_set(data_set), options.participants)
        trials = trials.groupby("participant").head(options.trials)
        scores = {}
        for branch, prior in BRANCHES.items():
            fit = egs.fit(
                trials,
                priors={"prior_bias": prior},
                seed=options.seed,
                draws=250,
                max_draws=250,
                progress=False,
            )
            scores[branch] = leave_one_out(fit, fit.options["errors"]).elpd
            bias = float(fit.posterior["prior_bias"].median())
            print(
                f"{data_set}, {branch}: prior_bias {bias:.2f}, R-hat {fit.convergence.max_r_hat:.2f}",
                flush=True,
            )
        lead = scores["lower"] - scores["upper"]
        standard_error = lead.std() * np.sqrt(len(lead))
        print(
            f"{data_set}, {len(trials):,} trials: lower - upper {lead.sum():.1f}, SE {standard_error:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
