"""Fixed-target paradigms, which measure search efficiency. Orientations are degrees from vertical."""

from egs_ppl.simulation.paradigms.declaration import Display, Item, Paradigm, display

SET_SIZES = (5, 9, 13, 17)
"""The distractors then divide evenly into halves and quarters."""

RED_VERTICAL = {"color": "red", "orientation": 0}
RED_HORIZONTAL = {"color": "red", "orientation": 90}
GREEN_VERTICAL = {"color": "green", "orientation": 0}
GREEN_HORIZONTAL = {"color": "green", "orientation": 90}

_WOLFE_SET_SIZES = (3, 6, 12, 18)
_BIG = {"size": "big"}
_SMALL = {"size": "small"}

_LETTER_COUNTS = (0, 2, 4, 8, 16, 32)
_MIXED_COUNTS = [
    (t_count, o_count)
    for t_count in _LETTER_COUNTS
    for o_count in _LETTER_COUNTS
    if min(t_count, o_count) <= 4 or t_count == o_count < 32
]
EXTREME_COUNTS = ((2, 16), (16, 2), (2, 32), (32, 2))
"""Pairs of the number of green Ts and the number of red Os."""


def _build_orientation_search(description: str, *searches: tuple[int, ...]) -> Paradigm:
    """Return one block for each of `searches`: the target's orientation and then the distractors'."""
    return Paradigm(
        description,
        [
            display(
                set_size,
                *({"orientation": degrees} for degrees in search),
                block=f"{search[0]} among {' and '.join(map(str, search[1:]))}",
            )
            for search in searches
            for set_size in SET_SIZES
        ],
    )


def _build_blocked_search(
    description: str, target: Item, blocks: dict[str, list[Item]], set_sizes: tuple[int, ...]
) -> Paradigm:
    return Paradigm(
        description,
        [
            display(set_size, target, *kinds, block=name)
            for name, kinds in blocks.items()
            for set_size in set_sizes
        ],
    )


def _build_letter_display(t_count: int, o_count: int, block: str) -> Display:
    return display(
        1 + t_count + o_count,
        {"color": "red", "shape": "T"},
        {"color": "green", "shape": "T", "count": t_count},
        {"color": "red", "shape": "O", "count": o_count},
        block=block,
    )


PARADIGMS = {
    "feature-search": Paradigm(
        "a red item among green ones",
        [display(set_size, {"color": "red"}, {"color": "green"}) for set_size in _WOLFE_SET_SIZES],
    ),
    "conjunction-search": Paradigm(
        "red vertical among green vertical and red horizontal",
        [display(set_size, RED_VERTICAL, GREEN_VERTICAL, RED_HORIZONTAL) for set_size in _WOLFE_SET_SIZES],
    ),
    "homogeneous-distractors": _build_orientation_search(
        "a vertical bar among bars of one orientation, from 5 to 90 degrees",
        *((0, degrees) for degrees in (5, 10, 20, 30, 40, 60, 90)),
    ),
    "categorical": _build_orientation_search(
        "10 degrees among -50 and 50, where it is the one steep item, or among -30 and 70",
        (10, -50, 50),
        (10, -30, 70),
    ),
    "similarity": _build_orientation_search(
        "0 or 20 degrees, between distractors that are 20 or 40 degrees to either side",
        (0, -20, 20),
        (0, -40, 40),
        (20, 0, 40),
        (20, -20, 60),
    ),
    "asymmetry": _build_orientation_search("20 degrees among vertical, and the reverse", (20, 0), (0, 20)),
    "conjunction": _build_blocked_search(
        "red vertical among green vertical alone, or with red bars at 90 or 40 degrees",
        RED_VERTICAL,
        {
            "feature": [GREEN_VERTICAL],
            "with red 90": [GREEN_VERTICAL, RED_HORIZONTAL],
            "with red 40": [GREEN_VERTICAL, {"color": "red", "orientation": 40}],
        },
        SET_SIZES,
    ),
    "triple-conjunction": _build_blocked_search(
        "a target defined by 3 or 2 features, among distractors that share 1 or 2 of them",
        RED_VERTICAL | _BIG,
        {
            "3:1": [RED_HORIZONTAL | _SMALL, GREEN_VERTICAL | _SMALL, GREEN_HORIZONTAL | _BIG],
            "2:1": [RED_HORIZONTAL | _BIG, GREEN_VERTICAL | _BIG],
            "3:2": [RED_VERTICAL | _SMALL, RED_HORIZONTAL | _BIG, GREEN_VERTICAL | _BIG],
        },
        (7, 13, 19),
    ),
    "distractor-ratio": Paradigm(
        "red vertical among 16 distractors, with a block for each share of red horizontal and green vertical",
        [
            display(
                17,
                RED_VERTICAL,
                RED_HORIZONTAL | {"count": red_count},
                GREEN_VERTICAL,
                block=f"{red_count} red",
            )
            for red_count in range(0, 17, 2)
        ],
    ),
    "mixed-ratio": Paradigm(
        "a red T among 0 to 32 green Ts and red Os, mixed from trial to trial; then extreme ratios in blocks",
        [_build_letter_display(*counts, "mixed") for counts in _MIXED_COUNTS]
        + [
            _build_letter_display(t_count, o_count, f"{t_count} Ts, {o_count} Os")
            for t_count, o_count in EXTREME_COUNTS
        ],
    ),
}
