"""The part of `enum` that the engine uses, in a fraction of the time.

With Python 3.11's library, naming a member costs three function calls' time, hashing one runs
Python code, and making the classes is a twentieth of a small check. Type checkers see the library.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

__all__ = ["Enum", "IntEnum", "StrEnum", "auto"]


class _EnumMaker(type):
    _by_value: dict[object, Any]

    def __init__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> None:
        cls._by_value = {}
        mixed_in: Any = next((kind for kind in (int, str) if issubclass(cls, kind)), None)
        value: Any = 0
        for key, given in body.items():
            if key.isupper():
                value = value + 1 if isinstance(given, auto) else given
                if value not in cls._by_value:
                    member = mixed_in.__new__(cls, value) if mixed_in else object.__new__(cls)  # type: ignore[arg-type]
                    member.name, member.value = key, value
                    cls._by_value[value] = member
                setattr(cls, key, cls._by_value[value])

    def __call__(cls, value: object) -> Any:
        if type(value) is cls:
            return value
        if value in cls._by_value:
            return cls._by_value[value]
        raise ValueError(f"{value!r} is not a valid {cls.__name__}")

    def __iter__(cls) -> Iterator[Any]:
        return iter(cls._by_value.values())


if TYPE_CHECKING:
    from enum import Enum, IntEnum, StrEnum, auto
else:

    class auto:
        """One more than the member before it, from 1."""

    class Enum(metaclass=_EnumMaker):
        """Its members are the names in capitals."""

        def __repr__(self) -> str:
            return f"{type(self).__name__}.{self.name}"

        def __reduce_ex__(self, _protocol: int) -> tuple[Any, ...]:
            return getattr, (type(self), self.name)

    class IntEnum(Enum, int):
        __str__ = int.__repr__

    class StrEnum(Enum, str):
        __str__ = str.__str__
