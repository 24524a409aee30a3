"""Compiles the two parsers and the engine's inner loops. The rest is in pyproject.toml."""

import sys
from importlib.util import find_spec
from pathlib import Path

from setuptools import Extension, setup

# These run for every instruction. docs/architecture.md says what such a module must avoid.
INNER_LOOPS = (
    "analysis/code/conduct.py",
    "analysis/code/instruction.py",
    "analysis/code/lowering.py",
    "analysis/counters/nearest.py",
    "analysis/counters/queue_state.py",
    "analysis/counters/queues.py",
    "analysis/counters/running.py",
    "analysis/counters/scoreboard.py",
    "analysis/lds/pending.py",
    "analysis/lds/sketches.py",
    "analysis/wait_states/scan.py",
    "analysis/wait_states/uses.py",
    "asm/decode/[!_]*.py",
    "asm/expand/operand_cache.py",
    "asm/expand/output.py",
    "asm/expand/plain_lines.py",
    "asm/program.py",
    "ir/decoded.py",
)


def grammar(folder: Path) -> Extension:
    return Extension(
        f"waitlens_grammars.{folder.name}",
        sources=["grammars/binding.c", *sorted(map(str, folder.glob("src/*.c")))],
        include_dirs=[str(folder / "src")],
        define_macros=[("GRAMMAR", folder.name), ("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
    )


def inner_loops() -> list[Extension]:
    """An editable install compiles none of them, since they would hide edits to their source."""
    if "bdist_wheel" not in sys.argv or not find_spec("mypyc"):
        return []
    from mypyc.build import mypycify

    engine = Path("engine/waitlens_engine")
    paths = [str(path) for pattern in INNER_LOOPS for path in sorted(engine.glob(pattern))]
    flags = ["--config-file=", "--follow-imports=silent", "--ignore-missing-imports"]
    return mypycify(
        [*flags, *paths], opt_level="1", debug_level="0", group_name="waitlens_engine._inner_loops"
    )


grammars = [grammar(path.parents[1]) for path in Path("grammars").glob("*/src/parser.c")]
setup(ext_modules=[*grammars, *inner_loops()])
