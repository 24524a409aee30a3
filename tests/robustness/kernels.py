"""Seeded edits of whole kernels, as a person types them: labels, branches, waits and symbols."""

import re
import runpy
from unittest.mock import patch

from analysis import test_against_simulator, test_races_against_simulator
from asm.programs import damaged
from asm.reading import SAMPLES
from cli.running import ROOT
from robustness.editing import edit_and_compare
from waitlens_engine.analysis.lds import study
from waitlens_engine.analysis.lds.unrolling import Unroller
from waitlens_engine.base.options import Options
from waitlens_engine.base.source import split_lines

EXAMPLES = [path.read_text() for path in sorted(ROOT.glob("examples/*.s"))]
VERSIONS = 24
BRANCHES = ("s_branch", "s_cbranch_scc0", "s_cbranch_scc1", "s_cbranch_execz", "s_cbranch_vccnz")
SYMBOLS = [".set tile, 24", ".set depth, 1", ".set stride, 256"]
CODE = (
    "global_load_dword v[tile+{n}], v[8:9], off",
    "global_store_dword v[8:9], v[tile+{n}], off",
    "flat_load_dword v[tile+{n}], v[8:9]",
    "s_load_dword s2{n}, s[0:1], 0",
    "ds_read_b32 v[tile+{n}], v1 offset:stride*{n}",
    "ds_write_b32 v1, v[tile+{n}] offset:stride",
    "v_mfma_f32_16x16x16_f16 v[32:35], v[tile:tile+1], v[26:27], v[32:35]",
    "v_add_f32 v[tile+{n}], v3{n}, v20",
    "v_mov_b32_dpp v40, v[tile+{n}] row_shr:1",
    "v_readfirstlane_b32 s2{n}, v[tile]",
    "s_cmp_eq_u32 s12, {n}",
    "s_cmp_lt_u32 s2{n}, depth",
    "s_mov_b32 s12, {n}",
    "s_nop {n}",
    "s_barrier",
)
WAITS = (
    "s_waitcnt vmcnt({n})",
    "s_waitcnt lgkmcnt({n})",
    "s_waitcnt vmcnt(depth) lgkmcnt(0)",
    "s_waitcnt 0",
)
RARITIES = (
    *("s_endpgm", "s_setpc_b64 s[30:31]", "s_cbranch_scc1 {n}", ".p2align 4", ".long 0xbf800000"),
    *("/*", "*/", ".macro m", ".endm", ".if 0", ".endif", "; 🙂\f", "1:", "s_branch 1b"),
    *(".globl {label}", "s_call_b64 s[30:31], {label}", "; waitlens: ignore missing-wait"),
)
HELPER = ["helper:", "s_waitcnt lgkmcnt(0)", "ds_read_b32 v[tile], v1", "s_setpc_b64 s[30:31]"]

_gemm = runpy.run_path(str(ROOT / "bench/inputs.py"))["gemm"]


def edit_kernel(random):
    make = random.choice([_with_lds] * 4 + [_with_loops] * 3 + [_pipelined])
    lines, processor = make(random)
    with _small_budget_for_lds(random):
        edit_and_compare(_typed(lines, random), "asm", Options(mcpu=processor), random)


def edit_loops(random):
    """Without LDS, a version costs little, so these reach far more shapes of graph."""
    lines, processor = random.choice([_with_loops, _with_loops, _small])(random)
    lines = [line for line in lines if not line.startswith(("ds_write", "flat_"))]
    with _small_budget_for_lds(random):
        edit_and_compare(_typed(lines, random), "asm", Options(mcpu=processor), random)


def edit_sample(random):
    """The samples have includes, macros, encoded words, listings and several kernels."""
    lines = split_lines(random.choice([*SAMPLES.values(), *EXAMPLES]))
    with _small_budget_for_lds(random):
        edit_and_compare(_typed(lines, random), "asm", Options(), random)


def _small_budget_for_lds(random):
    """A damaged loop often spends the whole budget, which would leave time for few seeds."""
    divisor = random.choice([1, *[20] * 29])

    def unroller(*given):
        *others, effort = given
        return Unroller(*others, effort._replace(runs=effort.runs // divisor))

    return patch.object(study, "Unroller", unroller)


def _with_lds(random):
    """Several waves share a ring of buffers, and some of them race."""
    lines, waves = test_races_against_simulator.kernel(random.random())
    for _ in range(random.randrange(8)):
        lines.insert(random.randrange(len(lines)), _filled(random.choice(CODE), lines, random))
    return [*SYMBOLS, *test_races_against_simulator.with_metadata(lines, waves)], "gfx942"


def _with_loops(random):
    """Two kernels of nested loops and skipped blocks, which may call one subroutine."""
    labels = (f"label_{number}" for number in range(999))

    def code(depth):
        lines = []
        for _ in range(random.randint(1, 4)):
            roll, label = random.random(), next(labels)
            test = f"s_cmp_eq_u32 s{random.choice((4, 12))}, {random.randrange(2)}"
            branch = [test, f"s_cbranch_scc{random.randrange(2)} {label}"]
            if depth < 3 and roll < 0.25:
                lines += [f"{label}:", *code(depth + 1), "s_sub_u32 s4, s4, 1", *branch]
            elif depth < 3 and roll < 0.5:
                lines += [*branch, *code(depth + 1), f"{label}:"]
            elif roll > 0.97:
                lines += ["s_call_b64 s[30:31], helper"]
            else:
                chosen = random.choices([*CODE, *WAITS * 2], k=random.randint(1, 6))
                lines += [_filled(each, [], random) for each in chosen]
        return lines

    lines = [*SYMBOLS]
    for name in ("first", "second"):
        lines += [f".globl {name}", f"{name}:", "v_lshlrev_b32 v1, 2, v0", *code(0), "s_endpgm"]
    return lines + HELPER, random.choice(["gfx942", "gfx950"])


def _pipelined(random):
    return [*SYMBOLS, *split_lines(_gemm(random.choice((200, 500, 900))))], None


def _small(random):
    processor = random.choice(["gfx900", "gfx1030", "gfx1200"])
    return [*SYMBOLS, *test_against_simulator.program(processor, random.random())], processor


def _typed(lines, random):
    """The text, and then its versions. Some edits are undone, so that it stays mostly sound."""
    versions = [lines]
    while len(versions) < VERSIONS:
        before = versions[-1]
        edit = random.choice([_new_line] * 5 + [_new_jump, _new_number, _other_edit] * 2)
        versions += edit(before, random)
        if random.random() < 0.25:
            versions.append(random.choice([before, before, lines]))
    return versions


def _new_line(lines, random):
    name = random.choice([*re.findall(r"(?m)^\.set (\w+)", "\n".join(lines)), "fresh"])
    kinds = [CODE, WAITS, WAITS, RARITIES, [f".set {name}, {{n}}"], lines]
    kinds += [[f"{branch} {{label}}" for branch in BRANCHES], ["{label}_:", "extra{n}:"]]
    return _keys(lines, _filled(random.choice(random.choice(kinds)), lines, random), random)


def _new_jump(lines, random):
    """A label and a branch to it, in either order. Half of the label may name another."""
    label = _filled("{label}{n}", lines, random)
    one, other = random.sample([f"{label}:", f"{random.choice(BRANCHES)} {label}"], 2)
    versions = _keys(lines, one, random)
    return versions + _keys(versions[-1], other, random)


def _keys(lines, text, random):
    """A few of the versions that typing this line passes through."""
    at = random.randint(0, len(lines))
    lengths = {random.randint(0, len(text)), max(0, len(text) - random.randrange(3)), len(text)}
    return [[*lines[:at], text[:length], *lines[at:]] for length in sorted(lengths)]


def _new_number(lines, random):
    kind = random.choice((".set", "wait", "branch", "cmp", ""))
    places = [at for at, line in enumerate(lines) if kind in line and re.search(r"\d", line)]
    if not places:
        return []
    at = random.choice(places)
    start, end = random.choice([*re.finditer(r"\d+", lines[at])]).span()
    line = f"{lines[at][:start]}{random.choice((0, 1, 2, 4, 26))}{lines[at][end:]}"
    return [[*lines[:at], line, *lines[at + 1 :]]]


def _other_edit(lines, random):
    kind = random.choice((":", "wait", "branch", "barrier", ""))
    at = random.choice([at for at, line in enumerate(lines) if kind in line] or [0])
    if random.random() < 0.3:
        return [split_lines(damaged("\n".join(lines), random))]
    left = lines[at][: random.choice((0, 0, -1, len(lines[at]) // 2))]
    return [[*lines[:at], *[left] * bool(left or len(lines) == 1), *lines[at + 1 :]]]


def _filled(form, lines, random):
    label = random.choice(re.findall(r"(?m)^([\w.]+):", "\n".join(lines)) or ["label"])
    return form.replace("{n}", str(random.randrange(4))).replace("{label}", label)
