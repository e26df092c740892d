"""The figures of docs/photographs.md and docs/photograph-results.md."""

from collections.abc import Mapping
from itertools import batched
from tempfile import TemporaryDirectory

import numpy as np
from jaxtyping import Float
from matplotlib.figure import Figure

from egs_ppl import images
from egs_ppl.images.scenes import CAR, PERSON, simulate_scene
from egs_ppl.reports.style import create_panels
from inference.photographs.learning_curves import PHOTOGRAPH_COUNTS

_TRAINING_SCENE_COUNT = 30


def plot_learning_curves(
    aucs_by_class: Mapping[str, Float[np.ndarray, "permutations counts"]],
    aucs_by_lambda: Mapping[float, Float[np.ndarray, " switch_counts"]],
) -> Figure:
    """Plot the results of `compute_learning_curves` beside those of `compute_switch_curves`."""
    figure, (learning_axes, switch_axes) = create_panels(2, 2, (4.2, 3))
    for class_name, aucs in aucs_by_class.items():
        learning_axes.plot(PHOTOGRAPH_COUNTS, aucs.mean(axis=0), marker="o", markersize=3, label=class_name)
        learning_axes.fill_between(
            PHOTOGRAPH_COUNTS, aucs.min(axis=0), aucs.max(axis=0), alpha=0.15, linewidth=0
        )
    learning_axes.set(title="Learning from the prior", xlabel="photographs seen", ylabel="test AUC")

    switch_counts = (0, *PHOTOGRAPH_COUNTS)
    for change_probability, aucs in aucs_by_lambda.items():
        switch_axes.plot(switch_counts, aucs, marker="o", markersize=3, label=f"λ = {change_probability:g}")
    switch_axes.set(
        title="After a switch from cars", xlabel="photographs since", ylabel="test AUC for pedestrians"
    )

    for axes, ticks in ((learning_axes, PHOTOGRAPH_COUNTS), (switch_axes, switch_counts)):
        axes.set_xscale("symlog", base=2, linthresh=1, linscale=0.5)
        axes.set(xticks=ticks, xticklabels=ticks, xlim=(ticks[0] - 0.15, 140), ylim=(0.55, 1))
        axes.legend(loc="lower right", ncols=2)
    return figure


def plot_simulated_scenes(seed: int) -> Figure:
    """Plot two scenes, weighted by each model. They are simulated, because CamVid may not be copied."""
    with TemporaryDirectory() as directory:
        images.write_scenes(directory, _TRAINING_SCENE_COUNT, seed)
        models = {"car": images.train(directory, CAR), "person": images.train(directory, PERSON)}
    generator = np.random.default_rng(seed + 1)
    figure, all_axes = create_panels(6, 3, (2.8, 2.25))
    for row_axes in batched(all_axes, 3, strict=True):
        scene, _ = simulate_scene(generator)
        pictures = {"simulated scene": scene}
        for class_name, model in models.items():
            pictures[f"weighted for {class_name}"] = model.picture(scene)
        for axes, (title, picture) in zip(row_axes, pictures.items(), strict=True):
            axes.imshow(picture)
            axes.set_title(title)
            axes.set_axis_off()
    return figure
