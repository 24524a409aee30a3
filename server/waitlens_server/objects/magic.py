"""How each kind of binary file starts. It imports nothing, so every check can afford it."""

ELF = b"\x7fELF"
ARCHIVE = b"!<arch>\n"
BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED_BUNDLE = b"CCOB"
OFFLOAD_BINARY = b"\x10\xff\x10\xad"

BINARIES = (ELF, ARCHIVE, BUNDLE, COMPRESSED_BUNDLE, OFFLOAD_BINARY)
SUFFIXES = (".co", ".hsaco", ".hipfb")


def is_binary(path: str, head: bytes) -> bool:
    """By its first 32 bytes or more, or by a name that promises a code object."""
    return head.startswith(BINARIES) or path.lower().endswith(SUFFIXES)
