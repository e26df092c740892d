"""The identity of the code that computes a result."""

from pathlib import Path

import egs_ppl
from egs_ppl.utils.software import compute_source_hash


def test_compute_source_hash_covers_the_whole_package():
    assert compute_source_hash() == compute_source_hash(Path(egs_ppl.__file__).parent)
