"""The names that the installed hybrid offers: passes, flags, and Python's names and parameters."""

import inspect
import re
import subprocess

import hybrid
import hybrid.lang

SIGNATURES = {
    "project": "float32[M,12], float32[12,16], float32[M,16]",
    "tally": "int32[N], int64[N], int32[5]",
    "squash": "float32[R,C], float",
}
COMMANDS = "hybrid", "hybrid run", "hybrid explain", "hybrid build", "hybrid-translate"


def flags(command):
    text = subprocess.run([*command.split(), "--help"], check=True, capture_output=True, text=True).stdout
    return sorted(set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text)))


def public_objects():
    for module in hybrid, hybrid.ops, hybrid.lang:
        for name in module.__all__:
            found = getattr(module, name)
            yield f"{module.__name__}.{name}", found
            if inspect.isclass(found) and module is not hybrid.lang:
                members = inspect.getmembers(found, lambda each: inspect.isfunction(each) or isinstance(each, property))
                yield from ((f"{module.__name__}.{name}.{part}", each) for part, each in members if part[0] != "_")


def parameters(function):
    """Each as "name KIND default". None for what is no function, or has no signature."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        f"{each.name} {each.kind.name} {'' if each.default is each.empty else repr(each.default)}" for each in found
    ]


def describe():
    return {
        "passes": [flag for flag in flags("hybrid-opt") if "hybrid" in flag],
        "flags": {command: flags(command) for command in COMMANDS},
        "python": {name: parameters(found) for name, found in public_objects()},
    }
