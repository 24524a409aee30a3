"""What each instruction is and does, in either language."""
