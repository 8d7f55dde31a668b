"""The arrays beside an ARPA file give what its text gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from silentspeech.formats import arpa_arrays
from silentspeech.formats.arpa import format_arpa, read_arpa
from silentspeech.formats.arpa_arrays import load_arpa, save_arpa
from silentspeech.language.ngram import estimate

WORDS = ["le", "été", "l'", "a\\b", "3"]


def plain(model):
    return model.words, [[(a.dtype, a.tolist()) for a in vars(one).values()] for one in model.orders]


@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=1), min_size=1), st.integers(1, 5))
def test_the_arrays_equal_the_text_without_reading_it(tmp_path_factory, sentences, order):
    save_arpa(estimate(sentences, WORDS, order), path := tmp_path_factory.mktemp("lm") / "lm.arpa")
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(arpa_arrays, "read_arpa")
        assert plain(load_arpa(path)) == plain(read_arpa(path))


@pytest.mark.parametrize("change", ["edited", "deleted", "cut", "emptied", "foreign"])
def test_the_text_decides(tmp_path, change):
    save_arpa(estimate([WORDS] * 3, WORDS, 2), path := tmp_path / "lm.arpa")
    arrays = tmp_path / "lm.arpa.npz"
    if change == "edited":
        path.write_bytes(format_arpa(estimate([WORDS[::-1]], WORDS, 2)).encode())
    elif change == "deleted":
        arrays.unlink()
    elif change == "foreign":
        np.savez(arrays, np.zeros(3))
    else:
        arrays.write_bytes(arrays.read_bytes()[: 500 * (change == "cut")])
    assert plain(load_arpa(path)) == plain(read_arpa(path))
