"""The tree-sitter grammars, each loaded when it is first needed."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import Literal, TypeAlias

from tree_sitter import Language

Grammar: TypeAlias = Literal["amdgpu_asm", "amdgpu_mir"]


@cache
def language_of(grammar: Grammar) -> Language:
    return Language(import_module(f"waitlens_grammars.{grammar}").language())
