"""Rank the observer and its rivals on nine public data sets, by PSIS-LOO. An interrupted run resumes."""

from pathlib import Path

import pandas as pd

import egs_ppl as egs
from egs_ppl.analysis.comparison.ranking import assign_clusters, rank_models
from egs_ppl.analysis.model_names import VARIANTS
from inference.common import build_study_parser, load_data_set

_REGRESSIONS = ["no-history", "one-back", "leaky-regression"]
# Where no feature varies, the three regressions are the same model.
_SEARCH_RIVALS = ["no-history", "competitive-guided-search", "competitive-ex-gaussian"]
MODELS_BY_DATA_SET = {
    "gokce2014": ["decaying", "two-timescale", "two-timescale-accumulator", *_REGRESSIONS],
    "wolfe2010_feature": ["decaying", *_SEARCH_RIVALS],
    "wolfe2010_conjunction": ["decaying", *_SEARCH_RIVALS],
    "wolfe2010_serial": ["decaying", *_SEARCH_RIVALS],
    "chetverikov2016": ["decaying", *_REGRESSIONS],
    "buetti2016_4": ["decaying", "accumulator", *_REGRESSIONS],
    "buetti2016_1a": ["decaying", "accumulator", *_REGRESSIONS],
    "psychopy_conjunction": ["decaying", "accumulator", *_REGRESSIONS],
    "opensesame_singleton": ["decaying", *_REGRESSIONS],
}


def compare_models(
    data_set: str, output_directory: Path, fit_directory: Path, method: str, seed: int
) -> egs.Comparison:
    """Compare the models on `data_set`. A fit of `inference.real_data` in `fit_directory` is reused."""
    fit_path = fit_directory / f"{data_set}.nc"
    existing_fits = {"decaying": egs.load(fit_path)} if fit_path.exists() else {}
    models = [model for model in MODELS_BY_DATA_SET[data_set] if model not in existing_fits]
    source = existing_fits or load_data_set(data_set)
    return egs.compare(source, models, method=method, seed=seed, store=output_directory / "fits")


def build_ranking_table(comparison: egs.Comparison) -> pd.DataFrame:
    """Return the ranking, with differences from the best variant of the observer."""
    best_variant = next(name for name in comparison.table.index if name in VARIANTS)
    differences = rank_models(comparison.pointwise, assign_clusters(comparison.trials), best_variant)
    return comparison.table.assign(**differences)


def main() -> None:
    parser = build_study_parser("model_comparison", __doc__)
    parser.add_argument("--only", choices=MODELS_BY_DATA_SET, nargs="+", default=MODELS_BY_DATA_SET)
    parser.add_argument("--fits", type=Path, default=Path("results", "real_data"), help="fits to reuse")
    parser.add_argument("--method", default="mcmc", help="mcmc or laplace, for the fits that are not reused")
    parser.add_argument("--reports", action="store_true", help="also write each data set's report")
    options = parser.parse_args()
    tables = {}
    for data_set in options.only:
        comparison = compare_models(data_set, options.output, options.fits, options.method, options.seed)
        if options.reports:
            comparison.report(options.output / f"{data_set}.html")
        tables[data_set] = build_ranking_table(comparison)
        print(f"\n{data_set}\n{tables[data_set].round(2).to_string()}\n\n{comparison.verdict}", flush=True)
        for model, fit in comparison.fits.items():
            print(f"  {model}: {fit.convergence.verdict}", flush=True)
    egs.write_trials(pd.concat(tables, names=["data"]).reset_index(), options.output / "comparison.csv")


if __name__ == "__main__":
    main()
