"""The working memory of a search.

A token is the best path into one node of a fan, at one prefix of the tree. A fan at a prefix is an
instance: a run of slots, one for each node.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats

Records = NDArray[Any]

TOKEN = np.dtype(
    [
        ("node", "u4"),
        ("prefix", "u4"),
        ("instance", "u4"),  # its first slot
        ("slot", "u4"),
        ("score", "f4"),  # less the status's `offset`
        ("back", "i4"),  # the last word or silence that ended, in the backpointers
        ("speech_end", "i4"),  # the frame after the last one that was no pause
    ],
    align=True,
)
MOVE = np.dtype(
    [
        ("token", "u4"),
        ("node", "u4"),
        ("state", "u4"),
        ("slot", "u4"),
        ("score", "f4"),
        ("estimate", "f4"),  # the score with the look-ahead; pruning goes by it
    ],
    align=True,
)
EXIT = np.dtype(
    [
        ("token", "u4"),
        ("branch", "u4"),  # its slot within the fan
        ("phones", "u4"),  # its place in the first two axes of `Fans.first_states`
        ("estimate", "f4"),
    ],
    align=True,
)
"""A path that could go on from its fan into another phone."""
SLOT = np.dtype(
    {
        "names": [
            "lookahead",  # the most that the language model offers to a path through it
            "best",  # of a state: the best score of this frame's moves into it
            "link",  # of a branch: its first link, or 0 until a path takes it; of an entry: its latest token
        ],
        "formats": ["f4", "f4", "u4"],
        "offsets": [0, 4, 4],
    },
    align=True,
)
LINK = np.dtype(
    [
        ("score", "f4"),
        ("estimate", "f4"),
        ("fan", "u4"),
        ("prefix", "u4"),
        ("instance", "u4"),  # 0 until a path takes this link
    ],
    align=True,
)
"""A way from a branch into the next fan: on through a word, or into the last phone of one homophone.

A link whose estimate is `LOG_ZERO` closes each branch's list.
"""
BUCKET = np.dtype([("prefix", "u4"), ("fan", "u4"), ("instance", "u4")], align=True)
BACKPOINTER = np.dtype(
    [
        ("score", "f8"),
        ("back", "i4"),
        ("history", "i4"),
        ("end", "i4"),
        ("speech_end", "i4"),
        ("last", "u2"),  # its last phone, which is SILENCE for a silence
        ("next", "u2"),  # the phone that it was said before; SILENCE after SILENCE ends the sentence
        ("lookahead", "f4"),
    ],
    align=True,
)
"""A row of the backpointer table: a word or silence that a path has finished."""
STATUS = np.dtype(
    [
        ("factor", "f4"),
        ("penalty", "f4"),
        ("beam", "f4"),
        ("acoustic_lookahead", "f4"),  # how many times pruning counts the score of the frame itself
        ("entry_beam", "f4"),  # the share of the width within which a path may enter a new phone
        ("min_active", "i8"),  # tokens to keep, whatever the beam says
        ("max_active", "i8"),
        ("width", "f4"),  # the beam as those bounds left it at the last frame
        ("inverse_widths", "f8"),  # the sum of 1 / width over the frames
        ("frame", "i8"),
        ("offset", "f8"),
        ("tokens", "i8"),  # in use, as are the next three
        ("slots", "i8"),
        ("links", "i8"),
        ("backpointers", "i8"),
        ("full", "i8"),  # whether a buffer has run out, or all are yet to be filled from the tokens
    ],
    align=True,
)

BINS = 256
SLOTS_A_BUCKET = 8


class Buffers(NamedTuple):
    """A search's arrays. Only the tokens are needed to go on: all else can be made again from them."""

    tokens: Records
    spare: Records
    moves: Records
    exits: Records
    slots: Records
    links: Records
    buckets: Records  # a hash table of the instances
    active_states: NDArray[np.uint32]  # the states to score
    marks: NDArray[np.uint8]  # (states,), whether each is among them
    state_scores: Floats  # (states,), their scores
    histogram: NDArray[np.uint32]


def make_buffers(size: int, states: int) -> Buffers:
    """Buffers for `size` tokens, a power of two."""
    return Buffers(
        np.empty(size, TOKEN),
        np.empty(size, TOKEN),
        np.empty(size, MOVE),
        np.empty(2 * size, EXIT),
        np.empty(SLOTS_A_BUCKET * size, SLOT),
        np.empty(2 * size, LINK),
        np.empty(size, BUCKET),
        np.empty(states + 1, np.uint32),
        np.zeros(states, np.uint8),
        np.zeros(states, np.float32),
        np.empty(BINS + 1, np.uint32),
    )
