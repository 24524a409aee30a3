"""Our enumerations behave as the library's do, which is what type checkers take them for."""

import copy
import enum
import pickle

import pytest

from waitlens_engine.base import enums
from waitlens_engine.isa.counters import Counter


def observed(library):
    class Plain(library.Enum):
        FIRST = library.auto()
        SECOND = library.auto()
        ALIAS = 2

        @property
        def label(self):
            return self.name.lower()

    class Number(library.IntEnum):
        ZERO = 0
        FIVE = 5
        SIX = library.auto()

    class Word(library.StrEnum):
        ADD = "add"

    return [
        [(each.name, each.value, bool(each)) for kind in (Plain, Number, Word) for each in kind],
        [Plain.ALIAS is Plain.SECOND, Plain.FIRST == 1, Plain.ALIAS.label, f"{Plain.FIRST}"],
        [Number(5) is Number.FIVE, {5: "found"}[Number.FIVE], Number.SIX + 1, f"{Number.SIX}"],
        [Word("add") is Word.ADD, Word.ADD == "add", f"{Word.ADD}", Plain(Plain.FIRST).name],
    ]


def test_members_behave_as_the_librarys_do():
    assert observed(enums) == observed(enum)


def test_an_unknown_value_is_refused():
    with pytest.raises(ValueError, match="99 is not a valid Counter"):
        Counter(99)


def test_a_member_stays_itself_in_a_copy_and_in_another_process():
    assert copy.deepcopy(Counter.DS) is pickle.loads(pickle.dumps(Counter.DS)) is Counter.DS
