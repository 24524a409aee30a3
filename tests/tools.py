"""Programs that some tests need and a machine may lack."""

import shutil

import pytest


def needs(*programs):
    """A mark that skips, with the reason, unless all these programs are on PATH."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not on PATH: {', '.join(missing)}")
