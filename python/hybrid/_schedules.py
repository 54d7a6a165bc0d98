"""Schedules on their way to the compiler."""

from hybrid import _native


def checked_schedule(text: str) -> bytes:
    """The text as the compiler takes it, once it is known to parse."""
    if not isinstance(text, str):
        raise TypeError(f"a schedule must be a str, not {type(text).__name__}; for a file, pass its text")
    encoded = text.encode(errors="replace")
    _native.check_schedule(encoded)
    return encoded
