"""Kernels from MLIR."""

import hashlib
from collections.abc import Mapping

from hybrid._kernel import Kernel, kernel
from hybrid._source import MlirSource


def from_mlir(
    text: str | bytes, name: str | None = None, *, compile_attrs: Mapping[str, object] | None = None
) -> Kernel:
    """Makes a kernel of a function in MLIR: the `hybrid` dialect, or `affine`, `scf`, `memref`, `tensor` and `linalg`.

    Without a name, it takes the function that no other calls; of several, `main`, or else the last. `text` may be
    bytecode. `compile_attrs` is as for `kernel`.
    """
    if not isinstance(text, str | bytes):
        raise TypeError(f"the module must be a str or bytes, not {type(text).__name__}")
    data = text.encode(errors="replace") if isinstance(text, str) else text
    file = f"<mlir {hashlib.blake2s(data, digest_size=4).hexdigest()}>"
    return kernel(Kernel(MlirSource(data.decode("latin-1"), file, 1), name), compile_attrs=compile_attrs)
