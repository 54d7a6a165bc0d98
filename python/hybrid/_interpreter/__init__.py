"""Runs a kernel by Python, statement by statement, under the language's rules for numbers and errors.

It takes from the compiler only the checker's types and which half-precision sums stay unrounded, so that each can test
the other.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._kernel import Kernel
from .halves import Sums
from .linker import Linker
from .machine import FAULTS, Machine


def interpret(
    kernel: Kernel,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    instrument: Callable[[dict[str, Callable[..., Any]]], None] | None = None,
) -> Any:
    """`instrument` may wrap the entries of the table of operations, to watch a run."""
    types, remarks = kernel._types(tuple(args), dict(kwargs))
    machine = Machine(types, Sums(remarks))
    linker = Linker(machine)
    if instrument:
        instrument(machine.operations)
    given = kernel._bind(tuple(args), dict(kwargs))
    values = {name: linker.meaning(value) for name, value in given.items()}
    try:
        with np.errstate(all="ignore"):
            result = call_by_name(linker.runnable(linker.helper(kernel)), values)
    except (RecursionError, SyntaxError) as error:
        if isinstance(error, SyntaxError) and not error.msg.startswith("too many"):
            raise  # The text is for a later Python than this one.
        raise ValueError(f"'{kernel.__name__}' is nested too deeply for Python to interpret") from None
    except UnboundLocalError as error:
        name = re.findall(r"'\w+'", str(error))[0]
        raise located(
            ValueError(f"{name} is read before it is assigned").with_traceback(error.__traceback__), linker
        ) from None
    except FAULTS as error:
        raise located(error, linker) from None
    originals = {id(values[name]): value for name, value in given.items()}
    if type(result) is tuple:
        return tuple(originals.get(id(tensor), tensor) for tensor in result)
    return result if result is None else originals.get(id(result), result)


def call_by_name(function: Any, values: dict[str, Any]) -> Any:
    code = function.__code__
    by_position = [name for name in code.co_varnames[: code.co_posonlyargcount] if name in values]
    keywords = {name: value for name, value in values.items() if name not in by_position}
    return function(*(values[name] for name in by_position), **keywords)


def located(error: Exception, linker: Linker) -> Exception:
    """The same fault with its place in the source, as compiled code reports it. It keeps the kernel's frames."""
    last, entry = None, error.__traceback__
    while entry:
        if entry.tb_frame.f_code in linker.sources:
            last = entry
        entry = entry.tb_next
    if last is None:
        return error
    code = last.tb_frame.f_code
    source = linker.sources[code]
    offset = next(itertools.islice(code.co_positions(), last.tb_lasti // 2, None))[2] or 0
    text = re.split(r"\r\n|\r|\n", source.text)[last.tb_lineno - source.first_line]
    before = text.encode()[:offset].decode(errors="ignore")
    caret = re.sub(r"[^\t]", " ", before) + "^"
    message = f"{source.file}:{last.tb_lineno}:{len(before) + 1}: error: {error}\n{text}\n{caret}"
    last.tb_next = None
    kind = next(kind for kind in FAULTS if isinstance(error, kind))
    return kind(message).with_traceback(error.__traceback__)
