"""Compiles each committed parser into an abi3 extension; the rest is in pyproject.toml."""

from pathlib import Path

from setuptools import Extension, setup


def grammar(folder: Path) -> Extension:
    return Extension(
        f"waitlens_grammars.{folder.name}",
        sources=["grammars/binding.c", *sorted(map(str, folder.glob("src/*.c")))],
        include_dirs=[str(folder / "src")],
        define_macros=[("GRAMMAR", folder.name), ("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
    )


setup(
    ext_modules=[grammar(path.parents[1]) for path in Path("grammars").glob("*/src/parser.c")],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
