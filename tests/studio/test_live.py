import gc
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest

import silentspeech
from silentspeech import InputError, LiveRecogniser, Model, read_corpus
from silentspeech.live import endpointer
from silentspeech.model.recogniser import Recogniser
from silentspeech.model.verifier import Verifier, WordTerms
from silentspeech.training.verification import with_verifiers

MILK, COFFEE = "je voudrais du lait", "merci pour un café"


@pytest.fixture(scope="module")
def folder(trained):
    return trained.root / "models" / "s1"


@pytest.fixture(scope="module")
def model(folder):
    return Model.load(folder)


def push(recogniser, frames):
    return [result for time, stream, image in frames for result in recogniser.push(stream, time, image)]


def finals(results):
    return [result.text for result in results if result.final]


def test_words_come_while_they_are_mouthed_and_rest_ends_the_sentence(model, said):
    results = push(LiveRecogniser(model), said(MILK, rest=1.5))
    *partials, final = results
    assert finals(results) == [MILK] and final.final and len(final.confidences) == 4
    assert ("je", "voudrais") in [result.words[:2] for result in partials]
    assert final.alternatives and final.words not in final.alternatives


def test_the_same_frames_in_the_same_pose_give_the_result_of_batch_decoding(model, trained, said):
    frontend = replace(
        model.frontend, settings=model.frontend.settings.model_copy(update={"correct_pose": False})
    )
    uncut = replace(model, frontend=frontend, movement=replace(model.movement, lead=9, tail=9))
    for row in read_corpus(trained.root)[::6]:
        [batch] = Recogniser(uncut).recognise(frontend.read(row, {}), {model.language_model("loop"): 4})
        recogniser = LiveRecogniser(uncut, lm="loop")
        push(recogniser, said(row.text))
        live = recogniser.end()
        assert live.words == batch.words and live.confidences == pytest.approx(batch.confidences, abs=0.01)


def test_sentences_follow_one_another_though_the_head_has_moved(model, said):
    first = said(MILK, rest=1.2)
    second = [f._replace(image=np.roll(f.image, 3, axis=1)) for f in said(COFFEE, rest=1.5)]
    pause = [f._replace(time=step / 60 + first[-1].time) for step in range(1, 121) for f in second[:2]]
    second = [f._replace(time=f.time + pause[-1].time + 1 / 60) for f in second]
    assert finals(push(LiveRecogniser(model), first + pause + second)) == [MILK, COFFEE]


def test_a_sentence_at_the_very_start_is_not_taken_for_noise(model, said):
    frames = said(COFFEE, rest=1.5)
    moving = model.movement.lead - 0.1
    results = push(
        LiveRecogniser(model, keep_frames=True), [frame for frame in frames if frame.time > moving]
    )
    assert results[-1].frames[0].time < moving + 0.1


def test_a_complete_sentence_ends_at_once_but_the_word_loop_cannot_tell(model, said):
    # Three development sentences calibrate nothing.
    model = with_verifiers(model, dict.fromkeys(model.language_models, Verifier(WordTerms(2, 1))))
    frames, last = said(MILK, rest=2.5), said(MILK)[-1].time

    def wait(recogniser):
        [time] = [
            f.time
            for f in frames
            if any(result.final for result in recogniser.push(f.stream, f.time, f.image))
        ]
        return time - last

    assert wait(LiveRecogniser(model)) < 0.4
    assert 1 < wait(LiveRecogniser(model, lm="loop")) < 2.2


def test_a_hesitation_splits_no_sentence(model, said):
    recogniser, frames = LiveRecogniser(model), said(MILK, rest=1)
    [whole] = [result for result in push(recogniser, frames) if result.final]
    held = whole.features.times[whole.segments[1].end]
    before = [frame for frame in frames if frame.time <= held]
    pause = [f._replace(time=f.time + step / 60) for step in range(1, 91) for f in before[-2:]]
    after = [frame._replace(time=frame.time + 1.5) for frame in frames[len(before) :]]
    [halting] = [result for result in push(LiveRecogniser(model), before + pause + after) if result.final]
    assert halting.text == MILK
    assert halting.times == pytest.approx((whole.times[0], whole.times[1] + 1.5), abs=0.15)


def test_a_movement_that_is_no_speech_does_not_swallow_the_next_sentence(model, said, monkeypatch):
    def judge(self, found, evidence):
        return replace(found, verdict="sure" if " ".join(found.words) == MILK else "nothing")

    monkeypatch.setattr(Verifier, "judge", judge)
    other, recogniser = said(COFFEE, rest=0.5), LiveRecogniser(model, end_at_rest=False)
    push(recogniser, other + said(MILK, start=other[-1].time + 1 / 60, rest=0.5))
    found = recogniser.end()
    assert (found.text, found.verdict) == (MILK, "unsure") and found.times[0] > other[-1].time


def test_without_end_at_rest_only_the_key_ends_the_sentence(model, said):
    recogniser = LiveRecogniser(model, end_at_rest=False)
    assert finals(push(recogniser, said(MILK, rest=3))) == []
    assert (recogniser.end().text, recogniser.end().text) == (MILK, "")


@pytest.mark.parametrize("noise", [0, 5, 40])
def test_stillness_says_nothing_even_with_noise_and_a_flicker(model, said, noise):
    random, recogniser = np.random.default_rng(0), LiveRecogniser(model)

    def seen(image, step):
        return (image + random.normal(50 * (step == 100), noise, image.shape)).clip(0, 255).astype(np.uint8)

    still = said(MILK)[:2]
    assert push(recogniser, [(n / 60, f.stream, seen(f.image, n)) for n in range(240) for f in still]) == []
    assert recogniser.end().words == ()


def test_a_stream_that_stops_ends_the_sentence_and_may_come_back(model, said):
    lips_alone = [frame for frame in said(MILK, start=10, rest=1) if frame.stream == "lips"]
    frames = said(MILK) + lips_alone + said(COFFEE, start=1e6, rest=1.5)
    assert finals(push(LiveRecogniser(model), frames)) == [MILK, COFFEE]


def test_the_clock_may_start_again_and_repeated_frames_are_passed_over(model, said):
    twice = [frame for frame in said(COFFEE, rest=1.5) for _ in range(2)]
    assert finals(push(LiveRecogniser(model), said(MILK) + twice)) == [MILK, COFFEE]


def test_the_clock_may_start_again_after_a_clip_of_under_a_second(model, said):
    recogniser = LiveRecogniser(model)
    push(recogniser, [frame for frame in said(MILK) if frame.time < 0.9])
    recogniser.end()
    assert finals(push(recogniser, said(COFFEE, rest=1.5))) == [COFFEE]


def test_endless_movement_is_cut(model, said, monkeypatch):
    monkeypatch.setattr(endpointer, "MAX_SECONDS", 1.0)
    assert len(finals(push(LiveRecogniser(model, end_at_rest=False), said(COFFEE, rest=1)))) >= 2


def test_memory_stays_flat(model, said, monkeypatch):
    monkeypatch.setattr(endpointer, "_NOISE_SECONDS", 3.0)
    recogniser, frames, used = LiveRecogniser(model, keep_frames=True), said(MILK, rest=1.5), []
    length = frames[-1].time + 1 / 60
    push(recogniser, frames)
    tracemalloc.start()
    for turn in range(1, 7):
        assert len(finals(push(recogniser, (f._replace(time=f.time + turn * length) for f in frames)))) == 1
        gc.collect()
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[5] - used[1] < 120_000  # the statics alone of four turns take 200,000


def test_frames_of_another_size_or_stream_are_refused(model):
    with pytest.raises(InputError, match=r"64×20.*48×36"):
        LiveRecogniser(model).push("lips", 0, np.zeros((20, 64), np.uint8))
    with pytest.raises(InputError, match="tongue and lips"):
        LiveRecogniser(model).push("nose", 0, np.zeros((36, 48), np.uint8))


def test_the_command_plays_videos(ssi, folder, trained, tmp_path):
    [row] = [row for row in read_corpus(trained.root) if row.text == MILK]
    assert ssi("live", folder, *row.streams.values()).out == f"{MILK}\n"
    start, end, text = ssi("live", folder, *row.streams.values(), "--times").out.split("\t")
    [words] = (
        one["words"]
        for key, one in silentspeech.align(folder, trained.root, tmp_path).items()
        if key == row.id
    )
    assert words[0][0] - 0.15 <= float(start) < words[0][1]  # a sentence begins where movement is seen
    assert (float(end), text) == (pytest.approx(words[-1][1], abs=0.15), f"{MILK}\n")
    assert ssi("live", folder, row.streams["lips"]).status == 2
    assert "share no clock" in ssi("live", folder, trained.root, row.streams["lips"]).err
    outcome = ssi("live", folder, row.streams["tongue"], trained.root / "absent.mp4")
    assert outcome.status == 1 and "absent.mp4 is missing" in outcome.err


def test_the_command_reads_a_recorders_folders(ssi, folder, said, tmp_path):
    for take, text in enumerate((MILK, COFFEE)):
        for time, stream, image in said(text):
            (tmp_path / stream).mkdir(exist_ok=True)
            cv2.imwrite(str(tmp_path / stream / f"take_{take}_{round(60 * time)}.bmp"), image)
    assert (
        ssi("live", folder, tmp_path / "tongue", tmp_path / "lips", "--wait", 0).out == f"{MILK}\n{COFFEE}\n"
    )


def test_a_folders_timestamps_give_its_rate(ssi, folder, said, tmp_path):
    for stream in ("tongue", "lips"):
        (tmp_path / stream).mkdir()
        frames = [frame for frame in said(COFFEE) if frame.stream == stream for _ in range(4)]
        for number, frame in enumerate(frames):
            cv2.imwrite(str(tmp_path / stream / f"{number}.bmp"), frame.image)
        times = "".join(f"{number} {number / 240}\n" for number in range(len(frames)))
        (tmp_path / stream / "timestamps.txt").write_text(times)
    assert ssi("live", folder, tmp_path / "tongue", tmp_path / "lips", "--wait", 0).out == f"{COFFEE}\n"
