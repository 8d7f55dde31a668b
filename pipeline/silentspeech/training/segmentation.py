"""Finding the sentences of a prompt list in one long recording, without a model.

Rests cut the recording into bursts of movement, and each prompt takes a run of them, in order. That is first
decided by durations. A rough model then learns from the result, and decides again by alignment too. Letters
stand in for phones, so any alphabetic language works.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints, Longs
from silentspeech.checks.stretches import stretches
from silentspeech.corpus.spans import Span
from silentspeech.features.frontend import Frontend
from silentspeech.features.movement import SPAN, speed
from silentspeech.features.streams import Features
from silentspeech.hmm.building import STATES
from silentspeech.hmm.discriminant import FOLDS, Discriminant, best_path, state_chain, train_discriminants
from silentspeech.language.text import sentence_key

_REST, _BURST, _MARGIN = 0.25, 0.15, 0.4
"""Seconds: the least rest between bursts, the least burst, and the rest kept on each side of a sentence."""
_LONGEST_RUN = 5
_SPREAD = 0.25
"""Of the logarithm of a sentence's duration, about what its letters suggest."""
_INNER_REST, _STRAY, _UNSAID = 6.0, 5.0, 12.0
"""Minus log probabilities: of a second of rest in a sentence or of movement in none, and of no take."""
_ALIGNMENT = 25.0
"""The cost of fitting a run as badly as the other prompts do, against fitting it perfectly."""
_FIRST_BAND, _BAND = 150, 10
"""Bursts from the place that durations suggest for a prompt, and later from where it was last found."""
_ROUNDS, _FEWEST, _MOST = 6, 20, 300
"""Of learning a model, and the sentences that it learns from."""

Run = tuple[int, int]
"""The first burst, and the one after the last."""


def find_sentences(frontend: Frontend, features: Features, prompts: Sequence[str]) -> list[Span | None]:
    """Where each prompt was said, or None where it was not."""
    rate, letters = frontend.rate, [sentence_key(prompt) for prompt in prompts]
    bursts = _bursts(features.coefficients, frontend)
    if not len(bursts):
        return [None] * len(prompts)
    moved = np.append(0, np.cumsum(bursts[:, 1] - bursts[:, 0])) / rate
    lengths = np.array([len(one) + 2 for one in letters])
    expected = lengths * moved[-1] / lengths.sum()

    def edges(run: Run) -> tuple[int, int]:
        """The frames of a run with its margins, which reach halfway to the next burst at most."""
        start, end = bursts[run[0], 0], bursts[run[1] - 1, 1]
        before = (bursts[run[0] - 1, 1] + start) // 2 if run[0] else 0
        after = (end + bursts[run[1], 0]) // 2 if run[1] < len(bursts) else len(features)
        return max(before, start - round(_MARGIN * rate)), min(after, end + round(_MARGIN * rate))

    def frames(run: Run) -> Floats:
        return frontend.frames(features.coefficients[slice(*edges(run))])

    def by_duration(prompt: int, run: Run) -> float:
        moving = moved[run[1]] - moved[run[0]]
        rest = (bursts[run[1] - 1, 1] - bursts[run[0], 0]) / rate - moving
        return float((np.log(moving / expected[prompt]) / _SPREAD) ** 2 / 2 + _INNER_REST * rest)

    places = moved.searchsorted(np.cumsum(expected) - expected)
    runs = _assign(by_duration, places, _FIRST_BAND, moved)
    alphabet = {letter: number for number, letter in enumerate(sorted(set("".join(letters))))}
    chains = [state_chain([one], {one: [tuple(one)]}, alphabet) for one in letters]
    for _ in range(_ROUNDS):
        said = [
            (chains[n], run) for n, run in enumerate(runs) if run and np.diff(edges(run)) >= len(chains[n])
        ]
        if len(said := said[:: 1 + len(said) // _MOST]) < _FEWEST:
            break
        models = train_discriminants(
            [frames(run) for _, run in said], [one for one, _ in said], 1 + STATES * len(alphabet)
        )
        firsts = np.array([run[0] for _, run in said])
        fits = cache(partial(_fits, frames, models, firsts, chains, places))
        known = {n: run[0] for n, run in enumerate(runs) if run}
        places[:] = np.interp(np.arange(len(runs)), list(known), list(known.values()))

        def by_both(prompt: int, run: Run, fits: Callable[[Run], dict[int, float]] = fits) -> float:
            cost = by_duration(prompt, run)
            return cost + _ALIGNMENT * fits(run)[prompt] if cost < 2 * _UNSAID else cost

        if runs == (runs := _assign(by_both, places, _BAND, moved)):
            break
    return [run and Span(*(features.times[0] + np.divide(edges(run), rate))) for run in runs]


def _bursts(statics: Floats, frontend: Frontend) -> Longs:
    """(bursts, 2): the first frame of each, and the one after its last."""
    rate, moving = frontend.rate, np.zeros(len(statics), bool)
    for columns in frontend.columns.values():
        own = np.roll(speed(statics[:, columns], rate), -round(SPAN * rate))
        # Where most of the recording is rest, a quantile of all frames would not be one of speech.
        rest = np.quantile(own, 0.1)
        speech = np.median(own[own >= own.mean()])
        moving |= own > rest + 0.4 * (speech - rest)
    for start, stop in stretches(~moving):
        moving[start:stop] = stop - start < _REST * rate and start > 0
    return np.array(
        [span for span in stretches(moving) if span[1] - span[0] >= _BURST * rate], np.int64
    ).reshape(-1, 2)


def _fits(
    frames: Callable[[Run], Floats],
    models: Sequence[Discriminant],
    firsts: Longs,
    chains: Sequence[Ints],
    places: Longs,
    run: Run,
) -> dict[int, float]:
    """For each prompt that may take `run`, its alignment's cost as a share of their median cost, less one."""
    scores = models[int(np.abs(firsts - run[0]).argmin()) % FOLDS].scores(frames(run))
    near = np.flatnonzero(abs(places - run[0]) <= _BAND).tolist()
    costs = {n: 1 - best_path(scores, chains[n])[0] for n in near if len(chains[n]) <= len(scores)}
    usual = np.median(list(costs.values()) or [1])
    return {n: float(costs.get(n, 1.2 * usual) / usual - 1) for n in near}


def _assign(cost: Callable[[int, Run], float], places: Longs, band: int, moved: Doubles) -> list[Run | None]:
    """The runs of least cost, in order, each of which starts within `band` bursts of its prompt's place."""
    bursts = len(moved) - 1
    best, choices = _STRAY * moved, []
    for prompt, place in enumerate(places.tolist()):
        reached, firsts = best + _UNSAID, np.full(bursts + 1, -1, np.int32)
        for first in range(max(0, place - band), min(bursts, place + band + 1)):
            for end in range(first + 1, min(bursts, first + _LONGEST_RUN) + 1):
                if (total := best[first] + cost(prompt, (first, end))) < reached[end]:
                    reached[end], firsts[end] = total, first
        # Bursts after the run may be stray ones.
        relative = reached - _STRAY * moved
        least = np.minimum.accumulate(relative)
        ends = np.maximum.accumulate(np.where(relative <= least, np.arange(bursts + 1, dtype=np.int32), 0))
        best = least + _STRAY * moved
        choices.append((firsts, ends))
    runs: list[Run | None] = []
    end = bursts
    for firsts, ends in reversed(choices):
        end = int(ends[end])
        runs.append((int(firsts[end]), end) if firsts[end] >= 0 else None)
        end = runs[-1][0] if runs[-1] else end
    return runs[::-1]
