"""Hints that are asked after several keys go on from the last ones that were asked."""

from analysis.checking import PATH
from waitlens_engine.analysis.counters.occupancy import Occupancy
from waitlens_engine.base.options import Host, Options
from waitlens_engine.session import Session

OPTIONS = Options(mcpu="gfx942")
STORE = "global_store_dword v[8:9], v1, off"


def skipped_stores(name, count):
    return [
        line for n in range(count) for line in (f"s_cbranch_execz {name}{n}", STORE, f"{name}{n}:")
    ]


def last_level(analysis, lines):
    (step,) = analysis.steps(PATH, len(lines) - 2, len(lines) - 1)
    return step.raises[0][1:3]


def test_only_what_the_keys_reached_is_solved_again(monkeypatch):
    head = [".globl k", "k:", *skipped_stores("a", 200), "s_waitcnt vmcnt(0)"]
    tail = [*skipped_stores("b", 8), STORE, "s_endpgm"]
    session = Session(PATH, Host(), "asm")
    assert last_level(session.analyze(head + tail, OPTIONS), head + tail) == (1, 9)
    for middle in (["new:"], ["new:", STORE], ["new:", STORE, "newer:", STORE]):
        lines = head + middle + tail
        analysis = session.analyze(lines, OPTIONS)
    steps, after = [], Occupancy._after
    monkeypatch.setattr(Occupancy, "_after", lambda *given: steps.append(1) or after(*given))
    assert last_level(analysis, lines) == (3, 11)
    assert len(steps) < 200
