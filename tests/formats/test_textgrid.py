"""TextGrids and subtitles as their own programs write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid

from silentspeech.errors import InputError
from silentspeech.formats.alignments import read_tiers
from silentspeech.formats.textgrid import parse_textgrid

LONG = """File type = "ooTextFile"
Object class = "TextGrid"

xmin = -0.5
xmax = 5
tiers? <exists>
size = 2
item []:
    item [1]:
        class = "IntervalTier"
        name = "words"
        xmin = -0.5
        xmax = 5
        intervals: size = 2
        intervals [1]:
            xmin = -0.5
            xmax = 5e-05
            text = "item [2] is ""odd""!"
        intervals [2]:
            xmin = 5e-05
            xmax = 5
            text = "été"
    item [2]:
        class = "TextTier"
        name = "tones"
        xmin = -0.5
        xmax = 5
        points: size = 1
        points [1]:
            time = 2
            mark = "H*"
"""
SHORT = """File type = "ooTextFile"
Object class = "TextGrid"
-0.5 5 <exists> 2 ! 2 "tiers"
"IntervalTier" "words" -0.5 5 2
-0.5 5e-05 "item [2] is ""odd""!"
5e-05 5 "été"
"TextTier" "tones" -0.5 5 1 2 "H*\""""
CHRONOLOGICAL = """"Praat chronological TextGrid text file"
-0.5 5   ! Time domain.
2   ! Number of tiers.
"IntervalTier" "words" -0.5 5
"TextTier" "tones" -0.5 5
1 -0.5 5e-05 "item [2] is ""odd""!"
1 5e-05 5 "été"
2 2 "H*"
"""
TIERS = {"words": [(-0.5, 5e-5, 'item [2] is "odd"!'), (5e-5, 5, "été")], "tones": [(2, 2, "H*")]}


@pytest.mark.parametrize("text", [LONG, SHORT, CHRONOLOGICAL], ids=["long", "short", "chronological"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-be"])
def test_each_text_form_gives_the_same_tiers(tmp_path, text, encoding):
    (tmp_path / "a.TextGrid").write_bytes(("\ufeff" + text).encode(encoding))
    assert read_tiers(tmp_path / "a.TextGrid") == TIERS


@given(st.integers(0, LONG.rindex('"H*') + 3))
def test_a_textgrid_that_is_cut_short_is_refused(length):
    with pytest.raises(InputError, match="cut short"):
        parse_textgrid(LONG[:length], "a")


@given(
    st.lists(st.text('a"![]=1 \n<', min_size=1).map(lambda label: f"<{label}>"), max_size=4), st.booleans()
)
def test_what_praatio_writes_is_read_back(tmp_path_factory, labels, short):
    path, grid = tmp_path_factory.getbasetemp() / "written.TextGrid", textgrid.Textgrid(0, 9)
    intervals = [(2 * number, 2 * number + 1.5, label) for number, label in enumerate(labels)]
    grid.addTier(textgrid.IntervalTier("a", intervals, 0, 9))
    grid.save(str(path), "short_textgrid" if short else "long_textgrid", True)
    assert read_tiers(path) == {"a": intervals}


def test_the_notes_names_and_markup_of_webvtt_are_no_words(tmp_path):
    (tmp_path / "a.vtt").write_text(
        "WEBVTT\n\n00:01.000 --> 00:02.000 align:start\n<v Ann>rock &amp; roll</v>\n\nNOTE check this\n\n"
        "second cue\n00:03.000 --> 00:04.500\n<i>bin</i> <00:03.500>blue\n"
    )
    assert read_tiers(tmp_path / "a.vtt") == {"subtitles": [(1, 2, "rock & roll"), (3, 4.5, "bin blue")]}
