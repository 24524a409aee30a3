"""A file that is edited gives what the same text gives when it is opened fresh."""

from pathlib import Path

import pytest

from analysis.checking import PATH
from waitlens_engine.analysis.calls.explorer import Explorer
from waitlens_engine.base.options import CancelledError, Host, Options
from waitlens_engine.session import Session

ROOT = Path(__file__).parents[2]


def seen(analysis, lines):
    steps = [
        (step.span, step.text, step.raises, [pending.operation.span for pending in step.retires])
        for step in analysis.steps(PATH, 0, len(lines))
    ]
    return list(analysis.findings), steps


def fresh(lines):
    return Session(PATH, Host(), "asm").analyze(lines, Options())


class Impatient(Host):
    patience = None

    def checkpoint(self):
        if self.patience is not None:
            self.patience -= 1
            if self.patience < 0:
                raise CancelledError


@pytest.mark.parametrize("patience", range(0, 12, 2))
def test_cancelled_work_leaves_no_trace(patience):
    host = Impatient()
    session = Session(PATH, host, "asm")
    lines = (ROOT / "examples" / "matmul.s").read_text().split("\n")
    host.patience = patience
    with pytest.raises(CancelledError):
        session.analyze(lines, Options())
    host.patience = None
    assert seen(session.analyze(lines, Options()), lines) == seen(fresh(lines), lines)


def test_the_graph_is_explored_again_only_if_its_shape_may_have_changed(monkeypatch):
    explored, explore = [], Explorer.explore
    monkeypatch.setattr(Explorer, "explore", lambda *given: explored.append(1) or explore(*given))
    session, counts = Session(PATH, Host(), "asm"), []
    for middle in ("s_nop 0", "ds_read_b32 v1, v0", "s_branch end"):
        lines = [".globl k", "k:", "v_mov_b32 v0, 0", "body:", middle, "v_mov_b32 v2, v1"]
        lines += ["end:", "s_endpgm"]
        explored.clear()
        analysis = session.analyze(lines, Options(mcpu="gfx942"))
        counts.append((bool(explored), len(analysis.findings)))
    assert counts == [(True, 0), (False, 1), (True, 0)]
