"""The talk's simulations, each with its claim as a predicate on simulated trials."""

from egs_ppl.analysis.replications.claims import ReplicationResult as ReplicationResult
from egs_ppl.analysis.replications.run import NAMES as NAMES
from egs_ppl.analysis.replications.run import run_replication as run_replication
from egs_ppl.analysis.replications.run import validate_request as validate_request
