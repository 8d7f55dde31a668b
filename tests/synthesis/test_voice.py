import io

import numpy as np
import pytest
import soundfile

from silentspeech.api.speaking import write_sounds
from silentspeech.errors import InputError
from silentspeech.synthesis.folder import StoredVoice, VoiceRecord
from silentspeech.synthesis.voice import Voice


def heard(wav):
    samples, rate = soundfile.read(io.BytesIO(wav))
    return len(samples) / rate, np.sqrt(np.mean(samples**2))


@pytest.mark.parametrize(
    ("language", "text"), [("en", "a glass of water please"), ("fr", "un verre de lait")]
)
def test_a_sentence_is_audible_and_longer_than_its_first_word(language, text):
    seconds, level = heard(Voice(language).say(text))
    assert level > 0.02 and heard(Voice(language).say(text.split()[0]))[0] + 0.3 < seconds < 3


def test_an_elided_word_is_not_spelt_out():
    apart, joined = (heard(Voice("fr").say(text))[0] for text in ("qu' il m' aime", "qu'il m'aime"))
    assert apart == pytest.approx(joined, abs=0.02)


def test_an_unknown_language_and_a_bad_voice_file_are_named(tmp_path):
    with pytest.raises(InputError, match="no language 'xx'"):
        Voice("xx")
    (tmp_path / "anna.onnx").write_text("not a voice")
    with pytest.raises(InputError, match=r"anna\.onnx is not a usable Piper voice"):
        Voice("en", tmp_path / "anna.onnx")


def test_what_was_said_for_a_recording_goes_once_that_is_no_speech(tmp_path):
    (tmp_path / "own.wav").write_bytes(b"the user's")
    write_sounds(["a", "b"], [b"one", b"two"], tmp_path, [])
    write_sounds([], [], tmp_path, ["b", "own"])
    assert sorted(path.name for path in tmp_path.glob("*.wav")) == ["a.wav", "own.wav"]


def test_another_speaker_s_voice_is_named(tmp_path, caplog):
    StoredVoice("anna", None, {}).save(tmp_path, VoiceRecord(0, 0.0))
    for speaker in (None, "default", "anna", "ben"):
        Voice("en", tmp_path, speaker=speaker)
    assert caplog.messages == ["The voice of anna is used for ben; make their own."]
