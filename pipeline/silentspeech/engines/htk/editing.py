"""What HHEd does to the models: triphones, trees and more Gaussians."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from silentspeech.arrays import Ints
from silentspeech.engines.htk.programs import template
from silentspeech.engines.htk.steps import Step, updated
from silentspeech.formats.models import ModelSet, read_model_list
from silentspeech.formats.names import context_name, phone_alias, split_context
from silentspeech.hmm.baum_welch import MIN_EXAMPLES
from silentspeech.hmm.exchange import from_htk, phone_names, to_htk
from silentspeech.hmm.model import PAUSES, SHORT_PAUSE, AcousticModel
from silentspeech.runtime.workers import batches

_STATES_A_COMMAND = 10


def expand(step: Step, model: AcousticModel, contexts: Ints) -> AcousticModel:
    """Clone a triphone for each row (left, centre, right). A phone with too few stays a monophone."""
    phones, centres = phone_names(model.phones), contexts[:, 1]
    common = (centres >= len(PAUSES)) & (np.bincount(centres)[centres] >= MIN_EXAMPLES)
    aliases, seen = list(phones), np.unique(contexts[common], axis=0)
    names = [name for phone, name in enumerate(aliases) if phone not in seen[:, 1]]
    names += [context_name(*(aliases[phone] for phone in row)) for row in seen.tolist()]
    script = template("expand.hed", triphones=step.write("triphones.list", _lines(names)))
    return from_htk(step.edit(_editable(model), script), {name: name for name in names}, phones)


def tie(
    step: Step,
    model: AcousticModel,
    statistics: str,
    classes: Sequence[Sequence[str]],
    min_gain: float,
    min_frames: float,
) -> AcousticModel:
    """Grow a tree for each state of each expanded phone. `statistics` is HERest's file for this model."""
    phones, models = phone_names(model.phones), _editable(model)
    sides = [name for place, name in enumerate(phones) if place != SHORT_PAUSE]
    groups = [[name for name in map(phone_alias, group) if name in sides] for group in classes]
    distinct = dict.fromkeys(tuple(sorted(set(group))) for group in (*groups, *zip(sides)) if group)
    questions = [
        f'QS "{side}{number}" {{{",".join(map(pattern.format, group))}}}'
        for number, group in enumerate(distinct)
        for side, pattern in (("L", "{}-*"), ("R", "*+{}"))
    ]
    monophones = [name for name in models.names if name in phones]
    sizes = dict(
        zip((split_context(name)[1] for name in models.names), (models.states >= 0).sum(axis=1), strict=True)
    )
    expanded = [name for name in phones if name not in monophones]
    trees = [
        f'TB {min_gain:f} "{name}_s{state}_" {{(*-{name}+*).state[{state}]}}'
        for name in expanded
        for state in range(2, 2 + sizes[name])
    ]
    every = [*monophones, *(context_name(*names) for names in product(sides, expanded, sides))]
    script = template(
        "tie.hed",
        min_frames=f"{min_frames:f}",
        statistics=statistics,
        questions="\n".join(questions),
        trees="\n".join(trees),
        all_models=step.write("all.list", _lines(every)),
        tied_list="tied.list",
    )
    return from_htk(step.edit(models, script), read_model_list(step.folder / "tied.list"), phones)


def split_mixtures(step: Step, model: AcousticModel, gaussians: Sequence[int]) -> AcousticModel:
    """See `Engine.split_mixtures`."""
    models, _ = to_htk(model)
    items = {
        state: f"{name}.state[{position}].mix"
        for name, states in zip(models.names, models.states.tolist(), strict=True)
        for position, state in enumerate(states, 2)
    }
    growing: dict[int, list[str]] = defaultdict(list)
    for state, (has, wanted) in enumerate(zip(np.diff(model.mixtures.offsets), gaussians, strict=True)):
        if wanted > has and state in items:
            growing[wanted].append(items[state])
    script = "".join(
        template("mixtures.hed", gaussians=wanted, states=",".join(batch))
        for wanted, states in growing.items()
        for batch in batches(states, _STATES_A_COMMAND)
    )
    return updated(model, models, step.edit(models, script))


def _editable(model: AcousticModel) -> ModelSet:
    """The models with macros only for shared states: HHEd clones and clusters no state that has one."""
    models, _ = to_htk(model)
    uses = np.bincount(models.states[models.states >= 0], minlength=models.mixtures.states)
    names = tuple("" if count == 1 else name for name, count in zip(models.state_names, uses, strict=True))
    return replace(models, state_names=names)


def _lines(names: Iterable[str]) -> str:
    return "".join(f"{name}\n" for name in names)
