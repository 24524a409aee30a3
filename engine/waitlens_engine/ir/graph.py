"""Flow graph algorithms, on nodes numbered from 0. None of them recurses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

Graph: TypeAlias = Sequence[Sequence[int]]
"""Each node's successors."""


def reverse_postorder(graph: Graph, entries: Iterable[int]) -> list[int]:
    """The reachable nodes. The search takes successors in their listed order."""
    seen = bytearray(len(graph))
    finished: list[int] = []
    for entry in entries:
        if seen[entry]:
            continue
        seen[entry] = 1
        stack = [(entry, iter(graph[entry]))]
        while stack:
            node, successors = stack[-1]
            for successor in successors:
                if not seen[successor]:
                    seen[successor] = 1
                    stack.append((successor, iter(graph[successor])))
                    break
            else:
                finished.append(node)
                stack.pop()
    finished.reverse()
    return finished


def predecessors(graph: Graph) -> list[list[int]]:
    incoming: list[list[int]] = [[] for _ in graph]
    for node, successors in enumerate(graph):
        for successor in successors:
            incoming[successor].append(node)
    return incoming


def reachable(graph: Graph, starts: Iterable[int], admits: Callable[[int], object]) -> set[int]:
    """The nodes that paths from the starts reach while they stay among admitted nodes."""
    found: set[int] = set()
    work = list(starts)
    while work:
        node = work.pop()
        if node not in found and admits(node):
            found.add(node)
            work += graph[node]
    return found


def immediate_dominators(incoming: Graph, order: Sequence[int]) -> list[int]:
    """Each node's nearest dominator. `order` is a reverse post-order from one entry.

    The entry is its own dominator, and a node that is not reached has -1. The method is that of
    Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
    """
    rank = {node: place for place, node in enumerate(order)}
    dominator = [-1] * len(incoming)
    dominator[order[0]] = order[0]
    undecided, has_changed = order[1:], True
    while has_changed:
        has_changed, joins = False, []
        for node in undecided:
            if len(incoming[node]) == 1:
                dominator[node] = incoming[node][0]
                continue
            joins.append(node)
            known = [other for other in incoming[node] if dominator[other] >= 0]
            # Taking the latest first makes one climb serve a whole ladder of exits.
            common, *others = sorted(known, key=rank.__getitem__, reverse=True)
            for other in others:
                while common != other:
                    if rank[common] > rank[other]:
                        common = dominator[common]
                    else:
                        other = dominator[other]
            has_changed |= dominator[node] != common
            dominator[node] = common
        undecided = joins
    return dominator
