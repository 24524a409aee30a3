"""A finding in compiled code names the line that its author wrote."""

import subprocess
from pathlib import Path

import pytest

from cli.binaries import CLANG, HIP
from cli.running import END, LOAD, TARGET, USE, write
from tools import needs
from waitlens_engine.base.options import Options
from waitlens_engine.session import Session
from waitlens_server.host import FileHost
from waitlens_server.objects.listings import listings_in


def chains(analysis):
    errors = (each for each in analysis.findings if each.code == "missing-wait")
    return [[(Path(at.path).name, at.line) for at in error.source] for error in errors]


def chains_of_text(text):
    return chains(Session("k.s", FileHost(), "asm").analyze(text.split("\n"), Options()))


@needs("clang-22", "llvm-objdump-22")
@pytest.mark.parametrize("flags", ["-g", "-gdwarf-4", "-gline-tables-only -ffunction-sections"])
def test_hip_names_its_line_and_the_calls_that_inlined_it(flags):
    write("ké.hip", HIP)
    command = [*f"{CLANG} {flags} -fno-unroll-loops ké.hip -o -".split()]
    text = subprocess.check_output([*command, "-fno-verbose-asm"], text=True)
    content = subprocess.check_output([*command, "--no-gpu-bundle-output", "-Xclang", "-emit-obj"])
    (listing,) = listings_in("k.co", content, FileHost(), Options())
    expected = [[("ké.hip", 4), ("ké.hip", 6), ("ké.hip", 10)]]
    assert chains_of_text(subprocess.check_output(command, text=True)) == expected
    assert chains_of_text(text) == chains(listing.analyze()) == expected


@pytest.mark.parametrize(
    ("above", "chain"),
    [
        ('.file 1 "dir" "a.py"\n.loc 1 3 1\ns_nop 0\n.loc 1 21 5 is_stmt 0 ; a.py', [("a.py", 21)]),
        ('.file 1 "a.py"\n.loc 1 3 1\n.loc 1 0 0', []),
        ('.file 1 "a.py"\n.loc 1 3 1\ns_endpgm\n.globl other\nother:', []),
        (".loc 7 3 1", []),
        ('# 10 "a.S" 2\ns_nop 0', [("a.S", 12)]),
        ('#line 10 "a.S"', [("a.S", 11)]),
        ('# 1 "<built-in>"', []),
    ],
)
def test_loc_and_line_markers(above, chain):
    assert chains_of_text(f"{TARGET}k:\n{above}\n{LOAD}{USE}{END}") == [chain]


def test_damaged_debug_sections_cost_only_the_chain():
    debug = ".section .debug_info\n.long 99\n.short 5\n.byte 1\n.section .debug_abbrev\n.byte 9"
    text = f'{TARGET}.file 1 "a.py"\nk:\n.loc 1 2\n{LOAD}{USE}{END}{debug}'
    assert chains_of_text(text) == [[("a.py", 2)]]
