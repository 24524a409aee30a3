"""LLVM main's spellings, and each of its rules beside LLVM 22's."""

import pytest

from mir.fixtures import check, source
from mir.harness import PASS, analyze, bodies, codes, function, inserted
from waitlens_engine.passes.policy import Difference

EXPERT = {"flags": f"{PASS} -amdgpu-expert-scheduling-mode"}
EXPERT_ON = "+S_SETREG_IMM32_B32 2, 2074, implicit-def $mode, implicit $mode"
SCALED = "$vgpr8 = V_WMMA_SCALE_F32_16X16X128_F8F6F4_w32_twoaddr $vgpr9"
PLAIN = "$vgpr10 = V_WMMA_F32_16X16X32_F16_w32_twoaddr $vgpr9"
HALF = "$vgpr4_{} = DS_READ_U16_t16 $vgpr2, 0, 0, implicit $exec"
TWO_SCOPES = (
    "GLOBAL_STORE_DWORD $vgpr0_vgpr1, $vgpr2, 0, 0, implicit $exec"
    ' :: (store syncscope("wavefront") release (s32), addrspace 1),'
    ' (store syncscope("agent-one-as") release (s32), addrspace 1)'
)
INVARIANT = "$sgpr8 = S_LOAD_DWORD_IMM $sgpr4_sgpr5, 0, {} :: (invariant load (s32), addrspace 4)"
LEGALIZER = {"flags": "-run-pass=si-memory-legalizer"}
CALLABLE = {"kernel": False}
GFX1250_ENTRY = "+S_WAIT_LOADCNT_DSCNT 0\n+S_WAIT_KMCNT 0"

# Each has a processor, its code and how it is compiled. `22:` and `main:` mark what only one does.
RULES = {
    Difference.SOFT_WAITS_SURVIVE_LOOPS: (
        "gfx90a",
        """S_NOP 0
        bb.1:
        -S_WAITCNT_soft lgkmcnt(0)
        main:+S_WAITCNT lgkmcnt(0)
        S_BARRIER
        lds_store 4
        maybe_to 1
        bb.2:""",
        {},
    ),
    Difference.TGSPLIT_IS_AN_ATTRIBUTE: (
        "gfx942",
        "flat_load 4\n22:+S_WAITCNT vmcnt(0)\nmain:+S_WAITCNT vmcnt(0) lgkmcnt(0)\nuse 4",
        {"flags": f"{PASS} -mattr=+tgsplit"},
    ),
    Difference.CACHE_CODE_IS_AWAITED: (
        "gfx1250",
        """-ATOMIC_FENCE 6, 6
        main:+S_WAIT_LOADCNT_soft 0
        main:+S_WAIT_STORECNT_soft 0
        +GLOBAL_WB 24, implicit $exec
        +S_WAIT_LOADCNT_soft 0
        +S_WAIT_STORECNT_soft 0
        +GLOBAL_INV 24, implicit $exec
        main:+S_WAIT_LOADCNT_soft 0""",
        LEGALIZER,
    ),
    Difference.UNCHANGING_MEMORY_IS_MARKED: (
        "gfx1250",
        f"-{INVARIANT.format(0)}\n22:+{INVARIANT.format(0)}\nmain:+{INVARIANT.format(32)}",
        LEGALIZER,
    ),
    Difference.SCOPES_MERGE: (
        "gfx900",
        f"22:+S_WAITCNT_soft vmcnt(0)\nmain:+S_WAITCNT_soft vmcnt(0) lgkmcnt(0)\n{TWO_SCOPES}",
        LEGALIZER,
    ),
    Difference.GLOBAL_COPIES_SKIP_LGKMCNT: (
        "gfx942",
        "lds_load 4\ncopy 0\n22:+S_WAITCNT lgkmcnt(1)\nmain:+S_WAITCNT lgkmcnt(0)\nuse 4",
        {},
    ),
    Difference.CACHE_OPERATIONS_COUNT: (
        "gfx942",
        "load 4\nBUFFER_INV 1\n22:+S_WAITCNT vmcnt(0)\nmain:+S_WAITCNT vmcnt(1)\nuse 4",
        {},
    ),
    Difference.ALU_SOURCES_ARE_GUARDED: (
        "gfx1200",
        f"{EXPERT_ON}\nuse 4\nmain:+S_WAITCNT_DEPCTR va_vdst(0)\nload 4",
        EXPERT,
    ),
    Difference.COPIES_ARE_NOT_ALU: (
        "gfx1250",
        f"""{EXPERT_ON}
        {GFX1250_ENTRY}
        write 4
        main:+S_WAITCNT_DEPCTR va_vdst(0)
        async_copy 4""",
        EXPERT | CALLABLE,
    ),
    Difference.SOURCES_IMPLIED_BY_ONE_COUNTER: (
        "gfx1200",
        f"""{EXPERT_ON}
        store 4
        lds_load 5
        +S_WAIT_DSCNT 0
        main:+S_WAITCNT_DEPCTR vm_vsrc(0)
        $vgpr4 = V_MOV_B32_e32 $vgpr5, implicit $exec""",
        EXPERT,
    ),
    Difference.SCALED_MATRIX_COUNTS_TWICE: (
        "gfx1250",
        f"""{EXPERT_ON}
        {GFX1250_ENTRY}
        {PLAIN}
        {SCALED}
        22:+S_WAITCNT_DEPCTR va_vdst(1)
        main:+S_WAITCNT_DEPCTR va_vdst(2)
        store 10""",
        EXPERT | CALLABLE,
    ),
    Difference.CONTROL_DRAINS_XCNT: (
        "gfx1250",
        f"{GFX1250_ENTRY}\nload 4\nS_BARRIER_WAIT -1\n22:+S_WAIT_XCNT 0\nwrite 0",
        CALLABLE,
    ),
    Difference.ATOMICS_SHARE_XCNT_WAIT: (
        "gfx1250",
        f"""{GFX1250_ENTRY}
        S_NOP 0
        -S_WAIT_XCNT_soft 0
        atomic 4
        -S_WAIT_XCNT_soft 0
        22:+S_WAIT_XCNT 0
        atomic 5
        store 6
        -S_WAIT_XCNT_soft 0
        +S_WAIT_XCNT 0
        atomic 7""",
        CALLABLE,
    ),
    Difference.PARTLY_USED_LDS_READS_FLUSH: (
        "gfx1200",
        """lds_load 4
        main:+S_WAIT_DSCNT 0
        bb.1:
        lds_load 5
        22:+S_WAIT_DSCNT 1
        use 4
        +S_WAIT_DSCNT 0
        use 5
        lds_load 6
        maybe_to 1
        bb.2:""",
        {},
    ),
    Difference.HALVES_ARE_APART: (
        "gfx1100",
        f"{HALF.format('lo16')}\n22:+S_WAITCNT lgkmcnt(0)\n{HALF.format('hi16')}",
        {},
    ),
    Difference.ASYNC_COPIES_COUNT: (
        "gfx1250",
        f"""{GFX1250_ENTRY}
        async_copy 4
        main:-async_wait 1
        main:-async_wait 0
        main:+async_wait 0
        22:async_wait 1
        22:async_wait 0""",
        CALLABLE,
    ),
    Difference.KERNEL_PROLOGUE: (
        "gfx1250",
        """main:+S_SETREG_IMM32_B32 1, 1601, implicit-def $mode, implicit $mode
        main:+$sgpr64_sgpr65 = S_MOV_B64 0
        main:+V_NOP_e32 implicit $exec
        main:+GLOBAL_PREFETCH_B8_SADDR $sgpr64_sgpr65, undef $vgpr0, 0, 8, implicit $exec
        S_ENDPGM 0""",
        {},
    ),
    Difference.NAKED_FUNCTIONS_SKIP_ENTRY: (
        "gfx942",
        "22:+S_WAITCNT 0\nS_NOP 0",
        CALLABLE | {"attributes": "naked"},
    ),
}


@pytest.mark.parametrize("llvm", ["22", "main"])
@pytest.mark.parametrize("difference", list(Difference), ids=lambda each: each.name.lower())
def test_difference(difference, llvm):
    cpu, code, how = RULES[difference]
    lines = [line.strip().removeprefix(f"{llvm}:") for line in code.split("\n")]
    own = "\n".join(line for line in lines if not line.startswith(("22:", "main:")))
    # A mask that is written as an integer keeps the new ones so.
    check(cpu, f"{own}\nS_NOP 0\nS_WAITCNT_DEPCTR 65438", llvm=llvm, **how)


def test_back_edge_revives_a_soft_wait_of_one_counter():
    code = "S_NOP 0\nbb.1:\n-S_WAIT_DSCNT_soft 0\n+S_WAIT_DSCNT 0\nlds_store 4\nmaybe_to 1\nbb.2:"
    check("gfx1200", code, llvm="main")


def test_second_run_cannot_revive_what_the_first_removed():
    code = "-ATOMIC_FENCE 4, 6\n+GLOBAL_INV 24, implicit $exec\nS_NOP 0\n-S_WAIT_LOADCNT_soft 0"
    passes = "-run-pass=si-insert-waitcnts,si-memory-legalizer,si-insert-waitcnts"
    check("gfx1200", code, passes, llvm="main")


def test_insert_goes_past_an_alu_opcode_that_only_main_has():
    text = source("gfx942", "load 4\n$vgpr5 = V_NEW_F32_e64 $vgpr4, implicit $exec")
    assert "not-analysed" in codes(text, llvm="main")
    assert codes(text, llvm="main", judges_checks=False) == ["wait-added"]


def test_pending_invalidate_hides_stores_from_a_soft_wait():
    """LLVM 24 does this, though the store is then not waited for."""
    code = "BUFFER_INV 16, implicit $exec\nstore 4\n-S_WAITCNT_soft vmcnt(0)\nS_NOP 0"
    check("gfx942", code, llvm="main")
    check("gfx942", "store 4\n-S_WAITCNT_soft vmcnt(0)\n+S_WAITCNT vmcnt(0)\nS_NOP 0", llvm="main")


def test_awaited_mark_leaves_the_newer_copies():
    code = """
        marked_copy 0
        ASYNCMARK
        marked_copy 4
        marked_copy 8
        ASYNCMARK
        lds_load 4
        WAIT_ASYNCMARK 1
       +S_WAITCNT .Vmcnt_2
        S_BARRIER
        WAIT_ASYNCMARK 1
        S_ENDPGM 0
    """
    check("gfx942", code)


def test_awaited_mark_on_asynccnt_is_written_with_its_implicit_operands():
    output = inserted(source("gfx1250", "async_copy 4\nASYNCMARK\nWAIT_ASYNCMARK 0\nS_NOP 0"))
    assert "S_WAIT_ASYNCCNT 0, implicit-def $asynccnt, implicit $asynccnt\n    S_NOP 0" in output


@pytest.mark.parametrize(
    ("triple", "cpu"),
    [
        ("amdgpu9.42-amd-amdhsa", "gfx942"),
        ("amdgpu9.0a", "gfx90a"),
        ("amdgpu12.50", "gfx1250"),
        ("amdgpu9.5", "gfx9-4-generic"),
        ("amdgpu10.3", "gfx10-3-generic"),
        ("amdgpu13", "gfx13-generic"),
        ("amdgpu8", "gfx801"),
    ],
)
def test_triple_names_the_processor(triple, cpu):
    text = f"# RUN: llc -mtriple={triple} {PASS} -o - %s\n{function('S_ENDPGM 0')}"
    assert [choice.target.name for choice in analyze(text).targets] == [cpu]


def test_spelling_chooses_the_rules_unless_the_option_does():
    text = source("gfx942", "S_WAITCNT .Lgkmcnt_0\nload 4\nBUFFER_INV 1\nuse 4")
    assert "S_WAITCNT .Vmcnt_1" in inserted(text)
    assert "S_WAITCNT .Vmcnt_0" in inserted(text, llvm="22")


def test_each_mask_keeps_its_own_spelling():
    code = "load 4\nS_WAITCNT .Lgkmcnt_0\nuse 4\nload 4\nS_WAITCNT lgkmcnt(0)\nuse 4"
    waits = [line for line in bodies(inserted(source("gfx942", code)))["f"] if "WAIT" in line]
    assert waits == ["S_WAITCNT .Vmcnt_0_Lgkmcnt_0", "S_WAITCNT 112"]


def test_short_tuple_covers_its_registers():
    code = """
        $sgpr8_128 = S_LOAD_DWORDX4_IMM $sgpr4_64, 0, 0
        scalar_use 12
       +S_WAITCNT .Lgkmcnt_0
        scalar_use 11
    """
    check("gfx942", code)


@pytest.mark.parametrize("mask", [".Vmcnt_63", ".Loadcnt_0", ".Vmcnt"])
def test_mask_that_llc_refuses_is_a_syntax_error(mask):
    assert codes(source("gfx942", f"S_WAITCNT {mask}")) == ["syntax-error"]


def test_split_thread_groups_keep_flat_loads_out_of_lds():
    check("gfx942", "flat_load 4\n+S_WAITCNT vmcnt(0)\nuse 4", attributes='"amdgpu-tg-split"')
