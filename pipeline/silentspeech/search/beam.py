"""The beam search's step from one frame to the next.

Each phase of a step is a short loop that selects instead of branching where it can: whether a path
survives is what a processor predicts worst.
"""

from typing import Any

import numpy as np

from silentspeech.hmm.scoring import FrameScores, score_frame
from silentspeech.kernels import kernel
from silentspeech.search.buffers import BINS, Buffers, Records
from silentspeech.search.fans import FIRST_STATES, WORD_END, Fans
from silentspeech.search.graph import DecodingGraph, find_instance, link_branch
from silentspeech.search.tree import LOG_ZERO

DONE, BUFFERS_FULL, BACKPOINTERS_FULL = 0, 1, 2
MAX_BEAM = np.float32(1e20)
_GROWTH = np.float32(1.15)
"""The beam widens by at most this ratio a frame, or a frame with few paths would let in a flood."""


@kernel(_nrt=False)
def advance(
    graph: DecodingGraph,
    scores: FrameScores,
    first: int,
    buffers: Buffers,
    backpointers: Records,
    state: Records,
) -> int:
    """Take the frames of `scores`, the first of which is number `first` of the sentence.

    Stops before a frame for which `buffers` or `backpointers` is too small, and says which.
    """
    status, fans = state[0], graph.fans
    while status.frame - first < len(scores.given):
        if status.full or 3 * status.slots > 2 * len(buffers.slots) or 2 * status.links > len(buffers.links):
            for bucket in buffers.buckets:
                bucket.instance = 0
            status.slots, status.links, status.full = 1, 1, False
            for token in buffers.tokens[: status.tokens]:
                node = fans.nodes[token.node]
                token.instance = find_instance(graph, buffers, status, node.fan, token.prefix)
                token.slot = token.instance + node.slot
            # Without space to spare, the instances would be made anew at every frame.
            status.full = 3 * status.slots > len(buffers.slots)
        if status.full:
            return BUFFERS_FULL
        # Most paths into a new phone fail at its first frame, so that is scored before any is followed.
        staying = _list_moves(fans, buffers, status, 0, status.tokens, 0)
        exits = _list_exits(fans, buffers, status)
        _score(scores, status.frame - first, buffers, 0, staying, _want_first_states(fans, buffers, exits))
        exits = _prune_exits(fans, buffers, status, staying, exits)
        tokens, ended = _leave_fans(graph, buffers, backpointers, status, exits)
        moves = _list_moves(fans, buffers, status, status.tokens, tokens, staying)
        if status.full:
            return BUFFERS_FULL
        if ended >= len(backpointers):
            return BACKPOINTERS_FULL
        _score(scores, status.frame - first, buffers, staying, moves, 0)
        status.backpointers = ended
        status.frame += 1
        _make_moves(fans, buffers, status, moves)
    return DONE


@kernel(_nrt=False)
def _list_exits(fans: Fans, buffers: Buffers, status: Any) -> int:
    """List the branches that the language model leaves within the beam, and give their number."""
    floor, leaving, count = -status.width, 0, 0
    for number in range(status.tokens):
        token = buffers.tokens[np.uint32(number)]
        buffers.spare[np.uint32(leaving)].slot = number
        leaving += token.score + fans.nodes[token.node].exit + buffers.slots[token.slot].lookahead > floor
    for listed in buffers.spare[:leaving]:
        number = listed.slot
        token = buffers.tokens[number]
        node = fans.nodes[token.node]
        if count + node.high - node.low > len(buffers.exits):
            status.full = True
            break
        fan, score, instance = fans.fans[node.fan], token.score + node.exit, token.instance
        entry, left = fan.entry, fan.context * len(fans.first_states)
        for branch in range(np.uint32(node.low), np.uint32(node.high)):
            new = buffers.exits[np.uint32(count)]
            estimate = score + buffers.slots[instance + branch].lookahead
            new.token, new.branch, new.estimate = number, branch, estimate
            new.phones = left + fans.phones[entry + branch]
            count += estimate > floor
    return count


@kernel(_nrt=False)
def _want_first_states(fans: Fans, buffers: Buffers, exits: int) -> int:
    """Start the list of states to score with those that the exits lead to. Gives its length."""
    wanted, first_states = 0, fans.first_states.reshape(-1, FIRST_STATES)
    for one in buffers.exits[:exits]:
        if first_states[one.phones, 0] >= 0:
            for place in range(FIRST_STATES):
                wanted = _want(buffers, np.uint32(first_states[one.phones, place]), wanted)
    return wanted


@kernel(_nrt=False)
def _want(buffers: Buffers, state: np.uint32, wanted: int) -> int:
    buffers.active_states[np.uint32(wanted)] = state
    is_new: int = 1 - buffers.marks[state]
    buffers.marks[state] = 1
    return wanted + is_new


@kernel(_nrt=False)
def _score(scores: FrameScores, frame: int, buffers: Buffers, start: int, end: int, wanted: int) -> None:
    """Score the states of the moves `start:end`, and the `wanted` ones that are listed already."""
    for move in buffers.moves[start:end]:
        wanted = _want(buffers, move.state, wanted)
    for state in buffers.active_states[:wanted]:
        buffers.marks[state] = 0
    score_frame(scores, frame, buffers.active_states[:wanted], buffers.state_scores)


@kernel(_nrt=False)
def _prune_exits(fans: Fans, buffers: Buffers, status: Any, moves: int, exits: int) -> int:
    """Keep the exits whose best first state could be within the beam of the best move. Counts them."""
    scores, weight, best = buffers.state_scores, status.acoustic_lookahead, LOG_ZERO
    for move in buffers.moves[:moves]:
        best = max(best, move.estimate + weight * scores[move.state])
    kept, floor = 0, best - status.entry_beam * status.width
    first_states = fans.first_states.reshape(-1, FIRST_STATES)
    for number in range(exits):
        one, score = buffers.exits[np.uint32(number)], MAX_BEAM
        if first_states[one.phones, 0] >= 0:
            score = LOG_ZERO
            for place in range(FIRST_STATES):
                score = max(score, scores[np.uint32(first_states[one.phones, place])])
        survives = one.estimate + weight * score >= floor
        buffers.exits[np.uint32(kept)] = one
        kept += survives
    return kept


@kernel(_nrt=False)
def _leave_fans(
    graph: DecodingGraph, buffers: Buffers, backpointers: Records, status: Any, exits: int
) -> tuple[int, int]:
    """Add a token at the entry of each fan that an exit leads to. Counts tokens and backpointers."""
    fans, tokens, count, ended = graph.fans, buffers.tokens, status.tokens, status.backpointers
    floor = -status.width
    for one in buffers.exits[: 0 if status.full else exits]:
        token = tokens[one.token]
        node = fans.nodes[token.node]
        fan, score = fans.fans[node.fan], token.score + node.exit
        branch, phone = buffers.slots[token.instance + one.branch], fans.phones[fan.entry + one.branch]
        if not branch.link:
            branch.link = link_branch(graph, buffers, status, fan, token.prefix, phone)
        ends_word, taken = fan.kind == WORD_END, False
        back = ended if ends_word else token.back
        for link in buffers.links[branch.link :]:
            if status.full or score + link.estimate <= floor:
                break
            if not link.instance:
                link.instance = find_instance(graph, buffers, status, link.fan, link.prefix)
            # An entry's token may be left from any earlier frame: it counts only if it points back.
            entry, taken = buffers.slots[link.instance], True
            if entry.link < count and tokens[entry.link].slot == link.instance:
                if tokens[entry.link].score >= score + link.score:
                    continue
            elif count < len(tokens):
                entry.link = count
                count += 1
            else:
                status.full = True
                break
            new = tokens[entry.link]
            new.node, new.prefix = fans.fans[link.fan].entry, link.prefix
            new.instance = new.slot = link.instance
            new.score, new.back, new.speech_end = score + link.score, back, status.frame
        if ends_word and taken and ended < len(backpointers):
            end = backpointers[ended]
            end.score, end.back, end.history = status.offset + score, token.back, token.prefix
            end.end, end.speech_end, end.lookahead = status.frame, token.speech_end, branch.lookahead
            end.last, end.next = fan.phone, phone
            ended += 1
    return count, ended


@kernel(_nrt=False)
def _list_moves(fans: Fans, buffers: Buffers, status: Any, start: int, end: int, count: int) -> int:
    """After the first `count` moves, list the arcs of the tokens `start:end` that are worth scoring."""
    floor = -status.width
    for number in range(start, start if status.full else end):
        token = buffers.tokens[np.uint32(number)]
        first, last = fans.nodes[token.node].arcs, fans.nodes[token.node + 1].arcs
        if count + last - first > len(buffers.moves):
            status.full = True
            break
        instance, before = token.instance, token.score
        for which in range(first, last):
            arc, move = fans.arcs[which], buffers.moves[np.uint32(count)]
            at, score = instance + arc.slot, before + arc.log_probability
            estimate = score + buffers.slots[at].lookahead
            buffers.slots[at].best = LOG_ZERO
            move.token, move.node, move.state, move.slot = number, arc.node, arc.state, at
            move.score, move.estimate = score, estimate
            count += estimate > floor
    return count


@kernel(_nrt=False)
def _make_moves(fans: Fans, buffers: Buffers, status: Any, count: int) -> None:
    """Add the frame's scores. The best move into each slot becomes its token, if it is within the beam."""
    moves, slots, acoustic_lookahead = buffers.moves, buffers.slots, status.acoustic_lookahead
    best, worst = LOG_ZERO, -LOG_ZERO
    for move in moves[:count]:
        slots[move.slot].best = max(slots[move.slot].best, move.score)
        move.estimate += acoustic_lookahead * buffers.state_scores[move.state]
        best, worst = max(best, move.estimate), min(worst, move.estimate)

    span = max(min(best - worst, np.float32(2) * status.width), np.float32(1e-3))
    scale = np.float32(BINS) / span
    buffers.histogram[:] = 0
    for move in moves[:count]:
        slot = slots[move.slot]
        wins = np.float32(move.score >= slot.best)
        slot.best -= wins * LOG_ZERO  # of equal moves only the first wins
        move.estimate += (np.float32(1) - wins) * LOG_ZERO
        buffers.histogram[np.uint32(min((best - move.estimate) * scale, np.float32(BINS)))] += 1
    width, kept = MAX_BEAM, 0
    for bar in range(BINS):
        kept += buffers.histogram[bar]
        if kept >= status.min_active:
            width = min(width, max(np.float32(bar + 1) / scale, status.beam))
        if kept >= status.max_active:
            width = min(width, np.float32(bar + 1) / scale)
            break
    status.width = min(width, _GROWTH * status.width)
    status.inverse_widths += 1 / status.width

    kept = 0
    for number in range(count):
        move = moves[np.uint32(number)]
        buffers.spare[np.uint32(kept)].slot = number
        kept += move.estimate >= best - width
    # Scores are kept relative to the leading path, so that float32 serves for any length of recording.
    leader = LOG_ZERO
    for new in buffers.spare[:kept]:
        move = moves[new.slot]
        token = buffers.tokens[move.token]
        new.node, new.prefix, new.instance, new.slot = move.node, token.prefix, token.instance, move.slot
        new.score, new.back = move.score + buffers.state_scores[move.state], token.back
        leader = max(leader, new.score + slots[move.slot].lookahead)
        new.speech_end = max(token.speech_end, status.frame * (1 - fans.nodes[move.node].pause))
    for number in range(kept):
        buffers.tokens[number] = buffers.spare[number]
        buffers.tokens[number].score -= leader
    status.tokens = kept
    status.offset += leader
