import numpy as np
import pytest
import soundfile
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter, sawtooth

from recorded import moving, write_video
from silentspeech.checks.recording import examine
from silentspeech.checks.voice import HOP, listen
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.sound import read_sound

# From the corpora's own labels where they have some, and for TaL from its spectrogram.
SPEECH = {
    "aaa/File156.wav": (1.86, 2.09),
    "tal/088_aud.wav": (2.38, 4.95),
    "grid-s1/original/bbaf2n.mpg": (0.95, 2.12),
    "grid-s1/original/lrae3s.mpg": (0.35, 1.55),
    "grid-s1/original/sbbbzp.mpg": (1.1, 2.6),
}


def whispered(sound):
    """The same formants and loudness, driven by noise."""
    random, window, result = np.random.default_rng(0), np.hanning(400), np.zeros(len(sound))
    flat = lfilter([1, -0.97], 1, sound)
    for start in range(0, len(sound) - 400, 200):
        frame = flat[start : start + 400] * window
        lags = np.correlate(frame, frame, "full")[399:418] + np.eye(19)[0] * 1e-9
        predictor = solve_toeplitz(lags[:-1], lags[1:])
        gain = np.sqrt(max(lags[0] - predictor @ lags[1:], 0) / 150)
        result[start : start + 400] += lfilter([gain], [1, *-predictor], random.normal(size=400)) * window
    return result


@pytest.mark.parametrize("name", SPEECH)
def test_real_speech_its_murmur_its_whisper_and_its_pause(shared, name):
    sound, (start, end) = read_sound(shared / "data" / name), SPEECH[name]
    room = np.resize(np.r_[sound[:4000], sound[3999::-1]], len(sound))
    for voiced in (listen(sound).voiced, listen(0.1 * sound + room).voiced):
        assert (
            len(voiced) * HOP > 0.25 * (end - start) and start - 0.05 < voiced[0] and voiced[-1] < end + 0.05
        )
    whisper = listen(0.3 * whispered(sound) + room)
    assert not len(whisper.voiced) and len(whisper.whispered) * HOP > 0.5 * (end - start)
    # AAA's pause holds the prompt's beep, and that of bbaf2n a breath.
    pause = listen(sound[: int((start - 0.05) * 16000)])
    assert not len(pause.voiced) and len(pause.whispered) * HOP <= (0.4 if "bbaf2n" in name else 0)


def test_a_videos_own_track_is_listened_to(shared):
    row = Recording("a", streams={"lips": shared / "data/grid-s1/original/bbaf2n.mpg"}, mode="silent")
    [problem] = examine(row).problems
    assert problem.severity == "error" and "voicing" in problem.message


TIME = np.arange(3 * 44100) / 44100
MIDDLE = (TIME > 1) & (TIME < 2)
NOISE = np.random.default_rng(0).normal(size=(2, len(TIME)))
ROOM = 0.001 * NOISE[0] + 0.01 * sawtooth(2 * np.pi * 100 * TIME)
VOICE = 0.05 * sawtooth(2 * np.pi * (130 * TIME + 10 * TIME**2)) * MIDDLE


@pytest.mark.parametrize(
    ("sound", "mode", "heard"),
    [
        (ROOM, "silent", None),
        (ROOM * (TIME > 0.8), "silent", None),
        (0 * ROOM, "silent", None),
        (ROOM + 0.3 * NOISE[1] * (TIME % 0.4 < 0.01), "silent", None),
        (ROOM + 0.3 * np.sin(2 * np.pi * 1000 * TIME) * MIDDLE, "silent", None),
        (np.c_[ROOM, 10 * VOICE], "silent", None),
        (ROOM + VOICE, "vocalized", None),
        (ROOM + VOICE, "silent", "of voicing between"),
        (ROOM + VOICE, "whispered", "of voicing between"),
        (ROOM + 0.03 * NOISE[1] * MIDDLE, "silent", "of whisper between"),
        (ROOM + 0.03 * NOISE[1] * MIDDLE, "whispered", None),
        (ROOM + 0.03 * NOISE[1] * (abs(TIME - 1) < 0.15), "silent", "whisper or breath"),
    ],
    ids=[
        "hum",
        "padded",
        "mute",
        "clicks",
        "beep",
        "sync",
        "aloud",
        "voice",
        "voice in whisper",
        "whisper",
        "as asked",
        "breath",
    ],
)
def test_what_counts_as_speech(tmp_path, sound, mode, heard):
    soundfile.write(tmp_path / "a.wav", sound, 44100)
    row = Recording(
        "a", "", {"lips": write_video(tmp_path / "a.mkv", moving(5))}, audio=tmp_path / "a.wav", mode=mode
    )
    assert [heard in problem.message for problem in examine(row).problems if heard] == [True] * bool(heard)
    assert bool(examine(row).problems) == bool(heard)


def test_a_damaged_sound_is_a_warning(tmp_path):
    (tmp_path / "a.wav").write_bytes(b"RIFF junk")
    row = Recording(
        "a", "", {"lips": write_video(tmp_path / "a.mkv", moving(5))}, audio=tmp_path / "a.wav", mode="silent"
    )
    [problem] = examine(row).problems
    assert problem.severity == "warning" and "a.wav is truncated" in problem.message
