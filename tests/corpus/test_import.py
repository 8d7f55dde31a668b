import numpy as np
import pytest

from recorded import moving, read_all, write_images, write_rows, write_ult, write_video
from silentspeech import import_corpus, read_corpus
from silentspeech.corpus.streams import recording_stream
from silentspeech.errors import InputError, UsageError

NUMBERS = (1, 2, 10)
PROMPTS = [f"phrase {letter}" for letter in "abcdefghij"]


def touch(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def lay_out(root, tongue, lips, audio=None, numbers=NUMBERS):
    """Each stream's frames tell which recording and stream they are."""
    for number in numbers:
        for seed, pattern in ((number, tongue), (100 + number, lips)):
            path = root / pattern.replace("#", str(number))
            write_images(path.parent, moving(3, seed=seed), name=path.name)
        if audio:
            touch(root / audio.replace("#", str(number)), str(number))


def imported(layout, root, **options):
    found = import_corpus(layout, root, root / "recordings.tsv", **options)
    assert found == read_corpus(root)
    return found


def assert_paired(rows):
    for number, row in zip(NUMBERS, rows, strict=True):
        assert np.array_equal(read_all(recording_stream(row, "tongue"))[1], moving(3, seed=number))
        assert np.array_equal(read_all(recording_stream(row, "lips"))[1], moving(3, seed=100 + number))
        assert (row.audio.read_text(), row.text) == (str(number), PROMPTS[number - 1])


@pytest.mark.parametrize(
    ("tongue", "lips", "audio", "first"),
    [
        ("us_capture/my_00#_{}.bmp", "video_capture/my_00#_{}.bmp", "audio_capture/my_00#.wav", "my_001"),
        ("p#/langue/{}.bmp", "p#/levre/{}.bmp", "p#/son.wav", "p1"),
        ("été #/Langue/{}.bmp", "été #/Lèvres/{}.bmp", "été #.wav", "été 1"),
        ("tongue/#/frame{}.png", "lips/#/frame{}.png", "audio/#.wav", "1"),
        ("r#/us_{}.bmp", "r#/cam_{}.bmp", "r#/r#.wav", "r1"),
        ("us/us_#_{}.bmp", "lips/lips_#_{}.bmp", "wav/audio_#.wav", "1"),
        ("r#/us/r#_{}.bmp", "r#/lips/r#_{}.bmp", "r#/audio/take.wav", "r1"),
    ],
)
def test_ultraspeech_is_found_by_its_usual_names(tmp_path, tongue, lips, audio, first):
    lay_out(tmp_path, tongue, lips, audio)
    write_rows(tmp_path / "prompts.txt", *PROMPTS)
    rows = imported("ultraspeech", tmp_path)
    assert_paired(rows)
    assert rows[0].id == first


def test_the_users_own_pattern(tmp_path, ssi):
    root = tmp_path / "raw"
    lay_out(root, "ana/A/p#-sil.f{}.bmp", "ana/B/p#-sil/{}.bmp", "ana/p#-sil.wav")
    for number in NUMBERS:
        write_rows(root / f"ana/p{number}-sil.log", "0.5", "0.52", "0.55")
    assert "--pattern" in ssi("import", "ultraspeech", root, tmp_path / "t.tsv").err
    patterns = ["tongue=A/#.f{frame}.bmp", "lips=B\\#", "audio=#.wav", "tongue_times=#.log"]
    options = [f"--pattern={p.replace('=', '={speaker}/').replace('#', 'p{id}-{mode}')}" for p in patterns]
    prompts = write_rows(tmp_path / "list.txt", *PROMPTS)
    done = ssi(
        "import", "ultraspeech", root, tmp_path / "t.tsv", *options, "--prompts", prompts, "--rate", 30
    )
    assert (done.status, done.err) == (0, "")
    rows = read_corpus(tmp_path / "t.tsv")
    assert_paired(rows)
    assert (rows[2].id, rows[2].speaker, rows[2].mode) == ("10", "ana", "silent")
    assert read_all(recording_stream(rows[0], "tongue"))[0] == pytest.approx([0.5, 0.52, 0.55])
    assert recording_stream(rows[0], "lips").rate == 30


@pytest.mark.parametrize(
    ("patterns", "error", "cause"),
    [
        ({"tongue": "p1/langue"}, UsageError, "lacks {id}"),
        ({"tongue": "{id}/{frame}/x.bmp"}, UsageError, "name of the file"),
        ({"tongue": "{id}/langue", "lips": "{id}/{mode}"}, UsageError, "differ in their fields"),
        ({"video": "{id}/levre"}, UsageError, "tongue or lips"),
        ({"tongue": "{id}/tongue"}, InputError, "Nothing in"),
        ({"tongue": "{id}/l*"}, InputError, "would both be the tongue of p1"),
    ],
)
def test_a_wrong_pattern_says_why(tmp_path, patterns, error, cause):
    lay_out(tmp_path, "p#/langue/{}.bmp", "p#/levre/{}.bmp", numbers=[1])
    with pytest.raises(error, match=cause):
        imported("ultraspeech", tmp_path, patterns=patterns)


@pytest.mark.parametrize(
    "lines",
    [
        ["un", "", "2 oui, 3 non", "trois"],
        ["id|text|split", "s003|trois|test", "s002|2 oui, 3 non|train"],
        ["Liste A", "1. un", "2. 2 oui, 3 non", "3. trois"],
        ["p3|trois", "p2|2 oui, 3 non"],
        ["p2;2 oui, 3 non", "p3;trois"],
    ],
)
def test_prompts_go_by_name_or_number_never_by_position(tmp_path, lines):
    lay_out(tmp_path, "p#/langue/{}.bmp", "p#/levre/{}.bmp", numbers=[2, 3])
    rows = imported("ultraspeech", tmp_path, prompts=write_rows(tmp_path / "list.txt", *lines))
    assert [row.text for row in rows] == ["2 oui, 3 non", "trois"]


def test_prompts_that_may_be_shifted_or_mixed_up_are_told(tmp_path, caplog):
    lay_out(tmp_path / "a", "p#/langue/{}.bmp", "p#/levre/{}.bmp", numbers=[1, 2])
    prompts = write_rows(tmp_path / "list.txt", "A title", "un", "deux")
    imported("ultraspeech", tmp_path / "a", prompts=prompts)
    assert "3 lines, but the recordings are numbered up to 2" in caplog.text
    lay_out(tmp_path / "b", "p#_take1/langue/{}.bmp", "p#_take1/levre/{}.bmp", numbers=[1, 2])
    with pytest.raises(InputError, match="does not tell their prompt"):
        imported("ultraspeech", tmp_path / "b", prompts=prompts)


def test_a_recording_that_lacks_a_stream_or_text_is_told(tmp_path, caplog):
    lay_out(tmp_path, "p#/langue/{}.bmp", "p#/levre/{}.bmp")
    write_images(tmp_path / "p11/langue", moving(3))
    assert len(imported("ultraspeech", tmp_path)) == 4
    assert "p11 has tongue, but p1 has tongue and lips" in caplog.text and "4 of 4" in caplog.text


def test_an_edited_table_is_not_lost(tmp_path):
    touch(tmp_path / "bbaf2n.mpg")
    imported("grid", tmp_path)
    imported("grid", tmp_path)
    table = write_rows(tmp_path / "recordings.tsv", "my edits")
    with pytest.raises(InputError, match="--overwrite"):
        imported("grid", tmp_path)
    assert table.read_text() == "my edits\n" and len(list(tmp_path.iterdir())) == 2
    assert len(imported("grid", tmp_path, overwrite=True)) == 1


def test_ultrasuite_speakers_sessions_and_prompts(tmp_path, caplog):
    for path, prompt in (
        ("01M/BL1/001A", "003   the bus\r\n"),
        ("01M/Post/001A", "3 cats\n"),
        ("02F/BUS", "bus\n"),
    ):
        write_ult(tmp_path / f"core/{path}.ult", moving(2), ending="US.txt")
        touch(tmp_path / f"core/{path}.txt", f"{prompt}12/31/2015 2:39:09 PM\r\nJane Doe,\r\n")
    touch(tmp_path / "core/02F/lone.ult")
    touch(tmp_path / "core/02F/._BUS.ult")
    rows = imported("aaa", tmp_path, fan=True)
    assert [(row.id, row.speaker, row.session, row.text) for row in rows] == [
        ("01M_BL1_001A", "01M", "BL1", "the bus"),
        ("01M_Post_001A", "01M", "Post", "3 cats"),
        ("02F_BUS", "02F", "", "bus"),
        ("02F_lone", "02F", "", ""),
    ]
    assert recording_stream(rows[2], "tongue").shape == (240, 320)
    assert "lone.ult has no parameter file" in caplog.text


@pytest.mark.parametrize(
    ("folder", "labels"), [("TaL80/core/01fi", ("01fi", "")), ("core/day2", ("default", "day2"))]
)
def test_tal_speaking_modes(tmp_path, folder, labels):
    for number, kind in enumerate(["swa", "cal", "aud", "xsil", "whi", "spo"]):
        path = write_ult(tmp_path / folder / f"00{number}_{kind}.ult", moving(2))
        write_video(path.with_suffix(".mkv"), moving(2))
        touch(path.with_suffix(".txt"), "Hello.\n25/10/2019 11:44:42\n")
    rows = imported("tal", tmp_path)
    assert [(row.extra["kind"], row.mode, row.text) for row in rows] == [
        ("aud", "vocalized", "Hello."),
        ("xsil", "silent", "Hello."),
        ("whi", "whispered", "Hello."),
        ("spo", "vocalized", ""),
    ]
    assert {(row.speaker, row.session, *row.streams) for row in rows} == {(*labels, "tongue", "lips")}


def test_tal1_as_downloaded(tmp_path, caplog):
    for folder in ("core/day1_no_vid_sync", "core/day2", "core/day3", "samples/core/day2"):
        path = write_ult(tmp_path / "TaL1" / folder / "003_aud.ult", moving(2))
        write_video(path.with_suffix(".mkv"), moving(2))
        touch(path.with_suffix(".txt"), "Hello.\n25/10/2019 11:44:42\n")
    touch(tmp_path / "TaL1/samples/video/day2_003_aud.mp4")

    def found(folder):
        return [(row.speaker, row.session, *row.streams) for row in imported("tal", tmp_path / folder)]

    assert found("") == found("TaL1") == [("default", day, "tongue", "lips") for day in ("day2", "day3")]
    assert "day1_no_vid_sync is left out" in caplog.text
    assert found("TaL1/samples") == [("default", "day2", "tongue", "lips")]
    assert found("TaL1/core/day1_no_vid_sync") == [("default", "", "tongue")]


def test_grid_speakers_and_renamed_clips(tmp_path):
    for name in ("s1/video/mpg_6000/bbaf2n.mpg", "s12/bbaf2n.mpg", "s12/take.mpg", "s12/Thumbs.db"):
        touch(tmp_path / name)
    touch(tmp_path / "align/s12/take.align", "0 1 sil\r\n1 2 lay\r\n2 3 sp\r\n3 4 red\r\n")
    assert [(row.id, row.speaker, row.text) for row in imported("grid", tmp_path)] == [
        ("s1_bbaf2n", "s1", "bin blue at f two now"),
        ("s12_bbaf2n", "s12", "bin blue at f two now"),
        ("s12_take", "s12", "lay red"),
    ]


def test_grid_names_spell_the_corpus_own_texts(shared, tmp_path):
    rows = import_corpus("grid", shared / "data/grid-s1/mouth", tmp_path / "t.tsv")
    assert {row.id: row.text for row in rows} == {
        row.id: row.text for row in read_corpus(shared / "data/grid-s1")
    }


@pytest.mark.parametrize(
    ("layout", "folder", "text", "lack"),
    [
        ("aaa", "aaa", "gap", ""),
        ("tal", "tal", "The mango and the papaya are in a bowl.", "088_aud.ult"),
        ("grid", "grid-s1/original", "bin blue at f two now", ""),
    ],
)
def test_real_samples_import_and_pass_the_check(shared, tmp_path, ssi, layout, folder, text, lack):
    done = ssi("import", layout, shared / "data" / folder, tmp_path / "t.tsv")
    assert done.status == 0 and lack in done.err and bool(lack) == bool(done.err)
    first = read_corpus(tmp_path / "t.tsv")[0]
    assert first.text == text and first.audio.exists()
    assert "no problems" in ssi("check", tmp_path / "t.tsv", "--jobs", 1).out
