"""Reads MIR files, and shows what the compiler does to them."""
