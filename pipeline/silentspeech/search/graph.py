"""The decoding graph: every fan at every prefix of the tree, made only as far as paths reach it.

A fan at a prefix is an instance. The whole graph would be far too large, and making a part again is
cheap, so the search drops all instances when their buffers are half used.
"""

from typing import Any, NamedTuple

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.hmm.model import SILENCE
from silentspeech.kernels import kernel
from silentspeech.search.buffers import SLOTS_A_BUCKET, Buffers
from silentspeech.search.fans import INSIDE, WORD_END, Fans
from silentspeech.search.tree import LOG_ZERO, PrefixTree

_PAUSE_LOOKAHEAD = np.float32(-2.0)
"""The look-ahead's guess at the log probability of a silence between two words. It is no part of a score."""


class DecodingGraph(NamedTuple):
    """The prefix tree and the fans, from which instances are made."""

    tree: PrefixTree
    fans: Fans
    openings: Floats  # (nodes,), the look-ahead into the next word under the empty history


def build_graph(tree: PrefixTree, fans: Fans) -> DecodingGraph:
    """The graph, with the look-ahead of the empty history, to which nearly every word's end backs off."""
    first = tree.prefixes[tree.prefixes["children"][0] : tree.prefixes["children"][1]]
    by_phone = np.full(fans.lookup.shape[1], LOG_ZERO)
    by_phone[first["phone"]] = first["lookahead"]
    nodes = fans.nodes[:-1]
    entries = fans.fans["entry"][nodes["fan"]]
    bounds = np.column_stack([entries + nodes["low"], entries + nodes["high"]]).ravel()
    return DecodingGraph(tree, fans, np.maximum.reduceat(by_phone[fans.phones], bounds)[::2].copy())


@kernel(_nrt=False)
def find_instance(graph: DecodingGraph, buffers: Buffers, status: Any, number: int, prefix: int) -> np.uint32:
    """The instance of fan `number` at `prefix`, which is made if it is new; 0 if the buffers are full."""
    tree, fans, openings = graph
    prefixes, slots, buckets = tree.prefixes, buffers.slots, buffers.buckets
    at = ((np.int64(prefix) * 0x9E3779B1 + np.int64(number) * 0x85EBCA6B) >> 12) & (len(buckets) - 1)
    while buckets[at].instance:
        if buckets[at].prefix == prefix and buckets[at].fan == number:
            return np.uint32(buckets[at].instance)
        at = (at + 1) & (len(buckets) - 1)

    fan, base, entry = fans.fans[number], np.uint32(status.slots), fans.fans[number].entry
    # The least size keeps the hash table at most half full.
    status.slots += max(fan.size, 2 * SLOTS_A_BUCKET)
    if status.slots > len(slots):
        status.full = True
        return np.uint32(0)
    buckets[at].prefix, buckets[at].fan, buckets[at].instance = prefix, number, base

    def offer(phone: int, lookahead: float) -> None:
        slot = fans.branch[number, phone]
        for _ in range(fans.depth):  # it stays at the entry, since stopping there would be mispredicted
            slots[base + slot].lookahead = max(slots[base + slot].lookahead, lookahead)
            slot = fans.parents[entry + slot]

    factor, penalty, backoff = status.factor, status.penalty, np.float32(0)
    if fan.kind == INSIDE:
        for slot in slots[base : base + fan.size]:
            slot.lookahead, slot.link = LOG_ZERO, 0
    else:
        history, total = prefix, np.float32(0)
        while history:
            total += prefixes[history].backoff
            history = prefixes[history].shorter
        for index in range(fan.size):
            slot = slots[base + np.uint32(index)]
            opening = factor * (total + openings[entry + np.uint32(index)]) + penalty
            slot.lookahead, slot.link = max(opening, LOG_ZERO), 0
        lookahead = factor * tree.final[prefix]
        if fan.phone != SILENCE:
            lookahead = max(lookahead, factor * (prefixes[prefix].onward + _PAUSE_LOOKAHEAD) + penalty)
        offer(SILENCE, lookahead)
    while prefix:
        for child in range(prefixes[prefix].children, prefixes[prefix + 1].children):
            offer(prefixes[child].phone, backoff + factor * prefixes[child].lookahead + penalty)
        backoff += factor * prefixes[prefix].backoff
        prefix = prefixes[prefix].shorter
    return base


@kernel(_nrt=False)
def link_branch(
    graph: DecodingGraph, buffers: Buffers, status: Any, fan: Any, prefix: int, phone: int
) -> int:
    """List the ways from `fan` at `prefix` into `phone`, the most promising first. Gives the first one."""
    tree, fans, _ = graph
    prefixes, endings, links, factor = tree.prefixes, tree.endings, buffers.links, status.factor
    first = status.links

    def link(kind: int, target: int, score: np.float32, lookahead: np.float32) -> None:
        if status.links == len(links):
            status.full = True
            return
        at = status.links
        while at > first and links[at - 1].estimate < score + lookahead:
            links[at] = links[at - 1]
            at -= 1
        new = links[at]
        new.score, new.estimate, new.prefix, new.instance = score, score + lookahead, target, 0
        new.fan = fans.lookup[kind, fan.context, phone]
        status.links += 1

    def after(history: int) -> Any:
        return max(factor * tree.final[history], factor * prefixes[history].onward + status.penalty)

    found, backoff = 0, np.float32(0)
    if phone == SILENCE and fan.phone != SILENCE:
        link(WORD_END, prefix, backoff, after(prefix))
    while phone != SILENCE:
        for child in range(prefixes[prefix].children, prefixes[prefix + 1].children):
            found = int(np.int64(child)) if prefixes[child].phone == phone else found
        if found or not prefix:
            break
        backoff += factor * prefixes[prefix].backoff
        prefix = prefixes[prefix].shorter

    prefix, score = found, backoff
    while prefix and prefixes[prefix].children == prefixes[prefix + 1].children:
        score += factor * prefixes[prefix].backoff
        prefix = prefixes[prefix].shorter
    if prefix:
        link(INSIDE, prefix, score, factor * prefixes[prefix].onward + status.penalty)

    # The empty history lists every word that ends here; the longest history that lists it gives its score.
    prefix = found
    while prefixes[prefix].shorter:
        prefix = prefixes[prefix].shorter
    for homophone in range(prefixes[prefix].endings, prefixes[prefix + 1].endings):
        at, row, score = found, homophone, backoff + status.penalty
        while at != prefix:
            for listed in range(prefixes[at].endings, prefixes[at + 1].endings):
                if endings[listed].word == endings[homophone].word:
                    row = listed
            if row != homophone:
                break
            score += factor * prefixes[at].backoff
            at = prefixes[at].shorter
        history = endings[row].history
        link(WORD_END, history, score + factor * endings[row].log_probability, after(history))
    link(INSIDE, 0, LOG_ZERO, LOG_ZERO)
    return int(first)
