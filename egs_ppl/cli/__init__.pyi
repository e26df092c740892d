# Imported on first use, because it imports pandas and JAX.
from . import inputs as inputs
