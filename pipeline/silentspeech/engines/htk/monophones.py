"""The first models: a flat start from HCompV, and seeds from HInit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from silentspeech.engines.htk.programs import Call, template
from silentspeech.engines.htk.steps import RESULT, Step
from silentspeech.formats.labels import Label
from silentspeech.formats.names import phone_alias
from silentspeech.formats.parameters import TICKS, read_header
from silentspeech.hmm import building
from silentspeech.hmm.baum_welch import MIN_EXAMPLES
from silentspeech.hmm.model import SHORT_PAUSE, SILENCE, AcousticModel
from silentspeech.hmm.segments import global_moments
from silentspeech.hmm.utterance import Segment, Utterance
from silentspeech.runtime.workers import SERIAL

_TINY = f"{1e-30:.30f}"  # stands for a variance of zero; HTK reads no exponent on its command line


def flat_start(
    step: Step, phones: Sequence[str], utterances: Sequence[Utterance], share: float
) -> AcousticModel:
    """Every state gets the mean and variance of all frames; the floor is `share` of that variance."""
    _write_prototype(step, read_header(utterances[0].features).dimensions)
    script = step.write_script("all.scp", [one for one in utterances if one.frames])
    step.run(Call("HCompV", "HCompV", ("-B", "-m", "-v", _TINY, "-S", script, "-o", RESULT, "proto")))
    found = step.take_models().mixtures
    moments = np.array([found.means[0], found.variances[0]], float)
    # HCompV sums squares in single precision, which loses a variance that is small beside its mean.
    if (lost := moments[1] < 0.01 * moments[0] ** 2 + 2 * float(_TINY)).any():
        moments = np.where(lost, global_moments(utterances, SERIAL), moments)
    return building.flat_start(phones, moments[0], moments[1], share)


def seed(step: Step, model: AcousticModel, labels: Mapping[Utterance, Sequence[Segment]]) -> AcousticModel:
    """Give each phone with enough examples the Gaussians that HInit finds for them.

    Transitions stay: Viterbi training would rule out for good any that the examples happen not to take.
    """
    places = {phone: place for place, phone in enumerate(model.phones) if place != SHORT_PAUSE}
    examples: dict[str, list[Utterance]] = defaultdict(list)
    timed: dict[Utterance, list[Label]] = defaultdict(list)
    for one, segments in labels.items():
        period = round(TICKS / step.frames.rate(one))
        for segment in segments:
            start, end = max(segment.start, 0), min(segment.end, one.frames)
            if segment.label in places and end - start >= building.STATES:
                examples[segment.label].append(one)
                # HInit takes the frame in which a label ends as well.
                timed[one].append(Label(phone_alias(segment.label), start * period, end * period - 1))
    mlf = step.write_labels("phones.mlf", timed)
    seeded = {phone: phone_alias(phone) for phone, own in examples.items() if len(own) >= MIN_EXAMPLES}
    size, floors = model.mixtures.dimensions, " ".join(f"{value:.8e}" for value in model.variance_floor)
    step.write("macros", template("macros", size=size, floors=floors))
    _write_prototype(step, size)
    calls = []
    for phone, name in seeded.items():
        (step.folder / f"for-{name}").mkdir()
        script = step.write_script(f"for-{name}/examples.scp", dict.fromkeys(examples[phone]))
        files = ("-I", mlf, "-S", script, "-H", "macros", "-M", f"for-{name}")
        calls.append(
            Call(f"HInit-{name}", "HInit", ("-T", 1, "-B", "-i", 5, "-u", "mv", "-l", name, *files, "proto"))
        )
    step.run(*calls)
    means, variances = model.mixtures.means.copy(), model.mixtures.variances.copy()
    for phone, name in seeded.items():
        found = step.take_models(f"for-{name}/proto").mixtures
        rows = model.mixtures.offsets[model.unit_states[model.units[SILENCE, places[phone], SILENCE]]]
        means[rows], variances[rows] = found.means, found.variances
    return replace(model, mixtures=replace(model.mixtures, means=means, variances=variances))


def _write_prototype(step: Step, size: int) -> None:
    step.write("proto", template("proto", size=size, zeros=" 0.0" * size, ones=" 1.0" * size))
