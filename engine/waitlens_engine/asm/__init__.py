"""Reads assembly as the assembler does, into a `program.Program`."""
