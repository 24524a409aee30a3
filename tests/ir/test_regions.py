"""A solution that goes on from an earlier graph's must be the one that a fresh start gives."""

from random import Random

import pytest

from waitlens_engine.ir.graph import reverse_postorder
from waitlens_engine.ir.regions import Problem, Shape, renumbered, rewired, solve


def numbered(edges):
    """The names that the entry reaches, and the shape of their graph."""
    names = reverse_postorder(edges, [0])
    return names, Shape([[names.index(each) for each in edges[name]] for name in names])


def names_on_paths(names, shape):
    """Each node adds its name to the state, and takes its neighbour's out."""

    def step(node, state):
        after = state - {names[node] - 1} | {names[node]}
        return [(successor, after) for successor in shape.successors[node]]

    return Problem(frozenset(), step, frozenset.union)


@pytest.mark.parametrize("seed", range(40))
def test_an_edited_graph_is_solved_as_a_fresh_one(seed):
    random, size = Random(seed), 14
    edges = [[name + 1][: size - 1 - name] for name in range(size)]
    names, shape = numbered(edges)
    solved = solve(shape, names_on_paths(names, shape), lambda: None)
    for _ in range(30):
        name = random.randrange(size - 1)
        edges[name] = list({name + 1, random.randrange(size)})[random.random() < 0.2 :]
        new_names, new_shape = numbered(edges)
        former = [names.index(each) if each in names else -1 for each in new_names]
        problem, changed = names_on_paths(new_names, new_shape), rewired(shape, new_shape, former)
        earlier = renumbered(solved, new_shape, former)
        solved = solve(new_shape, problem, lambda: None, earlier, changed)
        assert solved.entering == solve(new_shape, problem, lambda: None).entering
        names, shape = new_names, new_shape
