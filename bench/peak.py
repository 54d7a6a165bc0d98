"""The least time that this machine could take for a case, from its measured arithmetic and bandwidth."""

from __future__ import annotations

import ctypes
import os
import subprocess
import tempfile
from pathlib import Path

ARITHMETIC_TRIES = 200


class Machine:
    def __init__(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder) / "peak.so"
            flags = ["-O3", "-march=native", "-ffp-contract=fast", "-fopenmp", "-shared", "-fPIC"]
            source = Path(__file__).with_suffix(".c")
            subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", library], check=True)
            self._library = ctypes.CDLL(str(library))
        self._library.peak_flops.restype = self._library.peak_bandwidth.restype = ctypes.c_double
        self._library.peak_bandwidth.argtypes = [ctypes.c_size_t, ctypes.c_size_t]
        # A shared machine can lose half its arithmetic for seconds at a time.
        self.flops: float = max(self._library.peak_flops() for _ in range(ARITHMETIC_TRIES))

    def limit(self, flops: float, read_bytes: int, written_bytes: int) -> tuple[str, float]:
        """Which limit is the tighter for this many float32 operations and bytes, and the seconds that it allows."""
        memory = (read_bytes + written_bytes) / self._library.peak_bandwidth(read_bytes, written_bytes)
        arithmetic = flops / self.flops
        return ("arithmetic", arithmetic) if arithmetic > memory else ("bandwidth", memory)
