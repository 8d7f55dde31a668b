"""`ssi voice`, and what the voice then says."""

import io
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import silentspeech
from manual import Reader
from silentspeech import InputError, Model, Voice, read_corpus
from silentspeech.api.speaking import speak_results
from silentspeech.features.streams import Features
from silentspeech.hmm.utterance import Segment
from silentspeech.language.lexicon import phones_of, pronounce
from silentspeech.live.recogniser import Result
from silentspeech.synthesis.pitch import track_pitch
from silentspeech.synthesis.spelling import VoiceLexicon
from silentspeech.synthesis.vocoder import analyse, loudness

TEST = ["x0", "x1", "x2"]


def samples(source):
    sound, rate = soundfile.read(io.BytesIO(source) if isinstance(source, bytes) else source, dtype="float32")
    assert rate == 16000
    return sound


def likeness(made, real):
    """The correlation of two sounds' spectra in time, down to 40 dB below their peaks."""
    first, second = (analyse(sound[: min(len(made), len(real))]).envelope for sound in (made, real))
    first, second = (np.maximum(each - each.max(), -4.6) for each in (first, second))
    return np.corrcoef((first - first.mean(0)).ravel(), (second - second.mean(0)).ravel())[0, 1]


def pitch(sound):
    hertz = track_pitch(sound)
    return np.median(hertz[hertz > 0])


@pytest.fixture(scope="module")
def recognised(speaker):
    """A test sentence's text, segments and features."""
    table = speaker.table("one.tsv", ["x0"], sound=False)
    found = silentspeech.decode(speaker.folder / "model", table, jobs=1)["x0"]
    features = Model.load(speaker.folder / "model").frontend.read(read_corpus(table)[0], {})
    return " ".join(found.words), found.segments, features


def test_each_faulty_sound_is_named_and_no_other(speaker, learnt):
    record = learnt[1]
    assert record.left_out.keys() == speaker.faults.keys()
    assert all(re.search(speaker.faults[key], cause) for key, cause in record.left_out.items()), record
    assert record.recordings == len(speaker.texts) - len(TEST) - len(speaker.faults)


def test_decoding_speaks_on_the_clock_without_the_recording_s_sound(speaker, learnt, ssi, tmp_path):
    for name, sound in (("with", True), ("without", False)):
        table = speaker.table(f"{name}.tsv", TEST, sound)
        done = ssi(
            "decode", speaker.folder / "model", table, "--speak", tmp_path / name, "--voice", learnt[0]
        )
        assert done.status == 0, done.err
    for key in TEST:
        made, real = samples(tmp_path / "without" / f"{key}.wav"), samples(speaker.folder / f"{key}.wav")
        assert np.array_equal(made, samples(tmp_path / "with" / f"{key}.wav"))
        assert abs(len(made) - len(real)) < 500
        assert likeness(made, real) > 0.8 > likeness(made[1600:], real)
        assert pitch(made) == pytest.approx(pitch(real), rel=0.1)


def test_another_model_s_features_fall_back_on_words_and_times(speaker, learnt, recognised):
    text, segments, features = recognised
    voice, real = Voice("en", learnt[0]), samples(speaker.folder / "x0.wav")
    wider = replace(features, coefficients=np.tile(features.coefficients, 2))
    unrelated = replace(features, coefficients=features.coefficients[::-1])
    own, first, second = (
        voice.say(text, segments, each, on_clock=True) for each in (features, wider, unrelated)
    )
    assert own != first == second
    assert likeness(samples(own), real) > likeness(samples(first), real) > 0.6


def test_another_frame_rate_gives_the_same_speech(learnt, recognised):
    text, segments, features = recognised
    rate = 2 / features.times[1]
    clock = np.arange(2 * len(features) - 1) / rate
    doubled = [Segment(word.label, 2 * word.start, 2 * word.end) for word in segments]
    voice = Voice("en", learnt[0])
    faster = voice.say(text, doubled, Features.on_clock([features], clock, rate), on_clock=True)
    assert likeness(samples(faster), samples(voice.say(text, segments, features, on_clock=True))) > 0.97


def test_live_speech_starts_at_once_whatever_the_clock_says(learnt, recognised):
    text, segments, features = recognised
    sound = samples(Voice("en", learnt[0]).say(text, segments, replace(features, times=features.times + 9e4)))
    assert len(sound) < 16000 * features.times[-1]
    assert np.argmax(abs(sound) > 0.02) < 0.15 * 16000


def test_a_long_recording_is_spoken_in_pieces(speaker, learnt, recognised):
    text, segments, features = recognised
    size = len(features)
    words = [Segment(w.label, w.start + n * size, w.end + n * size) for n in range(8) for w in segments]
    long = Features(np.arange(8 * size) * features.times[1], np.tile(features.coefficients, (8, 1)))
    sound = samples(Voice("en", learnt[0]).say(" ".join([text] * 8), words, long, on_clock=True))
    assert all(likeness(part, samples(speaker.folder / "x0.wav")) > 0.8 for part in np.array_split(sound, 8))


def test_a_moved_voice_reads_any_text(speaker, learnt, recognised, tmp_path, caplog):
    moved = shutil.copytree(learnt[0], tmp_path / "été", ignore=shutil.ignore_patterns(".*"))
    assert sorted(path.name for path in moved.iterdir()) == ["lexicon.txt", "voice.json", "voice.safetensors"]
    voice = Voice("en", moved)
    assert voice.say("See the moon.") == Voice("en", learnt[0]).say("see the moon")
    new = samples(voice.say("Thanks, Zoë: 42 judges"))
    assert 1.2 < len(new) / 16000 < 4
    assert pitch(new) == pytest.approx(pitch(samples(speaker.folder / "x0.wav")), rel=0.15)
    assert len(samples(voice.say(" ... "))) == 0
    assert voice.say("a corrected text", *recognised[1:]) == voice.say("a corrected text")
    assert len(voice.say("see привет")) > 16000
    assert "cannot pronounce привет" in caplog.text
    assert voice.say("[no] <moon>") == voice.say("no moon") and len(voice.say("👍")) > 8000


def test_french_words_are_linked_where_the_rules_link_them():
    lexicon = pronounce(["les", "amis", "chats"], "fr")
    spelling = VoiceLexicon(("sil", *sorted(phones_of(lexicon))), lexicon, "fr")
    assert [len(spelling.spell(["les", word])[0]) for word in ("amis", "chats")] == [3, 2]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("voice.json", lambda old: json.dumps(json.loads(old) | {"format": 2}).encode(), "later release"),
        ("lexicon.txt", lambda _: b"bonjour B ON J U R", "has other phones"),
        ("voice.json", lambda old: old[:40], "voice.json is damaged"),
        ("voice.json", lambda old: old.replace(b'"sil",', b""), "safetensors is damaged"),
        ("voice.safetensors", lambda old: old[:-9], "safetensors is damaged"),
        ("voice.safetensors", lambda old: old[:-4] + b"\xff" * 4, "safetensors is damaged"),
    ],
)
def test_a_damaged_voice_is_named(learnt, tmp_path, name, change, message):
    copy = shutil.copytree(learnt[0], tmp_path / "voice")
    (copy / name).write_bytes(change((copy / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        Voice("en", copy)


def test_too_little_sound_says_how_much_more(speaker, ssi, tmp_path):
    few = speaker.table("few.tsv", [*(f"t{n}" for n in range(10, 20)), *TEST])
    done = ssi("voice", speaker.folder / "model", few, tmp_path, "--jobs", 1)
    pattern = r"10 recordings with (\d+) seconds.* needs (\d+) seconds more of speech, about (\d+) sentences"
    held, more, sentences = map(int, re.search(pattern, done.err).groups())
    assert done.status == 1
    assert held + more in (60, 61)
    assert sentences == pytest.approx(10 * more / held, abs=2)
    with pytest.raises(InputError, match="no finished voice"):
        Voice("en", tmp_path)


def test_a_stopped_job_goes_on_to_the_same_voice(speaker, tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr("silentspeech.synthesis.optimisation._SAVED_EVERY", 4)
    steps, step = [], torch.optim.AdamW.step
    monkeypatch.setattr(torch.optim.AdamW, "step", lambda self: steps.append(step(self)))
    table = speaker.table("clean.tsv", [f"t{n}" for n in range(7, 56)])

    def learn(name):
        silentspeech.learn_voice(speaker.folder / "model", table, tmp_path / name, effort=0.012, jobs=1)
        return (tmp_path / name / "voice.safetensors").read_bytes()

    def stop(task, done, total):
        if task == "Learning the voice" and done == 5:
            raise KeyboardInterrupt

    whole, needed = learn("whole"), len(steps)
    with pytest.raises(KeyboardInterrupt), silentspeech.listening(stop):
        learn("stopped")
    assert learn("stopped") == whole
    assert len(steps) == 2 * needed + 1  # the one since the last checkpoint


def test_enrolled_phrases_play_their_own_take(speaker, ssi, tmp_path):
    table = speaker.table("phrases.tsv", ["t1", "t10", "t11"])
    assert ssi("enrol", table, tmp_path / "words", "--jobs", 1).status == 0
    done = ssi("voice", tmp_path / "words", table, tmp_path / "voice", "--jobs", 1)
    assert (done.status, done.out) == (0, "default: 2 recorded phrases, 1 left out\n")
    assert done.err.count("(t1) is left out of the voice: its sound is clipped") == 1

    voice, real = Voice("en", tmp_path / "voice"), samples(speaker.folder / "t10.wav")
    played = samples(voice.say(f"{speaker.texts['t10'].title()}!"))
    start = np.argmax(abs(real)) - np.argmax(abs(played))
    assert np.corrcoef(played, real[start : start + len(played)])[0, 1] > 0.999
    assert len(played) < len(real) - 8000
    assert np.exp(loudness(analyse(played).envelope)).max() < 0.5
    assert soundfile.info(io.BytesIO(voice.say(speaker.texts["t1"]))).samplerate == 22050  # espeak-ng's

    ssi("decode", tmp_path / "words", table, "--speak", tmp_path / "said", "--voice", tmp_path / "voice")
    assert np.array_equal(samples(tmp_path / "said" / "t10.wav"), played)


def test_phrases_alone_do_not_replace_a_learnt_voice(speaker, learnt, tmp_path):
    folder, table = shutil.copytree(learnt[0], tmp_path / "voice"), speaker.table("two.tsv", ["t10", "t11"])
    with pytest.raises(InputError, match="holds a learnt voice"):
        silentspeech.learn_voice(speaker.folder / "model", table, folder, phrases=table, jobs=1)
    assert Voice("en", folder).follows_articulation


def test_live_sentences_are_numbered_on_and_keep_their_timing(learnt, recognised, tmp_path):
    text, segments, features = recognised
    final = Result(tuple(text.split()), True, verdict="sure", segments=segments, features=features)
    voice, results = Voice("en", learnt[0]), [Result(("see",)), Result((), True), final]
    for _ in range(2):
        assert list(speak_results(results, voice, tmp_path)) == results
    assert sorted(path.name for path in tmp_path.glob("*.wav")) == ["0001.wav", "0002.wav"]
    assert (tmp_path / "0002.wav").read_bytes() == voice.say(*recognised) != voice.say(text)


def test_the_manual_s_examples_run(speaker, learnt, ssi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, target in (("model", speaker.folder / "model"), ("voice", learnt[0])):
        shutil.copytree(target, name)
    reader = Reader(ssi)
    reader.replacements = {"silent.tsv": str(speaker.table("silent.tsv", TEST, sound=False))}
    reader.follow("voice", without="ssi voice")  # the fixture's work
    assert len(list(tmp_path.glob("said/*.wav"))) == 3
    assert len(samples(reader.names["wav"])) > 16000
