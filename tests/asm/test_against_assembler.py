"""What the reader makes of a source must assemble to the same bytes as the source itself."""

import re
import subprocess
from random import Random

import pytest

from asm.programs import Writer
from asm.reading import SAMPLE_FOLDER, SAMPLES, expanded
from tools import needs

pytestmark = needs("llvm-mc-22")

WRITTEN_AS_TEXT = [
    name for name, text in SAMPLES.items() if ".amdgcn_target" in text and ".long 0xe" not in text
]


def encodings(source, cpu):
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-show-encoding"]
    done = subprocess.run(command, input=source, capture_output=True, text=True, cwd=SAMPLE_FOLDER)
    assert done.returncode == 0, done.stderr
    return re.findall(r"encoding: (.*)", done.stdout)


def assert_same_code(source, cpu="gfx942"):
    expected = encodings(source, cpu)
    assert expected
    assert encodings("\n".join(expanded(source, cpu=cpu)), cpu) == expected


@pytest.mark.parametrize("seed", range(40))
def test_generated_source(seed):
    assert_same_code(Writer(Random(seed)).program())


@pytest.mark.parametrize("name", WRITTEN_AS_TEXT)
def test_sample(name):
    assert_same_code(SAMPLES[name], re.search(r"--(gfx\w+)", SAMPLES[name])[1])


@pytest.mark.parametrize(
    "source",
    [
        "a = b + 1\nb = 2\ns_nop a\nb = 5\ns_nop a",
        "a = nothing\n.ifdef a\ns_nop 1\n.else\ns_nop 2\n.endif",
        ".macro m\ns_nop \\+\n.endm\nm\nm\n.rept 2\ns_nop \\+\n.endr",
        ".macro outer n\n.macro inner\\n x\ns_nop \\n+\\x\n.endm\n.endm\nouter 1\ninner1 2",
        ".macro m\ns_nop 1\n.endm\nm\n.purgem m\n.macro m\ns_nop 2\n.endmacro\nm",
        ".macro m x\n.if \\x\n.exitm\n.endif\ns_nop 1\n.endm\nm 1\nm 0",
        ".rept 3\ns_nop \\+\n.exitm\ns_nop 9\n.endr\ns_nop 7",
        '.macro m x\n\\x\n.endm\nm "v_mov_b32 v0, v1"',
        ".macro m op, rest:vararg\n\\op \\rest\n.endm\nm v_mov_b32 v0,  v1",
        ".macro m a, b\ns_nop \\a\n.ifb \\b\ns_nop 0\n.endif\n.endm\nm 3 -1\nm 3, -1",
        ".altmacro\n.macro m a, b\ns_nop a&b\ns_nop a + b\n.endm\nm %1+2, <4>",
        ".altmacro\n.macro m a\ns_nop \\a\n.endm\nm <8 !>!> 1>\nx = 7\nm %x % 4",
        '.irp x, 1,,3\ns_nop 1\\x\n.endr\n.irpc x, "12"\ns_nop \\x\n.endr\n.irp x,\ns_nop 9\n.endr',
        '.ifeqs "a,b", "a,b"\ns_nop 1\n.endif\n.ifnes "a", "b"\ns_nop 2\n.endif',
        ".if 0\n.if (\n.else\ns_nop 1\n.endif\n!!!\n.elseif 1\ns_nop 2\n.else\ns_nop 3\n.endif",
        ".SET x, 2\n.IF x\n.REPT x\ns_nop x\n.endr\n.ENDIF",
        "v_add_f32 v0, /* one\ntwo */ v1, v2\n/* three\n*/ s_nop 1\n# s_nop 2\ns_nop ';'",
        "v_mov_b32 v9, s20\ns_nop .amdgcn.next_free_vgpr\ns_nop .amdgcn.next_free_sgpr",
        "v_mov_b32 v9, 0\n.amdgcn.next_free_vgpr=2\nv_mov_b32 v3, 0\ns_nop .amdgcn.next_free_vgpr",
        "s_nop .amdgcn.gfx_generation_number * 100 + .amdgcn.gfx_generation_minor",
        "s_nop max(3, 9, 4) + or(1, 2)\ns_mov_b32 s0, -7 / 2\ns_mov_b32 s0, -7 % 2",
        "x = 1.5\ns_mov_b32 s0, x >> 32\nv_mul_f32 v0, -0.5, v1\nv_mul_f32 v0, 1e-3, v1",
        "a0 = 3\nS1 = 4\nv_mov_b32 v[a0], S1\nhigh = 8\ns_load_dword s0, s[0:1], high glc",
        "v_fma_f32 v0, neg(v1), -|v[2]|, abs(v3) clamp\nv_add_f32 v0, v[1] -v[2]",
        "s_mov_b64 [s0, s1], exec\nv_mov_b32_dpp v0, v1 quad_perm:[1,0,3,2] row_mask:0xf",
        'ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM, "01pi0")',
        "s_getreg_b32 s0, hwreg(HW_REG_MODE, 1 + 1, 2)\ns_sendmsg sendmsg(MSG_INTERRUPT)",
        "s_nop 1\n.end\ns_nop 2",
    ],
)
def test_corner(source):
    assert_same_code(source + "\n")
