"""The main job and the commands that use its models, on a tiny corpus."""

import csv
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from lxml import html

import silentspeech
import synthetic
from silentspeech.formats.arpa import format_arpa
from silentspeech.formats.parameters import read_parameters, write_parameters
from silentspeech.model.selection import configured
from synthetic import edit, tree


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A corpus of two speakers, and its run in `out`."""
    folder = tmp_path_factory.mktemp("a corpus's $é")
    table = synthetic.write_corpus(folder, ("ann", "../bob"))
    recipe = silentspeech.load_recipe("standard", {"lexicon": folder / "lexicon.txt"})
    silentspeech.run(table, folder / "out", recipe)
    return folder


@pytest.fixture
def corpus(tmp_path):
    return synthetic.write_corpus(tmp_path), "--lexicon", tmp_path / "lexicon.txt", "--recipe", "paper"


def results(out, speaker="ann"):
    return json.loads((out / "results.json").read_bytes())["speakers"][speaker]


def test_each_speaker_gets_a_model_hypotheses_and_scores_inside_the_folder(finished, ssi):
    assert {path.name for path in finished.iterdir()} == {"features", "lexicon.txt", "out", "recordings.tsv"}
    for speaker, name in (("ann", "ann"), ("../bob", "%2E.%2Fbob")):
        own, found = finished / "out" / name, results(finished / "out", speaker)
        assert found["training"]["sentences"] == {"train": 40, "dev": 6, "test": 8}
        for lm in ("bigram", "loop"):
            scored = json.loads(
                ssi("score", own / "test.reference.tsv", own / f"test.{lm}.tsv", "--json").out
            )
            assert scored["accuracy"] == found["language_models"][lm]["scores"]["word"]["accuracy"] > 85


def test_decode_picks_the_model_by_row_and_gives_the_runs_hypotheses(finished, ssi):
    expected = "".join(
        (finished / "out" / name / "test.loop.tsv").read_text() for name in ("ann", "%2E.%2Fbob")
    )
    assert ssi("decode", finished / "out", finished, "--split", "test", "--lm", "loop").out == expected


def test_a_moved_model_decodes_bare_files_with_alternatives(finished, ssi, tmp_path):
    shutil.copytree(finished / "out" / "ann" / "model", tmp_path / "moved")
    done = ssi("decode", tmp_path / "moved", finished / "features" / "s0_050.htk", "--json", "--n-best", 3)
    line = json.loads(done.out)
    assert f"{line['id']}\t{line['text']}\n" in (finished / "out" / "ann" / "test.bigram.tsv").read_text()
    assert len(line["confidences"]) == len(line["text"].split())
    assert line["text"] not in line["alternatives"]


@pytest.mark.parametrize("frames", [1, 4], ids=["no path", "a path of silence alone"])
def test_a_recording_without_a_word_still_gets_its_line(finished, ssi, tmp_path, frames):
    write_parameters(tmp_path / "short.htk", np.zeros((frames, synthetic.DIMENSIONS)), 60)
    done = ssi("decode", finished / "out" / "ann", tmp_path / "short.htk")
    assert (done.status, done.out) == (0, "short\t\n")
    assert "short" in done.err


def test_a_model_refuses_other_features_or_settings(finished, ssi, tmp_path):
    write_parameters(tmp_path / "wide.htk", np.ones((50, 7)), 60)
    assert ssi("decode", finished / "out" / "ann", tmp_path / "wide.htk").status == 1
    done = ssi("decode", finished / "out", finished, "--set", "normalise=false")
    assert (done.status, done.out) == (1, "")
    assert "normalise=True" in done.err


@pytest.mark.parametrize("name", ["model.json", "hmmdefs.mmf", "trigram.arpa", "frontend.json"])
def test_a_damaged_model_is_a_message(finished, ssi, tmp_path, name):
    model = shutil.copytree(finished / "out" / "ann" / "model", tmp_path / "model")
    (model / name).write_bytes((model / name).read_bytes()[:100])
    done = ssi("decode", model, finished / "features" / "s0_050.htk")
    assert done.status == 1
    assert str(model) in done.err


def test_another_lexicon_and_text_change_what_a_model_can_say(finished, ssi, tmp_path):
    (tmp_path / "more.txt").write_text("mibalu m i b a l u\n")
    (tmp_path / "text.txt").write_text("mibalu bas\nlit mibalu\n")
    frames = synthetic.frames_of(
        "mibalu bas", np.random.default_rng(0), {"mibalu": "m i b a l u", "bas": "b a"}
    )
    write_parameters(tmp_path / "new.htk", frames, 60)
    options = "--lexicon", tmp_path / "more.txt", "--lm-text", tmp_path / "text.txt"
    assert ssi("decode", finished / "out" / "ann", tmp_path / "new.htk", *options).out == "new\tmibalu bas\n"


def test_a_new_text_loses_the_models_test_sentences_though_no_row_names_them(finished, tmp_path, caplog):
    model = silentspeech.Model.load(finished / "out", "ann")
    rows = [row for row in silentspeech.read_corpus(finished / "recordings.tsv") if row.speaker == "ann"]
    tests = [f"{row.text.upper()} [cough]!" for row in rows if row.split == "test"]
    others = [" ".join([word] * 9) for word in model.lexicon]
    arpas = []
    for lines in (others, others + tests):
        (tmp_path / "text.txt").write_text("\n".join(lines))
        changed = configured(model, {"lm_text": tmp_path / "text.txt"})
        arpas.append(format_arpa(changed.language_model().ngram))
    assert arpas[0] == arpas[1] != format_arpa(model.language_model().ngram)
    assert changed.sentences == model.sentences != ()
    assert f"{len(tests)} sentences that the model was tested" in caplog.text


def test_decoding_uses_the_stored_best_language_model(finished, tmp_path):
    model = silentspeech.Model.load(finished / "out", "ann")
    assert model.best_lm == results(finished / "out")["training"]["best_lm"]
    replace(model, best_lm="loop").save(tmp_path / "model")
    given = tmp_path / "model", [finished / "features" / "s0_050.htk"]
    usual, loop, bigram = (silentspeech.decode(*given, lm=lm, jobs=1) for lm in (None, "loop", "bigram"))
    assert usual == loop != bigram


def test_alignment_covers_each_recording_with_its_words(finished, tmp_path):
    found = silentspeech.align(finished / "out", finished, tmp_path, split="dev")
    texts = {row.id: row.text for row in silentspeech.read_corpus(finished) if row.split == "dev"}
    assert {key: " ".join(word for *_, word in tiers["words"]) for key, tiers in found.items()} == texts
    frames = len(read_parameters(finished / "features" / "s0_040.htk").values)
    assert found["s0_040"]["phones"][-1][1] == pytest.approx(frames / 60, abs=1e-3)
    assert {"s0_040.TextGrid", "s0_040.eaf", "s0_040.csv", "words.tsv"} <= tree(tmp_path).keys()


def test_test_recordings_have_no_bearing_on_the_model(corpus, ssi, tmp_path):
    assert ssi("train", corpus[0], tmp_path / "first", *corpus[1:]).status == 0
    for number in range(46, 54):
        (tmp_path / "features" / f"s0_{number:03}.htk").write_bytes(b"never read" * number)
    assert ssi("train", corpus[0], tmp_path / "second", *corpus[1:]).status == 0
    assert tree(tmp_path / "first") == tree(tmp_path / "second")
    assert not list((tmp_path / "second").rglob("*.htk"))


def test_a_drawn_split_is_found_again_by_decode(corpus, ssi, tmp_path):
    corpus[0].write_text(re.sub(r"\t(split|train|dev|test)\t", "\t", corpus[0].read_text()))
    assert ssi("run", corpus[0], tmp_path / "out", *corpus[1:]).status == 0
    decoded = ssi("decode", tmp_path / "out", corpus[0], "--split", "test").out
    assert decoded == (tmp_path / "out" / "ann" / "test.bigram.tsv").read_text()
    assert len(decoded.splitlines()) == 3


def test_marked_development_rows_do_not_draw_in_training_rows_of_their_text(finished, ssi, tmp_path):
    row = next(row for row in silentspeech.read_corpus(finished) if row.split == "dev")
    lines = [f"{split}\t{split}\t{row.text}\t{row.features}\n" for split in ("train", "dev")]
    (tmp_path / "table.tsv").write_text("id\tsplit\ttext\tfeatures\n" + "".join(lines), "utf-8")
    assert list(silentspeech.decode(finished / "out" / "ann", tmp_path / "table.tsv", split="dev")) == ["dev"]


def test_what_cannot_be_decoded_or_known_is_scored_and_named(corpus, ssi, tmp_path):
    write_parameters(tmp_path / "features" / "s0_053.htk", np.ones((4, synthetic.DIMENSIONS)), 60)
    edit(corpus[0], "s0_052\tann\ttest\t", "s0_052\tann\ttest\tinconnu ")
    texts = [row.text for row in silentspeech.read_corpus(corpus[0])]
    (tmp_path / "lm.txt").write_text("".join(f"{text.capitalize()} !\n" for text in texts))
    done = ssi("run", corpus[0], tmp_path / "out", *corpus[1:], "--lm-text", tmp_path / "lm.txt")
    assert all(f"Table {number}." in done.out for number in ("I", "II", "III"))
    found = results(tmp_path / "out")
    bigram = found["language_models"]["bigram"]
    assert bigram["undecoded"] == ["s0_053"]
    assert bigram["scores"]["word"]["n"] == sum(len(text.split()) for text in texts[46:])
    assert bigram["scores"]["word"]["deletions"] >= len(texts[53].split())
    assert found["out_of_vocabulary"] == pytest.approx(100 / bigram["scores"]["word"]["n"])
    assert found["training"]["removed_from_lm_text"] >= 14


def test_prompts_stay_text_in_a_report_that_needs_no_other_file(ssi, tmp_path):
    table = synthetic.write_corpus(tmp_path, lexicon={"<script>": "m i", "=1+1": "u b a", "bas": "b a"})
    assert ssi("run", table, tmp_path / "out", "--lexicon", tmp_path / "lexicon.txt").status == 0
    page = html.fromstring((tmp_path / "out" / "report.html").read_bytes())
    assert {"<script>", "=1+1"} <= set(page.xpath("//span/text()"))
    assert not page.xpath("//script | //link")
    assert all(address.startswith(("#", "data:")) for address in page.xpath("//@href | //@src"))
    texts = (path.read_text("utf-8-sig") for path in (tmp_path / "out" / "tables").glob("*.csv"))
    starts = {cell[:5] for text in texts for row in csv.reader(text.splitlines()) for cell in row}
    assert "'=1+1" in starts
    assert not any(start.startswith("=") for start in starts)


def test_features_need_no_lexicon_and_one_row_is_enough(corpus, ssi, tmp_path):
    corpus[0].write_text("id\tfeatures\n../x\tfeatures/s0_000.htk\n")
    assert ssi("features", corpus[0], tmp_path / "out", "--recipe", "paper").status == 0
    written = read_parameters(tmp_path / "out" / "%2E.%2Fx.htk")
    assert written.kind == "USER_D_A"
    assert np.array_equal(written.values[:, :6], read_parameters(tmp_path / "features" / "s0_000.htk").values)


def test_two_runs_are_compared_sentence_by_sentence(finished, ssi, tmp_path):
    worse = json.loads((finished / "out" / "results.json").read_bytes())
    for sentence in worse["speakers"]["ann"]["sentences"]:
        sentence["hypotheses"]["bigram"] = ""
    (tmp_path / "results.json").write_text(json.dumps(worse))
    found = json.loads(ssi("compare", tmp_path, finished / "out", "--json").out)
    assert found["ann"]["p_value"] < 0.02
    assert found["ann"]["gain"] > 85
    assert found["../bob"]["gain"] == 0


@pytest.mark.parametrize("other", ["pooled/model", "model"])
def test_a_folder_with_the_models_of_two_jobs_is_not_guessed_at(finished, ssi, tmp_path, other):
    for name in ("ann/model", other):
        shutil.copytree(finished / "out" / "ann" / "model", tmp_path / name)
    done = ssi("decode", tmp_path, finished, "--split", "test")
    assert (done.status, done.out) == (1, "")
    assert "different jobs" in done.err


@pytest.mark.parametrize("name", ["s0_040.TextGrid", "phones.tsv"])
def test_an_alignment_that_was_corrected_by_hand_is_not_lost(finished, ssi, tmp_path, name):
    align = "align", finished / "out", finished, tmp_path, "--split"
    assert ssi(*align, "dev").status == ssi(*align, "dev").status == 0
    edit(tmp_path / name, "sil", "breath")
    before, done = tree(tmp_path), ssi(*align, "test")
    assert done.status == 1 and f"your edits to {name}" in done.err
    assert tree(tmp_path) == before
    (tmp_path / name).unlink()
    assert ssi(*align, "test").status == 0


def test_a_file_that_another_program_holds_open_is_named(corpus, ssi, tmp_path, monkeypatch):
    def replace(draft, target, real=Path.replace):
        if target.name == "s0_000.htk" and target.parent.name == "out":
            raise PermissionError(13, "Access is denied", str(draft), None, str(target))
        return real(draft, target)

    corpus[0].write_text("id\tfeatures\ns0_000\tfeatures/s0_000.htk\n")
    with monkeypatch.context() as windows:
        windows.setattr(Path, "replace", replace)
        refused = ssi("features", corpus[0], tmp_path / "out")
    assert refused.err.startswith(f"{tmp_path / 'out' / 's0_000.htk'}: Access is denied. Close any program")
    assert ssi("features", corpus[0], tmp_path / "out").out.startswith("1 file in ")
