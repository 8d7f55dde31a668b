"""The sound files of `--speak`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, repeat

from silentspeech.features.frontend import Frontend
from silentspeech.features.placed import PlacedRecording, read_all
from silentspeech.files import StrPath, safe_name, write_bytes
from silentspeech.live.recogniser import Result
from silentspeech.runtime.workers import Workers
from silentspeech.runtime.workspace import claim
from silentspeech.search.hypothesis import Hypothesis
from silentspeech.synthesis.voice import Voice


def speak_recordings(
    decoded: Sequence[tuple[PlacedRecording, Hypothesis]],
    frontend: Frontend,
    voice: Voice,
    folder: StrPath,
    workers: Workers,
) -> None:
    """Write `ID.wav` for each recording that is not `nothing`. A learnt voice keeps to its clock."""
    silent = [one.recording.id for one, found in decoded if found.verdict == "nothing"]
    decoded = [(one, found) for one, found in decoded if found.verdict != "nothing"]
    placed = [one for one, _ in decoded]
    read = read_all(frontend, placed, workers, "Speaking") if voice.follows_articulation else repeat(None)
    sounds = (
        voice.say(" ".join(found.words), () if found.is_phrase else found.segments, features, on_clock=True)
        for features, (_, found) in zip(read, decoded, strict=False)
    )
    write_sounds([one.recording.id for one in placed], sounds, folder, silent)


def write_sounds(ids: Sequence[str], sounds: Iterable[bytes], folder: StrPath, silent: Iterable[str]) -> None:
    """Write each of the `sounds` as `ID.wav`, and delete what an earlier job said for the `silent` ids."""
    with claim(folder, "decode") as workspace, workspace.outputs(beside=True) as draft:
        workspace.withdraw(f"{safe_name(key)}.wav" for key in silent)
        for key, sound in zip(ids, sounds, strict=True):
            (draft / f"{safe_name(key)}.wav").write_bytes(sound)


def speak_results(results: Iterable[Result], voice: Voice, folder: StrPath) -> Iterator[Result]:
    """Pass on live results, and write each sentence as the next free of `0001.wav`, `0002.wav`, ...

    One that is `unsure` is named like `0003.unsure.wav`, so that a player need not say it unasked.
    """
    with claim(folder, "live") as workspace:
        numbers = (n for n in count(1) if not any(workspace.root.glob(f"{n:04}.*")))
        for result in results:
            if result.final and result.words:
                name = f"{next(numbers):04}{'' if result.verdict == 'sure' else '.unsure'}.wav"
                write_bytes(workspace.root / name, voice.say(result.text, result.segments, result.features))
            yield result
