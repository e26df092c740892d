"""Paradigms whose features change between trials, which measure intertrial priming."""

from itertools import permutations

from egs_ppl.simulation.paradigms.declaration import Display, Paradigm, display
from egs_ppl.simulation.paradigms.efficiency import (
    GREEN_HORIZONTAL,
    GREEN_VERTICAL,
    RED_HORIZONTAL,
    RED_VERTICAL,
    SET_SIZES,
)

STREAK_LENGTH = 8

_ORIENTATIONS = (0, 45, 90, -45)
_ODDBALLS = {
    "vertical": (RED_VERTICAL, RED_HORIZONTAL, GREEN_VERTICAL),
    "horizontal": (RED_HORIZONTAL, RED_VERTICAL, GREEN_HORIZONTAL),
}


def _build_within_color_displays(red_orientation: int, green_orientation: int) -> list[Display]:
    """Return a display for each of the six possible targets, and two target-absent displays."""
    distractors = (
        {"color": "red", "orientation": red_orientation},
        {"color": "green", "orientation": green_orientation},
    )
    targets = [kind | {"orientation": degrees} for kind in distractors for degrees in _ORIENTATIONS]
    present = [display(16, target, *distractors) for target in targets if target not in distractors]
    absent = display(16, {}, *distractors, target_present=False)
    return [*present, absent, absent]


_PRIMING_SLOPE_PARADIGM = Paradigm(
    "the odd one out, red vertical or red horizontal at random, in a conjunction search of any set size",
    [
        display(set_size, *items, condition=name)
        for name, items in _ODDBALLS.items()
        for set_size in SET_SIZES
    ],
)

PARADIGMS = {
    "priming-of-popout": Paradigm(
        "one red item among three green, or the reverse, at random",
        [
            display(4, {"color": target_color}, {"color": distractor_color})
            for target_color, distractor_color in permutations(("red", "green"))
        ],
    ),
    "target-distractor-priming": Paradigm(
        "red bars of one orientation and green bars of another; is there one that differs from its colour's?",
        [
            row
            for red, green in permutations(_ORIENTATIONS, 2)
            for row in _build_within_color_displays(red, green)
        ],
    ),
    "streaks": Paradigm(
        "the odd one out in a conjunction search, which is fixed, in streaks, random or alternating",
        [
            display(17, *_ODDBALLS[name], block=block, condition=name)
            for block in ("fixed", "streak", "random", "alternating")
            for name in (("vertical", "vertical") if block == "fixed" else _ODDBALLS)
        ],
        streaks={"streak": STREAK_LENGTH, "alternating": 1},
    ),
    "fixed-target-priming": Paradigm(
        "red vertical among distractors that are mostly red horizontal or mostly green vertical, at random",
        [
            display(17, RED_VERTICAL, RED_HORIZONTAL | {"count": red}, GREEN_VERTICAL, condition=name)
            for name, red in (("mostly red", 12), ("mostly vertical", 4))
        ],
    ),
    "priming-slope-rank": _PRIMING_SLOPE_PARADIGM,
    "priming-slope-accumulator": Paradigm(
        "the same displays, meant for the selection rule accumulator", _PRIMING_SLOPE_PARADIGM.displays
    ),
}
