"""Compiles the two parsers and the engine's inner loops. The rest is in pyproject.toml."""

import sys
from importlib.util import find_spec
from pathlib import Path

from setuptools import Extension, setup

# These run for every instruction or block. docs/architecture.md says what such a module must avoid.
INNER_LOOPS = {
    "assembly": (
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
    ),
    "graphs": ("ir/dataflow.py", "ir/graph.py", "ir/loops.py"),
    "mir": (
        "mir/reader.py",
        "passes/effects.py",
        "passes/events.py",
        "passes/waitcnt/bracket.py",
        "passes/waitcnt/demands.py",
        "passes/waitcnt/state.py",
    ),
}


def grammar(folder: Path) -> Extension:
    return Extension(
        f"waitlens_grammars.{folder.name}",
        sources=[str(folder / "binding.c"), *sorted(map(str, folder.glob("src/*.c")))],
        include_dirs=[str(folder / "src")],
        py_limited_api=True,
    )


def inner_loops(group: str) -> list[Extension]:
    from mypyc.build import mypycify

    engine = Path("engine/waitlens_engine")
    paths = [str(path) for pattern in INNER_LOOPS[group] for path in sorted(engine.glob(pattern))]
    return mypycify(
        ["--config-file=", "--follow-imports=silent", "--ignore-missing-imports", *paths],
        opt_level="1",
        debug_level="0",
        target_dir=f"build/{group}",
        group_name=f"waitlens_engine._{group}",
    )


extensions = [grammar(path.parents[1]) for path in Path("grammars").glob("*/src/parser.c")]
# An editable install compiles no Python, since that would hide edits to its source.
if "bdist_wheel" in sys.argv and find_spec("mypyc"):
    extensions += [each for group in INNER_LOOPS for each in inner_loops(group)]
setup(ext_modules=extensions, options={"build_ext": {"parallel": True}})
