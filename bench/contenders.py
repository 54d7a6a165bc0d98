"""How each contender runs a case. These functions run in that contender's own process."""

from __future__ import annotations

import ast
import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cases import BY_NAME, Case, Form
from inputs import make_inputs
from numpy.typing import NDArray

PEERS = ("numpy", "numba", "torch", "inductor")
GPU_PEERS = ("torch", "inductor")
TIMED_SEED, CHECKED_SEED = 1, 2


def kernel_tree(case: Case) -> ast.FunctionDef:
    for path in sorted((Path(__file__).parent / "kernels").glob("*.py")):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.FunctionDef) and node.name == (case.kernel or case.name):
                return node
    raise LookupError(f"kernels/ has no function for {case.name}")


def kernel_source(case: Case, hints: bool) -> str:
    source = ast.unparse(kernel_tree(case)) + "\n"
    return source if hints else source.replace(" in parallel(", " in range(")


class TypedLiterals(ast.NodeTransformer):
    """Numba reads 0.5 as a float64, which would widen float32 arithmetic and halve its speed."""

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return ast.Call(ast.Name("real", ast.Load()), [node], []) if isinstance(node.value, float) else node


def numba_function(case: Case) -> Form:
    """The same loops, with `parallel` as `prange` and with fast maths."""
    import numba

    tree = kernel_tree(case)
    source = ast.unparse(TypedLiterals().visit(tree))
    names: dict[str, Any] = {
        name: getattr(np, name) for name in ("exp", "log", "sqrt", "tanh", "float32", "int32", "int64")
    }
    names.update(parallel=numba.prange, output_tensor=np.zeros, allocate=np.empty)
    names["real"] = np.float64 if "float64" in case.inputs else np.float32
    exec(source, names)
    compiled: Form = numba.njit(names[tree.name], parallel="parallel(" in source, fastmath=True, error_model="numpy")
    return compiled


def function_of(who: str, case: Case, hints: bool) -> Form:
    if who == "hybrid":
        import hybrid

        kernel: Form = hybrid.from_source(kernel_source(case, hints))
        return kernel
    if who == "numba":
        return numba_function(case)
    if who == "inductor":
        torch.compiler.reset()
        compiled: Form = torch.compile(case.fusible or case.torch, dynamic=False)
        return compiled
    return case.numpy if who == "numpy" and case.numpy else case.torch


def can_run(who: str, case: Case) -> bool:
    return who not in case.without and (who != "numpy" or case.numpy is not None)


def as_arrays(result: Any) -> list[NDArray[Any]]:
    return [
        np.asarray(part.cpu() if isinstance(part, torch.Tensor) else part)
        for part in (result if isinstance(result, tuple) else (result,))
    ]


def best_seconds(function: Form, arguments: list[Any], budget: float) -> float:
    """The fastest call, allocation of its result included. Very short calls are timed in batches."""
    best, batch = math.inf, 1
    stop = time.perf_counter() + budget
    while True:
        start = time.perf_counter()
        for _ in range(batch):
            function(*arguments)
        end = time.perf_counter()
        best = min(best, (end - start) / batch)
        batch = max(1, int(1e-4 / best))
        if end > stop:
            return best


def best_gpu_seconds(function: Form, arguments: list[Any], budget: float) -> float:
    """The fastest call by the GPU's clock. Clearing its cache first also gives the host time to queue the call."""
    filler = torch.empty(256 << 20, dtype=torch.int8, device="cuda")
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    best, stop = math.inf, time.perf_counter() + budget
    while best == math.inf or time.perf_counter() < stop:
        for _ in range(4):
            filler.zero_()
        start.record()
        function(*arguments)
        end.record()
        end.synchronize()
        best = min(best, start.elapsed_time(end) / 1e3)
    return best


@dataclass
class Prepared:
    function: Form
    timed: list[Any]
    checked: list[Any]
    device: str


prepared: list[Prepared] = []  # What `prepare` leaves for `measure`, in the contender's process.


def prepare(who: str, name: str, scale: float, hints: bool, device: str) -> float:
    """Makes the inputs and the first call, and gives that call's seconds."""
    case = BY_NAME[name]
    function = function_of(who, case, hints)

    def arguments(seed: int) -> list[Any]:
        arrays = make_inputs(case, scale, seed)
        is_torch = who in ("torch", "inductor") or device == "cuda"
        return [torch.from_numpy(array).to(device) for array in arrays] if is_torch else list(arrays)

    torch.backends.cudnn.allow_tf32 = False
    prepared[:] = [Prepared(function, arguments(TIMED_SEED), arguments(CHECKED_SEED), device)]
    start = time.perf_counter()
    function(*prepared[0].timed)
    first = time.perf_counter() - start
    if device == "cuda":
        torch.cuda.synchronize()
    return first


def measure(budget: float) -> tuple[float, list[NDArray[Any]]]:
    """Seconds for the best call, and what the timed code gives for data it has not seen."""
    job = prepared.pop()
    timer = best_gpu_seconds if job.device == "cuda" else best_seconds
    return timer(job.function, job.timed, budget), as_arrays(job.function(*job.checked))


def reference(case: Case, scale: float) -> tuple[list[NDArray[Any]], int]:
    """The right results, computed in float64, and the bytes of input."""
    tensors = [torch.from_numpy(array) for array in make_inputs(case, scale, CHECKED_SEED)]
    wide = [tensor.double() if tensor.is_floating_point() else tensor for tensor in tensors]
    return as_arrays(case.torch(*wide)), sum(tensor.nbytes for tensor in tensors)


def agrees(got: list[NDArray[Any]], wanted: list[NDArray[Any]], tolerance: float) -> bool:
    """Integers must be equal, and every float close in proportion to the largest."""
    if [array.shape for array in got] != [array.shape for array in wanted]:
        return False
    return all(
        np.abs(mine - right).max() <= (tolerance * np.abs(right).max() if right.dtype.kind == "f" else 0)
        for mine, right in zip(got, wanted, strict=True)
    )
