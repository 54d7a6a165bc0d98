"""Check the installed hybrid on this machine's GPU, in under ten minutes, and write one report in Markdown.

  tests      test/python/test_gpu_*.py; those that need the simulator or a build tree skip
  random     random kernels against the interpreter, as many as fit the time
  sanitizer  compute-sanitizer's memcheck and racecheck, on the schedules and the operators
  benchmark  a sample of bench/run.py beside PyTorch and torch.compile

The first three run side by side, and then the benchmark has the card to itself. The status is 0 only if every chosen
part ran and passed. It needs pytest, ml_dtypes, PyTorch and the CUDA toolkit; tests of CuPy and JAX skip without them.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib.metadata
import importlib.util
import itertools
import os
import platform
import re
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CORES = len(os.sched_getaffinity(0))

# The limits, in seconds. The two probes, the checks and the benchmark add up to less than ten minutes.
PROBE_SECONDS, CHECK_SECONDS, BENCHMARK_SECONDS = 20, 270, 270
RANDOM_SECONDS = 90  # No batch of random kernels starts after this.
BENCHMARK_MARGIN = 45  # No kernel of the benchmark starts this near its limit.

SEEDS_IN_A_BATCH = 50
SANITIZED = ("test/python/test_gpu_schedules.py", "test/python/test_gpu_operators.py")
BENCHMARKS = (
    "matmul_ijk,matmul_half,matvec,squared_distance,causal_attention,lower_matmul,conv_nchw,max_pool,laplacian_3d,"
    "row_sum,column_moments,rms_norm,cross_entropy,gated_chain,transpose,row_cumsum,embedding_bag,histogram"
)
PACKAGES = ("numpy", "pytest", "ml_dtypes", "torch", "triton", "cupy", "jax")
PYTEST = (sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider")
MOST_DETAIL = 8000

# Another process asks, so that a driver which hangs or crashes does not take the report with it.
ASK_DRIVER = """
import ctypes, os, sys
try:
    cuda = ctypes.CDLL("libcuda.so.1")
except OSError:
    sys.exit("NVIDIA's driver, libcuda.so.1, is not installed")
name, numbers = ctypes.create_string_buffer(256), [ctypes.c_int() for _ in range(3)]
if status := cuda.cuInit(0) or cuda.cuDeviceGetName(name, len(name), 0):
    sys.exit(f"the driver finds no device (error {status})")
if not os.path.exists("/dev/nvidiactl"):
    sys.exit("there is no /dev/nvidiactl, so the tests would take the simulator")
cuda.cuDeviceGetAttribute(ctypes.byref(numbers[0]), 75, 0)
cuda.cuDeviceGetAttribute(ctypes.byref(numbers[1]), 76, 0)
cuda.cuDriverGetVersion(ctypes.byref(numbers[2]))
major, minor, version = (number.value for number in numbers)
print(f"{name.value.decode()} (sm_{major}{minor}), with a driver for CUDA {version // 1000}.{version % 1000 // 10}")
"""
ASK_HYBRID = "import hybrid; print(hybrid.__version__, 'in', hybrid.__path__[0])"


@dataclass
class Run:
    command: Sequence[str]
    output: str
    status: int | None  # None if its time ran out.

    @property
    def last_line(self) -> str:
        return "stopped at the time limit" if self.status is None else self.output.strip().rpartition("\n")[2]

    def detail(self) -> str:
        text = self.output.strip()
        if len(text) > MOST_DETAIL:
            text = f"{text[: MOST_DETAIL // 2]}\n[...]\n{text[-MOST_DETAIL // 2 :]}"
        ending = "was stopped at the time limit" if self.status is None else f"ended with status {self.status}"
        return f"`{shlex.join(self.command)}` {ending}:\n\n````\n{text}\n````"


@dataclass
class Outcome:
    summary: str
    text: str = ""
    failures: list[Run] = field(default_factory=list)
    ran: bool = True
    seconds: float = 0.0

    @property
    def verdict(self) -> str:
        return "NOT RUN" if not self.ran else "FAILED" if self.failures else "passed"


class Commands:
    """Runs commands from the checkout's root, each with all its children under a deadline."""

    def __init__(self) -> None:
        self.groups: set[int] = set()
        self.stopped = False

    def run(self, command: Sequence[str], deadline: float) -> Run:
        if self.stopped or time.monotonic() >= deadline:
            return Run(command, "", None)
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(
                command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
            self.groups.add(process.pid)
            status = None
            try:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    status = process.wait(deadline - time.monotonic())
            finally:
                self.end(process.pid)
            log.seek(0)
            return Run(command, log.read().decode(errors="replace"), status)

    def run_all(self, commands: Sequence[Sequence[str]], deadline: float) -> list[Run]:
        with ThreadPoolExecutor(len(commands)) as pool:
            return list(pool.map(lambda command: self.run(command, deadline), commands))

    def end(self, group: int) -> None:
        self.groups.discard(group)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)

    def stop(self, number: int, _frame: object) -> None:
        """A signal's handler. The commands have sessions of their own, so the terminal's Ctrl-C misses them."""
        self.stopped = True
        for group in list(self.groups):
            self.end(group)
        sys.exit(128 + number)


def toolkit_program(name: str) -> str | None:
    folders = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    return shutil.which(name) or shutil.which(name, path=os.pathsep.join(f"{each}/bin" for each in folders if each))


def lacking(*modules: str) -> Outcome | None:
    missing = [name for name in modules if not importlib.util.find_spec(name)]
    return Outcome(f"needs `pip install {' '.join(missing)}`", ran=False) if missing else None


def total(word: str, runs: Sequence[Run]) -> int:
    """The sum of a count in pytest's last lines, such as the 3 of "3 passed"."""
    return sum(int(count) for run in runs for count in re.findall(rf"(\d+) {word}.* in [\d.]+s", run.output))


# The parts


def check_tests(commands: Commands, deadline: float) -> Outcome:
    if outcome := lacking("pytest", "ml_dtypes"):
        return outcome
    files = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("test/python/test_gpu_*.py"))
    runs = commands.run_all([[*PYTEST, file] for file in files], deadline)
    lines = []
    for file, run in zip(files, runs, strict=True):
        lines.append(f"- `{file}`: {run.last_line}")
        lines += [f"  - {line}" for line in run.output.splitlines() if line.startswith(("SKIPPED", "FAILED", "ERROR"))]
    summary = ", ".join(f"{total(word, runs)} {word}" for word in ("passed", "failed", "error", "skipped"))
    return Outcome(summary, "\n".join(lines), [run for run in runs if run.status != 0])


def check_random_kernels(commands: Commands, deadline: float) -> Outcome:
    if outcome := lacking("pytest", "ml_dtypes"):
        return outcome
    starts, last_start = itertools.count(0, SEEDS_IN_A_BATCH), time.monotonic() + RANDOM_SECONDS

    def batches() -> Iterator[Run]:
        while time.monotonic() < last_start and not commands.stopped:
            first = next(starts)
            seeds = f"{first}:{first + SEEDS_IN_A_BATCH}"
            run = commands.run([sys.executable, "test/differential/run.py", seeds, "--gpu", "--shrink", "5"], deadline)
            yield run
            if run.status != 0:
                return

    workers = min(max(CORES // 3, 2), 6)
    with ThreadPoolExecutor(workers) as pool:
        runs = [run for some in pool.map(lambda _: list(batches()), range(workers)) for run in some]
    passed = sum(int(count) for run in runs for count in re.findall(r"^Passed: (\d+)", run.output, re.MULTILINE))
    summary = f"{passed} kernels passed, of seeds 0:{len(runs) * SEEDS_IN_A_BATCH}"
    return Outcome(summary, failures=[run for run in runs if run.status != 0])


def check_with_sanitizer(commands: Commands, deadline: float) -> Outcome:
    sanitizer = toolkit_program("compute-sanitizer")
    if not sanitizer:
        return Outcome("needs the CUDA toolkit's `compute-sanitizer`, on PATH or under CUDA_HOME", ran=False)
    if outcome := lacking("pytest", "ml_dtypes"):
        return outcome
    # Some tests make the driver fail on purpose, and those of registers only compile.
    options = "--report-api-errors", "no", "--error-exitcode", "1", "--target-processes", "application-only"
    jobs = list(itertools.product(("memcheck", "racecheck"), SANITIZED))
    runs = commands.run_all(
        [[sanitizer, "--tool", tool, *options, *PYTEST, file, "-k", "not registers"] for tool, file in jobs], deadline
    )
    lines = [
        f"- {tool} on `{file}`: {total('passed', [run])} tests passed; {run.last_line.strip('= ')}"
        for (tool, file), run in zip(jobs, runs, strict=True)
    ]
    failures = [run for run in runs if run.status != 0 or not re.search(r"SUMMARY: 0 (errors|hazards)", run.output)]
    return Outcome(f"{len(runs) - len(failures)} of {len(runs)} runs are clean", "\n".join(lines), failures)


def run_benchmark(commands: Commands, deadline: float) -> Outcome:
    if outcome := lacking("torch"):
        return outcome
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.md")
        options = f"--device cuda --scale 10 --seconds 0.1 --limit {BENCHMARK_SECONDS - BENCHMARK_MARGIN}".split()
        command = [sys.executable, "bench/run.py", *options, "--only", BENCHMARKS, "--markdown", str(table)]
        run = commands.run(command, deadline)
        text = table.read_text().strip() if table.exists() else ""
    notes = re.findall(r"^(?:  (?:torch|inductor): |Out of time).*", run.output, re.MULTILINE)
    summary = text.rpartition("\n")[2] or "no kernel was timed"
    parts = [f"`bench/run.py {' '.join(options)}`", text, *(note.strip() for note in notes)]
    return Outcome(summary, "\n\n".join(parts), [run] if run.status != 0 else [])


Part = Callable[[Commands, float], Outcome]
CHECKS: dict[str, Part] = {"tests": check_tests, "random": check_random_kernels, "sanitizer": check_with_sanitizer}
PARTS = CHECKS | {"benchmark": run_benchmark}


def run_parts(commands: Commands, names: list[str], seconds: float) -> dict[str, Outcome]:
    """Runs them side by side."""
    start = time.monotonic()

    def run_part(name: str) -> Outcome:
        outcome = PARTS[name](commands, start + seconds)
        outcome.seconds = time.monotonic() - start
        print(f"{name}: {outcome.verdict} in {outcome.seconds:.0f} s; {outcome.summary}", flush=True)
        return outcome

    with ThreadPoolExecutor(len(PARTS)) as pool:
        return dict(zip(names, pool.map(run_part, names), strict=True))


# The report


def versions(commands: Commands, deadline: float) -> dict[str, str]:
    def printed(pattern: str, program: str | None, *words: str) -> str:
        found = program and re.search(pattern, commands.run([program, *words], deadline).output)
        return found[0] if found else "not found"

    distributions = importlib.metadata.packages_distributions()
    found = {
        "Driver": printed(r"\d+\.[\d.]+", shutil.which("nvidia-smi"), "--query-gpu=driver_version", "--format=csv"),
        "nvcc": printed(r"(?<=V)\d[\d.]+", toolkit_program("nvcc"), "--version"),
        "compute-sanitizer": printed(r"(?<=Version )\S+", toolkit_program("compute-sanitizer"), "--version"),
        "Host": f"{CORES} cores, {platform.platform()}",
        "Python": platform.python_version(),
    }
    for name in PACKAGES:
        found[name] = importlib.metadata.version(distributions[name][0]) if name in distributions else "not found"
    return found


def report(machine: dict[str, str], outcomes: dict[str, Outcome]) -> str:
    lines = ["# hybrid on a GPU", "", time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()), ""]
    lines += [f"- {name}: {value}" for name, value in machine.items()]
    lines += ["", "| Part | Result | Seconds | Summary |", "| --- | --- | ---: | --- |"]
    lines += [f"| {name} | {each.verdict} | {each.seconds:.0f} | {each.summary} |" for name, each in outcomes.items()]
    for name, outcome in outcomes.items():
        if paragraphs := [text for text in (outcome.text, *map(Run.detail, outcome.failures)) if text]:
            lines += ["", f"## {name.capitalize()}", "", "\n\n".join(paragraphs)]
    return "\n".join(lines) + "\n"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/check-gpu", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--report", type=Path, default=Path("gpu-report.md"), metavar="FILE", help="default: %(default)s")
    add("--only", type=lambda text: text.split(","), default=list(PARTS), metavar="PART,...", help="default: all four")
    options = parser.parse_args()
    if unknown := [name for name in options.only if name not in PARTS]:
        parser.error(f"unknown part '{unknown[0]}'; the parts are {', '.join(PARTS)}")
    if options.report.is_dir() or not os.access(options.report.parent, os.W_OK):
        parser.error(f"cannot write the report to '{options.report}'")
    return options


def set_environment() -> None:
    os.environ.pop("HYBRID_SIMULATE", None)
    os.environ["HYBRID_CACHE_DIR"] = ""
    os.environ["PATH"] = os.pathsep.join([os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")])
    if paths := os.environ.get("PYTHONPATH"):  # The commands run in another folder.
        os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # The parts share the cores, and the card's memory.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def main() -> int:
    options, commands = parse_options(), Commands()
    set_environment()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, commands.stop)
    probes = [[sys.executable, "-c", text] for text in (ASK_DRIVER, ASK_HYBRID)]
    card, package = commands.run_all(probes, time.monotonic() + PROBE_SECONDS)
    if card.status != 0:
        sys.exit(f"check-gpu: no GPU was found: {card.last_line}")
    if package.status != 0:
        sys.exit(f"check-gpu: {sys.executable} cannot import hybrid; install its wheel. {package.last_line}")
    print(f"Checking hybrid {package.last_line}\non {card.last_line}", flush=True)
    machine = {"GPU": card.last_line, "hybrid": package.last_line}
    machine |= versions(commands, time.monotonic() + PROBE_SECONDS)
    outcomes: dict[str, Outcome] = {}
    for names, seconds in ((list(CHECKS), CHECK_SECONDS), (["benchmark"], BENCHMARK_SECONDS)):
        outcomes |= run_parts(commands, [name for name in names if name in options.only], seconds)
        options.report.write_text(report(machine, outcomes))
    print(f"The report is in {options.report}")
    return int(any(outcome.verdict != "passed" for outcome in outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
