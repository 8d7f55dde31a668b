"""The beam search's step from one frame to the next.

A token is the best path into one node of a fan, at one place of the tree. A fan at a place is an
instance: a run of slots, one for each node, that holds the language model's look-ahead. Instances are
made when a path first needs them, and all are dropped when their room is half used.

Each phase of a step is a short loop with few branches, because the processor cannot predict them here.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats
from silentspeech.hmm.model import SILENCE
from silentspeech.hmm.scoring import FrameScores, score_frame
from silentspeech.kernels import kernel
from silentspeech.search.fans import INSIDE, WORD_END, Fans
from silentspeech.search.tree import NEVER, Tree

Records = NDArray[Any]

TOKEN = np.dtype(
    [
        ("node", "u4"),
        ("place", "u4"),
        ("instance", "u4"),  # its first slot
        ("slot", "u4"),
        ("score", "f4"),  # less `Status.offset`
        ("back", "i4"),  # the last word or silence that ended, in the trail
        ("spoken", "i4"),  # the frame after the last one that was no pause
    ],
    align=True,
)
MOVE = np.dtype(
    [("token", "u4"), ("arc", "u4"), ("state", "u4"), ("score", "f4"), ("promise", "f4")], align=True
)
SLOT = np.dtype([("ahead", "f4"), ("token", "u4")], align=True)
BRANCH = np.dtype([("place", "u4"), ("phone", "u4"), ("backoff", "f4"), ("ahead", "f4")], align=True)
BUCKET = np.dtype([("place", "u4"), ("fan", "u4"), ("instance", "u4")], align=True)
ENDED = np.dtype(
    [
        ("score", "f8"),
        ("back", "i4"),
        ("history", "i4"),
        ("end", "i4"),
        ("spoken", "i4"),
        ("last", "u2"),  # its last phone, which is SILENCE for a silence
        ("next", "u2"),  # the phone that it was said before; SILENCE after SILENCE ends the sentence
        ("ahead", "f4"),
    ],
    align=True,
)
"""A word or silence that a path has finished."""
STATUS = np.dtype(
    [
        ("frame", "i8"),
        ("tokens", "i8"),
        ("slots", "i8"),  # in use; 0 when the instances must be made anew
        ("trail", "i8"),
        ("offset", "f8"),
        ("factor", "f4"),
        ("penalty", "f4"),
        ("beam", "f4"),
        ("fewest", "i8"),
        ("most", "i8"),
        ("floor", "f4"),  # what a path's score and look-ahead must reach to move
        ("width", "f4"),
        ("exit_floor", "f4"),
        ("p", "f4", 8),
        ("n", "i8", 8),
    ],
    align=True,
)

DONE, ROOM_FULL, TRAIL_FULL = 0, 1, 2
_BINS = 256
_PAUSE_AHEAD = np.float32(-2.0)
"""The look-ahead's guess at the log probability of a silence between two words. It is no part of a score."""


class Room(NamedTuple):
    """The working memory of one search. Only `tokens` carries over from frame to frame."""

    tokens: Records
    spare: Records
    moves: Records
    slots: Records
    branches: Records  # an instance has one for each phone, from its first slot on
    buckets: Records  # a hash table of the instances
    wanted: NDArray[np.uint32]
    marks: NDArray[np.uint8]
    row: Floats
    histogram: NDArray[np.uint32]


def make_room(size: int, states: int) -> Room:
    """Room for `size` tokens, a power of two."""
    return Room(
        *(np.empty(size, kind) for kind in (TOKEN, TOKEN, MOVE)),
        np.zeros(8 * size, SLOT),
        np.empty(8 * size, BRANCH),
        np.empty(size, BUCKET),
        np.empty(states + 1, np.uint32),
        np.zeros(states, np.uint8),
        np.zeros(states, np.float32),
        np.empty(_BINS + 1, np.uint32),
    )


@kernel(_nrt=False)
def advance(
    tree: Tree, fans: Fans, scores: FrameScores, first: int, room: Room, trail: Records, state: Records
) -> int:
    """Take the frames of `scores`, the first of which is number `first` of the sentence.

    Stops before a frame for which `room` or `trail` is too small, and says which.
    """
    status = state[0]
    while status.frame - first < len(scores.given):
        settled = status.tokens
        if status.slots == 0 or 2 * status.slots > len(room.slots):
            for bucket in room.buckets:
                bucket.instance = 0
            status.slots = 1
            if not _find_instances(tree, fans, room, status, np.int64(0), settled):
                return ROOM_FULL
        count, ended = _leave_fans(tree, fans, room, trail, status)
        if ended > len(trail):
            return TRAIL_FULL
        if count > len(room.tokens) or not _find_instances(tree, fans, room, status, settled, count):
            return ROOM_FULL
        moves = _list_moves(fans, room, status, count)
        if moves < 0:
            return ROOM_FULL
        wanted = 0
        for number in range(len(room.marks)):
            room.wanted[np.uint32(wanted)] = number
            wanted += room.marks[number]
            room.marks[number] = 0
        score_frame(scores, status.frame - first, room.wanted[:wanted], room.row)
        status.n[0] += settled
        status.n[1] += count - settled
        status.n[2] += moves
        status.n[3] += wanted
        status.n[4] += ended - status.trail
        status.trail = ended
        status.frame += 1
        _make_moves(fans, room, status, _prune(room, status, moves))
    return DONE


@kernel(_nrt=False)
def _leave_fans(tree: Tree, fans: Fans, room: Room, trail: Records, status: Any) -> tuple[int, int]:
    """Add a token at the entry of each fan that a path can go on to. Gives the tokens and the trail's length."""
    places, endings, tokens = tree.places, tree.endings, room.tokens
    factor, floor, count, ended = status.factor, status.exit_floor, status.tokens, status.trail
    leaving = 0
    for number in range(status.tokens):
        token = tokens[number]
        room.moves[np.uint32(leaving)].token = number
        leaving += token.score + fans.nodes[token.node].exit + room.slots[token.slot].ahead > floor

    def enter(fan: int, place: int, score: float, back: int) -> int:
        if count < len(tokens):
            new = tokens[count]
            new.node, new.place, new.score = fans.fans[fan].entry, place, score
            new.back, new.spoken = back, status.frame
        return int(count + 1)

    for move in room.moves[:leaving]:
        token = tokens[move.token]
        node = fans.nodes[token.node]
        fan, score = fans.fans[node.fan], token.score + node.exit
        for branch in room.branches[token.instance + node.low : token.instance + node.high]:
            if score + branch.ahead <= floor or (branch.phone == SILENCE and fan.phone == SILENCE):
                continue
            back, total = token.back, score + branch.backoff
            if fan.kind == WORD_END:
                if ended < len(trail):
                    end = trail[ended]
                    end.score, end.back, end.history = status.offset + score, back, token.place
                    end.end, end.spoken, end.ahead = status.frame, token.spoken, branch.ahead
                    end.last, end.next = fan.phone, branch.phone
                back = ended
                ended += 1
            last_phone = fans.index[WORD_END, fan.context, branch.phone]
            if branch.phone == SILENCE:
                count = enter(last_phone, token.place, score, back)
                continue

            place = branch.place
            if total + factor * places[place].onward + status.penalty > floor:
                inside = total
                while places[place].children == places[place + 1].children and places[place].shorter != place:
                    inside += factor * places[place].backoff
                    place = places[place].shorter
                if places[place].children < places[place + 1].children:
                    count = enter(fans.index[INSIDE, fan.context, branch.phone], place, inside, back)

            # The empty history lists every word that ends here; the longest one that lists it decides.
            while places[place].shorter != place:
                place = places[place].shorter
            for homophone in range(places[place].endings, places[place + 1].endings):
                at, row, said = branch.place, homophone, total + status.penalty
                while at != place:
                    for listed in range(places[at].endings, places[at + 1].endings):
                        if endings[listed].word == endings[homophone].word:
                            row = listed
                    if row != homophone:
                        break
                    said += factor * places[at].backoff
                    at = places[at].shorter
                said += factor * endings[row].log_probability
                history = endings[row].history
                if (
                    said + max(factor * tree.final[history], factor * places[history].onward + status.penalty)
                    > floor
                ):
                    count = enter(last_phone, history, said, back)
    return count, ended


@kernel(_nrt=False)
def _find_instances(tree: Tree, fans: Fans, room: Room, status: Any, first: int, last: int) -> bool:
    """Give the tokens `first:last` their instances, making those that are new. False if there is no room."""
    places, slots, phones, factor = tree.places, room.slots, fans.leaf.shape[1], status.factor
    mask = len(room.buckets) - 1
    for token in room.tokens[first:last]:
        number = fans.nodes[token.node].fan
        at = ((np.int64(token.place) * 0x9E3779B1 + np.int64(number) * 0x85EBCA6B) >> 12) & mask
        while room.buckets[at].instance and (
            room.buckets[at].place != token.place or room.buckets[at].fan != number
        ):
            at = (at + 1) & mask
        bucket = room.buckets[at]
        if not bucket.instance:
            fan, base = fans.fans[number], np.uint32(status.slots)
            status.slots += max(fan.size, phones, 16)
            status.n[5] += 1
            if status.slots > len(slots):
                return False
            bucket.place, bucket.fan, bucket.instance = token.place, number, base
            for slot in slots[base : base + fan.size]:
                slot.ahead = NEVER
            for branch in room.branches[base : base + phones]:
                branch.ahead = NEVER

            def offer(phone: int, place: int, backoff: float, ahead: float) -> None:
                slot, branch = fans.leaf[number, phone], room.branches[base + fans.branch[number, phone]]
                if slot and branch.ahead == NEVER:
                    branch.place, branch.phone, branch.backoff, branch.ahead = place, phone, backoff, ahead
                    while slots[base + slot].ahead < ahead:
                        slots[base + slot].ahead = ahead
                        slot = fans.nodes[fan.entry + slot].parent

            place, backoff = token.place, np.float32(0)
            if fan.kind == WORD_END:
                ahead = factor * tree.final[place]
                if fan.phone != SILENCE:
                    ahead = max(ahead, factor * (places[place].onward + _PAUSE_AHEAD) + status.penalty)
                offer(SILENCE, place, backoff, ahead)
            while True:
                for child in range(places[place].children, places[place + 1].children):
                    offer(
                        places[child].phone,
                        child,
                        backoff,
                        backoff + factor * places[child].ahead + status.penalty,
                    )
                if places[place].shorter == place:
                    break
                backoff += factor * places[place].backoff
                place = places[place].shorter
        token.instance = bucket.instance
        token.slot = bucket.instance + fans.nodes[token.node].slot
    return True


@kernel(_nrt=False)
def _list_moves(fans: Fans, room: Room, status: Any, tokens: int) -> int:
    """List the arcs worth scoring, and mark their states. Gives their number, or -1 if there is no room."""
    count, floor = 0, status.floor
    for number in range(tokens):
        token = room.tokens[number]
        first, last = fans.nodes[token.node].arcs, fans.nodes[token.node + 1].arcs
        if count + last - first > len(room.moves):
            return -1
        instance, before = token.instance, token.score
        for which in range(first, last):
            arc, move = fans.arcs[which], room.moves[np.uint32(count)]
            score = before + arc.log_probability
            promise = score + room.slots[instance + arc.slot].ahead
            move.token, move.arc, move.state, move.score, move.promise = (
                number,
                which,
                arc.state,
                score,
                promise,
            )
            count += promise > floor
    for move in room.moves[:count]:
        room.marks[move.state] = 1
    return count


@kernel(_nrt=False)
def _prune(room: Room, status: Any, count: int) -> int:
    """Add the frame's scores, and keep the moves within the beam, but neither too few nor too many."""
    moves, histogram = room.moves[:count], room.histogram
    best, leader, worst = NEVER, NEVER, -NEVER
    alpha = status.p[0]
    for move in moves:
        heard = room.row[move.state]
        move.score += heard
        leader = max(leader, move.promise + heard)
        move.promise += alpha * heard
        best, worst = max(best, move.promise), min(worst, move.promise)

    span = max(min(best - worst, np.float32(3) * status.width), np.float32(1e-3))
    width = max(status.beam, np.float32(2) * span)
    if count > status.fewest:
        histogram[:] = 0
        scale = np.float32(_BINS) / span
        for move in moves:
            histogram[np.uint32(min((best - move.promise) * scale, np.float32(_BINS)))] += 1
        kept = 0
        for place in range(_BINS):
            kept += histogram[place]
            width = np.float32(place + 1) / scale
            if kept >= status.most or (kept >= status.fewest and width >= status.beam):
                break
        if kept == count:
            width = max(width, status.beam)

    kept = 0
    for number in range(count):
        move, target = moves[number], moves[np.uint32(kept)]
        kept += move.promise >= best - width
        target.token, target.arc, target.score = move.token, move.arc, move.score - leader
    status.offset += leader
    status.width = min(width, np.float32(1e20))
    status.floor = -status.p[1] * status.width
    status.exit_floor = -status.p[2] * status.width
    return kept


@kernel(_nrt=False)
def _make_moves(fans: Fans, room: Room, status: Any, moves: int) -> None:
    """The best move into each slot becomes its token."""
    count = 0
    for move in room.moves[:moves]:
        arc, token = fans.arcs[move.arc], room.tokens[move.token]
        at = token.instance + arc.slot
        slot = room.slots[at]
        # A slot's `token` may be left from any earlier frame: it counts only if that token points back.
        if slot.token < count and room.spare[slot.token].slot == at:
            if room.spare[slot.token].score >= move.score:
                continue
        else:
            slot.token = count
            count += 1
        new = room.spare[slot.token]
        new.node, new.place, new.instance, new.slot = arc.node, token.place, token.instance, at
        new.score, new.back = move.score, token.back
        new.spoken = token.spoken if fans.nodes[arc.node].pause else status.frame
    for number in range(count):
        room.tokens[number] = room.spare[number]
    status.tokens = count
