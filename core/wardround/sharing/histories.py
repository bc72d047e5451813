"""Keeping exports in proportion to their runs.

A reply's row repeats the conversation before it, so 50 rounds would be written 25 times over.
"""

import json

LONGEST = 8_000
"""Characters of earlier turns that a row may repeat."""
LEFT_OUT = (
    "Long conversations are not repeated with every reply, since their turns are rows of their "
    "own. A Parquet file repeats them all."
)


def shortened(earlier: str, round: int) -> str:
    """The column `earlier`, with a note in place of the turns if they are too long to repeat."""
    if round <= 1 or len(earlier) <= LONGEST:  # A case's own opening turns are in no other row.
        return earlier
    turns = json.loads(earlier)
    if all(turn["role"] == "system" for turn in turns):
        return earlier
    note = f"[{len(turns):,} earlier turns are left out: see this trial's earlier replies.]"
    return json.dumps([{"role": "system", "text": note}])
