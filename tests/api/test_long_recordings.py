"""From a long recording and its annotations to rows, and from rows to annotations and videos."""

import csv
from dataclasses import replace

import av
import numpy as np
import pytest
import soundfile
from lxml import etree
from praatio import textgrid

import recorded
import silentspeech
import synthetic
from silentspeech.corpus.spans import span_of
from silentspeech.corpus.table import write_corpus
from silentspeech.formats.alignments import read_tiers, write_alignment
from silentspeech.formats.labels import Label, read_labels
from silentspeech.formats.parameters import read_parameters

SENTENCES = [(0.5, 1.25, "bonjour à tous"), (2.0, 3.5, 'dis "oui"')]
SRT = (
    "1\r\n00:00:00,500 --> 00:00:01,250\r\n<i>bonjour</i>\r\nà tous\r\n\r\n"
    '2\r\n00:00:02,000 --> 00:00:03,500\r\ndis "oui"\r\n'
)


@pytest.mark.parametrize(
    ("layout", "name"), [("textgrid", "a.TextGrid"), ("elan", "."), ("subtitles", "a.fr.srt")]
)
def test_marked_sentences_become_rows(ssi, tmp_path, layout, name):
    recorded.write_video(tmp_path / "a.mkv", recorded.moving(100))
    tiers = {"words": [(0.5, 0.9, "bonjour")], "Utterance": [*SENTENCES, (3.6, 3.9, "...")]}
    write_alignment(tmp_path, "a", tiers, 4)
    (tmp_path / "a.fr.srt").write_bytes(SRT.encode("cp1252"))
    assert ssi("import", layout, tmp_path / name, tmp_path / "t.tsv").status == 0
    rows = silentspeech.read_corpus(tmp_path / "t.tsv")
    assert [(*span_of(row), row.text) for row in rows] == SENTENCES
    assert rows[0].streams == {"lips": tmp_path / "a.mkv"}


def test_an_unclear_tier_is_asked_for(ssi, tmp_path):
    recorded.write_video(tmp_path / "a.mkv", recorded.moving(100))
    write_alignment(tmp_path, "a", {"A": SENTENCES, "B": SENTENCES[:1]}, 4)
    arguments = "import", "textgrid", tmp_path, tmp_path / "t.tsv"
    assert "tiers: A, B. Name" in ssi(*arguments).err
    assert ssi(*arguments, "--tier", "b").status == 0
    assert len(silentspeech.read_corpus(tmp_path / "t.tsv")) == 1


def test_a_textgrid_gives_phone_labels(tmp_path):
    write_alignment(tmp_path, "a", {"words": [(0.1, 0.3, "ou")], "phones": [(0.1, 0.3, "u")]}, 1)
    assert read_labels(tmp_path) == {"a": [Label("sil", 0, 1_000_000), Label("u", 1_000_000, 3_000_000)]}


def test_a_prompt_list_is_found_in_real_clips_joined_with_uneven_rests(shared, tmp_path):
    rows = [row for row in silentspeech.read_corpus(shared / "data/grid-s1") if row.split == "dev"]
    random, clips, middles = np.random.default_rng(0), [], []
    for row in rows:
        frames = recorded.read_all(row.streams["lips"])[1]
        middles.append((sum(map(len, clips)) + 37) / 25)
        clips += [frames, frames[-1:].repeat(random.integers(0, 60), axis=0)]
    recorded.write_video(tmp_path / "long.mkv", np.concatenate(clips))
    texts = [row.text for row in rows]
    (tmp_path / "list.txt").write_text("\n".join([*texts[:20], "lay green by q zero soon", *texts[20:]]))
    found = silentspeech.import_corpus(
        "prompts", tmp_path / "long.mkv", tmp_path / "t.tsv", prompts=tmp_path / "list.txt"
    )
    spans = {row.text: span_of(row) for row in found}
    assert (
        sum(
            text in spans and spans[text].start < at < spans[text].end
            for text, at in zip(texts, middles, strict=True)
        )
        >= 49
    )


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """A model, and a table of two sentences in one file of points with its sound and a TextGrid."""
    folder = tmp_path_factory.mktemp("long")
    rows = silentspeech.read_corpus(synthetic.write_corpus(folder, splits=(20, 3, 0)))
    parts = [read_parameters(row.features).values for row in rows]
    edges = (1 + np.cumsum([0, *map(len, parts)]) / 60).tolist()
    table = np.column_stack([1 + np.arange(sum(map(len, parts))) / 60, np.concatenate(parts)])
    np.savetxt(folder / "a.csv", table, "%.5f", ",", header="time,x1,y1,x2,y2,x3,y3", comments="")
    soundfile.write(folder / "a.wav", 0.1 * np.sin(np.arange(round(16_000 * edges[-1])) / 5), 16_000)
    lines = [
        f"{row.id}|{row.split}|{row.text}|a.csv|a.wav|{edges[n]}|{edges[n + 1]}" for n, row in enumerate(rows)
    ]
    recorded.write_rows(folder / "parts.tsv", "id|split|text|tongue|audio|start|end", *lines)
    grid = textgrid.Textgrid(0, edges[-1])
    grid.addTier(textgrid.IntervalTier("words", [(edges[21], edges[22], "mine")], 0, edges[-1]))
    grid.addTier(textgrid.PointTier("clicks", [(edges[21] + 0.5, "click")], 0, edges[-1]))
    grid.save(str(folder / "a.TextGrid"), "short_textgrid", includeBlankSpaces=True)
    recipe = silentspeech.load_recipe("paper", {"lexicon": folder / "lexicon.txt"})
    silentspeech.train(folder / "parts.tsv", folder / "model", recipe, jobs=1)
    return folder, rows[21], edges[21:23]


def test_an_alignment_keeps_the_users_tiers_and_the_files_clock_and_links_the_media(long, tmp_path):
    folder, row, (start, end) = long
    silentspeech.align(folder / "model", folder / "parts.tsv", tmp_path, split="dev", jobs=1)
    tiers = read_tiers(tmp_path / f"{row.id}.TextGrid")
    assert list(tiers) == ["words (aligned)", "phones", "utterance", "words", "clicks"]
    assert (tiers["words"][0][2], tiers["clicks"][0][2], tiers["utterance"][0][2]) == (
        "mine",
        "click",
        row.text,
    )
    assert (tiers["phones"][0][0], tiers["phones"][-1][1]) == pytest.approx((start, end), abs=0.02)
    [link] = etree.parse(tmp_path / f"{row.id}.eaf").iter("MEDIA_DESCRIPTOR")
    assert (tmp_path / link.get("RELATIVE_MEDIA_URL")).resolve() == folder / "a.wav"


def test_exported_features_keep_their_time_origin(shared, tmp_path):
    [row] = silentspeech.import_corpus("aaa", shared / "data/aaa", tmp_path / "t.tsv")
    silentspeech.write_features(tmp_path / "t.tsv", tmp_path / "out", jobs=1)
    [written] = silentspeech.read_corpus(tmp_path / "out/features.tsv")
    start = silentspeech.inspect(row.streams["tongue"])["start"]
    assert start > 0.3 and float(written.extra["features_offset"]) == pytest.approx(start, abs=1e-5)


def test_a_video_has_the_streams_the_sound_and_the_labels_and_replaces_no_other(long, ssi, tmp_path):
    folder, row, (start, end) = long
    arguments = "view", folder / "parts.tsv", row.id, tmp_path / "v.mp4", "--model", folder / "model"
    assert ssi(*arguments).status == ssi(*arguments).status == 0
    times, frames = recorded.read_all(tmp_path / "v.mp4")
    assert times[-1] == pytest.approx(end - start, abs=0.05) and frames.shape[1] == 480
    assert (
        frames[30, :360].max() > 200 and np.abs(frames[30, 400:] - frames[50, 400:].astype(int)).max() > 100
    )
    with av.open(str(tmp_path / "v.mp4")) as film:
        assert film.streams.audio
    theirs = recorded.write_video(
        tmp_path / "v.mp4", recorded.moving(9), codec="libx264", pixels="yuv420p"
    ).read_bytes()
    assert "did not write it" in ssi(*arguments).err and (tmp_path / "v.mp4").read_bytes() == theirs


def test_the_sound_gives_truer_word_times_than_a_weak_models_lips(shared, tmp_path):
    grid = shared / "data/grid-s1"
    faces = {row.id: row.streams["lips"] for row in silentspeech.read_corpus(grid / "faces.tsv")}
    rows = [
        replace(row, audio=faces[row.id]) for row in silentspeech.read_corpus(grid) if row.split == "train"
    ][::12]
    write_corpus(tmp_path / "t.tsv", rows)
    recipe = silentspeech.load_recipe("paper", {"lexicon": grid / "lexicon.txt"})
    silentspeech.train(tmp_path / "t.tsv", tmp_path / "model", recipe, jobs=1)
    marked = csv.DictReader((grid / "word-times.tsv").read_text().splitlines(), delimiter="\t")
    true = {(one["id"], one["word"]): float(one["start"]) for one in marked}

    def error(from_sound):
        found = silentspeech.align(
            tmp_path / "model", tmp_path / "t.tsv", tmp_path / "out", from_sound=from_sound, jobs=1
        )
        return np.mean(
            [abs(start - true[key, word]) for key in found for start, _, word in found[key]["words"]]
        )

    assert error(True) < min(0.08, 0.7 * error(False))


@pytest.mark.parametrize(
    ("layout", "name"), [("textgrid", "s1.take2.TextGrid"), ("subtitles", "s1.take2.srt")]
)
def test_an_annotation_gets_the_video_of_its_whole_name(tmp_path, layout, name):
    write_alignment(tmp_path, "s1.take2", {"text": [(0.1, 0.5, "yes")]}, 1)
    (tmp_path / "s1.take2.srt").write_text("1\n00:00:00,100 --> 00:00:00,500\nyes\n")
    for other in ("s1.mp4", "s1.wav", "s1.take2.mp4"):
        (tmp_path / other).touch()
    [row] = silentspeech.import_corpus(layout, tmp_path / name, tmp_path / "table.tsv")
    assert (row.streams["lips"].name, row.audio) == ("s1.take2.mp4", None)


def test_times_under_other_names_are_not_passed_over(tmp_path):
    header = "id|lips|Begin Time|End Time"
    table = recorded.write_rows(tmp_path / "t.tsv", header, "a|long.mp4|1|2", "b|long.mp4|3|4")
    with pytest.raises(silentspeech.InputError, match=r"another 'begin time'.*'start' and 'end'"):
        silentspeech.read_corpus(table)
    assert (
        len(silentspeech.read_corpus(recorded.write_rows(table, header, "a|a.mp4|1|2", "b|b.mp4|3|4"))) == 2
    )


def test_a_rule_in_a_prompt_list_is_no_sentence(shared, tmp_path):
    (tmp_path / "list.txt").write_text("-----\nbin blue at f two now\n...\n")
    video = shared / "data/grid-s1/mouth/bbaf2n.mp4"
    rows = silentspeech.import_corpus("prompts", video, tmp_path / "t.tsv", prompts=tmp_path / "list.txt")
    assert [row.text for row in rows] == ["bin blue at f two now"]
