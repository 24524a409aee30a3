"""The language server and the command line: two thin faces of the engine."""
