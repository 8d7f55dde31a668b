from itertools import combinations_with_replacement

import numpy as np
import pytest

from silentspeech.hmm.discriminant import best_path


@pytest.mark.parametrize("seed", range(8))
def test_the_best_path_is_that_of_brute_force(seed):
    chain, scores = np.array([0, 1, 2, 0, 3, 0], np.int32), np.random.default_rng(seed).normal(size=(8, 4))
    places = (list(path) for path in combinations_with_replacement(range(6), 8) if {0, 1, 2, 4, 5} <= {*path})
    states = max((chain[path] for path in places), key=lambda path: scores[range(8), path].sum())
    score, found = best_path(scores.astype(np.float32), chain)
    assert (score, found.tolist()) == (
        pytest.approx(scores[range(8), states].sum(), abs=1e-5),
        states.tolist(),
    )
