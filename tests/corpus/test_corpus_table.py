import unicodedata
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recorded import write_rows
from silentspeech.corpus.inputs import read_inputs
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.table import bare_recordings, read_corpus, read_corpus_rows, write_corpus
from silentspeech.errors import InputError, UsageError
from silentspeech.formats.table import MAX_COLUMNS, MAX_ROWS, read_table, write_table

CLEAN = (
    "id|text|lips|mode|split",
    "a|l'été ; déjà|v/a.mp4|silent|train",
    "b|un œuf, dur|v/b.mp4|vocalized|test",
)
EXCEL = (
    "Corpus de l'équipe;;;;\r\n;;;;\r\nID;Text;Lips;Mode;Split\r\n"
    'a;"l\'été ; déjà";v\\a.mp4;Silent;Train\r\n;;;;\r\n\r\n'
    "b;un œuf, dur;v\\b.mp4;Vocalized ;TEST\r\n;;;;\r\n"
)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_a_french_excel_table_is_the_clean_one(tmp_path, encoding):
    (tmp_path / "excel.csv").write_bytes(EXCEL.encode(encoding))
    found = read_corpus(tmp_path / "excel.csv")
    assert found == read_corpus(write_rows(tmp_path / "clean.tsv", *CLEAN))
    assert found[0] == Recording(
        "a", "l'été ; déjà", {"lips": tmp_path / "v/a.mp4"}, split="train", mode="silent"
    )
    assert found[1].place == "excel.csv, row 7 (b)"


def test_every_bad_row_is_named_and_the_good_ones_are_kept(tmp_path):
    rows = [
        "id|lips|split|speaker",
        "a|a.mp4",
        "a|b.mp4",
        "A|c.mp4",
        "|d.mp4",
        "e",
        "f|f.mp4|tset",
        "g|g|||x",
    ]
    good, problems = read_corpus_rows(write_rows(tmp_path / "t.tsv", *rows, "h|h.mp4||Default", "i|i.mp4"))
    assert [row.id for row in good] == ["a", "i"]
    causes = ["is also", "letter case", "id is empty", "no file", "'tset'", "5 cells", "Spell it"]
    for row, (cause, problem) in enumerate(zip(causes, problems, strict=True), 3):
        assert f"row {row}" in problem and cause in problem


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["name|video", "a|a.mp4"], "no header"),
        (["id|lips"], "lists no recording"),
        (["id|lips|lips", "a|b|c"], "2 columns named 'lips'"),
        (["id|lips|table_version", "a|a.mp4|2"], "table_version 2"),
        (["id,text,lips", 'a,"open,a.mp4'], "row 2: a cell that starts with a quote"),
        (["id|lips", "a" + "|x" * MAX_COLUMNS], "limit of 2,000 columns"),
        (["id|lips", "\n" * MAX_ROWS], "limit of 1,000,000 rows"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_corpus(write_rows(tmp_path / "t.tsv", *rows))


def test_column_names_as_people_type_them(tmp_path, caplog):
    [row] = read_corpus(write_rows(tmp_path / "t.tsv", "id|lips|Lips Rate|sesion|room", "a|a|30|2|B"))
    assert row.extra == {"lips_rate": "30", "sesion": "2", "room": "B"}
    assert len(caplog.messages) == 1 and "Did you mean 'session'?" in caplog.text


@pytest.mark.parametrize(
    "names", ["participant|set", "Subject ID|Partition", "spk|train/test", "Locuteur|spilt", "speakr|subset"]
)
def test_other_names_for_speaker_and_split_are_read_so(tmp_path, caplog, names):
    rows = read_corpus(write_rows(tmp_path / "t.tsv", f"id|lips|{names}", "a|a|P1|Training", "b|b|P2|test"))
    assert [(row.speaker, row.split) for row in rows] == [("P1", "train"), ("P2", "test")]
    assert "is read as 'speaker'" in caplog.text and "no effect" not in caplog.text


def test_a_column_stands_in_only_for_an_empty_one_that_it_fits(tmp_path):
    header = "id|lips|speaker|subject|set|participant_age|condition|Transcript"
    [row] = read_corpus(write_rows(tmp_path / "t.tsv", header, "a|a|ann|weather|B|61|Silent|yes"))
    assert (row.speaker, row.split, row.mode, row.text) == ("ann", "", "silent", "yes")
    assert row.value("condition") == "Silent"
    assert read_corpus(write_rows(tmp_path / "t.tsv", header, "a|a||P1"))[0].speaker == "P1"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["id|lips|participant|subject", "a|a|P1|food", "b|b|P2|food"], "Rename one of them 'speaker'"),
        (["id|lips|set", "a|a|train", "b|b|train", "c|c|tset"], "row 4 .c.: the split is 'tset'"),
        (["id|lips|set", "a|a|enrol", "b|b|enrol", "c|c|test"], "the split is 'enrol'"),
    ],
)
def test_a_doubtful_stand_in_is_an_error(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_corpus(write_rows(tmp_path / "t.tsv", *rows))


def test_a_written_table_moves_with_its_recordings(tmp_path):
    def corpus(root):
        extra = {"room": "B", "lips_times": str(root / "t.txt")}
        return [Recording("é 1", '=1+1 "oui"', {"lips": root / "v" / "a.mp4"}, speaker="s", extra=extra)]

    write_corpus(tmp_path / "old" / "recordings.csv", corpus(tmp_path / "old"))
    assert "'=1+1" in (tmp_path / "old" / "recordings.csv").read_text(encoding="utf-8")
    assert read_corpus((tmp_path / "old").rename(tmp_path / "new")) == corpus(tmp_path / "new")


def test_a_file_name_from_a_mac_is_found(tmp_path):
    (tmp_path / unicodedata.normalize("NFD", "été.mp4")).write_bytes(b"x")
    assert read_corpus(write_rows(tmp_path / "t.tsv", "id|lips", "a|été.mp4"))[0].streams["lips"].exists()


def test_bare_files_are_named_and_paired(tmp_path):
    found = bare_recordings(
        [tmp_path / "x" / "a.mp4", tmp_path / "y" / "a.mp4", tmp_path / "b.mp4"], ["lips"]
    )
    assert [row.id for row in found] == ["x_a.mp4", "y_a.mp4", "b"]
    with pytest.raises(UsageError, match="pairs"):
        bare_recordings([tmp_path / "a.ult"], ["tongue", "lips"])


@given(
    st.lists(st.text("ab é\"',;=+-@#|1", max_size=8).map(str.strip), min_size=1),
    st.sampled_from(["t.tsv", "t.csv"]),
)
def test_any_text_comes_back_as_written(tmp_path_factory, texts, name):
    path = tmp_path_factory.getbasetemp() / name
    write_table(path, ["id", "text"], enumerate(texts))
    assert [row["text"] for _, row in read_table(path, lambda cells: "id" in cells).records()] == texts


@given(
    st.sampled_from(["id\tlips\ttext\n", "id;lips;split\n", '"id","lips"\n']), st.text('a\t\n\r";,\\/:*\0é ')
)
def test_any_rows_give_recordings_or_our_own_error(tmp_path_factory, header, rows):
    path = tmp_path_factory.getbasetemp() / "any.tsv"
    path.write_bytes((header + rows).encode())
    with suppress(InputError):
        assert all(row.id and row.streams for row in read_corpus(path))


def test_a_sentence_with_the_word_time_does_not_make_a_table_of_points(tmp_path):
    rows = "a\tfor the first time\ta.htk\t1\nb\tyes\tb.htk\t1\n"
    (tmp_path / "takes.tsv").write_text(f"id\ttext\tfeatures\tsession\n{rows}")
    assert [row.id for row in read_inputs(tmp_path / "takes.tsv", lambda: None)] == ["a", "b"]
