"""A pass of HERest, in parts that run side by side."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from silentspeech.engines.htk.programs import Call
from silentspeech.engines.htk.steps import MODEL_LIST, MODELS, Step, parts, updated
from silentspeech.engines.interface import Pass
from silentspeech.formats.labels import Label
from silentspeech.hmm.baum_welch import MIN_EXAMPLES, update_transitions
from silentspeech.hmm.exchange import to_htk
from silentspeech.hmm.model import AcousticModel
from silentspeech.hmm.utterance import Utterance

STATISTICS = "statistics"
PRUNING = ("-t", "1500", "1500", "4500")
"""HERest's beam, the step by which it widens it for a sentence without a path, and the widest.

The 250 that is usual for sound silently prunes the right path through a hundred values a frame, which
costs over a point of accuracy on lip video."""
FRAMES_A_PART, MAX_PARTS = 10_000, 16
"""The parts do not depend on the number of jobs, so neither does the rounding of their sum."""

_DONE = re.compile(r"Processing Data: (\w+)\.htk(?:(?!Processing Data).)*?Utterance prob per frame", re.S)
_LIKELIHOOD = re.compile(r"average log prob per frame = (\S+)")


def reestimate(
    step: Step, model: AcousticModel, units: Mapping[Utterance, Sequence[int]], min_examples: int
) -> Pass:
    """Re-estimate from each utterance's sequence of units, and leave `STATISTICS` in the step's folder.

    A unit with fewer than `min_examples` stays as it is.
    """
    models, _ = to_htk(model)
    step.write_models(models)
    usable = [one for one, own in units.items() if one.frames and min(own) >= 0]
    labels = step.write_labels(
        "phones.mlf", {one: [Label(models.names[u]) for u in units[one]] for one in usable}
    )
    sums: list[str] = []

    def accumulate(utterances: Sequence[Utterance], pruning: Sequence[str]) -> list[Utterance]:
        """Returns those that HERest left out, which it does with a warning and exit status 0."""
        calls = []
        for part in parts(
            utterances, min(sum(one.frames for one in utterances) // FRAMES_A_PART + 1, MAX_PARTS)
        ):
            number = len(sums) + 1
            sums.append(f"HER{number}.acc")
            files = ("-I", labels, "-S", step.write_script(f"part-{number}.scp", part), "-H", MODELS)
            calls.append(
                Call(f"HERest-{number}", "HERest", ("-T", 1, "-p", number, *pruning, *files, MODEL_LIST))
            )
        done = {name for output in step.run(*calls) for name in _DONE.findall(output)}
        return [one for one in utterances if step.frames.name(one) not in done]

    used = set(usable) - set(accumulate(accumulate(usable, PRUNING), ()))
    skipped, occupancy = tuple(one.id for one in units if one not in used), np.zeros(model.mixtures.states)
    if not used:
        return Pass(model, 0.0, occupancy, skipped)
    (step.folder / "new").mkdir()
    # Without a floor (-w) on their weights, light Gaussians would be dropped.
    limits, files = ("-m", min_examples, "-w", 2), ("-s", STATISTICS, "-H", MODELS, "-M", "new")
    options = ("-T", 1, "-B", "-p", 0, *limits, *files)
    (output,) = step.run(Call("HERest-0", "HERest", (*options, MODEL_LIST, *sums)))
    for name in sums:
        (step.folder / name).unlink()
    new = step.take_models(f"new/{MODELS}")
    (step.folder / "new").rmdir()

    unit_of = {name: unit for unit, name in enumerate(models.names)}
    for line in (step.folder / STATISTICS).read_text().splitlines():
        _, name, _, *frames = line.split()
        occupancy[model.unit_states[unit_of[name.strip('"')], : len(frames)]] = frames
    return Pass(
        _with_open_transitions(model, updated(model, models, new)),
        float(_LIKELIHOOD.findall(output)[-1]),
        occupancy,
        skipped,
    )


def _with_open_transitions(old: AcousticModel, new: AcousticModel) -> AcousticModel:
    """`new` with floored transitions: HERest closes for good any that no sentence took."""
    shares = np.zeros((len(old.transitions), *max(matrix.shape for matrix in old.transitions)))
    for padded, matrix in zip(shares, new.transitions, strict=True):
        padded[: len(matrix), : len(matrix)] = matrix
    every_unit = np.full(len(old.unit_states), MIN_EXAMPLES)
    return update_transitions(replace(new, transitions=old.transitions), shares, every_unit)
