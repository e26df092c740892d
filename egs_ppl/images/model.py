"""A trained model, and its saliency map of a photograph."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float
from scipy.special import expit, logit

from egs_ppl.equations.attention.saliency import SALIENCY_FORMS, SPIKE_WINDOW
from egs_ppl.images.features import FrontEnd
from egs_ppl.images.photographs import Photograph, Pixels, read_photograph
from egs_ppl.images.resampling import FeatureMap, ScalarMap, interpolate_bilinear
from egs_ppl.images.storage import StoredModel, TrainingRecord, read_model, write_model

_MIN_BRIGHTNESS = 0.1


@dataclass(frozen=True, eq=False)
class ImageModel:
    """A front end, and the learner's beliefs about one target class."""

    front_end: FrontEnd
    rates: Float[np.ndarray, "2 channels"]
    """rho after the last photograph. Class 0 is the distractors and class 1 the target."""
    prior: ScalarMap
    """P(T_x) over the frame. Without a location prior it has shape (1, 1): the target's share of pixels."""
    labels: tuple[str, ...]
    """The classes that form the target."""
    training: TrainingRecord

    def map(self, photograph: Photograph) -> ScalarMap:
        """Compute the log odds of P(T_x = 1 | f_x, rho) at each pixel.

        The probability itself rounds to 1 over a clear target, which would flatten the peak.

        Args:
            photograph: A path or an array, as for `read_photograph`.

        Returns:
            float32 values with the height and width of the upright photograph.
        """
        pixels = read_photograph(photograph)
        cell_log_odds = self.compute_cell_log_odds(self.front_end.activity(pixels))
        return interpolate_bilinear(cell_log_odds, pixels.shape[:2])

    def compute_cell_log_odds(self, activity: FeatureMap) -> ScalarMap:
        """Compute c1 + (N / 2) s_x, where s_x is the Gaussian saliency.

        c1 is the log odds of the prior, plus the log ratio of the two classes' normalising constants.

        Args:
            activity: f, of shape (rows, columns, channels).

        Returns:
            The log odds of a target, of shape (rows, columns).
        """
        linear, quadratic, constant = self._gains
        saliency = activity @ linear + activity**2 @ quadratic + constant.sum()
        log_sd = np.log(self.rates * (1 - self.rates)).sum(axis=1) / 2
        prior_log_odds = interpolate_bilinear(logit(self.prior), saliency.shape)
        intercept = prior_log_odds + log_sd[0] - log_sd[1]
        return intercept + SPIKE_WINDOW / 2 * saliency

    def picture(self, photograph: Photograph, log_odds: ScalarMap | None = None) -> Pixels:
        """Dim the photograph where the target is unlikely.

        A pixel has about half its brightness where the log odds equal those of the mean prior, so a rare
        target is visible too. The scale is the same for every photograph.

        Args:
            photograph: A path or an array, as for `read_photograph`.
            log_odds: The result of `map` for this photograph, to avoid computing it again.

        Returns:
            8-bit RGB, of shape (height, width, 3).
        """
        pixels = read_photograph(photograph)
        if log_odds is None:
            log_odds = self.map(pixels)
        prior_log_odds = float(logit(self.prior.mean()))
        brightness = _MIN_BRIGHTNESS + (1 - _MIN_BRIGHTNESS) * expit(log_odds - prior_log_odds)
        return np.multiply(pixels, brightness[..., None], out=np.empty_like(pixels), casting="unsafe")

    def save(self, path: str | Path) -> None:
        """Write the model to `path` atomically, as a NumPy .npz archive."""
        write_model(path, StoredModel(self.front_end, self.rates, self.prior, self.labels, self.training))

    @cached_property
    def _gains(self) -> list[np.ndarray]:
        with jax.enable_x64(True):
            gains = SALIENCY_FORMS["gaussian"](jnp.asarray(self.rates))
            return [np.array(gain, np.float32) for gain in gains]


def load(path: str | Path) -> ImageModel:
    """Open a file written by `ImageModel.save` or `egs images train`.

    Raises:
        InputError: If the file is missing, corrupt, not an image model, or in a newer format.
    """
    return ImageModel(*read_model(path))
