"""When the server looks for cycles."""

import gc
import weakref

import pytest

from waitlens_server.lsp.garbage import Collector


class Cycle:
    def __init__(self):
        self.itself = self


@pytest.fixture
def collector():
    collector = Collector()
    collector.take_over()
    yield collector
    gc.unfreeze()
    gc.enable()


def litter(count):
    """Gives a weak reference to the last piece."""
    for _ in range(count):
        last = Cycle()
    return weakref.ref(last)


def test_a_little_garbage_waits_for_a_pause(collector):
    collector.note_closed_file()
    piece = litter(1000)
    collector.note_edit()
    collector.keep_within_bounds()
    collector.tick(is_idle=True)
    assert piece() is not None


def test_a_pause_frees_a_closed_file_but_a_running_analysis_is_left_alone(collector):
    piece = litter(1)
    collector.note_closed_file()
    collector.tick(is_idle=False)
    assert piece() is not None
    collector.tick(is_idle=True)
    assert piece() is None


def test_much_garbage_is_freed_even_if_no_analysis_ever_ends(collector):
    piece = litter(100_000)
    collector.note_edit()
    collector.tick(is_idle=False)
    assert piece() is None
