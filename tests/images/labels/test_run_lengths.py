"""Run-length decoding, and the validation that keeps corrupt input away from the C decoder."""

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from egs_ppl.images.labels.run_lengths import decode_run_lengths

SHAPE = (12, 16)

pytestmark = pytest.mark.filterwarnings("error")


def compress_run_lengths(run_lengths):
    return coco_mask.frPyObjects({"size": SHAPE, "counts": run_lengths}, *SHAPE)["counts"].decode()


def test_decode_run_lengths_negative_difference_gives_region():
    # Runs of 2, 9, 4, 3 and 174. The fourth is stored as 3 - 9, and the fifth as 174 - 4.
    region = decode_run_lengths("294JZ5", SHAPE, SHAPE)
    assert np.flatnonzero(region.T).tolist() == [*range(2, 11), 15, 16, 17]


@pytest.mark.parametrize("density", [0, 0.02, 0.5, 0.98, 1])
@pytest.mark.parametrize("shape", [(1, 1), SHAPE, (300, 200)])
def test_decode_run_lengths_inverts_encoding(shape, density):
    expected = np.random.default_rng(0).random(shape) < density
    encoded = coco_mask.encode(np.asfortranarray(expected, np.uint8))
    region = decode_run_lengths(encoded["counts"].decode(), encoded["size"], shape)
    np.testing.assert_array_equal(region, expected, strict=True)


def test_decode_run_lengths_compressed_string_is_accepted_only_if_total_matches():
    generator = np.random.default_rng(0)
    for run_count in range(1, 60):
        # Many of these have zero-length runs, which an encoder of masks would not write.
        run_lengths = generator.multinomial(192, generator.dirichlet(np.ones(run_count)))
        region = decode_run_lengths(compress_run_lengths(run_lengths.tolist()), SHAPE, SHAPE)
        np.testing.assert_array_equal(region, decode_run_lengths(run_lengths.tolist(), SHAPE, SHAPE))
        for offset in (-1, 1):
            corrupt_lengths = run_lengths.tolist()
            corrupt_lengths[run_lengths.argmax()] += offset
            with pytest.raises(ValueError, match="do not sum to the photograph's 192 pixels"):
                decode_run_lengths(compress_run_lengths(corrupt_lengths), SHAPE, SHAPE)


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        pytest.param("", "not a compressed", id="empty"),
        pytest.param("294JZ", "not a compressed", id="truncated number"),
        pytest.param("294 JZ5", "not a compressed", id="invalid character"),
        pytest.param("P6\0", "not a compressed", id="nul"),
        pytest.param("P6é", "not a compressed", id="non-ascii"),
        pytest.param("oooooooooooo0", "not a compressed", id="number above 30 bits"),
        pytest.param("ooooo?", "do not sum", id="run of 2^29"),
        pytest.param("0" * 1000 + "P6", "too many for 192 pixels", id="long string"),
        pytest.param("1OP6", "do not sum", id="run of -1"),
        pytest.param("0O0R6", "negative", id="runs of -1 and 193"),
        pytest.param([-1, 193], "negative", id="list with -1"),
        pytest.param([], "do not sum", id="empty list"),
    ],
)
def test_decode_run_lengths_corrupt_counts_raises(counts, message):
    with pytest.raises(ValueError, match=message):
        decode_run_lengths(counts, SHAPE, SHAPE)


@pytest.mark.parametrize("size", [[16, 12], [10**6, 10**6], [12]])
def test_decode_run_lengths_wrong_size_raises(size):
    with pytest.raises(ValueError, match=r"size is not .*\[12, 16\]"):
        decode_run_lengths("P6", size, SHAPE)
