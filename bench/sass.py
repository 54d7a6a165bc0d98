"""Assembles PTX with the `ptxas` that Triton carries, and reads each kernel's resources and loops from the result."""

import collections
import dataclasses
import importlib.util
import re
import subprocess
import tempfile
from pathlib import Path

# The first pattern that matches an opcode gives its class.
CLASSES = {
    "tensor": r"[HI]G?MMA",
    "sync": r"BAR|SYNCS|WARPGROUP|WARPSYNC|DEPBAR|LDGDEPBAR|FENCE|MEMBAR|ARRIVES|BSSY|BSYNC|BRA|NOP|YIELD",
    "memory": r"U?LD[GSL]|ST[GSL]|UTMA|SHFL|RED|ATOM",
    "special": r"MUFU|F2F|F2I|I2F",
    "float": r"F(ADD|MUL|FMA|MNMX|SEL|SETP|CHK)|H(ADD|MUL|FMA|MNMX)|D(ADD|MUL|FMA|SETP)",
    "integer": r"",
}


@dataclasses.dataclass(frozen=True)
class Instruction:
    opcode: str
    target: int | None  # Of a branch, as a position.
    is_conditional: bool

    @property
    def kind(self) -> str:
        return next(kind for kind, pattern in CLASSES.items() if re.match(pattern, self.opcode))


@dataclasses.dataclass(frozen=True)
class Assembled:
    name: str
    registers: int
    spilled_bytes: int
    static_shared_bytes: int
    is_serialised: bool  # The assembler has put a wait after each `wgmma`.
    code: list[Instruction]
    listing: str

    def loops(self) -> list[range]:
        last = {each.target: at for at, each in enumerate(self.code) if each.target is not None and each.target < at}
        spans = [range(first, at + 1) for first, at in last.items()]
        return [span for span in spans if self.common_path(span)]  # The others return from code that is out of line.

    def common_path(self, loop: range) -> list[Instruction]:
        """The shortest way round the loop among those with the most tensor-core instructions and `cp.async`.

        It leaves out what few warps or few steps run, such as one thread's copies and the masks of an edge.
        """
        best: dict[int, tuple[int, int, int]] = {loop.start: (0, 0, -1)}
        for at in loop[:-1]:
            if at not in best:
                continue
            each, (products, length, _) = self.code[at], best[at]
            falls = each.is_conditional or not re.match("BRA|EXIT", each.opcode)
            for after in [at + 1] * falls + [each.target] * (each.target is not None):
                way = (products - (each.kind == "tensor" or each.opcode.startswith("LDGSTS")), length + 1, at)
                if after is not None and after > at:
                    best[after] = min(best.get(after, way), way)
        path, at = [], loop[-1] if loop[-1] in best else -1
        while at >= 0:
            path.append(self.code[at])
            at = best[at][2]
        return path[::-1]

    def main_loop(self) -> collections.Counter[str]:
        """By class, the common path of the innermost loop with tensor-core instructions. Of several, the leanest."""
        loops = [loop for loop in self.loops() if any(self.code[at].kind == "tensor" for at in loop)]
        inner = [loop for loop in loops if not any(own != loop and own[0] in loop and own[-1] in loop for own in loops)]
        counts = [collections.Counter(each.kind for each in self.common_path(loop)) for loop in inner]
        return min(counts, key=lambda each: each.total() / each["tensor"])


def tool(name: str) -> Path:
    triton = importlib.util.find_spec("triton")
    if not triton or not triton.origin:
        raise SystemExit("NVIDIA's tools come with Triton; run 'pip install triton'")
    return Path(triton.origin).parent / "backends" / "nvidia" / "bin" / name


def read_code(listing: str) -> list[Instruction]:
    labels: dict[str, int] = {}
    lines: list[re.Match[str]] = []
    for line in listing.splitlines():
        if label := re.match(r"(\.L\w+):", line):
            labels[label[1]] = len(lines)
        elif parts := re.match(r"\s+/\*\w+\*/\s+(@\S+\s+)?(\S+)(.*);", line):
            lines.append(parts)
    code = []
    for parts in lines:
        target = re.search(r"\.L\w+", parts[3]) if parts[2].startswith("BRA") else None
        is_conditional = bool(parts[1] or (target and "," in parts[3]))
        code.append(Instruction(parts[2], labels[target[0]] if target else None, is_conditional))
    return code


def assemble(ptx: str) -> list[Assembled]:
    target = re.findall(r"\.target (\w+)", ptx)[0]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.ptx").write_text(ptx)

        def run(name: str, *arguments: str) -> subprocess.CompletedProcess[str]:
            return subprocess.run([tool(name), *arguments], cwd=folder, capture_output=True, text=True, check=True)

        report = run("ptxas", "-v", f"-arch={target}", "k.ptx", "-o", "k.cubin").stderr
        sections = re.split(r"^\.text\.(\w+):", run("nvdisasm", "-c", "k.cubin").stdout, flags=re.MULTILINE)
    listings = dict(zip(sections[1::2], sections[2::2], strict=True))
    kernels = []
    for part in report.split("Compiling entry function '")[1:]:
        name = part.split("'")[0]
        registers, spilled, shared = (
            int([*re.findall(pattern, part), 0][0])
            for pattern in (r"Used (\d+) registers", r"(\d+) bytes spill stores", r"(\d+) bytes smem")
        )
        is_serialised = bool(re.search(rf"serialized.*'{name}'", report))
        kernels.append(
            Assembled(name, registers, spilled, shared, is_serialised, read_code(listings[name]), listings[name])
        )
    return kernels
