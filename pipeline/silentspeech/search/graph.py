"""The search network: every fan at every place of the tree, made only as far as paths reach it.

A fan at a place is an instance. The whole network would be far too large, and making a part again is
cheap, so the search drops all instances when their room is half used.
"""

from typing import Any, NamedTuple

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.hmm.model import SILENCE
from silentspeech.kernels import kernel
from silentspeech.search.buffers import SLOTS_A_BUCKET, Room
from silentspeech.search.fans import INSIDE, WORD_END, Fans
from silentspeech.search.tree import NEVER, PrefixTree

_PAUSE_AHEAD = np.float32(-2.0)
"""The look-ahead's guess at the log probability of a silence between two words. It is no part of a score."""


class DecodingGraph(NamedTuple):
    """What instances are made from."""

    tree: PrefixTree
    fans: Fans
    openings: Floats  # (nodes,), the look-ahead into the next word under the empty history


def build_graph(tree: PrefixTree, fans: Fans) -> DecodingGraph:
    """Nearly every word's end backs off to the empty history, so its look-ahead is worked out once."""
    first = tree.places[tree.places["children"][0] : tree.places["children"][1]]
    by_phone = np.full(fans.lookup.shape[1], NEVER)
    by_phone[first["phone"]] = first["ahead"]
    nodes = fans.nodes[:-1]
    entries = fans.fans["entry"][nodes["fan"]]
    bounds = np.column_stack([entries + nodes["low"], entries + nodes["high"]]).ravel()
    return DecodingGraph(tree, fans, np.maximum.reduceat(by_phone[fans.phones], bounds)[::2].copy())


@kernel(_nrt=False)
def find_instance(graph: DecodingGraph, room: Room, status: Any, number: int, place: int) -> np.uint32:
    """The instance of fan `number` at `place`, which is made if it is new; 0 if there is no room for it."""
    tree, fans, openings = graph
    places, slots, buckets = tree.places, room.slots, room.buckets
    at = ((np.int64(place) * 0x9E3779B1 + np.int64(number) * 0x85EBCA6B) >> 12) & (len(buckets) - 1)
    while buckets[at].instance:
        if buckets[at].place == place and buckets[at].fan == number:
            return np.uint32(buckets[at].instance)
        at = (at + 1) & (len(buckets) - 1)

    fan, base, entry = fans.fans[number], np.uint32(status.slots), fans.fans[number].entry
    # The least size keeps the hash table at most half full.
    status.slots += max(fan.size, 2 * SLOTS_A_BUCKET)
    if status.slots > len(slots):
        status.full = True
        return np.uint32(0)
    buckets[at].place, buckets[at].fan, buckets[at].instance = place, number, base

    def offer(phone: int, ahead: float) -> None:
        slot = fans.branch[number, phone]
        while slot:
            slots[base + slot].ahead = max(slots[base + slot].ahead, ahead)
            slot = fans.parents[entry + slot]

    factor, penalty, backoff = status.factor, status.penalty, np.float32(0)
    if fan.kind == INSIDE:
        for slot in slots[base : base + fan.size]:
            slot.ahead, slot.link = NEVER, 0
    else:
        history, total = place, np.float32(0)
        while history:
            total += places[history].backoff
            history = places[history].shorter
        for index in range(fan.size):
            slot = slots[base + np.uint32(index)]
            slot.ahead, slot.link = (
                max(factor * (total + openings[entry + np.uint32(index)]) + penalty, NEVER),
                0,
            )
        ahead = factor * tree.final[place]
        if fan.phone != SILENCE:
            ahead = max(ahead, factor * (places[place].onward + _PAUSE_AHEAD) + penalty)
        offer(SILENCE, ahead)
    while place:
        for child in range(places[place].children, places[place + 1].children):
            offer(places[child].phone, backoff + factor * places[child].ahead + penalty)
        backoff += factor * places[place].backoff
        place = places[place].shorter
    return base


@kernel(_nrt=False)
def link_branch(graph: DecodingGraph, room: Room, status: Any, fan: Any, place: int, phone: int) -> int:
    """List the ways from `fan` at `place` into `phone`, the most promising first. Gives the first one."""
    tree, fans, _ = graph
    places, endings, links, factor = tree.places, tree.endings, room.links, status.factor
    first = status.links

    def link(kind: int, target: int, score: np.float32, ahead: np.float32) -> None:
        if status.links == len(links):
            status.full = True
            return
        at = status.links
        while at > first and links[at - 1].promise < score + ahead:
            links[at] = links[at - 1]
            at -= 1
        new = links[at]
        new.score, new.promise, new.place, new.instance = score, score + ahead, target, 0
        new.fan = fans.lookup[kind, fan.context, phone]
        status.links += 1

    def after(history: int) -> Any:
        return max(
            factor * tree.final[history],
            factor * places[history].onward + status.penalty,
        )

    found, backoff = 0, np.float32(0)
    if phone == SILENCE and fan.phone != SILENCE:
        link(WORD_END, place, backoff, after(place))
    while phone != SILENCE:
        for child in range(places[place].children, places[place + 1].children):
            found = int(np.int64(child)) if places[child].phone == phone else found
        if found or not place:
            break
        backoff += factor * places[place].backoff
        place = places[place].shorter

    place, score = found, backoff
    while place and places[place].children == places[place + 1].children:
        score += factor * places[place].backoff
        place = places[place].shorter
    if place:
        link(INSIDE, place, score, factor * places[place].onward + status.penalty)

    # The empty history lists every word that ends here; the longest history that lists it gives its score.
    place = found
    while places[place].shorter:
        place = places[place].shorter
    for homophone in range(places[place].endings, places[place + 1].endings):
        at, row, score = found, homophone, backoff + status.penalty
        while at != place:
            for listed in range(places[at].endings, places[at + 1].endings):
                if endings[listed].word == endings[homophone].word:
                    row = listed
            if row != homophone:
                break
            score += factor * places[at].backoff
            at = places[at].shorter
        history = endings[row].history
        link(WORD_END, history, score + factor * endings[row].log_probability, after(history))
    link(INSIDE, 0, NEVER, NEVER)
    return int(first)
