"""Training that suits itself to the corpus: what is held out, what is chosen, and learning from sound."""

import json
import wave
from pathlib import Path

import numpy as np
import pytest

import silentspeech
import synthetic
from silentspeech.engines.builtin import BuiltinEngine
from silentspeech.engines.interface import TrainingSet
from silentspeech.features.deltas import add_derivatives
from silentspeech.features.sound import BANDS, cepstra, log_mel
from silentspeech.features.sources import ReadyMade
from silentspeech.formats.dictionary import read_dictionary
from silentspeech.formats.labels import frame_span, read_labels
from silentspeech.formats.parameters import read_header, read_parameters, write_parameters
from silentspeech.hmm.utterance import Utterance
from silentspeech.training.held_out import hold_out, is_better
from silentspeech.training.sound import align_sound


def chosen(table, out, **changes):
    recipe = silentspeech.load_recipe("standard", {"lexicon": table.with_name("lexicon.txt"), **changes})
    (result,) = silentspeech.run(table, out, recipe).speakers.values()
    return {one.subject: one for one in result.training.choices}, result


def test_repetitions_stay_on_one_side_unless_the_corpus_is_a_short_list():
    lexicon = {str(word): [("a",) * 20] for word in range(60)}

    def parts(texts, each):
        said = [Utterance(f"{w} {n}", (str(w),), Path(), 100) for w in range(texts) for n in range(each)]
        learnt, held = hold_out(said, lexicon, 0)
        assert sorted(one.id for one in learnt + held) == sorted(one.id for one in said)
        return {one.words for one in learnt}, {one.words for one in held}

    learnt, held = parts(60, 2)
    assert len(held) == 15 and not learnt & held
    learnt, held = parts(4, 30)
    assert learnt == held
    assert not parts(10, 2)[1]


def test_a_gain_in_one_sentence_is_not_clear_and_one_in_many_is():
    errors = np.full(20, 9)
    assert not is_better(errors - np.eye(20, dtype=int)[0] * 9, errors, 1)
    assert is_better(errors - (np.arange(20) < 9), errors, 2)
    assert not is_better(errors, errors, 0)


def test_choices_are_reported_and_given_settings_are_kept(tmp_path):
    table = synthetic.write_corpus(tmp_path, splits=(80, 6, 8), noise=1.5)
    found, result = chosen(table, tmp_path / "out", **{"training.projection": 7, "training.mmi_passes": 1})
    assert result.training.dimensions == 7
    assert [
        (one.chosen, one.tried) for one in map(found.get, ("training.projection", "training.mmi_passes"))
    ] == [
        ("7", {}),
        ("1", {}),
    ]
    for one in map(found.get, ("training.smoothing", "training.split_gain", "rounds of alignment")):
        assert len(one.tried) > 1
        assert one.tried[one.chosen] >= next(iter(one.tried.values())) > 30
    (stored,) = json.loads((tmp_path / "out" / "results.json").read_bytes())["speakers"].values()
    assert [one["subject"] for one in stored["training"]["choices"]] == list(found)
    assert "What training chose" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_a_fast_speaker_gets_a_higher_rate_unless_one_is_given(tmp_path):
    table = synthetic.write_corpus(tmp_path, splits=(50, 6, 8))
    assert chosen(table, tmp_path / "usual")[0]["rate"].chosen == "60"
    for path in (tmp_path / "features").iterdir():
        values = read_parameters(path).values
        write_parameters(path, values[np.arange(0, len(values), 1.5).astype(int)], 60)
    assert float(chosen(table, tmp_path / "fast")[0]["rate"].chosen) == pytest.approx(90, abs=10)
    assert silentspeech.Model.load(tmp_path / "fast").frontend.rate > 75
    chosen(table, tmp_path / "given", rate=60)
    assert silentspeech.Model.load(tmp_path / "given").frontend.rate == 60


def test_only_skewed_amplitudes_are_logged():
    normal = np.random.default_rng(0).normal(size=(2_000, 4))
    sample = np.float32(
        [np.exp(normal[:, 0]), 10 + normal[:, 1], np.exp(normal[:, 2]) - 1, np.full(2_000, 3)]
    ).T
    files = ReadyMade("USER", 4, 100).with_logarithms(sample)
    assert np.corrcoef(files.statics_of(sample)[:, 0], normal[:, 0])[0, 1] > 0.99
    assert np.array_equal(files.statics_of(sample)[:, 1:], sample[:, 1:])


def test_a_tone_lies_in_its_mel_band_and_at_its_time():
    seconds, times = np.arange(16_000) / 16_000, np.arange(-5, 110) / 100
    tone = np.float32(np.sin(2 * np.pi * 1_000 * seconds) * (abs(seconds - 0.5) < 0.1))
    powers = log_mel(tone, times)
    low, middle, high = np.log1p(np.array([62.5, 1_000, 8_000]) / 700)
    assert powers[55].argmax() == round((middle - low) / (high - low) * (BANDS + 1)) - 1
    loud = times[powers.max(axis=1) > powers.max() - 3]
    assert (loud[0], loud[-1]) == pytest.approx((0.4, 0.6), abs=0.011)
    assert cepstra(tone / 50, times) == pytest.approx(cepstra(tone, times), abs=0.01)


def sounded_corpus(folder, delay):
    """Each phone is also a tone, `delay` seconds late. Four files are damaged."""
    table, random = synthetic.write_corpus(folder, splits=(80, 6, 12), noise=0), np.random.default_rng(0)
    header, *rows = table.read_text().splitlines()
    for row in rows:
        name, *_, path = row.split("\t")
        values = read_parameters(folder / path).values
        pitches = np.repeat(2_000 + 1_500 * np.sin(7 * values[:, 0]), 16_000 // 60 + 1)[
            : len(values) * 16_000 // 60
        ]
        sound = np.roll(np.sin(np.cumsum(pitches) * 2 * np.pi / 16_000), int(delay * 16_000))
        with wave.open(str(folder / f"{name}.wav"), "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            file.writeframes((8_000 * sound + 300 * random.normal(size=len(sound))).astype("<i2").tobytes())
        write_parameters(folder / path, values + random.normal(size=values.shape), 60)
    for number in range(4):
        (folder / f"s0_{number:03}.wav").write_bytes(b"no sound")
    table.write_text("\n".join([f"{header}\taudio", *(f"{row}\t{row.split()[0]}.wav" for row in rows)]))
    return table


@pytest.mark.parametrize(("delay", "start"), [(0, "from the sound"), (0.6, "from the frames")])
def test_sound_starts_the_training_unless_it_is_out_of_step(tmp_path, caplog, delay, start):
    table = sounded_corpus(tmp_path, delay)
    found, result = chosen(table, tmp_path / "out")
    assert found["first alignment"].chosen == start
    assert len(found["first alignment"].tried) == 2
    assert "Training does without the sound of" in caplog.text
    assert result.language_models["loop"].scores["word"].accuracy > 80

    for path in tmp_path.glob("*.wav"):
        path.unlink()
    again = silentspeech.decode(tmp_path / "out", table, split="test", lm="loop")
    assert [" ".join(one.words) for one in again.values()] == [
        one.hypotheses["loop"] for one in result.sentences
    ]


def test_real_sound_is_aligned_as_its_corpus_aligned_it(shared, tmp_path):
    from silentspeech.corpus.sound import read_sound

    folder = shared / "data" / "emg-uka"
    rows = [row for row in silentspeech.read_corpus(folder / "recordings.tsv") if row.split == "train"][:60]
    lexicon, theirs, utterances = (
        read_dictionary(folder / "lexicon.txt"),
        read_labels(folder / "phones.mlf"),
        [],
    )
    for row in rows:
        times, path = np.arange(read_header(row.features).frames) / 100, tmp_path / f"{row.id}.htk"
        write_parameters(path, add_derivatives(cepstra(read_sound(row.audio), times)), 100)
        utterances.append(Utterance(row.id, tuple(row.text.split()), path, len(times)))
    phones = sorted({phone for spellings in lexicon.values() for one in spellings for phone in one})
    found = align_sound(BuiltinEngine(), TrainingSet(utterances, lexicon), phones, None).alignments
    same = []
    for utterance, path in found.items():
        ours = np.repeat([one.label for one in path.phones], [one.end - one.start for one in path.phones])
        for label in theirs[utterance.id]:
            if label.name in phones:
                same += list(ours[slice(*frame_span(label, 100))] == label.name)
    assert len(found) == 60
    assert np.mean(same) > 0.6
