import csv
import json

import pytest
from lxml import etree
from praatio import textgrid

from silentspeech.formats.alignments import write_alignment

WORDS = [(0.1, 0.5, '"oui"'), (0.5, 0.5, "nothing"), (0.5, 0.5002, "brief"), (0.7, 1.0, "=1+1 <é>")]


def test_a_textgrid_is_tiled_without_intervals_of_no_length(tmp_path):
    write_alignment(tmp_path, "a.b", {"words": WORDS, "phones": []}, 1.25)
    grid = textgrid.openTextgrid(str(tmp_path / "a.b.TextGrid"), includeEmptyIntervals=True)
    assert [tuple(entry) for entry in grid.getTier("words").entries] == [
        *((0, 0.1, ""), WORDS[0], WORDS[2], (0.5002, 0.7, ""), WORDS[3], (1.0, 1.25, ""))
    ]
    assert [tuple(entry) for entry in grid.getTier("phones").entries] == [(0, 1.25, "")]
    assert 'text = """oui"""' in (tmp_path / "a.b.TextGrid").read_text("utf-8")


def test_elan_gets_whole_milliseconds_and_the_table_every_row_as_text(tmp_path):
    write_alignment(tmp_path, "a", {"words": WORDS}, 1.25)
    document = etree.parse(tmp_path / "a.eaf")
    times = {slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) for slot in document.iter("TIME_SLOT")}
    found = [
        (times[one.get("TIME_SLOT_REF1")], times[one.get("TIME_SLOT_REF2")], one.findtext("ANNOTATION_VALUE"))
        for one in document.iter("ALIGNABLE_ANNOTATION")
    ]
    assert found == [(100, 500, '"oui"'), (700, 1000, "=1+1 <é>")]
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["label"] for row in csv.DictReader(file)] == ['"oui"', "nothing", "brief", "'=1+1 <é>"]


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid", "eaf"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_inspect_describes_an_alignment(ssi, tmp_path, form, encoding):
    write_alignment(
        tmp_path, "a", {"words": [(0.5, 1, "été")], "phones": [(0.5, 0.7, "e"), (0.7, 1, "t")]}, 2
    )
    path = tmp_path / ("a.eaf" if form == "eaf" else "a.TextGrid")
    if form != "eaf":
        textgrid.openTextgrid(str(path), False).save(str(path), form, True)
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    found = json.loads(ssi("inspect", path, "--json").out)
    assert found["labels"] == {"words": 1, "phones": 2}
    assert found.get("seconds") == (None if form == "eaf" else 2)


def test_inspect_calls_no_text_a_damaged_video(ssi, tmp_path):
    (tmp_path / "notes.md").write_text("Recorded yesterday afternoon, without problems.\n")
    done = ssi("inspect", tmp_path / "notes.md")
    assert done.status == 1 and "no known format" in done.err
