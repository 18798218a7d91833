"""Python's values in the forms that the library takes."""

from collections.abc import ItemsView, Iterable, Mapping
from typing import TypeVar, overload

from meshlang._errors import Refused

T = TypeVar("T")


def spell(value: object) -> str:
    """As it would be typed after `-p`."""
    is_truth = type(value).__name__ in ("bool", "bool_")
    return str(value).lower() if is_truth else str(value)


def listed(values: object) -> list[str]:
    """One value or several, each as it would be typed."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [spell(values)]
    return [spell(value) for value in values]


def by_name(argument: str, given: Mapping[str, T] | None) -> ItemsView[str, T]:
    if given is not None and not isinstance(given, Mapping):
        raise TypeError(f'{argument}= must be a dict: write {argument}={{"NAME": …}}')
    return (given or {}).items()


@overload
def whole(argument: str, value: int, bits: int = 64) -> int: ...
@overload
def whole(argument: str, value: int | None, bits: int = 64) -> int | None: ...
def whole(argument: str, value: int | None, bits: int = 64) -> int | None:
    """The native module would refuse the same values, but in Rust's terms."""
    if value is None:
        return None
    if not hasattr(value, "__index__"):
        raise TypeError(f"{argument}= must be one int, and not {value!r}")
    if not 0 <= value < 1 << bits:
        raise Refused(f"{argument}={value} is too {'small' if value < 0 else 'large'}")
    return value
