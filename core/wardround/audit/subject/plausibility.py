"""Values that cannot be right, such as an SpO2 of 182."""

import re

import numpy as np

from wardround.audit.subject import Flags, Floats

_POSSIBLE = {
    r"s[pa]o2|o2 ?sat\w*|saturation": (0, 100),
    r"gcs": (3, 15),
    r"hr|heart ?rate|pulse": (0, 350),
    r"[sd]bp|systolic|diastolic": (0, 400),
    r"ph": (4, 9),
    r"hct|ha?ematocrit": (0, 100),
    r"temp|temperature": (10, 115),
}
"""Wide enough for every usual unit. Keyed by a word of the column's name."""
USUAL = 0.95
"""A limit that fewer of the values keep is not this column's: it may be a score or a change."""
GAP = 3
"""A value this many times the middle 98%'s width beyond the next is a slip of the hand."""
FEWEST = 100


def impossible(name: str, cells: Floats) -> Flags:
    """The cells outside what a body allows, or far apart from all the others."""
    seen = np.sort(cells[~np.isnan(cells)])
    low, high = _by_gap(seen)
    spaced = re.sub(r"[\W_]+", " ", name.lower())
    for pattern, (least, most) in _POSSIBLE.items():
        named = len(seen) and re.search(rf"\b({pattern})\b", spaced)
        if named and np.mean((seen >= least) & (seen <= most)) >= USUAL:
            low, high = max(low, least), min(high, most)
    return (cells < low) | (cells > high)


def _by_gap(ordered: Floats) -> tuple[float, float]:
    if len(ordered) < FEWEST:
        return -np.inf, np.inf
    tail = len(ordered) // 100
    width = ordered[-tail - 1] - ordered[tail]
    gaps = np.flatnonzero(np.diff(ordered) > GAP * (width or np.inf))
    below, above = gaps[gaps < tail], gaps[gaps >= tail]
    return (
        ordered[below[-1] + 1] if len(below) else -np.inf,
        ordered[above[0]] if len(above) else np.inf,
    )
