"""The keywords with which a question about a kernel names the machine that it is about."""

from collections.abc import Container
from typing import Any, Literal, NamedTuple

Target = Literal["cpu", "cuda"]

# In the order of hybrid_target.
TARGETS = ("cpu", "cuda")


class Aim(NamedTuple):
    """By default it is the device that the tensors are on."""

    target: int = -1
    processor: str | None = None


def position_of(what: str, choice: object, choices: tuple[str, ...]) -> int:
    if choice not in choices:
        raise ValueError(f"there is no {what} {choice!r}; choose from {', '.join(map(repr, choices))}")
    return choices.index(choice)


def aim_at(target: object = None, cpu: object = None, arch: object = None) -> Aim:
    """A processor's name implies its target."""
    for keyword, name in ("cpu", cpu), ("arch", arch):
        if name is not None and not isinstance(name, str):
            raise TypeError(f"{keyword}= must be a str, not {type(name).__name__}")
    if target is None and cpu is None and arch is None:
        return Aim()
    target = ("cpu" if arch is None else "cuda") if target is None else target
    position = position_of("target", target, TARGETS)
    own, other = (arch, cpu) if target == "cuda" else (cpu, arch)
    if other is not None:
        raise ValueError("cpu= goes with target='cpu', and arch= with target='cuda'")
    return Aim(position, None if own is None else str(own))


def take_keywords(kwargs: dict[str, Any], parameters: Container[str], *names: str) -> dict[str, Any]:
    """Removes those of the keywords that are not a kernel's own parameters."""
    return {name: kwargs.pop(name) for name in names if name in kwargs and name not in parameters}


def take_target(kwargs: dict[str, Any], parameters: Container[str]) -> dict[str, Any]:
    return take_keywords(kwargs, parameters, "target", "cpu", "arch")
