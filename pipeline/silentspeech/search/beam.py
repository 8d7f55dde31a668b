"""The beam search's step from one frame to the next.

Each phase of a step is a short loop that selects instead of branching where it can: whether a path
survives is what a processor predicts worst.
"""

from typing import Any

import numpy as np

from silentspeech.hmm.scoring import FrameScores, score_frame
from silentspeech.kernels import kernel
from silentspeech.search.buffers import BINS, Records, Room
from silentspeech.search.fans import WORD_END, Fans
from silentspeech.search.graph import DecodingGraph, find_instance, link_branch
from silentspeech.search.tree import NEVER

DONE, ROOM_FULL, TRAIL_FULL = 0, 1, 2
WIDEST = np.float32(1e20)
_GROWTH = np.float32(1.15)
"""The beam widens by at most this ratio a frame, or a frame with few paths would let in a flood."""


@kernel(_nrt=False)
def advance(
    graph: DecodingGraph, scores: FrameScores, first: int, room: Room, trail: Records, state: Records
) -> int:
    """Take the frames of `scores`, the first of which is number `first` of the sentence.

    Stops before a frame for which `room` or `trail` is too small, and says which.
    """
    status, fans = state[0], graph.fans
    while status.frame - first < len(scores.given):
        if status.full or 3 * status.slots > 2 * len(room.slots) or 2 * status.links > len(room.links):
            for bucket in room.buckets:
                bucket.instance = 0
            status.slots, status.links, status.full = 1, 1, False
            for token in room.tokens[: status.tokens]:
                node = fans.nodes[token.node]
                token.instance = find_instance(graph, room, status, node.fan, token.place)
                token.slot = token.instance + node.slot
            # Without space to spare, the instances would be made anew at every frame.
            status.full = 3 * status.slots > len(room.slots)
        tokens, ended = _leave_fans(graph, room, trail, status)
        moves = _list_moves(fans, room, status, tokens)
        if status.full:
            return ROOM_FULL
        if ended >= len(trail):
            return TRAIL_FULL
        wanted = 0
        for move in room.moves[:moves]:
            room.wanted[np.uint32(wanted)] = move.state
            wanted += 1 - room.marks[move.state]
            room.marks[move.state] = 1
        for number in room.wanted[:wanted]:
            room.marks[number] = 0
        score_frame(scores, status.frame - first, room.wanted[:wanted], room.row)
        status.trail = ended
        status.frame += 1
        _make_moves(fans, room, status, moves)
    return DONE


@kernel(_nrt=False)
def _leave_fans(graph: DecodingGraph, room: Room, trail: Records, status: Any) -> tuple[int, int]:
    """Add a token at the entry of each fan that a path goes on to. Gives the tokens and trail in use."""
    fans, tokens, count, ended = graph.fans, room.tokens, status.tokens, status.trail
    if status.full:
        return count, ended
    floor, leaving = -status.width, 0
    for number in range(count):
        token = tokens[number]
        room.moves[np.uint32(leaving)].token = number
        leaving += token.score + fans.nodes[token.node].exit + room.slots[token.slot].ahead > floor

    for move in room.moves[:leaving]:
        token = tokens[move.token]
        node = fans.nodes[token.node]
        fan, score = fans.fans[node.fan], token.score + node.exit
        ends_word = fan.kind == WORD_END
        back = ended if ends_word else token.back
        for index in range(node.low, node.high):
            branch, phone = room.slots[token.instance + index], fans.phones[fan.entry + index]
            if score + branch.ahead <= floor:
                continue
            if not branch.link:
                branch.link = link_branch(graph, room, status, fan, token.place, phone)
            taken = False
            for link in room.links[branch.link :]:
                if status.full or score + link.promise <= floor:
                    break
                if not link.instance:
                    link.instance = find_instance(graph, room, status, link.fan, link.place)
                # An entry's token may be left from any earlier frame: it counts only if it points back.
                entry, taken = room.slots[link.instance], True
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
                new.node, new.place = fans.fans[link.fan].entry, link.place
                new.instance = new.slot = link.instance
                new.score, new.back, new.spoken = score + link.score, back, status.frame
            if ends_word and taken and ended < len(trail):
                end = trail[ended]
                end.score, end.back, end.history = status.offset + score, token.back, token.place
                end.end, end.spoken, end.ahead = status.frame, token.spoken, branch.ahead
                end.last, end.next = fan.phone, phone
                back = ended = ended + 1
    return count, ended


@kernel(_nrt=False)
def _list_moves(fans: Fans, room: Room, status: Any, tokens: int) -> int:
    """List the arcs that are worth scoring, and give their number."""
    count, floor = 0, -status.width
    for number in range(0 if status.full else tokens):
        token = room.tokens[np.uint32(number)]
        first, last = fans.nodes[token.node].arcs, fans.nodes[token.node + 1].arcs
        if count + last - first > len(room.moves):
            status.full = True
            break
        instance, before = token.instance, token.score
        for which in range(first, last):
            arc, move = fans.arcs[which], room.moves[np.uint32(count)]
            at, score = instance + arc.slot, before + arc.log_probability
            promise = score + room.slots[at].ahead
            room.slots[at].best = NEVER
            move.token, move.node, move.state, move.slot = number, arc.node, arc.state, at
            move.score, move.promise = score, promise
            count += promise > floor
    return count


@kernel(_nrt=False)
def _make_moves(fans: Fans, room: Room, status: Any, count: int) -> None:
    """Add the frame's scores. The best move into each slot becomes its token, if it is within the beam."""
    moves, slots, foresight = room.moves, room.slots, status.foresight
    best, worst = NEVER, -NEVER
    for move in moves[:count]:
        slots[move.slot].best = max(slots[move.slot].best, move.score)
        move.promise += foresight * room.row[move.state]
        best, worst = max(best, move.promise), min(worst, move.promise)

    span = max(min(best - worst, np.float32(2) * status.width), np.float32(1e-3))
    scale = np.float32(BINS) / span
    room.histogram[:] = 0
    for move in moves[:count]:
        slot = slots[move.slot]
        wins = move.score == slot.best
        # Of equal moves only the first wins.
        slot.best = -NEVER if wins else slot.best
        move.promise = move.promise if wins else NEVER
        room.histogram[np.uint32(min((best - move.promise) * scale, np.float32(BINS)))] += 1
    width, kept = WIDEST, 0
    for place in range(BINS):
        kept += room.histogram[place]
        if kept >= status.fewest:
            width = min(width, max(np.float32(place + 1) / scale, status.beam))
        if kept >= status.most:
            width = min(width, np.float32(place + 1) / scale)
            break
    status.width = min(width, _GROWTH * status.width)
    status.narrowness += 1 / status.width

    kept = 0
    for number in range(count):
        move = moves[np.uint32(number)]
        room.spare[np.uint32(kept)].slot = number
        kept += move.promise >= best - width
    # Scores are kept relative to the leading path, so that float32 serves for any length of recording.
    leader = NEVER
    for new in room.spare[:kept]:
        move = moves[new.slot]
        token = room.tokens[move.token]
        new.node, new.place, new.instance, new.slot = move.node, token.place, token.instance, move.slot
        new.score, new.back = move.score + room.row[move.state], token.back
        leader = max(leader, new.score + slots[move.slot].ahead)
        new.spoken = token.spoken if fans.nodes[move.node].pause else status.frame
    for number in range(kept):
        room.tokens[number] = room.spare[number]
        room.tokens[number].score -= leader
    status.tokens = kept
    status.offset += leader
