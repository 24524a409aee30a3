"""Plain arithmetic takes a short cut to its effect, which must be that of the full path."""

import pytest

from mir.fixtures import source
from mir.harness import EXEC, analyze
from passes.programs import module
from waitlens_engine.passes import drafting
from waitlens_engine.passes.effects import Effect, effect_of_arithmetic

ODD = f"""
$vgpr1 = V_CNDMASK_B32_e32 $vgpr2, $vgpr3, implicit $vcc, {EXEC}
$vgpr1 = V_ADD_CO_U32_e32 $vgpr2, $vgpr3, implicit-def $vcc, {EXEC}
$vcc_lo = V_READFIRSTLANE_B32 $vgpr2, {EXEC}
$vgpr1 = V_MOV_B32_e32 $vgpr2, {EXEC}, implicit $vgpr4_vgpr5
"""


@pytest.mark.parametrize("cpu", ["gfx700", "gfx942", "gfx1030", "gfx1100"])
def test_the_short_cut_changes_no_effect(cpu, monkeypatch):
    def effects(short_cut):
        monkeypatch.setattr(drafting, "effect_of_arithmetic", short_cut)
        found = []
        for text in (source(cpu, ODD), module(0, cpu, 3)):
            for placed in analyze(text)._shown.functions:
                written = placed.result.prediction.written.values()
                found += [[getattr(each, name) for name in Effect.__slots__] for each in written]
        return found

    assert effects(effect_of_arithmetic) == effects(lambda *_: None)
