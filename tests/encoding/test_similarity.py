from egs_ppl.encoding.similarity import find_varying_pairs
from tests.models.helpers import build_trials


def test_find_varying_pairs_omits_constant_and_redundant_pairs():
    pairs = find_varying_pairs(build_trials("priming-of-popout", 100))
    assert list(map(str, pairs)) == ["color: target, last target"]
    assert not find_varying_pairs(build_trials("conjunction-search", 100))
