from types import SimpleNamespace

import numpy as np
import pytest

from silentspeech.features.movement import Movement
from silentspeech.features.streams import Features
from silentspeech.live.endpointer import Endpointer

RATE = 60


@pytest.mark.parametrize("step", [1, 3, 40])
@pytest.mark.parametrize(("hidden", "begun"), [(True, False), (False, True)])
def test_the_jump_of_a_mouth_that_comes_into_view_begins_no_sentence(step, hidden, begun):
    frames = np.arange(3 * RATE)
    # The picture jumps at 1 s, and settles for 0.1 s more.
    statics = np.interp(frames, [RATE - 1, RATE, RATE + 6], [0, 100, 200]).astype(np.float32)[:, None]
    rows = Features(frames / RATE, statics, found={"lips": (frames >= RATE) | (not hidden)})
    frontend = SimpleNamespace(rate=RATE, columns={"lips": slice(0, 1)})
    endpointer = Endpointer(Movement({"lips": 1.0}, {"lips": 0.0}, 0.3, 0.3), frontend)
    for start in range(0, len(rows), step):
        endpointer.push(rows[start : start + step])
    assert endpointer.begun == begun
