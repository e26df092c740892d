"""Records that cross packages: trial arrays, parameter specifications, priors and the hierarchy."""

# ArviZ 1 loads NumPyro lazily. If a subpackage were imported first, it would be imported twice, and the
# second copy would break `numpyro.factor`. A regression test shows when this import can be removed.
from numpyro import factor  # noqa: F401
