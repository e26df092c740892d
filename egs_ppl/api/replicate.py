"""`egs.replicate`"""

from egs_ppl.analysis.replications import ReplicationResult, run_replication, validate_request
from egs_ppl.utils.errors import validate_integer


def replicate(name: str, *, seed: int = 0, **parameters: float) -> ReplicationResult:
    """Rerun one of the talk's simulations, and test its claim.

    Args:
        name: The name of the replication, such as "asymmetry" or "streaks".
        **parameters: Values of `change_probability`, `phi` and `theta`, instead of the defaults that all
            replications share. "robustness" varies each of them with the others at these values.

    Returns:
        The `claim`, whether it `holds`, the `reason` if it does not, and the measured `findings`.
    """
    validate_request([name], parameters)
    validate_integer("seed", seed, 0)
    return run_replication(name, seed, parameters)
