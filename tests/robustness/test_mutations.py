"""Seeded mutations of every kind of input: no crash, no hang, and edited equals fresh.

`pytest tests/robustness --mutation-seconds 1200` makes a long run of it.
"""

import time
from itertools import count
from random import Random

import pytest

from robustness import assembler_language, baselines, binaries, kernels, machine_ir
from robustness.watchdog import watched
from tools import needs

_LLVM = needs("llvm-mc-22", "llvm-objdump-22", "llvm-ar-22", "clang-22", "clang-offload-bundler-22")
# Each has the seeds of a short run, and its percentage of a long one.
KINDS = [
    pytest.param(kernels.edit_kernel, 4, 25, id="kernels"),
    pytest.param(kernels.edit_loops, 8, 20, id="loops"),
    pytest.param(kernels.edit_sample, 6, 10, id="samples"),
    pytest.param(assembler_language.edit_source, 12, 8, id="macros"),
    pytest.param(machine_ir.edit_test, 12, 12, id="mir"),
    pytest.param(machine_ir.edit_dump, 5, 4, id="dumps"),
    pytest.param(machine_ir.edit_ir_test, 5, 4, id="ll"),
    pytest.param(binaries.damage_code_object, 10, 5, id="elf", marks=_LLVM),
    pytest.param(binaries.damage_container, 10, 4, id="bundles", marks=_LLVM),
    pytest.param(binaries.damage_debug_sections, 10, 4, id="dwarf", marks=_LLVM),
    pytest.param(binaries.damage_debug_directives, 5, 3, id="debug-directives", marks=_LLVM),
    pytest.param(baselines.damage_baseline, 100, 1, id="baselines"),
]


@pytest.mark.parametrize(("mutate", "fewest_seeds", "percentage"), KINDS)
def test_mutations(mutate, fewest_seeds, percentage, pytestconfig, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = pytestconfig.getoption("--first-seed")
    deadline = time.monotonic() + pytestconfig.getoption("--mutation-seconds") * percentage / 100
    for seed in count(first):
        if seed >= first + fewest_seeds and time.monotonic() > deadline:
            break
        try:
            with watched():
                mutate(Random(f"seed {seed}"))
        except BaseException as error:
            error.add_note(f"Its inputs are in {tmp_path}. `--first-seed {seed}` repeats it.")
            raise
    print(f"Seeds {first} to {seed - 1} passed.")
