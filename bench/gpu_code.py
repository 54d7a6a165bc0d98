#!/usr/bin/env python3
"""Compare hybrid's assembled code for tensor cores with Triton's for the same operator and tile. Needs no GPU."""

import argparse
import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import hybrid
import ml_dtypes
import numpy as np
import sass

SIZE, HEADS, WIDTH = 4096, 32, 128
SHARED_BYTES = {80: 164 * 1024, 90: 228 * 1024}  # Of a multiprocessor. Each block takes 1 KiB beyond its own.
TRITON_DTYPES = {"bfloat16": "bf16", "int8": "i8", "float32": "fp32"}
HALF = ml_dtypes.bfloat16
SQUARE = (SIZE, SIZE)
OPERATORS: dict[str, list[tuple[Any, tuple[int, ...]]]] = {
    "product": [(HALF, SQUARE)] * 2,
    "linear_silu": [(HALF, SQUARE), (HALF, SQUARE), (HALF, (SIZE,))],
    "scaled_bytes": [(np.int8, SQUARE), (np.int8, SQUARE), (np.float32, (SIZE,))],
    "causal": [(HALF, (HEADS, SIZE, WIDTH))] * 3,
}


@dataclasses.dataclass(frozen=True)
class Compiled:
    ptx: str
    tile: tuple[int, ...]  # Rows, columns, and the depth or the keys of a step.
    warps: int
    stages: int
    dynamic_shared_bytes: int


def numbers_after(pattern: str, text: str) -> list[int]:
    return [int(word) for word in re.findall(pattern + r" ?([\d ]+)", text)[0].split()]


def by_hybrid(name: str, arch: int) -> Compiled:
    kernel = hybrid.from_source((Path(__file__).parent / "kernels" / "tensor_cores.py").read_text(), name)
    arguments = [np.empty(shape, dtype) for dtype, shape in OPERATORS[name]]
    aim: dict[str, Any] = {"target": "cuda", "arch": f"sm_{arch}"}
    schedule = kernel.schedule(*arguments, **aim)
    rows, columns, depth, own_rows, own_columns = numbers_after(r"tensor-cores \w+", schedule)
    return Compiled(
        kernel.ir(*arguments, stage="ptx", **aim),
        (rows, columns, depth),
        rows * columns // (own_rows * own_columns),
        numbers_after(r"pipeline \w+", schedule)[0],
        int(re.findall(r"memref<(\d+)xi8, 3>", kernel.ir(*arguments, stage="scheduled", **aim))[0]),
    )


def by_triton(name: str, arch: int, ours: Compiled) -> Compiled:
    import triton
    from kernels import in_triton
    from triton.backends.compiler import GPUTarget

    (rows, columns, depth), function, is_mapped = ours.tile, getattr(in_triton, name), arch >= 90
    boxes = {
        "product": [(rows, depth), (depth, columns)],
        "causal": [(rows, columns), (depth, columns), (depth, columns)],
    }.get(name, [(rows, depth), (columns, depth)])
    dtypes = [TRITON_DTYPES[np.dtype(dtype).name] for dtype, _ in OPERATORS[name]] + ["bf16"]
    kinds = [
        f"tensordesc<{dtype}[{boxes[at][0]},{boxes[at][1]}]>" if is_mapped and at < len(boxes) else f"*{dtype}"
        for at, dtype in enumerate(dtypes)
    ]
    constants = (SIZE, *ours.tile, is_mapped)
    source = triton.compiler.ASTSource(
        function,
        dict(zip(function.arg_names, kinds + ["constexpr"] * len(constants), strict=True)),
        dict(zip(function.arg_names[len(kinds) :], constants, strict=True)),
        {(at,): [["tt.divisibility", 16]] for at, kind in enumerate(kinds) if kind[0] == "*"},
    )
    code = triton.compile(source, GPUTarget("cuda", arch, 32), {"num_warps": ours.warps, "num_stages": ours.stages})
    return dataclasses.replace(ours, ptx=code.asm["ptx"], dynamic_shared_bytes=code.metadata.shared)


def cells_for(code: Compiled, arch: int) -> list[object]:
    kernel = next(each for each in sass.assemble(code.ptx) if any(one.kind == "tensor" for one in each.code))
    shared, loop = code.dynamic_shared_bytes + kernel.static_shared_bytes, kernel.main_loop()
    registers = -(-kernel.registers // 8) * 8 * 32 * code.warps
    stores = [each.opcode for each in kernel.code if each.opcode.startswith("STG")]
    return [
        f"{' × '.join(map(str, code.tile))}, {code.stages}",
        kernel.registers,
        kernel.spilled_bytes,
        round(shared / 1024),
        min(SHARED_BYTES[arch] // (shared + 1024), 65536 // registers),
        f"{loop['tensor']}{' (serialised)' * kernel.is_serialised}",
        *(f"{loop[kind] / loop['tensor']:.2f}" for kind in sass.CLASSES if kind != "tensor"),
        max(int([*re.findall(r"\.U?(\d+)", opcode), 32][0]) for opcode in stores) // 8,
    ]


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=OPERATORS, default=list(OPERATORS))
    parser.add_argument("--arch", nargs="+", type=int, choices=SHARED_BYTES, default=list(SHARED_BYTES))
    options = parser.parse_args()
    titles = ["Registers", "Spilt bytes", "Shared KiB", "Blocks", *map(str.title, sass.CLASSES), "Store bytes"]
    print_row(["Operator", "By", "Tile, stages", *titles])
    print_row(["---"] * 3 + ["---:"] * len(titles))
    for arch in options.arch:
        for name in options.only:
            ours = by_hybrid(name, arch)
            print_row([f"`{name}`, `sm_{arch}`", "hybrid", *cells_for(ours, arch)])
            print_row(["", "Triton", *cells_for(by_triton(name, arch, ours), arch)])


if __name__ == "__main__":
    main()
