"""The check of a number that a user has set."""

from typing import cast


def require_within(
    name: str, value: object, least: float, most: float, *, whole: bool = False
) -> None:
    """Raises `ValueError` unless it is a number in that range. True and false are not numbers."""
    is_number = isinstance(value, int if whole else int | float) and not isinstance(value, bool)
    if not (is_number and least <= cast(float, value) <= most):
        number = "an integer" if whole else "a number"
        raise ValueError(f"{name} is {value!r}; it must be {number} from {least:g} to {most:g}")
