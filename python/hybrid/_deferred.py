"""The faults that calls on a GPU have not waited for."""

import atexit

from hybrid import _native


def synchronize() -> None:
    """Waits for each GPU that a kernel has run on, and raises a fault that a deferred check has found, if any."""
    _native.synchronize()


@atexit.register
def _report_at_exit() -> None:
    """Python prints the fault that nothing else has raised."""
    if _native.has_deferred_checks():
        synchronize()
