"""Run simulation-based calibration of the default fit, on simulated priming of pop-out."""

import egs_ppl as egs
from egs_ppl.reports.figure_files import save_figure
from egs_ppl.reports.recovery_report import plot_calibration
from inference.common import build_study_parser


def main() -> None:
    parser = build_study_parser("calibration", __doc__)
    parser.add_argument("--simulations", type=int, default=200)
    parser.add_argument("--participants", type=int, default=3)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--scheduler", help="the address of a Dask scheduler")
    options = parser.parse_args()
    recovery = egs.recover(
        "priming-of-popout",
        ["decaying"],
        simulations=options.simulations,
        participants=options.participants,
        trials=options.trials,
        sizes=(),
        seed=options.seed,
        store=options.output / "fits",
        scheduler=options.scheduler,
    )
    recovery.report(options.output / "calibration.html")
    save_figure(plot_calibration(recovery), options.output / "calibration.png")
    print(recovery)


if __name__ == "__main__":
    main()
