"""A wait or a nop that goes into counted code leaves every jump on its instruction."""

import random
import re
import subprocess

import pytest

from analysis.checking import PATH
from tools import needs
from waitlens_engine.base.options import Options
from waitlens_engine.base.source import edit_lines
from waitlens_engine.session import Session
from waitlens_server.host import FileHost

pytestmark = needs("llvm-mc-22", "llvm-objdump-22")

OPTIONS = Options(mcpu="gfx942")
LOAD, USE = "global_load_dword v1, v[8:9], off", "v_add_f32 v3, v1, v0"
WAIT, NOP, END = "s_waitcnt vmcnt(0)", "s_nop 0", "s_endpgm"
SKIP = ["s_cbranch_scc1 3", LOAD, USE, END]


def missing(lines, code="missing-wait"):
    found = Session(PATH, FileHost(), "asm").analyze(lines, OPTIONS).findings
    return [each for each in found if each.code == code]


def fixed(lines):
    return edit_lines(lines, Session(PATH, FileHost(), "asm").fixes(lines, OPTIONS, bool, False))


def long_jump(*sum_of_low_word, carry="s_addc_u32 s5, s5, 0"):
    return ["s_getpc_b64 s[4:5]", *sum_of_low_word, carry, "s_setpc_b64 s[4:5]"]


def listing(lines):
    """LLVM's view: the address, text and words of each instruction."""
    assemble = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj"]
    code = subprocess.run(
        assemble, input="\n".join(lines).encode(), capture_output=True, check=True
    )
    dump = subprocess.run(
        ["llvm-objdump-22", "-d", "-z", "-"], input=code.stdout, capture_output=True, check=True
    )
    rows = re.findall(r"\t(.*?) *// (\w+):((?: [0-9A-F]{8})+)", dump.stdout.decode())
    return [(int(address, 16), text, words.split()) for text, address, words in rows]


def meaning(lines, added=("s_waitcnt",)):
    """Each instruction but the added ones, with the index of its target where its offset was."""
    rows = listing(lines)
    index_at, count = {}, 0
    for address, text, _ in rows:
        # A jump may land on the first of the waits before an instruction, and never behind one.
        if count not in index_at.values():
            index_at[address] = count
        count += not text.startswith(added)
    result = []
    for number, (address, text, words) in enumerate(rows):
        if text.startswith(("s_branch", "s_cbranch", "s_call")):
            offset = int.from_bytes(bytes.fromhex(words[0][4:]), signed=True)
            result.append((words[0][:4], index_at[address + 4 + 4 * offset]))
        elif number and rows[number - 1][1].startswith("s_getpc"):
            distance = int.from_bytes(bytes.fromhex(words[1]), signed=True)
            distance += 4 * text.startswith("s_add_i32")
            is_subtracted = text.startswith("s_sub")
            result.append(
                (words[0], index_at[address + (-distance if is_subtracted else distance)])
            )
        elif not text.startswith(added):
            result.append(tuple(words))
    return result


def random_kernel(chance):
    """Pieces that jump to each other's starts, some as text and some as words."""
    sizes = {"pair": 12, "use": 4, "filler": 80, "branch": 4, "call": 4, "far": 28, "sum": 24}
    kinds = ["pair", *chance.choices(list(sizes), [4, 2, 2, 6, 1, 1, 1], k=24), "pair"]
    starts = [sum(map(sizes.get, kinds[:index])) for index in range(len(kinds) + 1)]
    lines = []
    for kind, start in zip(kinds, starts, strict=False):
        register, target = chance.randrange(1, 4), chance.choice(starts)
        use, offset = f"v_add_f32 v7, v{register}, v0", (target - start - 4) // 4
        distance = target - start - 8
        carry = f"s_addc_u32 s5, s5, {-(distance < 0)}"
        if kind in ("pair", "use"):
            lines += [f"global_load_dword v{register}, v[8:9], off"] * (kind == "pair") + [use]
        elif kind == "branch":
            written = chance.choice([offset, offset & 0xFFFF, hex(offset & 0xFFFF)])
            lines.append(f"s_cbranch_execz {written}")
        elif kind == "call":
            # Calls in loops nest to the limit, which is slow, so all go to the end.
            lines.append(f"s_call_b64 s[10:11], {(starts[-1] - start - 4) // 4}")
        elif kind == "filler" or abs(distance) < 160:
            lines += [NOP] * (sizes[kind] // 4)
        elif kind == "far":
            steps = f"s_add_i32 s6, {distance - 4}, 4", "s_add_u32 s4, s4, s6"
            lines += ["s_cbranch_execz 6", *long_jump(*steps, carry=carry)]
        else:
            step = f"s_add_u32 s4, s4, {distance}"
            if distance < 0 and chance.random() < 0.5:
                step, carry = f"s_sub_u32 s4, s4, {-distance}", "s_subb_u32 s5, s5, 0"
            lines += ["s_cbranch_execz 5", *long_jump(step, carry=carry)]
    lines.append(END)
    share = chance.choice([0, 0.5, 1])
    return [
        ".long " + ", ".join(f"0x{word}" for word in words) if chance.random() < share else line
        for line, (_, _, words) in zip(lines, listing(lines), strict=True)
    ]


@pytest.mark.parametrize("seed", range(12))
def test_every_jump_keeps_its_target(seed):
    lines = random_kernel(random.Random(seed))
    before, found = meaning(lines), missing(lines)
    assert found
    for finding in found:
        assert meaning(edit_lines(lines, finding.fix.edits)) == before
    after = fixed(lines)
    assert meaning(after) == before
    assert not missing(after)
    assert fixed(after) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("s_cbranch_scc1 9 ; skips 9", "s_cbranch_scc1 10 ; skips 9"),
        ("top:\tS_CBRANCH_SCC1 0x0009", "top:\tS_CBRANCH_SCC1 0x000a"),
        (".long 0xBF850009 // 0xBF850009", ".long 0xBF85000A // 0xBF850009"),
        ("  .long 0xbf850009", "  .long 0xbf85000a"),
    ],
)
def test_an_offset_keeps_its_spelling(before, after):
    (found,) = missing([before, LOAD, USE, *[NOP] * 6, END])
    lines = edit_lines([before, LOAD, USE], found.fix.edits)
    assert lines == [after, LOAD, WAIT, USE]
    assert found.fix.title == "Wait for vmcnt(0), and correct 1 numeric offset"


def test_a_branch_back_to_the_use_lands_on_the_wait():
    lines = [USE, LOAD, "s_cbranch_scc1 -4", END]
    assert fixed(lines) == [WAIT, USE, LOAD, "s_cbranch_scc1 -5", END]


def test_a_branch_that_nothing_reaches_is_corrected():
    assert fixed([*SKIP, ".long 0xBF82FFFB"])[-1] == ".long 0xBF82FFFA"


def test_a_label_on_the_line_of_the_use_adds_no_bytes():
    assert fixed(["s_cbranch_scc1 3", LOAD, f"x: {USE}", END])[0] == "s_cbranch_scc1 4"


def test_a_literal_on_a_line_of_its_own_is_corrected():
    jump = long_jump(".long 0x8004FF04", ".long 0x0000001C")
    lines = ["s_cbranch_scc1 5", *jump, LOAD, USE, END]
    assert fixed(lines)[3] == ".long 0x00000020"


def test_a_backward_jump_by_an_absolute_value_is_corrected():
    steps = "s_add_i32 s6, -100, 4", "s_abs_i32 s6, s6", "s_sub_u32 s4, s4, s6"
    lines = [LOAD, USE, *[NOP] * 20, *long_jump(*steps, carry="s_subb_u32 s5, s5, 0")]
    assert "s_add_i32 s6, -104, 4" in fixed(lines)


def test_both_of_two_jumps_to_one_target_are_counted():
    first, second = (long_jump(f"s_add_u32 s4, s4, {bytes}") for bytes in (132, 96))
    lines = ["s_cbranch_scc1 5", *first, LOAD, USE, "s_cbranch_scc1 5", *second, *[NOP] * 20, END]
    after = fixed(lines)
    assert (after[2], after[10]) == ("s_add_u32 s4, s4, 136", "s_add_u32 s4, s4, 96")


def test_a_wait_on_another_counter_takes_the_count():
    lines = ["s_cbranch_scc1 5", LOAD, ".long 0xBF8CC07F", NOP, USE, END]
    assert fixed(lines) == [*lines[:2], ".long 0xBF8C0070", *lines[3:]]


def test_a_wait_that_some_path_avoids_does_not_take_it():
    lines = ["s_cbranch_scc1 6", LOAD, "s_cbranch_execz 1", "s_waitcnt lgkmcnt(0)", NOP, USE, END]
    assert fixed(lines) == ["s_cbranch_scc1 7", *lines[1:5], WAIT, USE, END]


PRELOAD = [
    ".rodata",
    ".amdhsa_kernel k",
    ".amdhsa_user_sgpr_kernarg_preload_length 2",
    ".amdhsa_next_free_vgpr 16",
    ".amdhsa_next_free_sgpr 16",
    ".amdhsa_accum_offset 16",
    ".end_amdhsa_kernel",
]
UNPROVED = {
    "a symbol": ["n = 3", "s_cbranch_scc1 n", *SKIP[1:]],
    "a sum": ["s_cbranch_scc1 1+2", *SKIP[1:]],
    "octal": ["s_cbranch_scc1 03", *SKIP[1:]],
    "a computed word": [".long 0xBF850000 + 3", *SKIP[1:]],
    "a branch in a macro": [".macro skip", SKIP[0], ".endm", "skip", *SKIP[1:]],
    "a use in a repeat": [*SKIP[:2], ".rept 1", USE, ".endr", END],
    "two branches on a line": [".long 0xBF850004, 0xBF880003", *SKIP[1:]],
    "16 bits": ["s_cbranch_scc1 32767", LOAD, USE, ".fill 32764, 4, 0xBF800000", END],
    "an inline constant": [
        *("s_cbranch_scc1 4", *long_jump("s_add_u32 s4, s4, 64")),
        *(LOAD, USE, *[NOP] * 10, END),
    ],
    "padding in the span": ["s_cbranch_scc1 7", LOAD, USE, ".p2align 5", END],
    "padding in a later span": [LOAD, USE, "s_cbranch_scc1 4", ".p2align 5", END],
    "another arm": [*SKIP[:2], ".if 1", USE, ".else", NOP, ".endif", END],
    "data": [*SKIP, '.ascii "abcd"'],
    "a size": ["k:", *SKIP, ".size k, 20"],
    "an entry in data": ["k:", *SKIP, ".data", ".quad k + 16"],
    "a label and a number": ["k:", *SKIP, "s_branch k + 16"],
    "a constant in the code": [
        *("s_getpc_b64 s[4:5]", "s_add_u32 s4, s4, 100", "s_load_dword s6, s[4:5], 0"),
        *SKIP,
    ],
    "a second sum": [
        *("s_cbranch_scc1 6", *long_jump("s_add_u32 s4, s4, 100", "s_add_u32 s4, s4, 4")),
        *(LOAD, USE, *[NOP] * 18, END),
    ],
    "preloaded arguments": ["k:", LOAD, USE, "s_branch go", *[NOP] * 60, "go:", END, *PRELOAD],
}


@pytest.mark.parametrize("name", UNPROVED)
def test_what_cannot_be_proved_is_refused(name):
    (found,) = missing(UNPROVED[name])
    assert found.fix is None
    assert fixed(UNPROVED[name]) == UNPROVED[name]


def test_an_aligned_entry_for_preloaded_arguments_pins_nothing():
    assert WAIT in fixed(["k:", LOAD, USE, "s_branch go", ".p2align 8", "go:", END, *PRELOAD])


def test_a_size_between_labels_follows_by_itself():
    assert fixed(["k:", *SKIP, ".Lend:", ".size k, .Lend-k"])[1] == "s_cbranch_scc1 4"


@pytest.mark.parametrize("as_words", [False, True])
def test_fillers_leave_every_jump_on_its_instruction(as_words):
    write, shift = "v_mov_b32 v5, v0", "v_mov_b32_dpp v6, v5 row_shr:1"
    lines = ["s_cbranch_scc1 9", write, "s_cbranch_vccz 0", shift, LOAD, write, shift]
    lines += [USE, "s_cbranch_execz -9", END]
    if as_words:
        lines = [".long " + ", ".join(f"0x{w}" for w in words) for _, _, words in listing(lines)]
    after, added = fixed(lines), ("s_waitcnt", "s_nop")
    assert [line for line in after if line.startswith(added)] == [NOP, "s_nop 1", WAIT]
    assert meaning(after, added) == meaning(lines, added)


def test_the_quick_fix_of_a_filler_corrects_the_offset_or_is_withheld():
    pair = ["v_mov_b32 v5, v0", "v_mov_b32_dpp v6, v5 row_shr:1", END]
    (found,) = missing(["s_cbranch_scc0 3", *pair], "wait-state")
    assert [edit.lines for edit in found.fix.edits] == [("s_nop 1",), ("s_cbranch_scc0 4",)]
    (found,) = missing(["s_cbranch_scc0 1+2", *pair], "wait-state")
    assert found.fix is None
