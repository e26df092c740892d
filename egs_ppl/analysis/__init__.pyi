# Each is imported on first use: `cluster` needs Dask, and the command line must start without JAX.
from . import cluster as cluster
from . import filters as filters
from . import model_names as model_names
from . import replications as replications
