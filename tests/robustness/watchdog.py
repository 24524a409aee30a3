"""Turns a hang into a failure. It counts processor time, which other work does not use up."""

import signal
from contextlib import contextmanager

import pytest

PATIENCE_SECONDS = 30
"""For one version of a small file."""
_SECONDS_TO_RETRY = 1
"""Python ignores an exception that lands in a finalizer."""


@contextmanager
def watched():
    # This failure is no `Exception`, so the engine cannot take it for an error of its own.
    earlier = signal.signal(signal.SIGPROF, lambda *_: pytest.fail("It hangs."))
    signal.setitimer(signal.ITIMER_PROF, PATIENCE_SECONDS, _SECONDS_TO_RETRY)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, earlier)


def note_progress():
    if signal.getitimer(signal.ITIMER_PROF)[0]:
        signal.setitimer(signal.ITIMER_PROF, PATIENCE_SECONDS, _SECONDS_TO_RETRY)
