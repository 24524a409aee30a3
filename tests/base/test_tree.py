"""An edited tree must be the tree of its text, whatever was typed on the way."""

from pathlib import Path
from random import Random

import pytest

from waitlens_engine.base.changes import LineChange
from waitlens_engine.base.tree import SyntaxTree

ROOT = Path(__file__).parents[2]
SAMPLES = {
    "amdgpu_asm": [*ROOT.glob("tests/asm/samples/*.s"), *ROOT.glob("examples/*.s")],
    "amdgpu_mir": [*ROOT.glob("examples/*.mir")],
}
KEYS = [*" ,:;()[]#$%\"'\\.=|é😀", "/*", "*/", "\n", "\n\n", "---", "bb.1:", "s_waitcnt ", "v1"]


def nodes(node):
    found, waiting = [], [node]
    while waiting:
        node = waiting.pop()
        found.append((node.type, node.start_point, node.end_point, node.byte_range))
        waiting += node.children
    return found


def edited(tree, random):
    """Types a key, deletes a little, or pastes some lines over others."""
    lines = list(tree.lines)
    first = random.randrange(len(lines))
    stop, column = first + 1, random.randint(0, len(lines[first]))
    before, after = lines[first][:column], lines[first][column:]
    match random.randrange(3):
        case 0:
            new = f"{before}{random.choice(KEYS)}{after}".split("\n")
        case 1:
            new = [before + after[random.randint(1, 5) :]]
        case _:
            stop = min(first + random.randrange(4), len(lines))
            new = random.choices(lines, k=random.randint(1, 3))
    lines[first:stop] = new
    return tree.edited(lines, LineChange(first, stop, first + len(new)))


@pytest.mark.parametrize("grammar", SAMPLES)
@pytest.mark.parametrize("seed", range(20))
def test_an_edited_tree_equals_a_fresh_one(grammar, seed):
    random = Random(seed)
    tree = SyntaxTree(grammar, random.choice(sorted(SAMPLES[grammar])).read_text().split("\n"))
    assert tree.root_at(0).child_count
    for _ in range(15):
        for _ in range(random.randint(1, 3)):
            tree = edited(tree, random)
        assert nodes(tree.root_at(0)) == nodes(SyntaxTree(grammar, tree.lines).root_at(0))


def test_a_reparse_keeps_the_blocks_that_no_edit_touched():
    lines = [text for number in range(50) for text in (f"l{number}:", "s_nop 0", "s_nop 1")]
    before = SyntaxTree("amdgpu_asm", lines)
    kept = before.root_at(0).named_children[10].named_children[1].id
    after = before.edited([*lines[:100], "s_endpgm", *lines[100:]], LineChange(100, 100, 101))
    assert after.root_at(0).named_children[10].named_children[1].id == kept
    assert before.root_at(0).end_point == (150, 0)


def test_changes_since_an_earlier_version():
    first = SyntaxTree("amdgpu_asm", ["a"])
    second = first.edited(["a", "b"], LineChange(1, 1, 2))
    third = second.edited(["b"], LineChange(0, 1, 0))
    assert third.changes_since(first) == [(1, 1, 2), (0, 1, 0)]
    assert third.changes_since(third) == []
    assert first.changes_since(third) is None
