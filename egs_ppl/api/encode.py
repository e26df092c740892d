"""`egs.encode`"""

from collections.abc import Iterable
from pathlib import Path

import jax
from jaxtyping import Array, Float

from egs_ppl.core.displays import Displays
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.experiments.reading import Source, read_trials


def encode(
    source: Source,
    design: str | Path | None = None,
    *,
    formulas: str | Iterable[str] = (),
    history: Iterable[str] | None = None,
    errors: bool | None = None,
) -> tuple[Displays, Float[Array, " trials"] | None]:
    """Convert trials to the first two arguments of `observer_model`. The arguments are those of `fit`.

    Returns:
        The displays, and the RTs in ms if the table has any. Trials keep their order, except that each
        participant's sessions are made contiguous. Arrays have JAX's current precision.
    """
    trials = read_trials(source, design, require_rt=False)
    encoder = Encoder(trials, formulas, history, errors, describes_displays=True)
    rt = encoder.trials["rt"]
    return jax.device_put((encoder.encode(), rt.to_numpy(float) if rt.notna().any() else None))
