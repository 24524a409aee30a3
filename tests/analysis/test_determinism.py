"""Sets are ordered by addresses, which differ from run to run. No result may depend on that."""

import pytest

from analysis.checking import analyse
from waitlens_engine.analysis.counters.scoreboard import Scoreboard

TWO_LOADS_UNDER_ONE_WAIT = """
    s_cbranch_execz other
    global_load_dword v1, v[8:9], off
    s_branch both
other:
    global_load_dword v2, v[8:9], off
both:
    s_waitcnt vmcnt(0)
    s_cbranch_execz end
    v_mov_b32 v3, v2
    s_waitcnt vmcnt(1)
end:
    s_endpgm
"""


@pytest.mark.parametrize("is_reversed", [False, True])
def test_a_wait_that_one_load_needs_leaves_no_shadow_of_the_other(is_reversed, monkeypatch):
    def in_order(self, state):
        enter(self, state)
        for queue in self._queues.values():
            shadows = sorted(queue.shadows.items(), key=lambda each: each[0][0].fills)
            queue.shadows = dict(shadows[:: -1 if is_reversed else 1])

    enter = Scoreboard.__init__
    monkeypatch.setattr(Scoreboard, "__init__", in_order)
    model = analyse("gfx942", TWO_LOADS_UNDER_ONE_WAIT)._report.model
    runs = model.functions[0].runs.values()
    assert [field.count for run in runs for field in run.occupied] == [0]
