"""The compiled tree-sitter grammars: `amdgpu_asm.language()` and `amdgpu_mir.language()`."""
