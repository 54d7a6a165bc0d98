"""A call outside `jit` that keeps coming gets a program, which JAX starts as quickly as its own operators."""

from collections.abc import Callable
from typing import Any

import jax
from jax._src.core import trace_state_clean

from hybrid._operator import Arguments, Operator, describe_constant, map_tensors, shortcuts, tensors_in, types_of

# Compiling such a program takes about as long as this many calls without one.
_CALLS_TO_COMPILE = 64
_MAX_PROGRAMS = 256


def _compile(operator: Operator, args: Arguments, call: Callable[[Operator, Arguments], Any]) -> Any:
    """None if a call on a CPU could fault, since the error would then come later, and lose its class."""
    is_on_cpu = next(iter(args[0].devices())).platform == "cpu"
    types = types_of(args)
    if operator._is_opaque() or operator._version(types) is not operator._current:
        return None
    if is_on_cpu and operator._may_fault(types):
        return None
    is_array = [type(each) is type(args[0]) for each in args]
    if all(is_array):
        return jax.jit(lambda *arrays: call(operator, arrays))
    others = map_tensors(lambda _: None, args)

    @jax.jit
    def program(*arrays: Any) -> Any:
        return call(
            operator, tuple(other if each is None else each for each, other in zip(arrays, others, strict=True))
        )

    return lambda *args: program(*[each if is_kept else None for each, is_kept in zip(args, is_array, strict=True)])


def add_shortcut(array_type: Any, call: Callable[[Operator, Arguments], Any]) -> None:
    def shortcut(operator: Operator, args: Arguments) -> Any:
        key: tuple[Any, ...] = (operator._current,)
        for value in args:
            if type(value) is array_type:
                key += (value.aval,)
            elif value is None or type(value) in (int, float, bool, str, object):  # The last is the type of MISSING.
                key += (describe_constant(value),)
            else:
                return NotImplemented
        programs = operator._plans
        program = programs.get(key, 0)
        if type(program) is not int:
            return program(*args) if program and trace_state_clean() else NotImplemented
        if not program and len(programs) >= _MAX_PROGRAMS:
            programs.clear()
        returned = call(operator, args)
        programs[key] = program + 1
        if program == _CALLS_TO_COMPILE:
            is_promoted = any(each.weak_type and not each.ndim for each in tensors_in(args))
            programs[key] = None if is_promoted else _compile(operator, args, call)
        return returned

    shortcuts[array_type] = shortcut
