"""Fit the 14 participants of Gökce and colleagues (2014) with default settings, and check the priming."""

import resource
import sys

import egs_ppl as egs
from egs_ppl.analysis.checks import compute_predictive_checks
from egs_ppl.reports.check_figures import plot_checks
from egs_ppl.reports.formatting import describe_trials, format_number
from egs_ppl.reports.style import apply_plot_style
from egs_ppl.utils.files import write_atomically
from inference.common import build_study_parser, load_gokce2014

_PRIMING_CHECKS = ("priming_target_color", "priming_target_location", "priming_response")


def get_peak_memory_bytes() -> int:
    max_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return max_rss if sys.platform == "darwin" else 1024 * max_rss  # Linux reports kibibytes.


def main() -> None:
    options = build_study_parser("posterior", __doc__).parse_args()
    fit = egs.fit(load_gokce2014(), seed=options.seed)
    fit.save(options.output / "fit.nc")
    fit.report(options.output / "report.html")
    checks = compute_predictive_checks(fit)
    with write_atomically(options.output / "gokce-priming.png") as temporary_path, apply_plot_style():
        plot_checks([checks[name] for name in _PRIMING_CHECKS]).savefig(temporary_path, dpi=130)

    print(describe_trials(fit.trials), fit.convergence.verdict, sep="\n")
    print(fit.summary().to_string(float_format=format_number, na_rep=""))
    print("\nColour priming (ms)", checks["priming_target_color"].table.round(1), sep="\n")
    print("\nRT percentiles (ms)", checks["percentiles"].table.round(1), sep="\n")
    print(f"\nFitted in {fit.settings['seconds']:.0f} s. Peak memory {get_peak_memory_bytes() / 1e9:.2f} GB.")
    print(f"The fit and its report are in {options.output}.")


if __name__ == "__main__":
    main()
