import numpy as np
import pytest

from silentspeech import InputError, read_corpus
from silentspeech.corpus.streams import recording_stream
from silentspeech.language.text import sentence_key
from silentspeech.runtime.workers import Threads
from silentspeech.simulate.articulation import Manner, articulate, seeded
from silentspeech.simulate.corpus import demo_sentences, simulate_corpus, study_word_list
from silentspeech.simulate.gestures import ARTICULATORS, gestures_of
from silentspeech.simulate.images import Mounting, Probe, SimulatedCamera

TINY = dict.fromkeys(("tongue", "lips"), (32, 24))


def said(phones, mode="vocalized"):
    word = [gesture for phone in phones for gesture in gestures_of(phone)]
    movements = articulate([word], Manner.draw(0, "s", mode, 0), 60, seeded(0))
    return movements, dict(zip(ARTICULATORS, movements.T, strict=True))


def frames(row, stream):
    return np.concatenate([block.frames for block in recording_stream(row, stream).blocks()])


def test_voicing_and_nasality_are_not_seen_but_place_is():
    np.testing.assert_array_equal(said("apa")[0], said("ama")[0])
    assert said("apa")[1]["aperture"].min() < 0 < said("ata")[1]["aperture"].min()


def test_a_consonant_takes_on_its_vowels_rounding():
    at_closure = [parts["rounding"][parts["tip"].argmax()] for _, parts in (said("iti"), said("utu"))]
    assert at_closure[1] > at_closure[0] + 0.5


def test_silent_speech_is_slower_and_the_tongue_moves_less():
    aloud, silent = said("aki")[1]["height"], said("aki", "silent")[1]["height"]
    assert len(silent) > len(aloud) and np.ptp(silent) < np.ptp(aloud)


def test_the_pictures_follow_the_articulators():
    poses = np.array([gestures_of(phone)[0].targets for phone in "aki"], np.float32)
    level = Mounting(0, 0, 0, 1, 1)
    tongue = Probe(0, "s", (88, 64)).render(poses, level, seeded(0))
    low, high, _ = tongue[:, :45, 38:50].mean(axis=2).argmax(axis=1)
    assert high < low - 5 and not tongue[:, -1, 0].any()
    opened, _, spread = (SimulatedCamera(0, "s", (88, 64)).render(poses, level, seeded(0)) < 40).sum(
        axis=(1, 2)
    )
    assert opened > 2 * spread


def test_a_corpus_is_marked_split_by_sentence_and_independent_of_jobs(tmp_path):
    options = {"speakers": 1, "sessions": 1, "repeat": True, "sizes": TINY}
    rows = read_corpus(simulate_corpus(tmp_path / "a", demo_sentences()[:3], **options))
    again = read_corpus(simulate_corpus(tmp_path / "b", demo_sentences()[:3], workers=Threads(2), **options))
    assert len(rows) == 6 and all(row.extra["simulated"] for row in rows)
    assert sorted(split for split, _ in {(row.split, row.text) for row in rows}) == ["dev", "test", "train"]
    np.testing.assert_array_equal(frames(rows[-1], "tongue"), frames(again[-1], "tongue"))
    with pytest.raises(InputError, match="exists already"):
        simulate_corpus(tmp_path / "a", demo_sentences()[:3], **options)


def test_bitmaps_hold_the_same_take_as_video(tmp_path):
    options = {"speakers": 1, "held_out": None, "sizes": TINY}
    video, bitmaps = (
        frames(read_corpus(simulate_corpus(tmp_path / layout, ["oui"], layout=layout, **options))[0], "lips")
        for layout in ("video", "ultraspeech")
    )
    assert np.abs(video - bitmaps.astype(int)).mean() < 5


def test_the_shipped_lists():
    assert len(study_word_list()) == 50
    assert len({sentence_key(text) for text in demo_sentences()}) == len(demo_sentences())


def test_an_unknown_phone_is_named(tmp_path):
    with pytest.raises(InputError, match="no phone 'Q7'"):
        simulate_corpus(tmp_path, ["a"], {"a": (("Q7",),)})
